// The OpenCL C that moves data to local memory in the background, and the probe that tries NVIDIA's way of doing it.
#pragma once

#include <string_view>

namespace ingot::detail::opencl {

inline constexpr std::string_view local_copy_source = R"cl(
// A copy of one float or of four is started, and later finished. It writes zeros where it is not `valid`.
// ASYNC_COPY  the hardware does the copy (cp.async, from Ampere on); otherwise it passes through the register `held`

#if ASYNC_COPY
INLINE void start_copy(local float* to, global const float* from, int floats, bool valid, float4* held) {
  const uint address = (uint)(size_t)to;
  const int bytes = valid ? 4 * floats : 0;
  if (floats == 4) {
    __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(bytes) : "memory");
  } else {
    __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(address), "l"(from), "r"(bytes) : "memory");
  }
}
INLINE void finish_copy(local float* to, int floats, float4 held) {}
INLINE void close_batch_of_copies(void) { __asm__ volatile("cp.async.commit_group;" ::: "memory"); }
#define AWAIT_ALL_BATCHES_BUT(count) __asm__ volatile("cp.async.wait_group %0;" ::"n"(count) : "memory")
#else
INLINE void start_copy(local float* to, global const float* from, int floats, bool valid, float4* held) {
  *held = 0.0f;
  if (valid) *held = floats == 4 ? *(global const float4*)from : (float4)*from;
}
INLINE void finish_copy(local float* to, int floats, float4 held) {
  if (floats == 4) {
    *(local float4*)to = held;
  } else {
    *to = held.x;
  }
}
INLINE void close_batch_of_copies(void) {}
#define AWAIT_ALL_BATCHES_BUT(count)
#endif
)cl";

inline constexpr std::string_view copy_probe_source = R"cl(
// Replaces eight floats by the last four, the second, and three zeros.
KERNEL copy_probe(global float* data) {
  local float4 storage[2];
  local float* tile = (local float*)storage;
  float4 held;
  start_copy(tile + 4, data, 4, false, &held);
  close_batch_of_copies();
  AWAIT_ALL_BATCHES_BUT(0);
  start_copy(tile, data + 4, 4, true, &held);
  start_copy(tile + 4, data + 1, 1, true, &held);
  close_batch_of_copies();
  AWAIT_ALL_BATCHES_BUT(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < 8; ++i) data[i] = tile[i];
}
)cl";

}  // namespace ingot::detail::opencl
