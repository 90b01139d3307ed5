// ONNX's operators whose outputs are known at import.
#pragma once

#include <cstdint>
#include <vector>

#include "ingot/formats/onnx/operators/common.hpp"

namespace ingot::inline INGOT_ABI::detail::onnx {

inline constexpr const char* data_dependent_shape =
    "the shape of its output depends on the data, and a graph's shapes are fixed";

inline TensorData constant_value(Call& call) {
  const auto list = [](const auto& values) { return TensorData(Shape{to_int(std::ssize(values))}, values); };
  if (call.has("value_float")) return list(std::vector{call.real("value_float", 0)}).reshaped({});
  if (call.has("value_int")) return list(Integers{call.integer("value_int")}).reshaped({});
  if (call.has("value_floats")) return list(call.reals("value_floats"));
  if (call.has("value_ints")) return list(call.integers("value_ints"));
  if (!call.has("value")) fail("strings and sparse tensors are not supported");
  return call.tensor("value");
}

inline NodeId constant(Call& call) { return call.model.constant(call.output_name(0), constant_value(call)); }

inline NodeId constant_of_shape(Call& call) {
  ModelBuilder& model = call.model;
  const Shape shape = shape_from(call.integers_at(0, "shape"));
  const NodeId value = call.has("value") ? model.reshape(model.constant(call.tensor("value")), {}) : model.scalar(0);
  if (shape.size() == 0) return empty_tensor(model, model.type(value), shape);
  if (model.type(value) == ElementType::f32) return model.add(Fill{shape, model.reals(value).front()}, {});
  return broadcast_to(model, value, shape);
}

inline NodeId element_count(Call& call) {
  return call.model.reshape(integer_list(call.model, {call.shape(0).size()}), {});
}

inline NodeId range(Call& call) {
  call.without_effect({"stash_type"});
  return add_range(call.model, call.input(0), call.input(1), call.input(2), RangeCount::in_f64);
}

inline NodeId non_zero(Call& call) {
  ModelBuilder& model = call.model;
  if (!model.is_constant(call.input(0))) fail(data_dependent_shape);
  const Shape shape = call.shape(0).with_rank(1);
  const std::vector<float> values = call.reals_at(0, "X");
  Integers places;
  for (int axis = 0; axis < shape.rank; ++axis) {
    const std::int64_t pitch = shape.size(axis + 1, shape.rank);
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      if (values[i] != 0) places.push_back(i / pitch % shape[axis]);
    }
  }
  return model.constant(TensorData(Shape{shape.rank, to_int(std::ssize(places) / shape.rank)}, places));
}

inline NodeId eye_like(Call& call) {
  ModelBuilder& model = call.model;
  const Shape shape = call.shape(0);
  if (shape.rank != 2) fail("the input must have two axes");
  const NodeId rows = model.reshape(model.add(Iota{shape[0], ElementType::i64}, {}), {shape[0], 1});
  const NodeId diagonals = apply(model, Op::subtract, model.add(Iota{shape[1], ElementType::i64}, {}), rows);
  const NodeId ones = model.add(Compare{}, {diagonals, number(model, to_int(call.integer("k", 0)), rows)});
  return cast(model, ones,
              call.has("dtype") ? computed_as(element_type_from(call.integer("dtype"))) : model.type(call.input(0)));
}

}  // namespace ingot::inline INGOT_ABI::detail::onnx
