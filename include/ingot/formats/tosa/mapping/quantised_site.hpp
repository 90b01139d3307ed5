// A quantised layer as its mapping sees it: operands as steps from their zero points, and the way back to 8 bits.
#pragma once

#include <vector>

#include "ingot/formats/tosa/mapping/rescale.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

struct QuantisedSite {
  const Quantised& layer;
  const Site& site;
  QuantisedArguments arguments{layer, site.constants};

  bool is_exact() const { return layer.rounding == Rounding::exact; }

  /// A stored value of the output, and the zero points, as carried.
  int carried(int stored) const { return stored - carry_offset(site.output.type); }
  int output_zero() const { return carried(arguments.output_zero_point()); }
  int zero(int operand, int channel = 0) const {
    return arguments.zero_point(operand, channel) - carry_offset(arguments.type(operand));
  }

  /// The most that an operand can lie from its zero point.
  double reach(int operand) const {
    const double point = arguments.zero_point(operand);
    return (site.ranges[operand] + Range{-point, -point}).reach();
  }

  /// An operand less its zero point, times a scale, in i32.
  Term steps(int operand, FixedScale scale = unit_scale) const {
    return rescaled(site[operand], {.scales = {scale}, .input_zero = zero(operand)});
  }

  /// TOSA has no f32 step between integers, so `Rounding::fast` becomes one rounding of the same factor.
  FixedScale scale_of(const Rescaling& rescaling) const {
    if (!is_exact()) return FixedScale::of(rescaling.fast);
    return rescaling.in_f64 == 0 ? rescaling.exact : rounding_like_f64(rescaling.in_f64);
  }
  RoundingMode rounding() const {
    return is_exact() && !arguments.rescales_in_f64() ? RoundingMode::twice : RoundingMode::single;
  }

  /// The output, from i8 values that are not yet limited to its bounds.
  Term bounded(Term x) const {
    const int lower = carried(arguments.lower());
    const int upper = carried(arguments.upper());
    return lower == -128 && upper == 127 ? x : clamped(x, lower, upper);
  }

  /// The output, from i32 values that the scales turn into its steps.
  Term stored(Term x, const std::vector<FixedScale>& scales, RoundingMode mode, double reach = small_reach) const {
    return bounded(rescaled(within_reach(x, scales, reach), {scales, mode, ElementType::i8, 0, output_zero()}));
  }
  Term stored(Term x, const Rescaling& rescaling) const { return stored(x, {scale_of(rescaling)}, rounding()); }
  Term stored(Term steps) const { return stored(steps, {unit_scale}, RoundingMode::single); }
};

}  // namespace ingot::inline INGOT_ABI::detail::tosa
