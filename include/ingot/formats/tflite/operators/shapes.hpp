// TFLite's operators that read, make or change shapes.
#pragma once

#include "ingot/formats/tflite/call.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

inline NodeId list_node(Call& call, const Shape& list) {
  return call.constant({list.rank}, {list.begin(), list.end()});
}

inline Nodes shape_of(Call& call) {
  call.ignore({0});
  return {list_node(call, call.number_shape())};
}

inline Nodes rank_of(Call& call) { return {call.constant({}, {call.shape().rank})}; }

inline Nodes broadcast_shapes(Call& call) {
  if (!can_broadcast(call.list(0), call.list(1))) fail(no_broadcast);
  return {list_node(call, broadcast(call.list(0), call.list(1)))};
}

inline Nodes reshape(Call& call) {
  Shape shape = call.list_option(0);
  if (call.has_input(1) && call.shape(1).rank == 1) {
    shape = call.list(1);
  } else if (shape == Shape{0}) {  // As old files write a scalar's shape.
    shape = {};
  }
  return {call.reshaped(shape)};
}

inline Nodes squeeze(Call& call) {
  const Shape shape = call.number_shape();
  const Axes named = call.list_option(0);
  Axes axes;
  for (const int axis : named) axes.push_back(Call::checked_axis(shape, axis));
  for (int axis = 0; named.rank == 0 && axis < shape.rank; ++axis) {
    if (shape[axis] == 1) axes.push_back(axis);
  }
  return {call.reshaped(reduced_shape(shape, axes, false))};
}

inline Nodes expand_dims(Call& call) {
  if (const char* error = check_new_axis(call.integer(1), call.shape())) fail(error);
  return {call.model.reshape(call.input(), with_new_axis(call.shape(), call.integer(1)))};
}

/// Input `values` repeated to the shape in input `extents`.
inline Nodes repeated(Call& call, int values, int extents) {
  const TensorInfo wanted{call.model.type(call.input(values)), call.list(extents)};
  if (within_limits(wanted.shape) && wanted.size() == 0) return {call.model.constant(TensorData(wanted))};
  const NodeId y = call.add(Broadcast{wanted.shape}, {call.input(values)});
  if (call.model.shape(y) == wanted.shape) return {y};
  fail(to_name(call.shape(values)).str() + " does not broadcast to " + to_name(wanted.shape).str());
}

inline Nodes broadcast_to(Call& call) { return repeated(call, 0, 1); }
inline Nodes fill(Call& call) { return repeated(call, 1, 0); }
inline Nodes zeros_like(Call& call) { return {call.filled(call.shape(), 0, call.input())}; }

inline Nodes range(Call& call) {
  return {add_range(call.model, call.input(0), call.input(1), call.input(2), RangeCount::in_f32)};
}

INGOT_HIDDEN inline constexpr Operator shape_operators[] = {
    {"BROADCAST_ARGS", broadcast_shapes, ""},
    {"BROADCAST_TO", broadcast_to, "broadcast"},
    {"EXPAND_DIMS", expand_dims, "reshape"},
    {"FILL", fill, "broadcast"},
    {"RANGE", range, "iota"},
    {"RANK", rank_of, ""},
    {.name = "RESHAPE", .import = reshape, .layers = "reshape", .options_type = 17, .takes_complex = true},
    {.name = "SHAPE", .import = shape_of, .options_type = 55, .takes_complex = true},
    {.name = "SQUEEZE", .import = squeeze, .layers = "reshape", .options_type = 30, .takes_complex = true},
    {"ZEROS_LIKE", zeros_like, "fill"},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
