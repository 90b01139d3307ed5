find_package(CLI11 QUIET)
foreach(dependency CLI11::CLI11 ${ingot_formats_dependencies} ${ingot_opencl_dependencies})
  if(NOT TARGET ${dependency})
    message(STATUS "The program ingot is not built, because ${dependency} was not found")
    return()
  endif()
endforeach()

# The linker keeps the first copy of an inline function, so the sources that are optimised most come first.
add_executable(ingot_cli $<TARGET_OBJECTS:ingot_cpu_kernels> commands.cpp opencl.cpp formats.cpp main.cpp)
set_source_files_properties(opencl.cpp PROPERTIES COMPILE_OPTIONS -O1)
set_source_files_properties(formats.cpp main.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(ingot_cli PRIVATE NDEBUG INGOT_NO_CPU_WARNING INGOT_VERSION="${PROJECT_VERSION}")
target_link_libraries(ingot_cli PRIVATE ingot_development ingot::formats ingot::opencl CLI11::CLI11)
set_target_properties(ingot_cli PROPERTIES OUTPUT_NAME ingot RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

foreach(level IN LISTS ingot_better_levels)
  ingot_add_cpu_kernels(ingot_cpu_${level} ${level})
  ingot_detail_isolate(ingot_cpu_${level} ingot_cpu_${level} ${CMAKE_CURRENT_BINARY_DIR}/cpu_${level})
  target_sources(ingot_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/cpu_${level}.o)
endforeach()

if(INGOT_INSTALL)
  install(TARGETS ingot_cli RUNTIME OPTIONAL)  # The headers may be installed without a build.
endif()
