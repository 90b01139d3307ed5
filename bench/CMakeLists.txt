find_package(benchmark REQUIRED)
add_compile_definitions(NDEBUG)

add_executable(bench_cpu_kernels cpu_kernels.cpp)
target_link_libraries(bench_cpu_kernels PRIVATE ingot_development benchmark::benchmark)

foreach(model resnet18 mobilenet_v2 resnet50)
  add_executable(bench_${model} networks/network.cpp)
  target_compile_definitions(bench_${model} PRIVATE INGOT_BENCH_MODEL=${model})
  target_link_libraries(bench_${model} PRIVATE ingot_development)
endforeach()
# One build of that source is enough for the checks. bench/run asks for the others by name.
set_target_properties(bench_resnet18 bench_resnet50 PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)

add_subdirectory(opencl)
