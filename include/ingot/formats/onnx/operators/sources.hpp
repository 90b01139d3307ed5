// ONNX's operators whose outputs are known at import.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "ingot/formats/onnx/operators/common.hpp"

namespace ingot::detail::onnx {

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

inline NodeId shape_of(Call& call) {
  const Shape shape = call.shape(0);
  const auto bound = [&](const char* name, int fallback) {
    const int axis = to_int(call.integer(name, fallback));
    return std::clamp(axis < 0 ? axis + shape.rank : axis, 0, shape.rank);
  };
  const int start = bound("start", 0);
  const int end = std::max(start, bound("end", shape.rank));
  return integer_list(call.model, Integers(shape.begin() + start, shape.begin() + end));
}

inline NodeId element_count(Call& call) {
  return call.model.reshape(integer_list(call.model, {call.shape(0).size()}), {});
}

inline NodeId range(Call& call) {
  ModelBuilder& model = call.model;
  call.without_effect({"stash_type"});
  const ElementType type = model.type(call.input(0));
  const auto read = [&](int index, const char* name) {
    const std::vector<double> values = numbers_of<double>(model.value(call.input(index), name));
    if (values.size() != 1) fail(std::string("the ") + name + " must be one number");
    return values[0];
  };
  const double count = std::ceil((read(1, "limit") - read(0, "start")) / read(2, "delta"));
  if (!std::isfinite(count) || count > max_elements) fail("the range has no end, or over 2^30 values");
  if (count < 1) return empty_tensor(model, type, {0});
  const NodeId steps = apply(model, Op::multiply, model.add(Iota{static_cast<int>(count), type}, {}), call.input(2));
  return apply(model, Op::add, steps, call.input(0));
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

}  // namespace ingot::detail::onnx
