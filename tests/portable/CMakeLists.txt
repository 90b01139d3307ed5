# Targets that have no SIMD kernels: RISC-V, WebAssembly, and a Cortex-M4 with no operating system.
get_target_property(eigen Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
ingot_detail_list_limits()
set(source ${CMAKE_CURRENT_SOURCE_DIR}/networks.cpp)
set(flags -std=c++20 -O1 -I${PROJECT_SOURCE_DIR}/include -isystem ${eigen} -Wall -Wextra -Werror -fno-exceptions)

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
