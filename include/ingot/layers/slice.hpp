// A strided box cut out of a tensor.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Input: any type. Each list has one number for each axis of the input.
struct Slice {
  Shape begin = {};  ///< The first index taken.
  Shape size = {};   ///< How many are taken, or -1 for all that remain.
  Shape step = {};   ///< The distance between them, which may be negative. Empty means 1 throughout.

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "slice"; }
  constexpr int arity() const { return 1; }
  constexpr int step_along(int axis) const { return step.rank == 0 ? 1 : step[axis]; }

  constexpr Inferred infer(InputInfos inputs) const {
    Shape shape = inputs[0].shape;
    if (begin.rank != shape.rank || size.rank != shape.rank || (step.rank != 0 && step.rank != shape.rank)) {
      return "begin, size and any step need one number for each axis";
    }
    for (int axis = 0; axis < shape.rank; ++axis) {
      constexpr const char* outside = "the slice must lie inside the input";
      const int by = step_along(axis);
      if (by == 0) return "a step cannot be 0";
      const Amount first = inputs.amount(begin.at(axis));
      const Amount extent = inputs.extent(0, axis);
      const Amount remaining = (by > 0 ? extent - 1 - first : first) / (by > 0 ? by : -by) + 1;
      const Amount count = size.at(axis) == -1 ? remaining : inputs.amount(size.at(axis));
      shape.set(axis, count);
      if (detail::require_at_least(by > 0 ? first : extent - 1, by > 0 ? 0 : first, outside) != nullptr ||
          detail::require_at_least(remaining, count, outside) != nullptr) {
        return outside;
      }
    }
    return TensorInfo{inputs[0].type, shape};
  }

  /// The flat index in the input of the first element taken. Planning may ask about a `begin` far outside it.
  constexpr int offset(const Shape& input) const {
    std::int64_t index = 0;
    for (int axis = 0; axis < input.rank; ++axis) index = index * input[axis] + begin[axis];
    return static_cast<int>(std::min<std::int64_t>(index, max_elements));
  }

  /// The distance in the input between neighbours along each axis of the output.
  constexpr Shape strides(const Shape& input, const Shape& output) const {
    Shape result = strides_of(input);
    for (int axis = 0; axis < input.rank; ++axis) result[axis] *= output[axis] == 1 ? 0 : step_along(axis);
    return result;
  }
  constexpr void visit_extents(auto&& visit) {
    detail::visit_shape(begin, visit);
    detail::visit_shape(size, visit);
  }
  static constexpr void list_fields(auto& fields) {
    fields.add("begin", &Slice::begin).add("size", &Slice::size).add("step", &Slice::step);
  }
  constexpr bool operator==(const Slice&) const = default;
};

/// The slice that takes `size` positions from `begin` along one axis, and all of the others.
constexpr Slice slice_along(const Shape& input, int axis, Extent begin, Extent size) {
  Slice slice{.begin = Shape::filled(input.rank, 0), .size = input};
  slice.begin.set(axis, begin);
  slice.size.set(axis, size);
  return slice;
}

}  // namespace ingot::inline INGOT_ABI
