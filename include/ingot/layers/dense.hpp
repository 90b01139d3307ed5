// The fully connected layer.
#pragma once

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Inputs: the features [..., K], the weight [units, K] and, with `bias`, the bias [units].
struct Dense {
  int units = 0;
  bool bias = true;

  constexpr const char* kind() const { return "dense"; }
  constexpr int arity() const { return 1; }
  constexpr Parameters parameters(const Shape& features) const {
    return {bias ? 2 : 1, {{".weight", {units, features.at(-1)}}, {".bias", {units}}}};
  }

  constexpr Inferred infer(InputInfos inputs) const {
    Shape shape = inputs[0].shape;
    if (shape.rank < 1) return "the input must have at least one axis";
    if (units < 1) return "the number of units must be at least 1";
    shape.set(-1, units);
    return shape;
  }

  constexpr std::int64_t flops(InputInfos inputs, const Shape& output) const {
    return 2 * output.size() * inputs[0].shape[-1];
  }
  static constexpr void list_fields(auto& fields) { fields.add("units", &Dense::units).add("bias", &Dense::bias); }
  constexpr bool operator==(const Dense&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
