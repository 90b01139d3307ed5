# The targets that Ingot's own depend on. The source tree and the installed package both read this.

# The compiler runs the optimizer, which takes more steps on a large graph than the default limits allow.
macro(ingot_detail_list_limits)
  set(gcc_limits -fconstexpr-ops-limit=4000000000 -fconstexpr-loop-limit=100000000)
  set(clang_limits -fconstexpr-steps=2000000000)
endmacro()

# Only x86 and AArch64 use xsimd. Debian's target for it links xtl, which is neither needed nor installed with it, so
# only its headers are taken.
if(NOT TARGET ingot::xsimd)
  add_library(ingot::xsimd INTERFACE IMPORTED)
  if(NOT CMAKE_CROSSCOMPILING OR CMAKE_SYSTEM_PROCESSOR MATCHES "86|AMD64|amd64|aarch64|arm64|ARM64")
    find_package(xsimd REQUIRED)
    get_target_property(ingot_xsimd_headers xsimd INTERFACE_INCLUDE_DIRECTORIES)
    target_include_directories(ingot::xsimd INTERFACE ${ingot_xsimd_headers})
  endif()
endif()

if(NOT TARGET ingot::threads)
  add_library(ingot::threads INTERFACE IMPORTED)
  if(NOT CMAKE_SYSTEM_NAME MATCHES "^(Generic|WASI)")
    find_package(Threads REQUIRED)
    target_link_libraries(ingot::threads INTERFACE Threads::Threads)
  endif()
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
