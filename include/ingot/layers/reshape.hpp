// The same elements under another shape.
#pragma once

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Input: any type. One extent may be -1, which takes what the others leave. A reshape never moves data.
struct Reshape {
  Shape shape = {};

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "reshape"; }
  constexpr int arity() const { return 1; }
  constexpr Inferred infer(InputInfos inputs) const {
    const std::int64_t elements = inputs[0].shape.size();
    Shape result = shape;
    int open_axis = -1;
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (shape[axis] != -1) continue;
      if (open_axis >= 0) return "only one extent may be -1";
      open_axis = axis;
      result[axis] = 1;
    }
    if (const char* error = detail::check_extents(result)) return error;
    if (open_axis >= 0) result[open_axis] = static_cast<int>(elements / result.size());
    if (result.size() != elements) return "the new shape must have as many elements as the input";
    return TensorInfo{inputs[0].type, result};
  }
  constexpr bool operator==(const Reshape&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
