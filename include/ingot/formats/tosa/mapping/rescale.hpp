// RESCALE and TABLE, in which the 8-bit layers are written.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "ingot/formats/tosa/mapping/arithmetic.hpp"
#include "ingot/layers/quantisation/fixed_point.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

INGOT_HIDDEN inline constexpr FixedScale unit_scale{1 << 30, 1};

/// A factor a little above 1 / count, so that one rounding takes halves away from zero.
inline FixedScale reciprocal_scale(std::int64_t count) {
  const int bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
  return {static_cast<std::int32_t>((((std::int64_t{1} << 30) + 1) << bits) / count), 1 - bits};
}

/// The multiplier near `factor` whose one rounding steps up at the most of the same sums as `round(sum * factor)` does.
/// The nearest one may not: a negative tie, for one, needs a multiplier that is a little too large.
inline FixedScale rounding_like_f64(double factor) {
  const FixedScale nearest = FixedScale::of(factor);
  const auto misses = [&](std::int64_t multiplier) {
    int count = 0;
    for (int step = -255; step < 255; ++step) {
      const std::int64_t edge = std::llround(std::clamp((step + 0.5) / factor, -0x1p31, 0x1p31));
      const std::int64_t once = (((edge * multiplier) >> (30 - nearest.shift)) + 1) >> 1;
      count += once != std::llround(static_cast<double>(edge) * factor) ? 1 : 0;
    }
    return count;
  };
  FixedScale best = nearest;
  for (const int change : {1, -1, 2}) {
    if (misses(best.multiplier) == 0) break;
    const auto other = saturated<std::int32_t>(std::int64_t{nearest.multiplier} + change);
    if (other > 0 && misses(other) < misses(best.multiplier)) best.multiplier = other;
  }
  return best;
}

/// The bits that RESCALE shifts by. It is defined only for values below 2^(bits - 1), so a factor of 0 takes the most.
constexpr int right_shift(const FixedScale& scale) { return scale.multiplier == 0 ? 62 : 31 - scale.shift; }

/// What bounds values that come from a few bytes.
INGOT_HIDDEN inline constexpr double small_reach = 0x1p30 - 1;

struct RescaleStep {
  /// One, or one for each position along the last axis. GCC 12 warns of a list in braces here.
  std::vector<FixedScale> scales = std::vector(1, unit_scale);
  RoundingMode rounding = RoundingMode::single;  ///< With `twice` it gives what `FixedScale::times` does.
  ElementType to = ElementType::i32;
  int input_zero = 0;
  int output_zero = 0;
  bool input_unsigned = false;
  bool output_unsigned = false;
};

inline Term rescaled(Term x, const RescaleStep& how) {
  const int count = static_cast<int>(how.scales.size());
  const auto zero_point = [&](ElementType type, int value) {
    return filled(x, {type, {1}}, value > 127 ? value - 256 : value);
  };
  // Rounding twice is an extension, and differs only where the scale is below a half.
  const bool rounds_twice = how.rounding == RoundingMode::twice &&
                            std::ranges::any_of(how.scales, [](const FixedScale& scale) { return scale.shift < 0; });
  return emit(Code::rescale,
              {x, constant(x, {ElementType::i32, {count}}, [&](int i) { return how.scales[i].multiplier; }),
               constant(x, {ElementType::i8, {count}}, [&](int i) { return right_shift(how.scales[i]); }),
               zero_point(x.type(), how.input_zero), zero_point(how.to, how.output_zero)},
              {how.to, x.shape()},
              {.rounding = rounds_twice ? RoundingMode::twice : RoundingMode::single,
               .scale32 = true,
               .per_channel = count > 1,
               .input_unsigned = how.input_unsigned,
               .output_unsigned = how.output_unsigned});
}

/// Limits i32 values that are too large for RESCALE, and are to saturate anyway. None is larger than `reach`.
inline Term within_reach(Term x, const std::vector<FixedScale>& scales, double reach = small_reach) {
  const auto most = [](const FixedScale& scale) { return std::ldexp(1.0, right_shift(scale) - 1) - 1; };
  if (std::ranges::all_of(scales, [&](const FixedScale& scale) { return std::min(reach, 0x1p31 - 1) <= most(scale); }))
    return x;
  const auto bound = [&](int sign) {
    const TensorInfo info{ElementType::i32, scales.size() > 1 ? Shape{x.shape()[-1]} : Shape{}};
    return constant(x, info, [&](int i) { return sign * most(scales[i]); });
  };
  return smaller(larger(x, bound(-1)), bound(1));
}

/// `entry(value)` for each i8 value.
Term looked_up(Term x, const auto& entry) {
  const Term table = constant(x, {ElementType::i8, {256}}, [&](int i) { return entry(i - 128); });
  return emit(Code::table, {x, table}, x.info());
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
