// ONNX's operators that reshape, reorder, cut, join and pad.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "ingot/formats/onnx/operators/common.hpp"

namespace ingot::detail::onnx {

inline NodeId reshape(Call& call) {
  const Shape input = call.shape(0);
  Integers extents = call.integers_at(1, "shape");
  const bool keeps_zeros = call.flag("allowzero");
  for (int axis = 0; axis < std::ssize(extents); ++axis) {
    if (extents[axis] == 0 && !keeps_zeros) extents[axis] = input[checked_axis(axis, input.rank)];
  }
  if (const auto open = std::ranges::find(extents, -1); open != extents.end()) {
    *open = 1;
    *open = input.size() / std::max<std::int64_t>(shape_from(extents).size(), 1);
  }
  const Shape shape = shape_from(extents);
  if (shape.size() != input.size()) fail(to_name(input).str() + " cannot be reshaped to " + to_name(shape).str());
  return call.model.reshape(call.input(0), shape);
}

/// The matrix whose rows are the axes before `axis`.
inline Shape flattened(const Shape& shape, int axis) {
  return {static_cast<int>(shape.size(0, axis)), static_cast<int>(shape.size(axis, shape.rank))};
}

inline NodeId flatten(Call& call) {
  const Shape shape = call.shape(0);
  const int axis = call.integer("axis", 1) == shape.rank ? shape.rank : call.axis(shape.rank, 1);
  return call.model.reshape(call.input(0), flattened(shape, axis));
}

inline NodeId squeeze(Call& call) {
  const Shape input = call.shape(0);
  const unsigned named = axis_mask(call.moved_list("axes", 1, 13), input.rank);
  Shape shape;
  for (int axis = 0; axis < input.rank; ++axis) {
    if (has_bit(named, axis) && input[axis] != 1) {
      fail("axis " + std::to_string(axis) + " of " + to_name(input).str() + " does not have extent 1");
    }
    if (named == 0 ? input[axis] != 1 : !has_bit(named, axis)) shape.push_back(input[axis]);
  }
  return call.model.reshape(call.input(0), shape);
}

inline NodeId unsqueeze(Call& call) {
  const Integers axes = call.moved_list("axes", 1, 13);
  Shape shape = call.shape(0);
  const Axes added = axes_of(axis_mask(axes, shape.rank + to_int(std::ssize(axes))));
  if (added.rank != std::ssize(axes)) fail("an axis is named twice");
  for (const int axis : added) shape = spliced(shape, axis, axis, {1});
  return call.model.reshape(call.input(0), shape);
}

inline NodeId transpose(Call& call) {
  const int rank = call.shape(0).rank;
  Shape permutation;
  for (const std::int64_t axis : call.integers("perm")) permutation.push_back(checked_axis(axis, rank));
  if (permutation.rank == 0) {
    while (permutation.rank < rank) permutation.push_back(rank - 1 - permutation.rank);
  }
  return call.model.transpose(call.input(0), permutation);
}

inline NodeId concat(Call& call) {
  std::vector<NodeId> parts;
  for (int i = 0; i < call.input_count(); ++i) {
    if (!call.model.is_empty(call.input(i))) parts.push_back(call.input(i));
  }
  if (parts.empty()) parts.push_back(call.input(0));
  const int axis = checked_axis(call.opset < 4 ? call.integer("axis", 1) : call.integer("axis"),
                                call.model.shape(parts.front()).rank);
  if (call.model.is_empty(parts.front()) && call.model.shape(parts.front())[axis] != 0)
    fail("a tensor cannot be empty");
  return parts.size() == 1 ? parts.front() : call.model.add(Concat{axis}, parts);
}

inline NodeId split(Call& call) {
  const Shape shape = call.shape(0);
  const int axis = call.axis(shape.rank, 0);
  const int count = call.output_count();
  call.require_default("num_outputs", count);
  Integers sizes = call.moved_list("split", 1, 13);
  if (sizes.empty() && count > 0) {
    const int size = divide_up(shape[axis], count);
    for (int i = 0; i < count; ++i) sizes.push_back(std::clamp(shape[axis] - i * size, 0, size));
  }
  std::int64_t total = 0;
  for (const std::int64_t size : sizes) total += size < 0 ? max_elements + 1 : to_int(size);
  if (count == 0 || std::ssize(sizes) != count || total != shape[axis]) {
    fail("there must be one size for each output, and they must add up to " + std::to_string(shape[axis]));
  }
  for (int i = 0, begin = 0; i < count; begin += to_int(sizes[i++])) {
    call.set_output(i, part(call.model, call.input(0), axis, begin, to_int(sizes[i])));
  }
  return call.outputs().front();
}

inline NodeId slice(Call& call) {
  const Shape input = call.shape(0);
  const Integers starts = call.moved_list("starts", 1, 10);
  const Integers ends = call.moved_list("ends", 2, 10);
  const Integers axes = call.moved_list("axes", 3, 10);
  const Integers steps = call.has(4) ? call.integers_at(4, "steps") : Integers(starts.size(), 1);
  if (ends.size() != starts.size() || steps.size() != starts.size() ||
      (!axes.empty() && axes.size() != starts.size())) {
    fail("starts, ends, axes and steps must be equally long");
  }
  const Slice whole{Shape::filled(input.rank, 0), input, Shape::filled(input.rank, 1)};
  Slice layer = whole;
  for (int i = 0; i < std::ssize(starts); ++i) {
    const int axis = checked_axis(axes.empty() ? i : axes[i], input.rank);
    const std::int64_t extent = input[axis];
    const int step = to_int(steps[i]);
    if (step == 0) fail("a step cannot be 0");
    const auto limited = [&](std::int64_t index, std::int64_t lowest) {
      return std::min(std::max(index < 0 ? index + extent : index, lowest), step > 0 ? extent : extent - 1);
    };
    const std::int64_t begin = limited(starts[i], 0);
    const std::int64_t end = limited(ends[i], step > 0 ? 0 : -1);
    layer.begin[axis] = to_int(begin);
    layer.size[axis] = to_extent(divide_up(step > 0 ? end - begin : begin - end, std::abs(step)));
    layer.step[axis] = layer.size[axis] == 1 ? 1 : step;
  }
  if (layer.size.size() == 0) return empty_tensor(call.model, call.model.type(call.input(0)), layer.size);
  if (layer == whole) return call.input(0);
  if (layer.step == whole.step) layer.step = {};
  return call.model.add(layer, {call.input(0)});
}

inline NodeId expand(Call& call) {
  const Shape input = call.shape(0);
  const Shape wanted = shape_from(call.integers_at(1, "shape"));
  if (!can_broadcast(input, wanted)) fail(to_name(input).str() + " does not broadcast to " + to_name(wanted).str());
  const Shape shape = broadcast(input, wanted);
  if (shape.size() == 0) return empty_tensor(call.model, call.model.type(call.input(0)), shape);
  return shape.size() == input.size() ? call.model.reshape(call.input(0), shape)
                                      : broadcast_to(call.model, call.input(0), shape);
}

inline NodeId tile(Call& call) {
  return call.model.add(Tile{shape_from(call.integers_at(1, "repeats"))}, {call.input(0)});
}

/// A negative amount crops, which comes first.
inline NodeId crop_and_pad(ModelBuilder& model, NodeId x, Pad layer) {
  for (int axis = 0; axis < layer.before.rank; ++axis) {
    const int front = std::max(0, -layer.before[axis]);
    const int back = std::max(0, -layer.after[axis]);
    x = part(model, x, axis, front, to_extent(std::int64_t{model.shape(x)[axis]} - front - back));
    layer.before[axis] += front;
    layer.after[axis] += back;
  }
  const Shape none = Shape::filled(layer.before.rank, 0);
  return layer.before == none && layer.after == none ? x : model.add(layer, {x});
}

inline NodeId pad(Call& call) {
  ModelBuilder& model = call.model;
  const int rank = call.shape(0).rank;
  const Integers amounts = call.moved_list("pads", 1, 11);
  const Axes all = axis_range(0, rank);
  const Integers axes = call.has(3) ? call.integers_at(3, "axes") : Integers(all.begin(), all.end());
  if (amounts.size() != 2 * axes.size()) fail("pads must have two amounts for each axis");
  Pad layer{Shape::filled(rank, 0), Shape::filled(rank, 0)};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    layer.before[checked_axis(axes[i], rank)] = to_int(amounts[i]);
    layer.after[checked_axis(axes[i], rank)] = to_int(amounts[axes.size() + i]);
  }
  using enum PadMode;
  layer.mode =
      call.choice<PadMode>("mode", {{"constant", constant}, {"reflect", reflect}, {"edge", edge}, {"wrap", wrap}});
  if (call.opset < 11) layer.value = call.real("value", 0);
  const NodeId value = call.optional_input(2);
  if (value == absent || model.is_empty(value) || layer.mode != constant)
    return crop_and_pad(model, call.input(0), layer);
  if (model.is_constant(value) && model.type(value) == ElementType::f32) {
    layer.value = call.real_at(2, "constant_value");
    return crop_and_pad(model, call.input(0), layer);
  }
  // A value that the descriptor cannot hold is selected into the border.
  const NodeId inside = crop_and_pad(model, model.add(Fill{call.shape(0), 1, ElementType::boolean}, {}), layer);
  return model.add(Select{}, {inside, crop_and_pad(model, call.input(0), layer), model.reshape(value, {})});
}

template <class Rearrangement>
NodeId rearrange_blocks(Call& call) {
  const Rearrangement layer{
      to_int(call.integer("blocksize")),
      call.choice<BlockOrder>("mode", {{"DCR", BlockOrder::channels_inner}, {"CRD", BlockOrder::channels_outer}})};
  return channels_first(call.model, call.model.add(layer, {channels_last(call.model, call.input(0))}));
}

}  // namespace ingot::detail::onnx
