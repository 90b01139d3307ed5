#include "backends/opencl/pretence.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstddef>
#include <map>

namespace {

std::map<unsigned, std::string>& answers() {
  static auto* const all = new std::map<unsigned, std::string>;  // Drivers still ask while the program exits.
  return *all;
}

bool pretends(unsigned query, std::size_t size, void* value, std::size_t* needed) {
  const auto found = answers().find(query);
  if (found == answers().end()) return false;
  if (value != nullptr) found->second.copy(static_cast<char*>(value), size);
  if (needed != nullptr) *needed = found->second.size();
  return true;
}

}  // namespace

void testing::Pretence::answer(const std::string& bytes) const { answers()[query_] = bytes; }
testing::Pretence::~Pretence() { answers().erase(query_); }

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info query, std::size_t size, void* value, std::size_t* needed) {
  static const auto real = reinterpret_cast<decltype(&clGetDeviceInfo)>(dlsym(RTLD_NEXT, "clGetDeviceInfo"));
  return pretends(query, size, value, needed) ? CL_SUCCESS : real(device, query, size, value, needed);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info query,
                                std::size_t size, void* value, std::size_t* needed) {
  static const auto real =
      reinterpret_cast<decltype(&clGetKernelWorkGroupInfo)>(dlsym(RTLD_NEXT, "clGetKernelWorkGroupInfo"));
  return pretends(query, size, value, needed) ? CL_SUCCESS : real(kernel, device, query, size, value, needed);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
