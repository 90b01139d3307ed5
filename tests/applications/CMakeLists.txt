# What a camera pipeline, a plug-in and a server need of the build. tests/network has the interfaces themselves.
set(INGOT_GENERATOR ingot_cli)
set(here ${CMAKE_CURRENT_BINARY_DIR})

# expect_output(<name> <regular expression> <command>...) ignores how the command ends.
function(expect_output name expected)
  add_test(NAME applications_${name} COMMAND sh -c "ulimit -c 0; \"$@\" || true" sh ${ARGN})
  set_tests_properties(applications_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

set(plug_in_flags -fno-exceptions -fno-rtti)
add_executable(test_real_time real_time.cpp)
target_link_libraries(test_real_time PRIVATE ingot_development)
target_compile_options(test_real_time PRIVATE ${plug_in_flags})
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT INGOT_SANITIZE)
  target_compile_definitions(test_real_time PRIVATE INGOT_TEST_WATCHES_CALLS)
  target_link_options(test_real_time PRIVATE LINKER:--wrap=pthread_mutex_lock,--wrap=__cxa_guard_acquire)
endif()
add_test(NAME applications_real_time COMMAND test_real_time)
set_tests_properties(applications_real_time PROPERTIES SKIP_RETURN_CODE 77)

get_target_property(headers Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
list(APPEND headers ${ingot_xsimd_headers})
list(TRANSFORM headers PREPEND -idirafter)
set(plain_flags -std=c++20 -I${PROJECT_SOURCE_DIR}/include ${headers} -Wall -Wextra -Werror)
expect_output(fast_math "Ingot is wrong under -ffast-math"
  ${CMAKE_CXX_COMPILER} ${plain_flags} -ffast-math -E -o /dev/null ${CMAKE_CURRENT_SOURCE_DIR}/real_time.cpp)

# UBSan changes what GCC takes as a constant expression.
if(TARGET OpenCL::OpenCL AND NOT INGOT_SANITIZE)
  ingot_detail_list_limits()
  add_test(NAME applications_plan_under_ubsan COMMAND g++ ${plain_flags} ${gcc_limits} -fsanitize=undefined -fsyntax-only
    ${PROJECT_SOURCE_DIR}/examples/basics/opencl_buffers.cpp)
endif()

set(small_models small.onnx summing.onnx scaled.onnx halving.onnx wide.onnx selecting.onnx paired.onnx
  streaming.onnx)
add_custom_command(OUTPUT ${small_models}
  COMMAND ${INGOT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/save_small_models.py DEPENDS save_small_models.py VERBATIM)
# A model that has been through TOSA rounds in fixed point, which ROUNDING fast then changes.
add_custom_command(OUTPUT halving.tosa
  COMMAND ingot_cli tosa halving.onnx --output halving.tosa DEPENDS halving.onnx ingot_cli VERBATIM)
add_custom_target(small_models ALL DEPENDS ${small_models} halving.tosa)
foreach(source dispatch variants ranges choice packed)
  configure_file(${source}.cpp.in ${source}.cpp COPYONLY)
endforeach()
file(CONFIGURE OUTPUT empty.cpp CONTENT "")

# add_model(<target> <model> <argument>...)
function(add_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 given "" NAME "")
  ingot_add_model(${target} MODEL ${here}/${model} NAME ${given_NAME} ${given_UNPARSED_ARGUMENTS})
  add_dependencies(${target}_ingot_model_${given_NAME} small_models)
endfunction()

expect_output(no_bound "needs bounds.*SHAPE.*input 'a' .1, [?]. has none for axis 1"
  $<TARGET_FILE:ingot_cli> compile paired.onnx --name unbounded --output-dir unbounded)

find_program(INGOT_QEMU qemu-x86_64)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 OR NOT INGOT_QEMU OR NOT INGOT_THOROUGH_TESTS OR INGOT_SANITIZE)
  return()
endif()
set(without_avx ${INGOT_QEMU} -cpu qemu64)

# Four models and a C++17 caller with -ffast-math, with the AVX code first and last, on CPUs with and without AVX.
add_library(small STATIC ${here}/empty.cpp)
add_library(summing STATIC ${here}/empty.cpp)
add_library(caller STATIC ${here}/dispatch.cpp)
add_model(small small.onnx NAME small ARCH sse2 avx2)
add_model(small wide.onnx NAME wide ARCH sse2)
add_model(small paired.onnx NAME paired ARCH sse2 SHAPE a=1..4x1..5)
add_model(summing summing.onnx NAME summing ARCH sse2 STATE "sum=next; sum")
set_target_properties(caller PROPERTIES CXX_STANDARD 17)
target_compile_options(caller PRIVATE -Wall -Wextra -Wpedantic -ffast-math)
target_link_libraries(caller PRIVATE small summing)
set(avx_first small summing caller)
set(avx_last caller summing small)
foreach(order avx_first avx_last)
  add_executable(test_${order} ${here}/empty.cpp)
  add_dependencies(test_${order} caller)
  list(TRANSFORM ${order} REPLACE .+ "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE files)
  target_link_libraries(test_${order} PRIVATE -Wl,--whole-archive ${files} -Wl,--no-whole-archive)
  add_test(NAME applications_${order}_sse2 COMMAND ${without_avx} $<TARGET_FILE:test_${order}> sse2)
  add_test(NAME applications_${order}_avx2 COMMAND ${INGOT_QEMU} -cpu Haswell $<TARGET_FILE:test_${order}> avx2)
endforeach()
add_test(NAME applications_other_vendor
  COMMAND ${INGOT_QEMU} -cpu Haswell,vendor=CentaurHauls $<TARGET_FILE:test_avx_first> avx2)
add_test(NAME applications_avx_is_not_saved
  COMMAND ${INGOT_QEMU} -cpu Haswell,-xsave $<TARGET_FILE:test_avx_first> sse2)
file(STRINGS /proc/cpuinfo has_avx REGEX " avx " LIMIT_COUNT 1)
if(has_avx)
  expect_output(missing_cpu "compiled for avx.*, which this CPU lacks" ${without_avx} $<TARGET_FILE:test_real_time>)
  expect_output(missing_cpu_program "^ingot: this program was compiled for avx.*, which this CPU lacks\nstatus 1"
    sh -c "\"$@\" || echo status $?" sh ${without_avx} $<TARGET_FILE:ingot_cli> --version)
endif()

add_executable(test_variants ${here}/variants.cpp)
target_link_libraries(test_variants PRIVATE small)
target_compile_options(test_variants PRIVATE -Wall -Wextra -Wpedantic)
add_model(test_variants scaled.onnx NAME scaled VARIANTS x=1x2 x=3x2)
add_model(test_variants halving.tosa NAME halving ROUNDING fast)
add_model(test_variants summing.onnx NAME selected OUTPUTS y PRECISION bf16)
add_test(NAME applications_variants COMMAND test_variants)

add_executable(test_ranges ${here}/ranges.cpp)
target_link_libraries(test_ranges PRIVATE small)
target_compile_options(test_ranges PRIVATE -O0 -Wall -Wextra -Wpedantic)
add_model(test_ranges scaled.onnx NAME scaled SHAPE x=1..9x2)
add_model(test_ranges selecting.onnx NAME selecting SHAPE x=1..6)
add_test(NAME applications_ranges COMMAND test_ranges)

add_executable(test_packed ${here}/packed.cpp)
target_compile_options(test_packed PRIVATE -O0 -Wall -Wextra -Wpedantic)
add_model(test_packed streaming.onnx NAME streaming STATE past=latest ARCH native WEIGHTS packed)
add_test(NAME applications_packed COMMAND test_packed)

if(NOT INGOT_FULL_TESTS)
  return()
endif()

add_executable(test_only_avx ${here}/choice.cpp)
add_model(test_only_avx small.onnx NAME chosen ARCH avx2)
expect_output(missing_cpu_model "^the model chosen was compiled for avx2, which this CPU lacks"
  ${without_avx} $<TARGET_FILE:test_only_avx>)

add_executable(test_every_level ${here}/choice.cpp)
add_model(test_every_level small.onnx NAME chosen ARCH all PRECISION bf16)
expect_output(every_level "cpu gives 13" $<TARGET_FILE:test_every_level>)
expect_output(every_level_haswell "cpu gives 13.*avx2" ${INGOT_QEMU} -cpu Haswell $<TARGET_FILE:test_every_level>)

add_executable(test_native ${here}/choice.cpp)
add_model(test_native small.onnx NAME chosen ARCH native)
expect_output(native "cpu gives 13" $<TARGET_FILE:test_native>)
if(has_avx)
  expect_output(missing_cpu_native "^the model chosen was compiled for avx" ${without_avx} $<TARGET_FILE:test_native>)
endif()

add_executable(test_any_backend ${here}/choice.cpp)
add_model(test_any_backend small.onnx NAME chosen ARCH sse2 BACKENDS opencl cpu)
set(program $<TARGET_FILE:test_any_backend>)
file(MAKE_DIRECTORY ${here}/no_drivers)
expect_output(opencl "opencl gives 13: on the OpenCL device" ${program})
expect_output(no_opencl_device "cpu gives 13: not on opencl: no OpenCL device was found.*on the CPU, with sse2"
  env -u OCL_ICD_FILENAMES OCL_ICD_VENDORS=${here}/no_drivers ${program})
expect_output(no_opencl_library "cpu gives 13: not on opencl: there is no OpenCL library"
  env INGOT_OPENCL_LIBRARY=${here}/no_drivers/libOpenCL.so.1 ${program})
expect_output(opencl_is_not_linked "libstdc" ${CMAKE_READELF} --dynamic ${program})
set_tests_properties(applications_opencl_is_not_linked PROPERTIES FAIL_REGULAR_EXPRESSION OpenCL)

set(source ${CMAKE_CURRENT_SOURCE_DIR}/real_time.cpp)
add_test(NAME applications_libcxx COMMAND sh -c "\"$@\" -o with_libcxx && ./with_libcxx" sh
  clang++-19 -stdlib=libc++ -fconstexpr-steps=2000000000 ${plain_flags} ${plug_in_flags} ${source})

add_test(NAME applications_examples
  COMMAND ${INGOT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/check_examples.py $<TARGET_FILE_DIR:embed> ${INGOT_SHARED_DATA})
set_tests_properties(applications_examples PROPERTIES SKIP_REGULAR_EXPRESSION "${python_skips}")
