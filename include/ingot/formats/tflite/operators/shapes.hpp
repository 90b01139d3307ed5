// TFLite's operators that read, make or change shapes.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "ingot/formats/tflite/call.hpp"

namespace ingot::detail::tflite {

inline NodeId list_node(Call& call, const Shape& list) {
  return call.constant({list.rank}, {list.begin(), list.end()});
}

inline Nodes shape_of(Call& call) {
  call.ignore({0});
  return {list_node(call, call.shape())};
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
  return {call.model.reshape(call.input(), shape)};
}

inline Nodes squeeze(Call& call) {
  const Shape shape = call.shape();
  const Axes named = call.list_option(0);
  Axes axes;
  for (const int axis : named) axes.push_back(Call::checked_axis(shape, axis));
  for (int axis = 0; named.rank == 0 && axis < shape.rank; ++axis) {
    if (shape[axis] == 1) axes.push_back(axis);
  }
  return {call.model.reshape(call.input(), reduced_shape(shape, axes, false))};
}

inline Nodes expand_dims(Call& call) {
  if (const char* error = check_new_axis(call.integer(1), call.shape())) fail(error);
  return {call.model.reshape(call.input(), with_new_axis(call.shape(), call.integer(1)))};
}

inline Nodes broadcast_to(Call& call) { return {call.add(Broadcast{call.list(1)}, {call.input()})}; }
inline Nodes fill(Call& call) { return {call.add(Broadcast{call.list(0)}, {call.input(1)})}; }
inline Nodes zeros_like(Call& call) { return {call.filled(call.shape(), 0, call.input())}; }

inline Nodes range(Call& call) {
  const ElementType type = call.model.type(call.input());
  const auto number = [&](int index) { return is_real(type) ? double{call.real(index)} : call.integer(index); };
  const double steps = std::ceil((number(1) - number(0)) / number(2));
  const bool is_countable = steps >= 0 && steps <= max_elements;
  if (!is_countable) fail("the step must lead from the start to the limit");
  if (steps == 0) return {call.model.constant(TensorData({type, {0}}))};
  const NodeId counted = call.add(Iota{static_cast<int>(steps), type}, {});
  return {call.binary(Op::add, call.binary(Op::multiply, counted, call.input(2)), call.input(0))};
}

inline constexpr Operator shape_operators[] = {
    {"BROADCAST_ARGS", broadcast_shapes, ""},
    {"BROADCAST_TO", broadcast_to, "broadcast"},
    {"EXPAND_DIMS", expand_dims, "reshape"},
    {"FILL", fill, "broadcast"},
    {"RANGE", range, "iota"},
    {"RANK", rank_of, ""},
    {"RESHAPE", reshape, "reshape", 17},
    {"SHAPE", shape_of, "", 55},
    {"SQUEEZE", squeeze, "reshape", 30},
    {"ZEROS_LIKE", zeros_like, "fill"},
};

}  // namespace ingot::detail::tflite
