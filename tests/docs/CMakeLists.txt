# Compiles each C++ block of the README and the manual. Nothing is run.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT snippets.cpp
  COMMAND ${INGOT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/extract_snippets.py snippets.cpp ${pages}
  DEPENDS extract_snippets.py ${pages} VERBATIM)

set(headers mnist.hpp faces.hpp faces_model.hpp minilm.hpp)
add_custom_command(OUTPUT ${headers}
  COMMAND ${INGOT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/save_stand_ins.py
  COMMAND ingot_cli compile mnist.onnx --name mnist --output-dir .
  COMMAND ingot_cli compile faces.onnx --name faces --output-dir . --model-class
  COMMAND ingot_cli compile minilm.onnx --name minilm --output-dir . --variant input_ids=1x32 --variant input_ids=1x128
  DEPENDS save_stand_ins.py ingot_cli VERBATIM)

add_library(docs_snippets OBJECT snippets.cpp ${headers})
target_include_directories(docs_snippets PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(docs_snippets PRIVATE ingot_development ingot::formats ingot::opencl)
set_source_files_properties(snippets.cpp PROPERTIES COMPILE_OPTIONS "-O0;-Wno-unused")
