// The definition of the 8-bit softmax, in the fixed-point steps that TFLite takes.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "ingot/layers/quantisation/fixed_point.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// `exp(x / 2^26)` as a fraction of 31 bits, for an `x` that is not positive.
constexpr std::int32_t fixed_exponential(std::int32_t x) {
  if (x == 0) return 0x7FFFFFFF;
  constexpr std::int32_t quarter = 1 << 24;
  const std::int32_t small = (x & (quarter - 1)) - quarter;
  // A Taylor series of fourth order round -1/8.
  constexpr std::int32_t at_centre = 1895147668;
  constexpr std::int32_t third = 715827883;
  const std::int32_t d = small * 32 + (1 << 28);
  const std::int32_t square = fraction_product(d, d);
  const std::int32_t higher = rounded_shift(fraction_product(square, square), 2) + fraction_product(square, d);
  const std::int32_t curve = rounded_shift(fraction_product(higher, third) + square, 1);
  std::int32_t result = at_centre + fraction_product(at_centre, d + curve);
  // exp(-1/4), exp(-1/2) and so on up to exp(-16)
  constexpr std::int32_t factors[] = {1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242};
  for (int bit = 0; bit < 7; ++bit) {
    if (((small - x) & (quarter << bit)) != 0) result = fraction_product(result, factors[bit]);
  }
  return result;
}

/// The exponentials of a line's values, by how far each lies below the line's greatest.
struct SoftmaxTable {
  std::int32_t by_distance[256] = {};

  explicit SoftmaxTable(float input_scale) {
    const FixedScale scale = FixedScale::of(double{input_scale} * 0x1p26);
    const double reach = std::ldexp(31.0, 26 - scale.shift);
    for (int distance = 0; distance < 256 && distance <= reach; ++distance) {
      by_distance[distance] = fixed_exponential(scale.times(-distance));
    }
  }

  /// What an exponential adds to its line's total, which has 19 bits after the point.
  static constexpr std::int32_t share(std::int32_t exponential) { return rounded_shift(exponential, 12); }
};

/// Divides exponentials by their line's total, and gives them in the output's steps.
class SoftmaxDivision {
 public:
  SoftmaxDivision(std::int64_t total, float output_scale) {
    const int width = std::bit_width(static_cast<std::uint64_t>(total));
    const auto normal = static_cast<std::int64_t>((static_cast<std::uint64_t>(total) << (64 - width)) >> 32);
    // Three of Newton's steps from 48/17 - 32/17 d, with two bits before the point.
    const auto half = static_cast<std::int32_t>(normal / 2);
    std::int32_t guess = 1515870810 + fraction_product(half, -1010580540);
    for (int step = 0; step < 3; ++step)
      guess += 4 * fraction_product(guess, (1 << 29) - fraction_product(half, guess));
    reciprocal_ = saturated<std::int32_t>(2 * std::int64_t{guess});

    const FixedScale steps = FixedScale::of(1.0 / output_scale);
    multiplier_ = steps.multiplier == 1 << 30 ? 0 : steps.multiplier;  // A power of two needs only the shift.
    bits_ = width - 20 + 31 - steps.shift + (multiplier_ == 0 ? 1 : 0);
  }

  constexpr std::int32_t steps(std::int32_t exponential) const {
    const std::int32_t part = fraction_product(reciprocal_, exponential);
    return std::min(rounded_shift(multiplier_ == 0 ? part : fraction_product(part, multiplier_), bits_), 255);
  }

 private:
  std::int32_t reciprocal_ = 0;
  std::int32_t multiplier_ = 0;
  int bits_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail
