// Conversion between reals and the integers that stand for them.
#pragma once

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Where a value that lies halfway between two integers goes.
enum class Ties { away, even };

namespace detail {

constexpr const char* check_scale_and_zero_point(InputInfos inputs) {
  if (inputs[1].type != ElementType::f32) return "the scale must be f32";
  if (!is_integer(inputs[2].type)) return "the zero point must be an integer";
  const Shape& shape = inputs[0].shape;
  for (const TensorInfo& parameter : inputs.subspan(1)) {
    constexpr const char* unfit = "the scale and the zero point must broadcast to the input";
    if (parameter.shape.rank > shape.rank) return unfit;
    for (int i = 1; i <= parameter.shape.rank; ++i) {
      if (const char* error = require_broadcast(inputs.amount(parameter.shape.at(-i)), inputs.extent(0, -i), unfit))
        return error;
    }
  }
  return nullptr;
}

}  // namespace detail

/// Inputs: f32 values, their scale, and the zero point, whose type of 8 or 16 bits is the output's.
///
/// Gives `round(x / scale) + zero_point`, saturated. The quotient is rounded to f32 first. NaN gives the zero point.
struct Quantise {
  Ties ties = Ties::away;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "quantise"; }
  constexpr int arity() const { return 3; }
  constexpr Inferred infer(InputInfos inputs) const {
    if (inputs[0].type != ElementType::f32) return "the input must be f32";
    if (const char* error = detail::check_scale_and_zero_point(inputs)) return error;
    if (size_of(inputs[2].type) > 2) return "the zero point must have 8 or 16 bits";
    return TensorInfo{inputs[2].type, inputs[0].shape};
  }
  constexpr bool operator==(const Quantise&) const = default;
};

/// Inputs: integers, their scale, and their zero point. Gives `(x - zero_point) * scale` in f32.
struct Dequantise {
  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "dequantise"; }
  constexpr int arity() const { return 3; }
  constexpr Inferred infer(InputInfos inputs) const {
    if (const char* error = detail::check_scale_and_zero_point(inputs)) return error;
    if (inputs[0].type != inputs[2].type) return "the input must have the type of the zero point";
    return inputs[0].shape;
  }
  constexpr bool operator==(const Dequantise&) const = default;
};

/// Input: integers of up to 32 bits. Gives `(x - input_zero) * factor + output_zero`, saturated. The product is taken
/// as `Rounding::exact` takes that of a convolution, so no bit of a wide integer is lost to f32.
struct Rescale {
  ElementType to = ElementType::i32;
  int multiplier = 1 << 30;  ///< The factor is `multiplier * 2^(shift - 31)`.
  int shift = 1;
  int input_zero = 0;
  int output_zero = 0;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "rescale"; }
  constexpr int arity() const { return 1; }
  constexpr Inferred infer(InputInfos inputs) const {
    for (const ElementType type : {inputs[0].type, to}) {
      if (type != ElementType::i32 && (!is_integer(type) || size_of(type) > 2)) {
        return "the input and the output must be i32, or integers of 8 or 16 bits";
      }
    }
    if (multiplier < 0 || shift < -31 || shift > 30) return "it needs a multiplier from 0, and a shift from -31 to 30";
    return TensorInfo{to, inputs[0].shape};
  }
  static constexpr void list_fields(auto& fields) {
    fields.add("to", &Rescale::to)
        .add("multiplier", &Rescale::multiplier)
        .add("shift", &Rescale::shift)
        .add("input_zero", &Rescale::input_zero)
        .add("output_zero", &Rescale::output_zero);
  }
  constexpr bool operator==(const Rescale&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
