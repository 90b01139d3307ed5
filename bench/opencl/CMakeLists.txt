add_library(bench_opencl_workloads STATIC workloads.cpp)
target_link_libraries(bench_opencl_workloads PUBLIC ingot_development ingot::opencl)

foreach(program kernels network tune)
  add_executable(bench_opencl_${program} ${program}.cpp)
  target_link_libraries(bench_opencl_${program} PRIVATE bench_opencl_workloads)
endforeach()
target_link_libraries(bench_opencl_kernels PRIVATE benchmark::benchmark)
