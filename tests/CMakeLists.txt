find_package(Catch2 REQUIRED)

option(INGOT_THOROUGH_TESTS "Also run the tests that need other compilers, emulators or builds of their own" OFF)
option(INGOT_FULL_TESTS "Also run the slowest tests: every model on OpenCL and through ingot_add_model" OFF)
if(INGOT_FULL_TESTS)
  set(INGOT_THOROUGH_TESTS ON)
endif()
cmake_path(SET shared_data NORMALIZE ${PROJECT_SOURCE_DIR}/../shared)
set(INGOT_SHARED_DATA ${shared_data} CACHE PATH
  "The folder that holds models/, cases/ and refuse/; without it their tests skip")

# Catch2's runner is slow to optimise and gains nothing by it.
add_library(ingot_test_main STATIC main.cpp)
target_compile_features(ingot_test_main PUBLIC cxx_std_20)
target_compile_options(ingot_test_main PRIVATE -O0)
target_link_libraries(ingot_test_main PUBLIC Catch2::Catch2)

include(combine.cmake)

# The tests spend their time in the kernels, so only the sources that hold those are optimised.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER support_sources EXCLUDE REGEX "/run\\.cpp$")
if(INGOT_COMBINE_TESTS)
  ingot_combine_tests(support_sources ${PROJECT_BINARY_DIR}/tests/combined/support.cpp)
endif()
set_source_files_properties(${support_sources} PROPERTIES COMPILE_OPTIONS -O0)
add_library(ingot_test_reference OBJECT support/run.cpp)
target_include_directories(ingot_test_reference PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ingot_test_reference PRIVATE ingot_development ingot_test_main)
add_library(ingot_test_support STATIC
  $<TARGET_OBJECTS:ingot_test_reference> $<TARGET_OBJECTS:ingot_cpu_kernels> ${support_sources})
target_include_directories(ingot_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ingot_test_support PUBLIC ingot_development ingot_test_main)

# ingot_add_tests(<folder> [<library>...] [OPTIMISED] [NAME <name>] [ALSO <folder>...] [DEFINE <definition>...]
#   [EXCEPT <tag>...])
# makes one program and one test of the sources: tests/backends/cpu gives test_backends_cpu and backends_cpu.
function(ingot_add_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 given OPTIMISED NAME "ALSO;DEFINE;EXCEPT")
  string(REPLACE / _ name ${folder})
  if(given_NAME)
    set(name ${given_NAME})
  endif()
  set(folders ${folder} ${given_ALSO})
  list(TRANSFORM folders PREPEND ${PROJECT_SOURCE_DIR}/tests/)
  list(TRANSFORM folders APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  if(INGOT_COMBINE_TESTS STREQUAL ALL OR (INGOT_COMBINE_TESTS AND NOT given_OPTIMISED))
    ingot_combine_tests(sources ${PROJECT_BINARY_DIR}/tests/combined/${name}.cpp)
  endif()
  if(NOT given_OPTIMISED)
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O0)
  endif()
  add_library(test_${name}_objects OBJECT ${sources})
  target_include_directories(test_${name}_objects PRIVATE ${folders})
  target_compile_definitions(test_${name}_objects PRIVATE ${given_DEFINE})
  # The linker keeps the first copy of an inline function, so the optimised reference back end comes first.
  add_executable(test_${name} $<TARGET_OBJECTS:ingot_test_reference> $<TARGET_OBJECTS:test_${name}_objects>)
  foreach(target test_${name} test_${name}_objects)
    target_link_libraries(${target} PRIVATE ingot_test_support ${given_UNPARSED_ARGUMENTS})
  endforeach()
  string(JOIN "~" selection "~[.]" ${given_EXCEPT})
  if(INGOT_THOROUGH_TESTS)
    string(APPEND selection ",[thorough]")
  endif()
  add_test(NAME ${name} COMMAND test_${name} ${selection})
endfunction()

ingot_add_tests(backends/cpu OPTIMISED)
set_source_files_properties(backends/cpu/random_test.cpp backends/cpu/precision_test.cpp
  backends/cpu/hard_values_test.cpp backends/cpu/kernel_list_test.cpp backends/cpu/indexing_test.cpp
  backends/cpu/resizing_test.cpp backends/cpu/language_test.cpp
  PROPERTIES COMPILE_OPTIONS -O0)
add_subdirectory(backends/integer)
# A build for a named instruction set is there to test the kernels alone.
if(NOT INGOT_ARCH STREQUAL native)
  return()
endif()

ingot_add_tests(tensor ALSO layers graph optimizer backends/reference random NAME core)
if(INGOT_THOROUGH_TESTS)
  add_subdirectory(random/compiled)
endif()
ingot_add_tests(network)
ingot_add_tests(examples)
ingot_add_tests(formats ingot::formats
  DEFINE INGOT_FORMATS_DATA="${CMAKE_CURRENT_SOURCE_DIR}/formats/data" INGOT_SHARED_DATA="${INGOT_SHARED_DATA}")

# Debian's python3-numpy and python3-onnx serve the system's interpreter, which may not be the first on the path.
find_program(INGOT_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python that has numpy and onnx")

if(TARGET amplify)
  add_test(NAME examples_amplify COMMAND ${INGOT_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/examples/amplify_test.py)
  set_tests_properties(examples_amplify PROPERTIES ENVIRONMENT PROGRAM=$<TARGET_FILE:amplify>)
endif()

if(TARGET OpenCL::OpenCL)
  add_subdirectory(backends/opencl)
endif()
# These run compilers of their own, which the sanitizers do not reach.
if(NOT INGOT_SANITIZE)
  add_subdirectory(misuse)
  add_subdirectory(package)
endif()
if(INGOT_BUILD_CLI)
  add_subdirectory(cli)
  add_subdirectory(models)
  add_subdirectory(tosa)
  add_subdirectory(language)
  add_subdirectory(applications)
  add_subdirectory(docs)
  if(NOT INGOT_SANITIZE)
    add_subdirectory(linking)
    add_subdirectory(portable)
  endif()
endif()
if(INGOT_LINT)
  add_subdirectory(lint)
endif()
