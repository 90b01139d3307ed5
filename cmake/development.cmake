# The target ingot_development: how the project's own tests, examples and benchmarks are compiled.
set(INGOT_ARCH native CACHE STRING "Instruction set of the tests, examples and benchmarks")
set(architectures native sse2 avx2 avx512 neon)
set_property(CACHE INGOT_ARCH PROPERTY STRINGS ${architectures})
if(NOT INGOT_ARCH IN_LIST architectures)
  message(FATAL_ERROR "INGOT_ARCH is '${INGOT_ARCH}', but must be one of: ${architectures}")
endif()

# SSE2 and NEON are the baselines of x86-64 and AArch64, so they take no flag.
set(native_flags -march=native)
set(avx2_flags -march=x86-64-v3)
set(avx512_flags -march=x86-64-v4)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_library(ingot_development INTERFACE)
target_link_libraries(ingot_development INTERFACE ingot::ingot)
target_include_directories(ingot_development INTERFACE ${PROJECT_SOURCE_DIR}/examples)
target_compile_options(ingot_development INTERFACE -O2 ${${INGOT_ARCH}_flags} -Wall -Wextra -Wpedantic)

set(INGOT_SANITIZE "" CACHE STRING "Sanitizers for all that is built: address (with undefined behaviour) or thread")
set(address_flags -fsanitize=address,undefined -fno-sanitize-recover=all)
set(thread_flags -fsanitize=thread)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 13 aligns AVX-512 stores for the real stack, and they fault on the one that ASan keeps to find use after return.
  list(APPEND address_flags --param=asan-use-after-return=0)
  list(APPEND thread_flags -Wno-tsan)  # Eigen's thread pool has fences.
endif()
if(INGOT_SANITIZE MATCHES "^(address|thread)$")
  add_compile_options(${${INGOT_SANITIZE}_flags} -g1)
  add_link_options(${${INGOT_SANITIZE}_flags})
elseif(INGOT_SANITIZE)
  message(FATAL_ERROR "INGOT_SANITIZE is '${INGOT_SANITIZE}', but must be address or thread")
endif()

# The CPU back end for run-time extents takes a minute to compile, so the program and the tests share it.
add_library(ingot_cpu_kernels OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cli/cpu.cpp)
target_link_libraries(ingot_cpu_kernels PRIVATE ingot_development)
target_compile_definitions(ingot_cpu_kernels PRIVATE NDEBUG)
