# Or the peer would pay for Eigen's assertions.
add_compile_definitions(NDEBUG)
add_executable(bench_lstm EXCLUDE_FROM_ALL lstm.cpp)
target_link_libraries(bench_lstm PRIVATE ingot_development)
