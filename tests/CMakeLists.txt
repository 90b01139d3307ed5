find_package(Catch2 REQUIRED)

option(INGOT_FULL_TESTS "Also run the slow tests: every model on OpenCL and through ingot_add_model" OFF)
cmake_path(SET shared_data NORMALIZE ${PROJECT_SOURCE_DIR}/../shared)
set(INGOT_SHARED_DATA ${shared_data} CACHE PATH
  "The folder that holds models/, cases/ and refuse/; without it their tests skip")

# Catch2's runner is slow to optimise and gains nothing by it.
add_library(ingot_test_main STATIC main.cpp)
target_compile_features(ingot_test_main PUBLIC cxx_std_20)
target_compile_options(ingot_test_main PRIVATE -O0)
target_link_libraries(ingot_test_main PUBLIC Catch2::Catch2)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(ingot_test_support STATIC ${support_sources})
target_include_directories(ingot_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ingot_test_support PUBLIC ingot_development ingot_test_main)

# ingot_add_tests(<folder> [<library>...]) makes one program and one test of the folder's sources:
# tests/backends/cpu gives the program test_backends_cpu and the test backends_cpu.
function(ingot_add_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  string(REPLACE / _ name ${folder})
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE ingot_test_support ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

ingot_add_tests(backends/cpu)
# A build for a named instruction set is there to test the kernels alone.
if(NOT INGOT_ARCH STREQUAL native)
  return()
endif()

foreach(folder tensor layers graph optimizer backends/reference network examples)
  ingot_add_tests(${folder})
endforeach()
ingot_add_tests(formats ingot::formats)
# It only builds small files, and GCC 12's optimiser wrongly finds its empty maps uninitialised.
set_source_files_properties(formats/tflite_test.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(test_formats PRIVATE
  INGOT_FORMATS_DATA="${CMAKE_CURRENT_SOURCE_DIR}/formats/data" INGOT_SHARED_DATA="${INGOT_SHARED_DATA}")

# Debian's python3-numpy and python3-onnx serve the system's interpreter, which may not be the first on the path.
find_program(INGOT_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python that has numpy and onnx")

foreach(folder backends/opencl tuning misuse package)
  add_subdirectory(${folder})
endforeach()
if(INGOT_BUILD_CLI)
  add_subdirectory(cli)
  add_subdirectory(models)
  add_subdirectory(tosa)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/applications/CMakeLists.txt)
    add_subdirectory(applications)
  endif()
endif()
