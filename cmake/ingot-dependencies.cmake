# The targets that Ingot's own depend on. The source tree and the installed package both read this.

# Debian's xsimd target links xtl, which is neither needed nor installed with it, so only its headers are taken.
if(NOT TARGET ingot::xsimd)
  add_library(ingot::xsimd INTERFACE IMPORTED)
  get_target_property(ingot_xsimd_headers xsimd INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(ingot::xsimd INTERFACE ${ingot_xsimd_headers})
endif()

set(ingot_components formats opencl)

# protozero has no CMake package, and that of FlatBuffers links a library which its verifier does not need.
find_path(INGOT_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
find_path(INGOT_FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h)
foreach(ingot_library protozero flatbuffers)
  string(TOUPPER INGOT_${ingot_library}_INCLUDE_DIR ingot_variable)
  if(${ingot_variable} AND NOT TARGET ingot::${ingot_library})
    add_library(ingot::${ingot_library} INTERFACE IMPORTED)
    target_include_directories(ingot::${ingot_library} INTERFACE ${${ingot_variable}})
  endif()
endforeach()
find_package(nlohmann_json QUIET)
set(ingot_formats_dependencies nlohmann_json::nlohmann_json ingot::protozero ingot::flatbuffers)

find_package(OpenCL QUIET)
find_package(OpenCLHeaders QUIET)
find_package(OpenCLHeadersCpp QUIET)
set(ingot_opencl_dependencies OpenCL::OpenCL OpenCL::Headers OpenCL::HeadersCpp)
