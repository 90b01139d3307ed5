// What a user can choose about the CPU back end.
#pragma once

#include "ingot/backend/precision.hpp"

namespace ingot::inline INGOT_ABI {

/// The bytes of one core's data caches. Zero stands for the smallest that is common with the instruction set.
struct CacheSizes {
  int first = 0;
  int second = 0;
};

/// The third template argument of `Cpu`.
struct CpuOptions {
  /// Use Winograd's method for 2-D and 1-D convolutions where it is faster. It rounds about ten times more coarsely
  /// than a direct sum, and packs several times the bytes. On Zen 4 and 5 it also allows products in pairs.
  bool winograd = true;
  /// `bf16`, and on Arm `f16`, round the operands of products where that is faster. The plan names each step's
  /// instruction.
  Precision precision = Precision::f32;
  /// What products are blocked for.
  CacheSizes caches = {};
  /// For a microcontroller: one thread, small blocks, layers that work in place, and neither Winograd nor prefetching.
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
  bool saves_memory = true;
#else
  bool saves_memory = false;
#endif
};

}  // namespace ingot::inline INGOT_ABI
