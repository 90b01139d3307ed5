// The integer constants that follow from a quantised layer's scales. Every back end takes them from here.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

#include "ingot/layers/quantisation/fixed_point.hpp"
#include "ingot/layers/quantised.hpp"
#include "ingot/tensor/tensor_data.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline bool is_valid_scale(float scale) { return scale > 0 && std::isfinite(scale); }

/// One of a tensor's scales, which are f32 or f64.
inline double scale_at(const TensorRef& scales, std::size_t index) {
  return scales.info.type == ElementType::f64 ? scales.as<double>()[index] : scales.as()[index];
}

/// The first scale that is not valid as an f32, or else 1.
inline float worst_scale(const TensorRef& scales) {
  for (std::size_t i = 0; i < scales.info.size(); ++i) {
    if (const auto scale = static_cast<float>(scale_at(scales, i)); !is_valid_scale(scale)) return scale;
  }
  return 1;
}

/// The factor from a sum to the output's steps, for each rounding.
struct Rescaling {
  /// Any sum but zero saturates at this factor, so larger ones are cut to it.
  INGOT_HIDDEN static constexpr float largest = 512;

  FixedScale exact = {};  ///< `exact.times(sum)`. Its multiplier is not negative, and its shift is at most 10.
  float fast = 0;         ///< `round_to_even(float(sum) * fast)`
  /// If it is not 0, `Rounding::exact` takes `round(double(sum) * in_f64)` instead of `exact`.
  double in_f64 = 0;

  static Rescaling of(double precise, float rough) {
    return {FixedScale::of(std::min<double>(precise, largest)), std::min(rough, largest)};
  }
};

/// An addition or a subtraction of `a` and `b`, which are the operands less their zero points.
struct SumRescaling {
  static constexpr int headroom = 20;

  /// Exact: `output.times(first.times(a << headroom) + second.times(b << headroom))`, or minus for a subtraction.
  FixedScale first = {};
  FixedScale second = {};
  FixedScale output = {};
  /// Fast: `(a * first_factor + b * second_factor + (1 << bits - 1)) >> bits`. The second has the subtraction's sign.
  std::int32_t first_factor = 0;
  std::int32_t second_factor = 0;
  int bits = 1;
};

/// Reads the scales and zero points among a quantised layer's inputs. It needs no other input's values.
///
/// Which products are taken in f32 and which in double follows TFLite, since the last bit decides ties.
class QuantisedArguments {
 public:
  QuantisedArguments(const Quantised& layer, Inputs inputs) : layer_(layer), output_(layer.operands()) {
    std::ranges::copy(inputs.subspan(layer.first_parameter(), 2 * output_ + 2), parameters_);
  }
  QuantisedArguments(const Quantised& layer, std::span<const TensorData> constants)
      : layer_(layer), output_(layer.operands()) {
    for (int i = 0; i < 2 * output_ + 2; ++i) parameters_[i] = constants[layer.first_parameter() + i].ref();
  }

  double precise_scale(int operand, int channel = 0) const {
    const TensorRef& scales = parameters_[2 * operand];
    return scale_at(scales, scales.shape().rank == 0 ? 0 : channel);
  }
  float scale(int operand, int channel = 0) const { return static_cast<float>(precise_scale(operand, channel)); }
  int zero_point(int operand, int channel = 0) const {
    const TensorRef& points = parameters_[2 * operand + 1];
    const int at = points.shape().rank == 0 ? 0 : channel;
    if (points.info.type == ElementType::i32) return 0;
    return points.info.type == ElementType::i8 ? points.as<std::int8_t>()[at] : points.as<std::uint8_t>()[at];
  }
  ElementType type(int operand) const { return parameters_[2 * operand + 1].info.type; }

  float output_scale() const { return scale(output_); }
  int output_zero_point() const { return zero_point(output_); }
  ElementType output_type() const { return type(output_); }
  bool keeps_quantisation() const {
    return scale(0) == output_scale() && zero_point(0) == output_zero_point() && type(0) == output_type();
  }

  /// The stored output that is nearest to a real number.
  int stored(float real) const {
    const float least = output_type() == ElementType::i8 ? -128 : 0;
    const float quotient = std::isnan(real) ? 0 : real / output_scale();
    const float steps = layer_.rounding == Rounding::fast ? std::nearbyint(quotient) : std::round(quotient);
    return static_cast<int>(std::clamp(steps + static_cast<float>(output_zero_point()), least, least + 255));
  }
  /// The least and the greatest stored output.
  int lower() const { return stored(layer_.lower); }
  int upper() const { return stored(layer_.upper); }

  /// Whether `product` has an `in_f64`. TFLite's fully connected layer alone rescales so. Scales of f64 stand for
  /// fixed-point multipliers, as in TOSA.
  bool rescales_in_f64() const { return layer_.is<Dense>() && parameters_[2].info.type != ElementType::f64; }

  /// For one output channel of a product, or for an elementwise multiplication.
  Rescaling product(int channel = 0) const {
    const float both = scale(0) * scale(1, channel);
    const bool is_convolution = (layer_.is<Conv2d>() || layer_.is<TransposedConv2d>()) && type(0) == ElementType::u8;
    // A u8 convolution multiplies its two scales in f32, as TensorFlow Lite did while such models were made.
    const bool is_rough =
        is_convolution && parameters_[2].info.size() == 1 && parameters_[2].info.type == ElementType::f32;
    const double precise = (is_rough ? both : precise_scale(0) * precise_scale(1, channel)) / output_scale();
    Rescaling result = Rescaling::of(precise, both / output_scale());
    if (rescales_in_f64()) result.in_f64 = std::min<double>(precise, Rescaling::largest);
    return result;
  }

  /// From the first operand's steps to the output's, times a slope.
  Rescaling kept(float slope = 1) const {
    const double precise =
        std::clamp<double>(precise_scale(0) * slope / output_scale(), -Rescaling::largest, Rescaling::largest);
    return Rescaling::of(precise, std::max(scale(0) * slope / output_scale(), -Rescaling::largest));
  }

  /// For a sum that is to be divided by `count`.
  Rescaling mean(int count) const {
    Rescaling result =
        Rescaling::of(double{scale(0)} / output_scale(), scale(0) / (output_scale() * static_cast<float>(count)));
    const FixedScale whole = FixedScale::of(double{scale(0)} / output_scale());
    const int bits = std::min<int>(std::bit_width(static_cast<unsigned>(count) / 2), 31 + whole.shift);
    result.exact = {static_cast<std::int32_t>((std::int64_t{whole.multiplier} << bits) / count), whole.shift - bits};
    if (result.exact.shift > 10) result.exact = FixedScale::of(Rescaling::largest);
    return result;
  }

  SumRescaling sum() const {
    const double common = 2 * std::max(precise_scale(0), precise_scale(1));
    const float first = std::min(scale(0) / output_scale(), 0x1p19F);
    const float second = std::min(scale(1) / output_scale(), 0x1p19F);
    const int bits = 20 - std::ilogb(std::max({first, second, 0x1p-10F}));
    const int sign = layer_.as<Elementwise>().op == Op::subtract ? -1 : 1;
    return {.first = FixedScale::of(precise_scale(0) / common),
            .second = FixedScale::of(precise_scale(1) / common),
            .output = Rescaling::of(std::ldexp(common, -SumRescaling::headroom) / output_scale(), 0).exact,
            .first_factor = static_cast<std::int32_t>(std::lrint(std::ldexp(first, bits))),
            .second_factor = sign * static_cast<std::int32_t>(std::lrint(std::ldexp(second, bits))),
            .bits = bits};
  }

 private:
  Quantised layer_;
  int output_;
  TensorRef parameters_[6] = {};
};

}  // namespace ingot::inline INGOT_ABI::detail
