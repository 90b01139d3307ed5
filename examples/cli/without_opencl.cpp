// Takes the place of opencl.cpp where there is no OpenCL to link, as in most cross builds.
#include <iostream>

#include "cli/backends.hpp"

namespace cli {
namespace {

[[noreturn]] void refuse() {
  throw ingot::Error("this program was built without OpenCL, which needs its loader and its C++ headers");
}

}  // namespace

Backend opencl_backend() { refuse(); }
std::string opencl_device_name(ingot::DeviceInstance& /*device*/) { refuse(); }
void make_opencl_resident(ingot::DeviceInstance& /*device*/, const ingot::Plan& /*plan*/, ingot::Inputs /*inputs*/) {
  refuse();
}
void tune_opencl(const ingot::Plan& /*plan*/, const Options& /*options*/) { refuse(); }
void serve_builds() { refuse(); }
void list_opencl_devices() { std::cout << "opencl: this program was built without it\n"; }

}  // namespace cli
