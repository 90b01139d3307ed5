// A thread's floating-point mode, which helpers take over and in which streams flush denormals. It is valid C++17.
#pragma once

#include <cfenv>
#include <cstdint>

#include "ingot/tensor/abi.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// The register that holds the mode. Its `controls` are the bits that are no status, and `flush` those that make
/// denormal operands and results zero, on x86-64 and AArch64.
struct FloatRegister {
#if defined(__x86_64__)
  using Bits = std::uint32_t;
  static constexpr Bits controls = ~0x3FU;
  static constexpr Bits flush = 0x8040;
  static Bits read() {
    Bits bits = 0;
    asm volatile("stmxcsr %0" : "=m"(bits));
    return bits;
  }
  static void write(Bits bits) { asm volatile("ldmxcsr %0" : : "m"(bits) : "memory"); }
#elif defined(__aarch64__)
  using Bits = std::uint64_t;
  static constexpr Bits controls = ~Bits{0};
  static constexpr Bits flush = Bits{1} << 24;
  static Bits read() {
    Bits bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void write(Bits bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
#elif defined(__arm__) && defined(__ARM_FP)
  using Bits = std::uint32_t;
  static constexpr Bits controls = 0x07C09F00;
  static constexpr Bits flush = 0;
  static Bits read() {
    Bits bits = 0;
    asm volatile("vmrs %0, fpscr" : "=r"(bits));
    return bits;
  }
  static void write(Bits bits) { asm volatile("vmsr fpscr, %0" : : "r"(bits) : "memory"); }
#else
  using Bits = int;
  static constexpr Bits controls = ~0;
  static constexpr Bits flush = 0;
  static Bits read() { return std::fegetround(); }
  static void write(Bits bits) { std::fesetround(bits); }
#endif
};

/// The rounding direction, the flushing of denormal inputs and results, and the traps.
class FloatMode {
 public:
  static FloatMode current() {
    FloatMode mode;
    mode.bits_ = FloatRegister::read() & FloatRegister::controls;
#if defined(__x86_64__)
    asm volatile("fnstcw %0" : "=m"(mode.x87_));
#endif
    return mode;
  }
  void apply() const {
    FloatRegister::write((FloatRegister::read() & ~FloatRegister::controls) | bits_);
#if defined(__x86_64__)
    asm volatile("fldcw %0" : : "m"(x87_) : "memory");
#endif
  }
  bool operator!=(const FloatMode& other) const { return bits_ != other.bits_ || x87_ != other.x87_; }

 private:
  FloatRegister::Bits bits_ = 0;
  std::uint16_t x87_ = 0;  // On x86-64, `fegetround` reads this one.
};

/// Gives this thread a mode, and at the end of the scope its own again. Writing the mode stalls the pipeline, so an
/// equal one is left alone.
class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(const FloatMode& wanted) : own_(FloatMode::current()), differs_(own_ != wanted) {
    if (differs_) wanted.apply();
  }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() {
    if (differs_) own_.apply();
  }

 private:
  FloatMode own_;
  bool differs_;
};

/// Until the end of the scope this thread takes denormals as zero. Most audio hosts have that set already. A stream may
/// pay for this on every sample, so it touches only the one register.
class ScopedFlushToZero {
 public:
  explicit ScopedFlushToZero(bool is_wanted) {
    if (!is_wanted || FloatRegister::flush == 0) return;
    own_ = FloatRegister::read();
    differs_ = (own_ & FloatRegister::flush) != FloatRegister::flush;
    if (differs_) FloatRegister::write(own_ | FloatRegister::flush);
  }
  ScopedFlushToZero(const ScopedFlushToZero&) = delete;
  ScopedFlushToZero& operator=(const ScopedFlushToZero&) = delete;
  ~ScopedFlushToZero() {
    if (differs_) FloatRegister::write(own_);
  }

 private:
  FloatRegister::Bits own_ = 0;
  bool differs_ = false;
};

}  // namespace detail
}  // namespace INGOT_ABI
}  // namespace ingot
