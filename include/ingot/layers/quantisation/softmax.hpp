// The definition of the 8-bit softmax, in the fixed-point steps that TFLite takes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "ingot/layers/quantisation/functions.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The exponentials of a line's values, by how far each lies below the line's greatest.
struct SoftmaxTable {
  std::int32_t by_distance[256] = {};

  explicit SoftmaxTable(float input_scale) {
    const FixedScale scale = FixedScale::of(double{input_scale} * 0x1p26);
    for (int distance = 0; distance < 256 && distance <= reach(scale); ++distance) {
      by_distance[distance] = FixedFunctions<std::int32_t>::exponential(scale.times(-distance), 5);
    }
  }

  /// The greatest distance whose product with a scale is sure to fit five bits before the point.
  static double reach(const FixedScale& scale) { return std::ldexp(31.0, 26 - scale.shift); }

  /// What an exponential adds to its line's total, which has 19 bits after the point.
  static constexpr std::int32_t share(std::int32_t exponential) { return rounded_shift(exponential, 12); }
};

/// Divides exponentials by their line's total, and gives them in the output's steps.
class SoftmaxDivision {
 public:
  /// The output's steps in 1.
  static FixedScale steps_of(float output_scale) { return FixedScale::of(1.0 / output_scale); }

  SoftmaxDivision(std::int64_t total, FixedScale steps) : reciprocal_(fixed_inverse(total).multiplier) {
    multiplier_ = steps.multiplier == 1 << 30 ? 0 : steps.multiplier;  // A power of two needs only the shift.
    bits_ = width_of(total) - 20 + 31 - steps.shift + (multiplier_ == 0 ? 1 : 0);
  }

  constexpr std::int32_t steps(std::int32_t exponential) const {
    const std::int32_t part = fraction_product(reciprocal_, exponential);
    return std::min<std::int32_t>(rounded_shift(multiplier_ == 0 ? part : fraction_product(part, multiplier_), bits_),
                                  255);
  }

 private:
  std::int32_t reciprocal_ = 0;
  std::int32_t multiplier_ = 0;
  int bits_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail
