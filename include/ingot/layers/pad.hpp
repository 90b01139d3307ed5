// Padding with a constant or with the input's own values.
#pragma once

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// What two places of padding before `a b c` hold.
enum class PadMode {
  constant,   ///< value value
  reflect,    ///< c b
  symmetric,  ///< b a
  edge,       ///< a a
  wrap,       ///< b c
};

/// Input: any type. `before` and `after` give the amount for each axis of the input.
struct Pad {
  Shape before = {};
  Shape after = {};
  float value = 0;
  PadMode mode = PadMode::constant;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "pad"; }
  constexpr int arity() const { return 1; }
  constexpr Inferred infer(InputInfos inputs) const {
    Shape shape = inputs[0].shape;
    if (before.rank != shape.rank || after.rank != shape.rank) return "before and after need one amount for each axis";
    for (int axis = 0; axis < shape.rank; ++axis) {
      const Amount front = inputs.amount(before.at(axis));
      const Amount back = inputs.amount(after.at(axis));
      const Amount extent = inputs.extent(0, axis);
      for (const Amount& amount : {front, back}) {
        if (const char* error = detail::require_at_least(amount, 0, "padding cannot be negative; a slice crops"))
          return error;
      }
      const Amount needed = mode == PadMode::constant ? Amount(0) : detail::smaller(front + back, 1);
      if (const char* error = detail::require_at_least(extent, needed, "an empty axis has no values to pad with"))
        return error;
      shape.set(axis, extent + front + back);
    }
    return TensorInfo{inputs[0].type, shape};
  }
  constexpr void visit_extents(auto&& visit) {
    detail::visit_shape(before, visit);
    detail::visit_shape(after, visit);
  }
  static constexpr void list_fields(auto& fields) {
    fields.add("before", &Pad::before).add("after", &Pad::after).add("value", &Pad::value).add("mode", &Pad::mode);
  }
  constexpr bool operator==(const Pad&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
