find_package(benchmark REQUIRED)
add_compile_definitions(NDEBUG)

add_executable(bench_cpu_kernels cpu_kernels.cpp)
target_link_libraries(bench_cpu_kernels PRIVATE ingot_development benchmark::benchmark)

add_subdirectory(opencl)
