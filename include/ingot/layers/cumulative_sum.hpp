// Running sums along one axis.
#pragma once

#include "ingot/layers/axes.hpp"
#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Input: f32, f64 or integers.
struct CumulativeSum {
  int axis = -1;
  bool exclusive = false;  ///< A sum leaves out the element in its own place.
  bool reverse = false;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "cumulative_sum"; }
  constexpr int arity() const { return 1; }
  constexpr Inferred infer(InputInfos inputs) const {
    if (!inputs[0].shape.has_axis(axis)) return detail::no_such_axis;
    if (!is_arithmetic(inputs[0].type)) return detail::not_arithmetic;
    return inputs[0];
  }
  static constexpr void list_fields(auto& fields) {
    fields.add("axis", &CumulativeSum::axis)
        .add("exclusive", &CumulativeSum::exclusive)
        .add("reverse", &CumulativeSum::reverse);
  }
  constexpr bool operator==(const CumulativeSum&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
