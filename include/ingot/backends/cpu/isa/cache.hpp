// How the kernels fetch into the cache ahead of use.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/isa/barriers.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

INGOT_HIDDEN inline constexpr int line_bytes = 64;
/// The f32 in a cache line.
INGOT_HIDDEN inline constexpr int line_values = line_bytes / sizeof(float);

/// Whether so many f32 are likely to come from beyond the second-level cache, and so are worth prefetching. It is half
/// of the smallest such cache that is common.
constexpr bool is_worth_prefetching(std::int64_t values) { return values * std::int64_t{sizeof(float)} > 256 * 1024; }

/// Fetches what later work will touch, a little at each step of the present work.
class Prefetcher {
 public:
  Prefetcher() = default;
  /// It starts at `base[offset]`, and moves on by `step` elements each time.
  template <class T>
  explicit Prefetcher(const T* base, std::ptrdiff_t offset = 0, std::ptrdiff_t step = 0)
      : address_(reinterpret_cast<std::uintptr_t>(base) + offset * sizeof(T)), step_(step * sizeof(T)) {}

  void fetch() {
    __builtin_prefetch(reinterpret_cast<const void*>(address_), 0, 2);  // NOLINT(performance-no-int-to-ptr)
    address_ += step_;
    keep_counting(address_);
  }

 private:
  std::uintptr_t address_ = 0;
  std::uintptr_t step_ = 0;
};

/// Stands for a `Prefetcher` where all is in cache already.
struct NoPrefetcher {
  static void fetch() {}
};

/// Fetches `base[offset]`, which need not exist, into the second-level cache.
inline void prefetch(const float* base, std::ptrdiff_t offset) { Prefetcher(base, offset).fetch(); }

/// The same into the first-level cache.
inline void prefetch_near(const float* base, std::ptrdiff_t offset) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(base) + offset * sizeof(float);
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
