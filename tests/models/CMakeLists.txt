# The models of the shared data folder on each back end and through ingot_add_model, and the C++ writer.
file(GLOB models CONFIGURE_DEPENDS ${INGOT_SHARED_DATA}/models/*/model.*)
file(GLOB cases CONFIGURE_DEPENDS ${INGOT_SHARED_DATA}/cases/*/model.*)

set(few ${models})
list(FILTER few INCLUDE REGEX "/(mnist_f32|kws_i8|silero_vad_f32)/model[^/]*$")

# add_check(<name> <program> <way> <model>...)
function(add_check name program way)
  list(TRANSFORM ARGN REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
  add_test(NAME models_${name}
    COMMAND ${INGOT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/check.py ${program} ${way} ${INGOT_SHARED_DATA} ${folders})
  set_tests_properties(models_${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

set(cli $<TARGET_FILE:ingot_cli>)
add_check(refuse ${cli} refuse)
add_check(reference ${cli} reference ${cases} ${models})
add_check(cpu ${cli} cpu ${cases} ${models})
if(INGOT_FULL_TESTS)
  add_check(opencl ${cli} opencl ${cases} ${models})
else()
  set(two ${few})
  list(FILTER two EXCLUDE REGEX "/kws_i8/model[^/]*$")
  add_check(opencl ${cli} opencl ${cases} ${two})
endif()

# The program has been built anyway. tests/package tests the generator that a user's project builds.
set(INGOT_GENERATOR ingot_cli)

# add_compiled(<name> <model>...) compiles the models into one program, and checks it.
function(add_compiled name)
  if(NOT ARGN)
    add_check(${name} none compiled)
    return()
  endif()
  add_executable(test_models_${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(test_models_${name} PRIVATE ingot_development)
  target_include_directories(test_models_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  set(includes "")
  set(entries "")
  foreach(file IN LISTS ARGN)
    string(REGEX REPLACE ".*/([^/]+)/[^/]+$" "\\1" model ${file})
    ingot_add_model(test_models_${name} MODEL ${file} NAME ${model})
    string(APPEND includes "#include \"${model}.hpp\"\n")
    string(APPEND entries "{\"${model}\", testing::run_on_files<${model}::graph, ${model}::weights>},\n")
  endforeach()
  configure_file(compiled.cpp.in ${name}.cpp @ONLY)
  add_check(${name} $<TARGET_FILE:test_models_${name}> compiled ${ARGN})
endfunction()

if(INGOT_FULL_TESTS AND models)
  add_compiled(compiled_cases ${cases})
  foreach(file IN LISTS models)
    string(REGEX REPLACE ".*/([^/]+)/[^/]+$" "\\1" model ${file})
    add_compiled(compiled_${model} ${file})
  endforeach()
else()
  add_compiled(compiled ${few})
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/compiled.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()

# One program writes a graph of every layer as C++, and another compares what that records with the graph.
add_executable(write_every_layer write_every_layer.cpp)
add_custom_command(OUTPUT every_layer/embedded.hpp every_layer/embedded.safetensors every_layer/beside.hpp
  every_layer/beside.safetensors COMMAND write_every_layer every_layer DEPENDS write_every_layer VERBATIM)
configure_file(writer.cpp.in writer.cpp COPYONLY)
add_executable(test_models_writer ${CMAKE_CURRENT_BINARY_DIR}/writer.cpp every_layer/embedded.hpp)
foreach(target write_every_layer test_models_writer)
  target_link_libraries(${target} PRIVATE ingot_development ingot::formats)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
endforeach()
set_source_files_properties(write_every_layer.cpp ${CMAKE_CURRENT_BINARY_DIR}/writer.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_test(NAME models_writer COMMAND test_models_writer)

# ARCH: one program for several instruction sets, on emulated CPUs with and without AVX.
find_program(INGOT_QEMU qemu-x86_64)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND INGOT_QEMU)
  add_custom_command(OUTPUT small.onnx
    COMMAND ${INGOT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/save_small_model.py small.onnx
    DEPENDS save_small_model.py VERBATIM)
  configure_file(dispatch.cpp.in dispatch.cpp COPYONLY)
  add_executable(test_models_dispatch ${CMAKE_CURRENT_BINARY_DIR}/dispatch.cpp)
  target_compile_options(test_models_dispatch PRIVATE -Wall -Wextra -Wpedantic)
  ingot_add_model(test_models_dispatch MODEL ${CMAKE_CURRENT_BINARY_DIR}/small.onnx NAME small ARCH sse2 avx2)
  add_test(NAME models_dispatch_sse2 COMMAND ${INGOT_QEMU} -cpu qemu64 $<TARGET_FILE:test_models_dispatch> sse2)
  add_test(NAME models_dispatch_avx2 COMMAND ${INGOT_QEMU} -cpu Haswell $<TARGET_FILE:test_models_dispatch> avx2)
endif()
