// Loops over the axes of tensors, which merge where the tensors allow it.
#pragma once

#include <span>

#include "ingot/tensor/shape.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A loop over `count` items that lie `stride` values apart.
struct Loop {
  int count = 1;
  int stride = 0;

  constexpr bool operator==(const Loop&) const = default;
};

/// Drops the axes of extent 1, and joins each pair of neighbours that all the tensors step through evenly.
/// The result has at least `rank` axes.
constexpr void merge_axes(Shape& extents, std::span<Shape> strides, int rank) {
  int kept = 0;
  for (int axis = 0; axis < extents.rank; ++axis) {
    if (extents[axis] == 1) continue;
    bool joins = kept > 0;
    for (const Shape& tensor : strides) joins = joins && tensor[kept - 1] == std::int64_t{tensor[axis]} * extents[axis];
    if (!joins) ++kept;
    extents[kept - 1] = joins ? extents[kept - 1] * extents[axis] : extents[axis];
    for (Shape& tensor : strides) tensor[kept - 1] = tensor[axis];
  }
  const int result = kept > rank ? kept : rank;
  extents = extents.first(kept).with_rank(result);
  for (Shape& tensor : strides) {
    tensor = tensor.first(kept).with_rank(result);
    for (int axis = 0; axis < result - kept; ++axis) tensor[axis] = 0;
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
