# Other targets under emulation: RISC-V, WebAssembly, a Cortex-M4 with no operating system, and AArch64's levels.
ingot_detail_list_limits()
set(source ${CMAKE_CURRENT_SOURCE_DIR}/networks.cpp)
set(flags -std=c++20 -O1 -I${PROJECT_SOURCE_DIR}/include -DINGOT_NO_EIGEN -Wall -Wextra -Werror -fno-exceptions)

# This one is for the linter.
add_executable(test_portable_here EXCLUDE_FROM_ALL ${source})
target_link_libraries(test_portable_here PRIVATE ingot::ingot)
target_compile_definitions(test_portable_here PRIVATE INGOT_PORTABLE)

if(NOT INGOT_THOROUGH_TESTS)
  return()
endif()

add_test(NAME portable_riscv COMMAND sh -c "\"$@\" -o riscv && qemu-riscv64 riscv" sh
  riscv64-linux-gnu-g++ -static -Wno-psabi ${gcc_limits} ${flags} ${source})
add_test(NAME portable_webassembly
  COMMAND sh -c "\"$@\" -o networks.wasm && node --experimental-wasi-unstable-preview1 \"$0\" networks.wasm"
  ${CMAKE_CURRENT_SOURCE_DIR}/run_wasi.js
  clang++-19 --target=wasm32-wasi -Wl,-z,stack-size=1048576 ${clang_limits} ${flags} ${source})

add_test(NAME portable_cortex_m4
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_firmware.sh ${INGOT_SHARED_DATA}/models/kws_i8 $<TARGET_FILE:ingot_cli>
    ${INGOT_PYTHON})
set_tests_properties(portable_cortex_m4 PROPERTIES SKIP_RETURN_CODE 77)

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

list(TRANSFORM ingot_xsimd_headers PREPEND -idirafter OUTPUT_VARIABLE xsimd)
ingot_detail_list_levels()
add_test(NAME portable_arm_newest COMMAND sh -c "\"$@\" -o newest && qemu-aarch64 -cpu max newest" sh
  aarch64-linux-gnu-g++ -static -Wno-psabi ${neon_i8mm_flags} ${gcc_limits} ${flags} ${xsimd} ${source})
add_test(NAME portable_arm_older COMMAND sh -c "ulimit -c 0; qemu-aarch64 -cpu neoverse-n1 newest || true")
set_tests_properties(portable_arm_newest PROPERTIES FIXTURES_SETUP arm_newest)
set_tests_properties(portable_arm_older PROPERTIES FIXTURES_REQUIRED arm_newest
  PASS_REGULAR_EXPRESSION "compiled for i8mm, which this CPU lacks")
add_test(NAME portable_arm_levels COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_arm_levels.sh
  ${PROJECT_BINARY_DIR}/tests/applications/halving.onnx $<TARGET_FILE:ingot_cli>)
if(INGOT_FULL_TESTS)
  add_test(NAME portable_arm_models
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_arm_models.sh ${INGOT_SHARED_DATA} ${INGOT_PYTHON} ${INGOT_LANGUAGE_PYTHON})
  set_tests_properties(portable_arm_models PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 7200)
endif()
