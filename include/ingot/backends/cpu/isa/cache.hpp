// What the kernels assume of the cache, and how they fetch into it ahead of use.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/isa/barriers.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The values in a cache line.
inline constexpr int line_values = 16;

/// The bytes that a block may keep in the second-level cache: half of the smallest that is common.
inline constexpr int block_bytes = 256 * 1024;

constexpr bool exceeds_cache(std::int64_t values) { return values * std::int64_t{sizeof(float)} > block_bytes; }

/// Fetches what later work will touch, a little at each step of the present work.
class Prefetcher {
 public:
  /// It starts at `base[offset]`, and moves on by `step` values each time.
  explicit Prefetcher(const float* base, std::ptrdiff_t offset = 0, std::ptrdiff_t step = 0)
      : address_(reinterpret_cast<std::uintptr_t>(base) + offset * sizeof(float)), step_(step * sizeof(float)) {}

  void fetch() {
    __builtin_prefetch(reinterpret_cast<const void*>(address_), 0, 2);  // NOLINT(performance-no-int-to-ptr)
    address_ += step_;
    keep_counting(address_);
  }

 private:
  std::uintptr_t address_;
  std::uintptr_t step_;
};

/// Fetches `base[offset]`, which need not exist, into the second-level cache.
inline void prefetch(const float* base, std::ptrdiff_t offset) { Prefetcher(base, offset).fetch(); }

/// The same into the first-level cache.
inline void prefetch_near(const float* base, std::ptrdiff_t offset) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(base) + offset * sizeof(float);
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
