find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
find_library(INGOT_STB_LIBRARY stb REQUIRED)
add_compile_definitions(NDEBUG)

add_subdirectory(basics)

# add_example(<name> <sources> <library>) makes <name>, for the CPU, and <name>_opencl, which is built only on request.
function(add_example name source library)
  add_executable(${name} ${source})
  add_executable(${name}_opencl EXCLUDE_FROM_ALL ${source})
  foreach(target ${name} ${name}_opencl)
    target_link_libraries(${target} PRIVATE ingot_development ingot::formats CLI11::CLI11 ${library})
  endforeach()
  target_link_libraries(${name}_opencl PRIVATE ingot::opencl)
  target_compile_definitions(${name}_opencl PRIVATE INGOT_EXAMPLE_OPENCL)
  set_target_properties(${name}_opencl PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

add_example(classify_fashion "fashion_mnist/classify.cpp;fashion_mnist/options.cpp" ZLIB::ZLIB)
set_source_files_properties(fashion_mnist/options.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_example(classify_photo photo/classify.cpp ${INGOT_STB_LIBRARY})

# The applications are built on request, and by the slow tests.
function(add_application name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ingot_development ${ARGN})
  if(NOT INGOT_FULL_TESTS)
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

add_application(embed embeddings/embed.cpp ingot::formats CLI11::CLI11)

if(NOT INGOT_SHARED_DATA)
  cmake_path(SET INGOT_SHARED_DATA NORMALIZE ${PROJECT_SOURCE_DIR}/../shared)
endif()
set(INGOT_FACES_MODEL ${INGOT_SHARED_DATA}/models/blazeface_f16/model.tflite CACHE FILEPATH
  "MediaPipe's face_detection_short_range.tflite")
set(INGOT_SPEECH_MODEL ${INGOT_SHARED_DATA}/models/silero_vad_f32/model.onnx CACHE FILEPATH
  "Silero's silero_vad_openvino_16k.onnx")
if(INGOT_FULL_TESTS AND TARGET ingot_cli)
  set(INGOT_GENERATOR ingot_cli)
endif()

if(EXISTS ${INGOT_FACES_MODEL})
  add_application(find_faces faces/find_faces.cpp ${INGOT_STB_LIBRARY})
  ingot_add_model(find_faces MODEL ${INGOT_FACES_MODEL} NAME blazeface)
endif()

find_library(INGOT_SNDFILE_LIBRARY sndfile)
if(EXISTS ${INGOT_SPEECH_MODEL} AND INGOT_SNDFILE_LIBRARY)
  add_application(find_speech speech/find_speech.cpp ${INGOT_SNDFILE_LIBRARY})
  ingot_add_model(find_speech MODEL ${INGOT_SPEECH_MODEL} NAME silero STATE state=stateN)
  target_compile_options(find_speech PRIVATE -fno-exceptions -fno-rtti)
endif()

if(INGOT_SNDFILE_LIBRARY)
  add_executable(amplify wavenet/amplify.cpp)
  target_link_libraries(amplify PRIVATE ingot_development ingot::formats ${INGOT_SNDFILE_LIBRARY})
  add_application(transcribe transcription/transcribe.cpp ingot::formats CLI11::CLI11 ${INGOT_SNDFILE_LIBRARY})
endif()

find_library(INGOT_PCRE2_LIBRARY pcre2-8)
if(INGOT_PCRE2_LIBRARY)
  add_executable(tokenize chat/tokenize.cpp)
  target_link_libraries(tokenize PRIVATE ingot_development ingot::formats ${INGOT_PCRE2_LIBRARY})
  add_application(chat chat/chat.cpp ingot::formats CLI11::CLI11 ${INGOT_PCRE2_LIBRARY})
endif()
