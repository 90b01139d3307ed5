// ONNX's operators whose outputs are known at import.
#pragma once

#include <cstdint>
#include <vector>

#include "ingot/formats/onnx/operators/common.hpp"

namespace ingot::inline INGOT_ABI::detail::onnx {

INGOT_HIDDEN inline constexpr const char* data_dependent_shape =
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

inline NodeId constant(Call& call) { return call.halves.constant(call.output_name(0), constant_value(call)); }

inline NodeId constant_of_shape(Call& call) {
  ModelBuilder& model = call.model;
  const Shape shape = shape_from(call.integers_at(0, "shape"));
  const TensorData stored = call.has("value") ? call.tensor("value") : TensorData({}, std::vector{0.F});
  const NodeId value = model.reshape(model.constant(stored), {});
  const ElementType type = model.type(value);
  // A double holds every value of the other types.
  const bool is_long = type == ElementType::i64 || type == ElementType::u64;
  const NodeId filled = shape.size() == 0 ? empty_tensor(model, type, shape)
                        : is_long         ? broadcast_to(model, value, shape)
                                          : model.add(Fill{shape, only_number(model, value, "the value"), type}, {});
  return call.halves.declare(filled, stored.info().type);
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
  const NodeId is_set = cast(model, call.input(0), ElementType::boolean);
  if (shape.size() > Call::longest_list) fail("its input 'X' has over 2^24 values");
  const Integers values = model.integers(is_set);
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
  const NodeId diagonal = apply(model, Op::add, rows, number(model, to_int(call.integer("k", 0)), rows));
  const NodeId ones = model.add(Compare{}, {positions_along(model, shape[1], 0, 1), diagonal});
  const ElementType type =
      call.has("dtype") ? element_type_from(call.integer("dtype")) : call.halves.declared_type(call.input(0));
  return call.halves.declare(cast(model, ones, computed_as(type)), type);
}

}  // namespace ingot::inline INGOT_ABI::detail::onnx
