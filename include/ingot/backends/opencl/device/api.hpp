// The OpenCL C++ bindings at version 1.2, and their status codes as errors.
#pragma once

#ifndef CL_HPP_TARGET_OPENCL_VERSION
#define CL_HPP_TARGET_OPENCL_VERSION 120
#endif
#ifndef CL_HPP_MINIMUM_OPENCL_VERSION
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#endif
#include <CL/opencl.hpp>
#include <string>
#include <string_view>
// This one comes after the bindings, which set the version for the C headers.
#include <CL/cl_half.h>

#include "ingot/tensor/error.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

inline std::string status_text(cl_int status) {
  std::string code = "OpenCL error " + std::to_string(status);
  switch (status) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory (" + code + ")";
    case CL_OUT_OF_HOST_MEMORY: return "the host is out of memory (" + code + ")";
    case CL_OUT_OF_RESOURCES: return "the device is out of resources (" + code + ")";
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available (" + code + ")";
    case CL_COMPILER_NOT_AVAILABLE: return "the driver has no compiler (" + code + ")";
    case CL_INVALID_WORK_GROUP_SIZE: return "the work group is too large for this kernel (" + code + ")";
    case CL_INVALID_CONTEXT: return "the objects belong to different contexts (" + code + ")";
    case CL_MISALIGNED_SUB_BUFFER_OFFSET: return "a sub-buffer is not aligned for this device (" + code + ")";
    default: return code;
  }
}

/// `action` completes the sentence "could not ...".
inline void check(cl_int status, std::string_view action) {
  if (status != CL_SUCCESS) fail("could not " + std::string(action) + ": " + status_text(status));
}

/// Constructs an object of the bindings, which all take a pointer to the status last.
template <class Object, class... Arguments>
Object create(std::string_view action, const Arguments&... arguments) {
  cl_int status = CL_SUCCESS;
  Object object(arguments..., &status);
  check(status, action);
  return object;
}

inline cl::Platform platform_of(const cl::Device& device) { return cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()); }

}  // namespace ingot::inline INGOT_ABI::detail::opencl
