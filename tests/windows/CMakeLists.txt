# The program, and each way to compile a model in, as a Windows build has them. They run under Wine.
set(here ${CMAKE_CURRENT_BINARY_DIR})
set(applications ${PROJECT_SOURCE_DIR}/tests/applications)

if(TARGET ingot_cli)
  file(GENERATE OUTPUT ingot CONTENT "#!/bin/sh\nexec ${CMAKE_CROSSCOMPILING_EMULATOR} '$<TARGET_FILE:ingot_cli>' \"$@\"\n"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  add_test(NAME cli COMMAND ${INGOT_PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/cli/cli_test.py)
  set_tests_properties(cli PROPERTIES ENVIRONMENT "INGOT=${here}/ingot;INGOT_UNDER_WINE=1;LC_ALL=C.UTF-8")

  file(GLOB folders LIST_DIRECTORIES ON ${INGOT_SHARED_DATA}/models/* ${INGOT_SHARED_DATA}/open_shapes/*)
  foreach(way cpu refuse)
    add_test(NAME models_${way} COMMAND ${INGOT_PYTHON} ${PROJECT_SOURCE_DIR}/tests/models/check.py
      ${here}/ingot ${way} ${INGOT_SHARED_DATA} ${folders})
    set_tests_properties(models_${way} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
  add_test(NAME models_opencl COMMAND ${INGOT_PYTHON} ${PROJECT_SOURCE_DIR}/tests/models/check.py
    ${here}/ingot opencl ${INGOT_SHARED_DATA} ${INGOT_SHARED_DATA}/models/resnet8_f32 ${INGOT_SHARED_DATA}/models/resnet8_i8)
  set_tests_properties(models_opencl PROPERTIES SKIP_RETURN_CODE 77)
endif()

add_executable(test_opencl_files ${PROJECT_SOURCE_DIR}/tests/backends/opencl/files_test.cpp)
target_link_libraries(test_opencl_files PRIVATE ingot_test_support ingot::opencl)
add_test(NAME windows_opencl_files COMMAND test_opencl_files)

# Windows' headers define macros such as `near`, and functions such as `__cpuid`.
file(CONFIGURE OUTPUT beside_windows.cpp CONTENT [[
#include <windows.h>
#include <ingot/ingot.hpp>
#include <ingot/formats.hpp>
#include <ingot/opencl.hpp>
#include <intrin.h>
]])
add_library(test_beside_windows OBJECT ${here}/beside_windows.cpp)
target_link_libraries(test_beside_windows PRIVATE ingot_development ingot::formats ingot::opencl)

add_custom_command(OUTPUT small.onnx streaming.onnx
  COMMAND ${INGOT_PYTHON} ${applications}/save_small_models.py DEPENDS ${applications}/save_small_models.py VERBATIM)
add_custom_target(small_models DEPENDS small.onnx)

# add_program(<name> <model> <argument of ingot_add_model>...)
function(add_program name model)
  cmake_parse_arguments(PARSE_ARGV 2 given "" NAME "")
  configure_file(${applications}/${name}.cpp.in ${name}.cpp COPYONLY)
  add_executable(test_${name} ${here}/${name}.cpp)
  ingot_add_model(test_${name} MODEL ${here}/${model} ${ARGN})
  add_dependencies(test_${name}_ingot_model_${given_NAME} small_models)
  add_test(NAME windows_${name} COMMAND test_${name})
endfunction()

add_program(packed streaming.onnx NAME streaming STATE past=latest ARCH native WEIGHTS packed)
add_program(choice small.onnx NAME chosen ARCH sse2 avx2 BACKENDS opencl cpu)
set_tests_properties(windows_choice PROPERTIES PASS_REGULAR_EXPRESSION "opencl gives 13")
add_test(NAME windows_choice_without_opencl COMMAND test_choice)
set_tests_properties(windows_choice_without_opencl PROPERTIES ENVIRONMENT INGOT_OPENCL_LIBRARY=absent.dll
  PASS_REGULAR_EXPRESSION "cpu gives 13: not on opencl: there is no OpenCL library")

# A second source with the same embedded weights must link.
file(CONFIGURE OUTPUT weights.cpp CONTENT "#define INGOT_WEIGHTS_ONLY\n#include <chosen.hpp>\n")
target_sources(test_choice PRIVATE ${here}/weights.cpp)

# An object for one level must share nothing with another, or an old CPU could get its code.
add_test(NAME windows_isolation COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_isolation.sh ${CMAKE_NM} ${CMAKE_OBJDUMP}
  ${here}/ingot_models/test_choice/chosen.cpu.avx2.o ingot_test_choice_chosen_cpu_avx2)
