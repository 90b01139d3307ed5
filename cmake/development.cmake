# The target ingot_development: how the project's own tests, examples and benchmarks are compiled.
set(INGOT_ARCH native CACHE STRING
  "Instruction set of all that is built; or a list of levels, or all, among which the program ingot chooses as it runs")
ingot_detail_list_levels()
# The baselines of x86-64 and AArch64 take no flag, which would override one that a target adds.
set(sse2_flags "")
set(neon_flags "")
set_property(CACHE INGOT_ARCH PROPERTY STRINGS ${levels} all)
set(ingot_levels ${INGOT_ARCH})
ingot_detail_order_levels(ingot_levels INGOT_ARCH)
set(ingot_better_levels ${ingot_levels})
list(POP_BACK ingot_better_levels oldest_level)
if(ingot_better_levels AND INGOT_BUILD_TESTS)
  message(FATAL_ERROR "The tests need an INGOT_ARCH of one level.")
elseif(ingot_better_levels AND NOT CMAKE_EXECUTABLE_FORMAT STREQUAL ELF AND NOT MINGW)
  message(FATAL_ERROR "An INGOT_ARCH of several levels needs MinGW, or an ELF target such as Linux.")
endif()

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(optimisation -O2)
set(INGOT_SANITIZE "" CACHE STRING "Sanitizers for all that is built: address (with undefined behaviour) or thread")
set(address_flags -fsanitize=address,undefined -fno-sanitize-recover=all)
set(thread_flags -fsanitize=thread)
if(INGOT_SANITIZE MATCHES "^(address|thread)$")
  set(optimisation -O1)
  add_compile_options(${${INGOT_SANITIZE}_flags} -g1)
  add_link_options(${${INGOT_SANITIZE}_flags})
elseif(INGOT_SANITIZE)
  message(FATAL_ERROR "INGOT_SANITIZE is '${INGOT_SANITIZE}', but must be address or thread")
endif()
if(INGOT_SANITIZE STREQUAL address AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 13 aligns AVX-512 stores for the real stack, and they fault on the one that ASan keeps to find use after return.
  add_compile_options(--param=asan-use-after-return=0)
  # With inline checks and a scope for each inlined local, GCC takes over 25 minutes on the unrolled kernels.
  list(APPEND optimisation --param=asan-instrumentation-with-call-threshold=0 -fno-sanitize-address-use-after-scope)
endif()

add_library(ingot_development INTERFACE)
target_link_libraries(ingot_development INTERFACE ingot::ingot)
target_include_directories(ingot_development INTERFACE ${PROJECT_SOURCE_DIR}/examples)
# Without inlining, the names of a large source's sections overflow the 10 MB that MinGW's assembler has for them.
set(least_optimisation $<IF:$<BOOL:${MINGW}>,-O1,-O0>)
set(development_flags "$<IF:$<BOOL:$<TARGET_PROPERTY:INGOT_UNOPTIMISED>>,${least_optimisation},${optimisation}>"
  -Wall -Wextra -Wpedantic)
target_compile_options(ingot_development INTERFACE ${development_flags} ${${oldest_level}_flags})

# ingot_add_cpu_kernels(<library> <level> <source>...): the CPU back end for run-time extents.
function(ingot_add_cpu_kernels library level)
  add_library(${library} OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cli/cpu.cpp ${ARGN})
  target_link_libraries(${library} PRIVATE ingot::ingot)
  target_include_directories(${library} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  target_compile_options(${library} PRIVATE ${development_flags} ${${level}_flags})
  target_compile_definitions(${library} PRIVATE NDEBUG)
  ingot_detail_set_level(${library} ingot_cpu_${level} ${level} "${ingot_levels}")
endfunction()

# Each level takes a minute to compile, so the program and the tests share this one. The program adds any better ones.
ingot_add_cpu_kernels(ingot_cpu_kernels ${oldest_level} ${PROJECT_SOURCE_DIR}/examples/cli/cpu_choice.cpp)
list(TRANSFORM ingot_levels PREPEND ingot_cpu_ OUTPUT_VARIABLE symbols)
list(JOIN symbols , symbols)
set_property(SOURCE ${PROJECT_SOURCE_DIR}/examples/cli/cpu_choice.cpp
  PROPERTY COMPILE_DEFINITIONS INGOT_LEVEL_SYMBOLS=${symbols})
