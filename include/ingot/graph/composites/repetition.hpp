// Tiling, reversing and stacking. Inputs may be of any type.
#pragma once

#include "ingot/graph/value.hpp"

namespace ingot::inline INGOT_ABI {

/// The whole input repeated along each axis.
struct Tile {
  Shape repeats = {};

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "tile"; }
  constexpr int arity() const { return 1; }
  constexpr const char* check(InputInfos inputs) const {
    Shape shape = inputs[0].shape;
    if (repeats.rank != shape.rank) return "the repeats need one number for each axis";
    for (int i = 0; i < shape.rank; ++i) shape[i] = detail::to_extent(std::int64_t{shape[i]} * repeats[i]);
    return detail::check_extents(shape);
  }
  constexpr Value expand(Values inputs) const {
    Value x = inputs[0];
    Shape shape = x.shape();
    for (int axis = shape.rank - 1; axis >= 0; --axis) {
      if (repeats[axis] == 1) continue;
      x = x.reshaped({shape.around(axis).outer, 1, -1}).then(Broadcast{{1, repeats[axis], 1}});
      shape[axis] *= repeats[axis];
    }
    return x.reshaped(shape);
  }
};

/// The elements in the opposite order along these axes.
struct Reverse {
  Axes axes = {};

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "reverse"; }
  constexpr int arity() const { return 1; }
  constexpr const char* check(InputInfos inputs) const { return detail::check_axes(axes, inputs[0].shape); }
  constexpr Value expand(Values inputs) const {
    const Shape shape = inputs[0].shape();
    Slice slice{Shape::filled(shape.rank, 0), shape, Shape::filled(shape.rank, 1)};
    for (const int axis : axes) {
      slice.begin[axis] = shape[axis] - 1;
      slice.step[axis] = -1;
    }
    return inputs[0].then(slice);
  }
};

/// Joins equal tensors along a new axis, which is counted in the output.
struct Stack {
  int axis = 0;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "stack"; }
  constexpr int arity() const { return any_arity; }
  constexpr const char* check(InputInfos inputs) const {
    for (const TensorInfo& input : inputs) {
      if (input != inputs[0]) return "the inputs must have one type and shape";
    }
    return detail::check_new_axis(axis, inputs[0].shape);
  }
  constexpr Value expand(Values inputs) const {
    const Shape shape = detail::with_new_axis(inputs[0].shape(), axis);
    List<NodeId> parts;
    for (int i = 0; i < inputs.size(); ++i) parts.push_back(inputs[i].reshaped(shape).id);
    return {inputs.graph, inputs.graph->add(Concat{axis}, parts)};
  }
};

}  // namespace ingot::inline INGOT_ABI
