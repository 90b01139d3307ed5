// A thread's floating-point mode, so that a helper can compute as the thread that it helps would. It is valid C++17.
#pragma once

#include <cfenv>
#include <cstdint>

#include "ingot/tensor/abi.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail::cpu {

/// The rounding direction, the flushing of denormal inputs and results, and the traps.
class FloatMode {
 public:
#if defined(__x86_64__)
  static FloatMode current() {
    FloatMode mode;
    asm volatile("stmxcsr %0; fnstcw %1" : "=m"(mode.sse_), "=m"(mode.x87_));
    mode.sse_ &= ~exception_flags;
    return mode;
  }
  void apply() const {
    std::uint32_t sse = 0;
    asm volatile("stmxcsr %0" : "=m"(sse));
    sse = (sse & exception_flags) | sse_;
    asm volatile("ldmxcsr %0; fldcw %1" : : "m"(sse), "m"(x87_) : "memory");
  }
  bool operator!=(const FloatMode& other) const { return sse_ != other.sse_ || x87_ != other.x87_; }

 private:
  static constexpr std::uint32_t exception_flags = 0x3F;
  std::uint32_t sse_ = 0;
  std::uint16_t x87_ = 0;  // `fegetround` reads this one.
#elif defined(__aarch64__)
  static FloatMode current() {
    FloatMode mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode.fpcr_));
    return mode;
  }
  void apply() const { asm volatile("msr fpcr, %0" : : "r"(fpcr_) : "memory"); }
  bool operator!=(const FloatMode& other) const { return fpcr_ != other.fpcr_; }

 private:
  std::uint64_t fpcr_ = 0;
#elif defined(__arm__) && defined(__ARM_FP)
  static FloatMode current() {
    FloatMode mode;
    mode.fpscr_ = read() & controls;
    return mode;
  }
  void apply() const { asm volatile("vmsr fpscr, %0" : : "r"((read() & ~controls) | fpscr_) : "memory"); }
  bool operator!=(const FloatMode& other) const { return fpscr_ != other.fpscr_; }

 private:
  static std::uint32_t read() {
    std::uint32_t fpscr = 0;
    asm volatile("vmrs %0, fpscr" : "=r"(fpscr));
    return fpscr;
  }
  static constexpr std::uint32_t controls = 0x07C09F00;
  std::uint32_t fpscr_ = 0;
#else
  static FloatMode current() {
    FloatMode mode;
    mode.rounding_ = std::fegetround();
    return mode;
  }
  void apply() const { std::fesetround(rounding_); }
  bool operator!=(const FloatMode& other) const { return rounding_ != other.rounding_; }

 private:
  int rounding_ = 0;
#endif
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

}  // namespace detail::cpu
}  // namespace INGOT_ABI
}  // namespace ingot
