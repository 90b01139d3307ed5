// Arithmetic on permutations of axes.
#pragma once

#include <algorithm>
#include <optional>

#include "ingot/layers/axes.hpp"
#include "ingot/layers/transpose.hpp"

namespace ingot::inline INGOT_ABI::detail {

constexpr Transpose inverse(const Transpose& transpose) {
  Transpose result = transpose;
  for (int axis = 0; axis < transpose.permutation.rank; ++axis) result.permutation[transpose.permutation[axis]] = axis;
  return result;
}

/// `first` followed by `second`.
constexpr Transpose composed(const Transpose& first, const Transpose& second) {
  return {second.permuted(first.permutation)};
}

/// Whether distinct axes, counted from the front, leave no gap between them.
constexpr bool are_neighbours(const Axes& axes) {
  return axes.rank == 0 || std::ranges::max(axes) - std::ranges::min(axes) == axes.rank - 1;
}

/// Whether the axes longer than 1 keep their order.
constexpr bool keeps_element_order(const Transpose& transpose, const Shape& input) {
  int previous = -1;
  for (const int axis : transpose.permutation) {
    if (input[axis] == 1) continue;
    if (axis < previous) return false;
    previous = axis;
  }
  return true;
}

/// The transpose that gives `target` from a reshape of `source`, where that equals `transpose` followed by a reshape to
/// `target`. There is one if each axis of `target` comes from axes that are neighbours in the source too.
constexpr std::optional<Transpose> transpose_after_reshape(const Transpose& transpose, const Shape& source,
                                                           const Shape& target) {
  const Shape extents = transpose.permuted(source);
  const Shape strides = transpose.permuted(strides_of(source));
  // The stride in the source of each axis of the target, from the last one back.
  Shape target_strides = Shape::filled(target.rank, 0);
  int next = extents.rank - 1;
  std::int64_t stride = 1;
  std::int64_t left = 1;  // What remains of a run of axes that the source steps through evenly.
  for (int axis = target.rank - 1; axis >= 0; --axis) {
    for (; left % target[axis] != 0; --next) {
      if (extents[next] == 1) continue;
      if (left == 1) stride = strides[next];
      if (strides[next] != stride * left) return std::nullopt;
      left *= extents[next];
    }
    // An axis of extent 1 may go anywhere. A leading one stays first, and the others go with the axis that follows.
    const bool leads = target[axis] == 1 && axis == 0;
    const bool follows = target[axis] == 1 && axis + 1 < target.rank;
    target_strides[axis] = leads     ? static_cast<int>(max_elements)
                           : follows ? target_strides[axis + 1]
                                     : static_cast<int>(stride);
    stride *= target[axis];
    left /= target[axis];
  }
  Transpose result{Shape::filled(target.rank, 0)};
  for (int axis = 0; axis < target.rank; ++axis) {
    for (int other = 0; other < target.rank; ++other) {
      const int difference = target_strides[other] - target_strides[axis];
      if (difference > 0 || (difference == 0 && other < axis)) ++result.permutation[axis];
    }
  }
  return result;
}

}  // namespace ingot::inline INGOT_ABI::detail
