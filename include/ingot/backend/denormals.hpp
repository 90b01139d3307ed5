// Flushes denormals to zero for a while.
#pragma once

#include <cstdint>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Until the end of the scope this thread takes denormal operands and results as zero, on x86-64 and AArch64. Writing
/// the mode stalls the pipeline, so it is left alone if it says so already, as in most audio hosts.
class ScopedFlushToZero {
 public:
  explicit ScopedFlushToZero(bool is_wanted) {
    if (!is_wanted) return;
    own_ = read();
    differs_ = (own_ & flush) != flush;
    if (differs_) write(own_ | flush);
  }
  ScopedFlushToZero(const ScopedFlushToZero&) = delete;
  ScopedFlushToZero& operator=(const ScopedFlushToZero&) = delete;
  ~ScopedFlushToZero() {
    if (differs_) write(own_);
  }

 private:
#if defined(__x86_64__)
  using Mode = std::uint32_t;
  static constexpr Mode flush = 0x8040;
  static Mode read() {
    Mode mode = 0;
    asm volatile("stmxcsr %0" : "=m"(mode));
    return mode;
  }
  static void write(Mode mode) { asm volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }
#elif defined(__aarch64__)
  using Mode = std::uint64_t;
  static constexpr Mode flush = Mode{1} << 24;
  static Mode read() {
    Mode mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(Mode mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
  using Mode = unsigned;
  static constexpr Mode flush = 0;
  static Mode read() { return 0; }
  static void write(Mode /*mode*/) {}
#endif

  Mode own_ = 0;
  bool differs_ = false;
};

}  // namespace ingot::inline INGOT_ABI::detail
