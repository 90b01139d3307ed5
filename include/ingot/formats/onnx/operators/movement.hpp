// ONNX's operators that cut, join, repeat and pad.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "ingot/formats/onnx/operators/common.hpp"

namespace ingot::inline INGOT_ABI::detail::onnx {

inline NodeId concat(Call& call) {
  Nodes parts(call.input_count());
  for (int i = 0; i < call.input_count(); ++i) parts[i] = call.input(i);
  return concatenated(call.model, parts, call.opset < 4 ? call.integer("axis", 1) : call.integer("axis"));
}

/// Parts of these sizes along an axis.
inline Nodes split_into(ModelBuilder& model, NodeId x, int axis, const Integers& sizes) {
  const int extent = model.shape(x)[axis];
  std::int64_t total = 0;
  for (const std::int64_t size : sizes) total += size < 0 ? max_elements + 1 : to_int(size);
  if (total != extent) fail("the sizes must add up to " + std::to_string(extent));
  if (std::ssize(sizes) > max_nodes) fail("there are too many parts");
  Nodes parts;
  for (int begin = 0; const std::int64_t size : sizes) {
    parts.push_back(part(model, x, axis, begin, to_int(size)));
    begin += to_int(size);
  }
  return parts;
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
  return call.set_outputs(split_into(call.model, call.input(0), axis, sizes));
}

inline NodeId slice(Call& call) {
  const Shape input = call.shape(0);
  const Integers starts = call.required_list("starts", 1, 10);
  const Integers ends = call.required_list("ends", 2, 10);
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
  const Tile layer{shape_from(call.integers_at(1, "repeats"))};
  Shape shape = call.shape(0);
  if (layer.repeats.rank != shape.rank || (shape.size() > 0 && layer.repeats.size() > 0)) {
    return call.model.add(layer, {call.input(0)});
  }
  for (int axis = 0; axis < shape.rank; ++axis)
    shape[axis] = to_extent(std::int64_t{shape[axis]} * layer.repeats[axis]);
  return empty_tensor(call.model, call.model.type(call.input(0)), shape);
}

/// Takes the negative amounts out of `layer`, and crops by them.
inline NodeId cropped(ModelBuilder& model, NodeId x, Pad& layer) {
  for (int axis = 0; axis < layer.before.rank; ++axis) {
    const int front = std::max(0, -layer.before[axis]);
    const int back = std::max(0, -layer.after[axis]);
    if (std::int64_t{front} + back > model.shape(x)[axis]) fail("the pads crop more than the input has");
    x = part(model, x, axis, front, model.shape(x)[axis] - front - back);
    layer.before[axis] += front;
    layer.after[axis] += back;
  }
  return x;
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
  const NodeId x = cropped(model, call.input(0), layer);
  const NodeId value = call.opset < 11       ? number(model, call.real("value", 0), x)
                       : has_values(call, 2) ? call.input(2)
                                             : absent;
  const Shape none = Shape::filled(rank, 0);
  if (layer.before == none && layer.after == none) return x;
  if (layer.mode != constant) return model.add(layer, {x});
  if (!model.is_empty(x)) return value == absent ? model.add(layer, {x}) : add_padding(model, layer, x, value);

  const TensorInfo given[] = {model.info(x)};
  const Shape shape = layer.infer(given).info.shape;
  if (!within_limits(shape)) fail("a tensor may have at most 2^30 elements");
  if (shape.size() == 0) return empty_tensor(model, model.type(x), shape);
  return broadcast_to(model, value == absent ? number(model, 0, x) : model.reshape(value, {}), shape);
}

template <class Rearrangement>
NodeId rearrange_blocks(Call& call) {
  const Rearrangement layer{
      to_int(call.integer("blocksize")),
      call.choice<BlockOrder>("mode", {{"DCR", BlockOrder::channels_inner}, {"CRD", BlockOrder::channels_outer}})};
  return channels_first(call.model, call.model.add(layer, {channels_last(call.model, call.input(0))}));
}

}  // namespace ingot::inline INGOT_ABI::detail::onnx
