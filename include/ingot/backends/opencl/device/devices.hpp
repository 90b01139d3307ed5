// Lists the OpenCL devices and picks one.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/backends/opencl/device/api.hpp"

namespace ingot::inline INGOT_ABI::opencl {

/// Every available device of every platform: GPUs first, otherwise in the drivers' order.
inline std::vector<cl::Device> devices() {
  // The C functions, because finding nothing is no error here, even where the bindings would throw.
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  detail::opencl::check(clGetPlatformIDs(count, platforms.data(), nullptr), "list the OpenCL platforms");
  std::vector<cl::Device> gpus;
  std::vector<cl::Device> others;
  for (cl_platform_id platform : platforms) {
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS || count == 0) continue;
    std::vector<cl_device_id> ids(count);
    detail::opencl::check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr), "list the devices");
    for (cl_device_id id : ids) {
      const cl::Device device(id);
      if (device.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE) continue;
      ((device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0 ? gpus : others).push_back(device);
    }
  }
  gpus.insert(gpus.end(), others.begin(), others.end());
  return gpus;
}

/// The device with this number in `devices()`, or else the first whose name holds the text, in either case.
inline cl::Device find_device(std::string_view wanted) {
  const std::vector<cl::Device> all = devices();
  if (all.empty()) detail::fail("no OpenCL device was found: install the GPU's OpenCL driver, or PoCL to use the CPU");
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (wanted.empty() || wanted == std::to_string(i)) return all[i];
  }
  const bool is_small_number = wanted.size() <= 2 && wanted.find_first_not_of("0123456789") == std::string_view::npos;
  const auto same_letter = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  std::vector<std::string> names;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::string name = all[i].getInfo<CL_DEVICE_NAME>();
    if (!is_small_number && !std::ranges::search(name, wanted, same_letter).empty()) return all[i];
    names.push_back(std::to_string(i) + ": " + name);
  }
  detail::fail(Error("no OpenCL device matches \"" + std::string(wanted) + "\"; the devices are:", names));
}

/// The device that INGOT_OPENCL_DEVICE names, or else the first GPU, or else the first device.
inline cl::Device default_device() {
  const char* wanted = std::getenv("INGOT_OPENCL_DEVICE");
  return find_device(wanted != nullptr ? wanted : "");
}

}  // namespace ingot::inline INGOT_ABI::opencl
