cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(INGOT_URL)
  include(FetchContent)
  FetchContent_Declare(ingot GIT_REPOSITORY ${INGOT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(ingot)
else()
  find_package(ingot 0.1 REQUIRED COMPONENTS formats opencl)
endif()

add_executable(consumer hand_written_graph.cpp)
target_link_libraries(consumer PRIVATE ingot::ingot)

if(INGOT_URL)
  return()
endif()

# Every header is compiled as the user's own, so that its warnings show. The object is linked twice, which fails if a
# definition is not inline.
get_target_property(include_folder ingot::ingot INTERFACE_INCLUDE_DIRECTORIES)
file(GLOB_RECURSE includes RELATIVE ${include_folder} ${include_folder}/ingot/*.hpp)
list(TRANSFORM includes REPLACE ".+" "#include <\\0>\n")
file(WRITE ${PROJECT_BINARY_DIR}/every_header.cpp ${includes})
add_library(every_header OBJECT ${PROJECT_BINARY_DIR}/every_header.cpp)
set_target_properties(ingot::ingot ingot::formats ingot::opencl PROPERTIES SYSTEM OFF)
target_compile_options(every_header PRIVATE -O2 -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(every_header PUBLIC ingot::formats ingot::opencl)
target_link_libraries(consumer PRIVATE every_header)
target_link_options(consumer PRIVATE $<TARGET_OBJECTS:every_header>)
