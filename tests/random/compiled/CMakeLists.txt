# Seeded graphs are written as C++, and run as compiled networks.
set(INGOT_COMPILED_SEEDS "1;2;3" CACHE STRING "The seeds of the random graphs that are tested as compiled networks")

# The support library would bring Catch2's main with it.
set(support ${PROJECT_SOURCE_DIR}/tests/support)
file(GLOB drawing CONFIGURE_DEPENDS ${support}/cases.cpp ${support}/random_*.cpp)
add_executable(write_random_graphs write_graphs.cpp ${drawing})
ingot_compile_quickly(write_random_graphs)
target_include_directories(write_random_graphs PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(write_random_graphs PRIVATE ingot_development)

add_custom_command(OUTPUT graphs.cpp COMMAND write_random_graphs graphs.cpp ${INGOT_COMPILED_SEEDS}
  DEPENDS write_random_graphs VERBATIM)
add_executable(test_random_compiled $<TARGET_OBJECTS:ingot_test_reference> ${CMAKE_CURRENT_BINARY_DIR}/graphs.cpp)
target_link_libraries(test_random_compiled PRIVATE ingot_test_support)
add_test(NAME random_compiled COMMAND test_random_compiled)
