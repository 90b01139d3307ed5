find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
find_library(INGOT_STB_LIBRARY stb REQUIRED)
add_compile_definitions(NDEBUG)

# add_example(<name> <source> <library>) makes <name>, for the CPU, and <name>_opencl, which is built only on request.
function(add_example name source library)
  add_executable(${name} ${source})
  add_executable(${name}_opencl EXCLUDE_FROM_ALL ${source})
  foreach(target ${name} ${name}_opencl)
    target_link_libraries(${target} PRIVATE ingot_development ingot::formats CLI11::CLI11 ${library})
  endforeach()
  target_link_libraries(${name}_opencl PRIVATE ingot::opencl)
  target_compile_definitions(${name}_opencl PRIVATE INGOT_EXAMPLE_OPENCL)
  set_target_properties(${name}_opencl PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

add_example(classify_fashion fashion_mnist/classify.cpp ZLIB::ZLIB)
add_example(classify_photo photo/classify.cpp ${INGOT_STB_LIBRARY})
