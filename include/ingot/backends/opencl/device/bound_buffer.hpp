// What the OpenCL specification allows kernels to do with a user's buffer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "ingot/backends/opencl/device/api.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

inline bool has_flag(const cl::Buffer& buffer, cl_mem_flags flag) {
  return (buffer.getInfo<CL_MEM_FLAGS>() & flag) != 0;
}

/// Whether two buffers or sub-buffers have a byte in common.
inline bool overlap(const cl::Buffer& a, const cl::Buffer& b) {
  // The owner of a buffer's memory and its place there. That of the user's host memory is null.
  const auto origin = [](const cl::Buffer& buffer) -> std::pair<cl_mem, std::uintptr_t> {
    if (has_flag(buffer, CL_MEM_USE_HOST_PTR)) {
      return {nullptr, reinterpret_cast<std::uintptr_t>(buffer.getInfo<CL_MEM_HOST_PTR>())};
    }
    const cl::Memory parent = buffer.getInfo<CL_MEM_ASSOCIATED_MEMOBJECT>();
    return {parent() != nullptr ? parent() : buffer(), buffer.getInfo<CL_MEM_OFFSET>()};
  };
  const auto [a_owner, a_start] = origin(a);
  const auto [b_owner, b_start] = origin(b);
  return a_owner == b_owner && a_start < b_start + b.getInfo<CL_MEM_SIZE>() &&
         b_start < a_start + a.getInfo<CL_MEM_SIZE>();
}

/// Whether kernels can move their widest vectors at this offset. A driver aligns its own memory, but not the user's.
inline bool is_aligned(const cl::Buffer& buffer, std::size_t offset) {
  const void* start = has_flag(buffer, CL_MEM_USE_HOST_PTR) ? buffer.getInfo<CL_MEM_HOST_PTR>() : nullptr;
  return (reinterpret_cast<std::uintptr_t>(start) | offset) % sizeof(cl_float16) == 0;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
