# The optional components and the targets that each needs. The source tree and the installed package both read this.
set(ingot_components formats opencl)

find_package(nlohmann_json QUIET)
set(ingot_formats_dependencies nlohmann_json::nlohmann_json)

find_package(OpenCL QUIET)
find_package(OpenCLHeaders QUIET)
find_package(OpenCLHeadersCpp QUIET)
set(ingot_opencl_dependencies OpenCL::OpenCL OpenCL::Headers OpenCL::HeadersCpp)
