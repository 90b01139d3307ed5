# add_basic_example(<name> <what it prints> [<library>...]). What they compute takes no time, so they are not optimised.
function(add_basic_example name expected)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE ingot_development ${ARGN})
  set_source_files_properties(${name}.cpp PROPERTIES COMPILE_OPTIONS -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  add_test(NAME example_${name} COMMAND ${name})
  set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

add_basic_example(custom_layer "decimate.*\nresult: 0 20 40\n$")
add_basic_example(custom_backend "not on distances: it knows only distances.*\nresult: 30 0 20 60\n$")
add_basic_example(opencl_buffers "^result: 0 0 1 3\n$" ingot::opencl)

# tests/package builds and runs this one, in each way that a user may take the library.
add_executable(hand_written_graph EXCLUDE_FROM_ALL hand_written_graph.cpp)
target_link_libraries(hand_written_graph PRIVATE ingot_development)
set_target_properties(hand_written_graph PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
