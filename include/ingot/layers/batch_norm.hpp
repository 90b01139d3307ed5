// Batch normalisation with stored statistics.
#pragma once

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Inputs: x, then scale, shift, mean and variance, each with one value for each position along `axis`.
/// Gives `(x - mean) / sqrt(variance + epsilon) * scale + shift`.
struct BatchNorm {
  float epsilon = 1e-5F;
  int axis = -1;

  constexpr const char* kind() const { return "batch_norm"; }
  constexpr int arity() const { return 1; }
  constexpr Parameters parameters(const Shape& input) const {
    const Shape channels{input.at(axis)};
    return {4, {{".weight", channels}, {".bias", channels}, {".running_mean", channels}, {".running_var", channels}}};
  }

  constexpr Inferred infer(InputInfos inputs) const {
    if (!inputs[0].shape.has_axis(axis)) return "the axis must be one of the input's";
    if (!(epsilon >= 0)) return "epsilon cannot be negative";
    return inputs[0];
  }
  static constexpr void list_fields(auto& fields) {
    fields.add("epsilon", &BatchNorm::epsilon).add("axis", &BatchNorm::axis);
  }
  constexpr bool operator==(const BatchNorm&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
