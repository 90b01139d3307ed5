// The fixed-point operations in which `Rounding::exact` is defined.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class Integer>
constexpr Integer saturated(std::int64_t value) {
  using Limits = std::numeric_limits<Integer>;
  return static_cast<Integer>(std::clamp<std::int64_t>(value, Limits::min(), Limits::max()));
}

/// The product of two fractions of 31 bits, with halves rounded up.
constexpr std::int32_t fraction_product(std::int32_t a, std::int32_t b) {
  return saturated<std::int32_t>((std::int64_t{a} * b + (1 << 30)) >> 31);
}

/// `value / 2^bits`, with halves rounded away from zero.
constexpr std::int32_t rounded_shift(std::int32_t value, int bits) {
  if (bits <= 0 || bits > 32) return bits <= 0 ? value : 0;
  return static_cast<std::int32_t>((value + (std::int64_t{1} << (bits - 1)) - (value < 0 ? 1 : 0)) >> bits);
}

/// The number `multiplier * 2^(shift - 31)`.
struct FixedScale {
  std::int32_t multiplier = 0;
  int shift = 0;  ///< From -31 to 30.

  static FixedScale of(double real) {
    if (std::abs(real) >= 0x1p30 - 0.5) return {real < 0 ? -0x7FFFFFFF : 0x7FFFFFFF, 30};
    int exponent = 0;
    std::int64_t digits = std::llround(std::frexp(real, &exponent) * 0x1p31);
    if (digits == std::int64_t{1} << 31) {
      digits /= 2;
      ++exponent;
    }
    return exponent < -31 ? FixedScale{} : FixedScale{static_cast<std::int32_t>(digits), exponent};
  }

  /// `value` times this, rounded once after the product and again after the shift.
  constexpr std::int32_t times(std::int32_t value) const {
    const auto raised = saturated<std::int32_t>(value * (std::int64_t{1} << std::max(shift, 0)));
    return rounded_shift(fraction_product(raised, multiplier), -shift);
  }
};

/// The same f32, which the compiler may not fuse into a later sum.
inline float unfused(float value) {
  const volatile float stored = value;
  return stored;
}

}  // namespace ingot::inline INGOT_ABI::detail
