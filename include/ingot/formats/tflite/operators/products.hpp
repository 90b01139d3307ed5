// TFLite's matrix products.
#pragma once

#include <optional>

#include "ingot/formats/tflite/call.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

/// Where the last axis of an input is open, the weights tell its extent.
inline void fix_channels(Call& call, int index, int channels) {
  if (call.shape(index).rank == 0 || !call.shape(index).at(-1).is_open()) return;
  const Amount known = call.extent(index, -1);
  const auto fixed = [&](NodeId x) {
    return call.model.with_extent(x, -1, known.is_open() ? channels : known,
                                  "the input's channels must fit the weights");
  };
  const NodeId values = call.stored(index);
  call.replace_input(
      index, values == call.input(index) ? fixed(values) : from_stored(call.model, call.tensor(index), fixed(values)));
}

/// `x` times the transposed input 1, whose shape is open, plus any bias. The converter writes a product of two
/// activations so. Sums of bytes are rescaled in f64, as those of a dense layer are.
inline NodeId open_product(Call& call, NodeId x) {
  using enum ElementType;
  ModelBuilder& model = call.model;
  const MatMul layer{.transpose_b = true};
  const std::optional<Stored> a = stored_integers(model, x);
  const std::optional<Stored> b = stored_integers(model, call.input(1));
  if (!a || !b || !is_quantised(call.output()) || !is_byte(type_of(call.output()))) {
    const NodeId y = call.add(layer, {x, call.input(1)});
    return call.has_input(2) ? call.binary(Op::add, y, call.flat(call.bias(2, 0, 1))) : y;
  }
  const auto [one, zero] = plain_sums(model);
  NodeId y = call.add(Quantised{layer},
                      {a->values, b->values, one, a->encoding.zero_point, one, b->encoding.zero_point, one, zero});
  if (call.has_input(2)) y = call.binary(Op::add, y, call.flat(call.input(2)));
  const double factor = double{scale_of(call.tensor(0))} * scale_of(call.tensor(1)) / scale_of(call.output());
  y = shorthand::scaled(model, cast(model, y, f64), factor);
  const NodeId half = shorthand::scaled(model, call.add(Elementwise{Op::sign}, {y}), 0.5);
  y = cast(model, cast(model, call.binary(Op::add, y, half), i64), f64);  // Halves round away from zero.
  y = call.binary(Op::add, y, call.filled({}, zero_point_of(call.output()), y));
  return from_stored(model, call.output(), cast(model, y, type_of(call.output())));
}

/// A *hybrid* layer has 8-bit weights between reals. A scale for each row is one for each of its blocks.
inline NodeId dense_weight(Call& call) {
  const Graph& graph = call.model.graph();
  const NodeId weight = call.input(1);
  if (is_quantised(call.tensor(0)) || is_quantised(call.output()) || !graph.is<Dequantise>(weight)) return weight;
  const Stored stored{graph.input(weight, 0), {graph.input(weight, 1), graph.input(weight, 2)}};
  return as_blocks(call.model, stored, 1, call.shape(1)[1]).value_or(weight);
}

inline Nodes fully_connected(Call& call) {
  call.ignore({"asymmetric_quantize_inputs", "quantized_bias_type"});
  if (call.choice("weights_format") != 0) fail("shuffled weights are not implemented");
  const Shape weight = call.shape(1, 2);
  if (call.flag("keep_num_dims") && !weight.at(1).is_open()) fix_channels(call, 0, weight[1]);
  const bool is_matrix = call.shape().rank == 2 && call.shape().at(1) == weight.at(1);
  const NodeId x =
      call.flag("keep_num_dims") || is_matrix ? call.input() : call.rows_of(call.input(), call.extent(1, 1));
  if (weight.is_open()) return {call.activated(open_product(call, x))};
  const NodeId matrix = dense_weight(call);
  if (!call.has_input(2)) return {call.activated(call.add(Dense{weight[0], false}, {x, matrix}))};
  return {call.activated(call.add(Dense{weight[0]}, {x, matrix, call.model.reshape(call.bias(2, 0, 1), {weight[0]})}))};
}

inline Nodes batch_matmul(Call& call) {
  call.ignore({"asymmetric_quantize_inputs"});
  const MatMul layer{call.flag("adj_x"), call.flag("adj_y")};
  if (known_type(call.output()) != ElementType::i32) return {call.add(layer, {call.input(0), call.input(1)})};
  // Into i32 it gives the plain sums of the stored integers, whatever their scales and zero points.
  const NodeId a = call.stored(0);
  const NodeId b = call.stored(1);
  const auto [one, zero] = plain_sums(call.model);
  return {call.add(Quantised{layer}, {a, b, one, call.filled({}, 0, a), one, call.filled({}, 0, b), one, zero})};
}

INGOT_HIDDEN inline constexpr Operator product_operators[] = {
    {"BATCH_MATMUL", batch_matmul, "matmul", Tables::batch_matmul},
    {"FULLY_CONNECTED", fully_connected, "dense", Tables::fully_connected},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
