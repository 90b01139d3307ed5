find_package(benchmark REQUIRED)
add_compile_definitions(NDEBUG)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cpu_kernels.cpp)
add_executable(bench_cpu_kernels cpu_kernels.cpp)
target_link_libraries(bench_cpu_kernels PRIVATE ingot_development benchmark::benchmark)
endif()

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/opencl/CMakeLists.txt)
  add_subdirectory(opencl)
endif()
