# Seeded graphs are written as C++, and run as compiled networks.
set(INGOT_COMPILED_SEEDS "1;2;3" CACHE STRING "The seeds of the random graphs that are tested as compiled networks")

add_executable(write_random_graphs write_graphs.cpp)
set_source_files_properties(write_graphs.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_custom_command(OUTPUT graphs.cpp COMMAND write_random_graphs graphs.cpp ${INGOT_COMPILED_SEEDS}
  DEPENDS write_random_graphs VERBATIM)
add_executable(test_random_compiled $<TARGET_OBJECTS:ingot_test_reference> ${CMAKE_CURRENT_BINARY_DIR}/graphs.cpp)
foreach(target write_random_graphs test_random_compiled)
  target_link_libraries(${target} PRIVATE ingot_test_support)
endforeach()
add_test(NAME random_compiled COMMAND test_random_compiled)
