// The OpenCL C that moves data to local memory in the background, and the probe that tries NVIDIA's way of doing it.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view local_copy_source = R"cl(
// A copy of one float or of four is started, and later finished. It writes zeros where it is not `valid`.
// ASYNC_COPY  the hardware does the copy (cp.async, from Ampere on); otherwise it passes through the register `held`,
//             and is converted from `type` on the way
// BYPASSES_CACHE  vectors are not kept in the L1 cache, as no neighbour would find them there
#ifndef BYPASSES_CACHE
#define BYPASSES_CACHE 0
#endif

#if ASYNC_COPY
#define START_COPY(type, to, from, floats, valid, held) start_copy(to, from, floats, valid)
INLINE void start_copy(local float* to, global const float* from, int floats, bool valid) {
  const uint address = (uint)(size_t)to;
  const int bytes = valid ? 4 * floats : 0;
  if (floats == 4 && BYPASSES_CACHE) {
    __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(bytes) : "memory");
  } else if (floats == 4) {
    __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(bytes) : "memory");
  } else {
    __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(address), "l"(from), "r"(bytes) : "memory");
  }
}
INLINE void finish_copy(local float* to, int floats, float4 held) {}
INLINE void close_batch_of_copies(void) { __asm__ volatile("cp.async.commit_group;" ::: "memory"); }
#define AWAIT_ALL_BATCHES_BUT(count) __asm__ volatile("cp.async.wait_group %0;" ::"n"(count) : "memory")
#else
#define START_COPY(type, to, from, floats, valid, held) \
  held = !(valid) ? (float4)0.0f : floats == 4 ? JOIN(four_, type)(from) : (float4)JOIN(scalar_, type)(*(from))
#if HALF_SUMS
#define KEPT half
#else
#define KEPT float
#endif
INLINE void finish_copy(local KEPT* to, int floats, float4 held) {
  if (floats == 4) {
    *(local JOIN(KEPT, 4)*)to = CONVERT(JOIN(KEPT, 4), held);
  } else {
    *to = held.x;
  }
}
INLINE void close_batch_of_copies(void) {}
#define AWAIT_ALL_BATCHES_BUT(count)
#endif

// A tile is copied in units, which are dealt out to the work items in memory order.
INLINE bool has_unit(uint item, int copy, int units) { return (copy + 1) * ITEMS <= units || item < units % ITEMS; }

// The place of a unit within a line (x) and its line (y). The first form shows the compiler what the copies share.
INLINE int2 deal(uint item, int copy, uint line) {
  if (ITEMS % line == 0) return (int2)(item % line, item / line + copy * (ITEMS / line));
  return (int2)((item + copy * ITEMS) % line, (item + copy * ITEMS) / line);
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view copy_probe_source = R"cl(
// Replaces eight floats by the last four, the second, and three zeros.
KERNEL probe(global float* data) {
  local float4 storage[2];
  local float* tile = (local float*)storage;
  start_copy(tile + 4, data, 4, false);
  close_batch_of_copies();
  AWAIT_ALL_BATCHES_BUT(0);
  start_copy(tile, data + 4, 4, true);
  start_copy(tile + 4, data + 1, 1, true);
  close_batch_of_copies();
  AWAIT_ALL_BATCHES_BUT(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < 8; ++i) data[i] = tile[i];
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
