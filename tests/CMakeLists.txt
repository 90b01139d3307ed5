find_package(Catch2 REQUIRED)

option(INGOT_THOROUGH_TESTS "Also run the tests that need other compilers, emulators or builds of their own" OFF)
option(INGOT_FULL_TESTS "Also run the slowest tests: every model on OpenCL and through ingot_add_model" OFF)
if(INGOT_FULL_TESTS)
  set(INGOT_THOROUGH_TESTS ON)
endif()
# The quick tests leave out most that compiles a model or an OpenCL kernel. The sanitizers should see those too.
set(is_quick ON)
if(INGOT_THOROUGH_TESTS OR INGOT_SANITIZE OR INGOT_LINT)
  set(is_quick OFF)
endif()
cmake_path(SET shared_data NORMALIZE ${PROJECT_SOURCE_DIR}/../shared)
set(INGOT_SHARED_DATA ${shared_data} CACHE PATH
  "The folder that holds models/, cases/ and refuse/; without it their tests skip")

# Catch2's runner is slow to optimise and gains nothing by it.
add_library(ingot_test_main STATIC main.cpp)
target_compile_features(ingot_test_main PUBLIC cxx_std_20)
target_compile_options(ingot_test_main PRIVATE -O0)
target_link_libraries(ingot_test_main PUBLIC Catch2::Catch2)

option(INGOT_COMBINE_TESTS "Compile the sources of each test program as one" ON)

# Most of a source's compile time goes into the library's templates, and the tests spend their time in the kernels. So
# a target's sources are compiled as one and without optimisation, and each test file has a namespace of its own name.
function(ingot_compile_quickly target)
  set_target_properties(${target} PROPERTIES INGOT_UNOPTIMISED ON UNITY_BUILD ${INGOT_COMBINE_TESTS}
    UNITY_BUILD_BATCH_SIZE 0 UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER support_sources EXCLUDE REGEX "/run\\.cpp$")
add_library(ingot_test_reference OBJECT support/run.cpp)
target_include_directories(ingot_test_reference PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ingot_test_reference PRIVATE ingot_development ingot_test_main)
add_library(ingot_test_support STATIC
  $<TARGET_OBJECTS:ingot_test_reference> $<TARGET_OBJECTS:ingot_cpu_kernels> ${support_sources})
ingot_compile_quickly(ingot_test_support)
target_include_directories(ingot_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ingot_test_support PUBLIC ingot_development ingot_test_main)

# ingot_add_tests(<folder> [<library>...] [NAME <name>] [ALSO <folder>...] [DEFINE <definition>...]
#   [ONLY <tag>] [EXCEPT <tag>...] [MAY_SKIP <word>...])
# makes one program and one test of the sources: tests/backends/cpu gives test_backends_cpu and backends_cpu.
# The cases that are tagged with a word of MAY_SKIP are a test of their own.
function(ingot_add_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "NAME;ONLY" "ALSO;DEFINE;EXCEPT;MAY_SKIP")
  string(REPLACE / _ name ${folder})
  if(given_NAME)
    set(name ${given_NAME})
  endif()
  set(folders ${folder} ${given_ALSO})
  list(TRANSFORM folders PREPEND ${PROJECT_SOURCE_DIR}/tests/)
  list(TRANSFORM folders APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(test_${name}_objects OBJECT ${sources})
  ingot_compile_quickly(test_${name}_objects)
  target_include_directories(test_${name}_objects PRIVATE ${folders})
  target_compile_definitions(test_${name}_objects PRIVATE ${given_DEFINE})
  # The order matters only for speed: the linker keeps the first copy of an inline function.
  add_executable(test_${name} $<TARGET_OBJECTS:ingot_test_reference> $<TARGET_OBJECTS:test_${name}_objects>)
  foreach(target test_${name} test_${name}_objects)
    target_link_libraries(${target} PRIVATE ingot_test_support ${given_UNPARSED_ARGUMENTS})
  endforeach()
  foreach(word IN LISTS given_MAY_SKIP)
    list(APPEND given_EXCEPT "[${word}]")
    add_test(NAME ${name}_${word} COMMAND test_${name} "[${word}]")
    set_tests_properties(${name}_${word} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
  string(JOIN "~" selection "${given_ONLY}~[.]" ${given_EXCEPT})
  if(INGOT_THOROUGH_TESTS)
    string(APPEND selection ",[thorough]")
  endif()
  add_test(NAME ${name} COMMAND test_${name} ${selection})
endfunction()

# qemu is 20 times slower than the host, where the long cases run in any case.
if(CMAKE_CROSSCOMPILING_EMULATOR MATCHES qemu AND NOT INGOT_FULL_TESTS)
  ingot_add_tests(backends/cpu EXCEPT [long])
else()
  ingot_add_tests(backends/cpu)
endif()
# These instantiate kernels. An option of its own also keeps a source apart.
if(NOT INGOT_LINT)
  set_source_files_properties(backends/cpu/fixed_test.cpp backends/cpu/float_mode_test.cpp backends/cpu/matrix_cpu.cpp
    PROPERTIES COMPILE_OPTIONS "${optimisation}")
endif()
add_subdirectory(backends/integer)
# A build for a named instruction set is there to test the kernels alone.
if(NOT INGOT_ARCH STREQUAL native)
  return()
endif()

ingot_add_tests(tensor ALSO layers graph optimizer backends/reference random NAME core)
if(INGOT_THOROUGH_TESTS AND NOT WIN32)
  add_subdirectory(random/compiled)
endif()
ingot_add_tests(network MAY_SKIP allocations)
ingot_add_tests(examples)
ingot_add_tests(formats ingot::formats MAY_SKIP current_onnx old_onnx
  DEFINE INGOT_FORMATS_DATA="${CMAKE_CURRENT_SOURCE_DIR}/formats/data" INGOT_SHARED_DATA="${INGOT_SHARED_DATA}")

# Debian's python3-numpy and python3-onnx serve the system's interpreter, which may not be the first on the path.
find_program(INGOT_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python that has numpy and onnx")

# What Python's unittest prints if it skipped a case and none failed.
set(python_skips "OK [(]skipped=")

if(WIN32)
  add_subdirectory(windows)
  return()
endif()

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
  if(INGOT_LANGUAGE_PYTHON)
    add_test(NAME examples_quantise
      COMMAND ${INGOT_LANGUAGE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/examples/quantise_test.py)
    set_tests_properties(examples_quantise PROPERTIES ENVIRONMENT INGOT=$<TARGET_FILE:ingot_cli>)
  endif()
  if(NOT is_quick)
    add_subdirectory(applications)
  endif()
  if(NOT is_quick AND NOT INGOT_SANITIZE)
    add_subdirectory(docs)
  endif()
  if(NOT INGOT_SANITIZE)
    add_subdirectory(linking)
    add_subdirectory(portable)
  endif()
endif()
if(INGOT_LINT)
  add_subdirectory(lint)
endif()
