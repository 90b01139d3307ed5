// ONNX's attention and rotary position embedding.
#pragma once

#include <cmath>
#include <limits>
#include <string>

#include "ingot/formats/onnx/operators/common.hpp"

namespace ingot::detail::onnx {

/// An input as [B, heads, T, size]. One that is [B, T, heads * size] has its heads counted by an attribute.
inline NodeId by_heads(Call& call, int index, const std::string& heads) {
  const Shape shape = call.shape(index);
  if (shape.rank == 4) {
    if (call.integer(heads, 0) != 0) call.require_default(heads, shape[1]);
    return call.input(index);
  }
  if (shape.rank != 3) fail("input " + std::to_string(index) + " must have three or four axes");
  const NodeId split = call.model.reshape(call.input(index), {shape[0], shape[1], to_int(call.integer(heads)), -1});
  return call.model.transpose(split, {0, 2, 1, 3});
}

/// Undoes `by_heads` for a result that has the rank of input 0.
inline NodeId join_heads(Call& call, NodeId x) {
  const Shape shape = call.model.shape(x);
  if (call.shape(0).rank == 4) return x;
  return call.model.reshape(call.model.transpose(x, {0, 2, 1, 3}), {shape[0], shape[2], -1});
}

/// Keys or values, after any from earlier steps. They are an output too.
inline NodeId with_past(Call& call, int index) {
  NodeId x = by_heads(call, index, "kv_num_heads");
  const NodeId past = call.optional_input(index + 3);
  if (past != absent && !call.model.is_empty(past)) x = call.model.add(Concat{2}, {past, x});
  call.set_output(index, x);
  return x;
}

/// What is added to the scores [..., queries, keys], or `absent`.
inline NodeId attention_bias(Call& call, int queries, int keys) {
  ModelBuilder& model = call.model;
  constexpr float never = -std::numeric_limits<float>::infinity();
  NodeId bias = call.optional_input(3);
  if (bias != absent) {
    if (model.type(bias) == ElementType::boolean)
      bias = model.add(Select{}, {bias, model.scalar(0), model.scalar(never)});
    const Shape shape = model.shape(bias);
    if (call.opset >= 24 && shape.rank > 0 && shape[-1] < keys) {
      Pad rest{Shape::filled(shape.rank, 0), Shape::filled(shape.rank, 0), never};
      rest.after[-1] = keys - shape[-1];
      bias = model.add(rest, {bias});
    }
  }
  if (!call.flag("is_causal")) return bias;
  const Triangle causal{.diagonal = call.has(4) ? call.shape(4)[2] : 0, .outside = never};
  const NodeId mask = model.add(causal, {model.add(Fill{{queries, keys}}, {})});
  return bias == absent ? mask : apply(model, Op::add, bias, mask);
}

/// A product of [B, heads, T, size] with keys or values, of which several heads in a row may share one.
inline NodeId grouped_product(ModelBuilder& model, NodeId x, NodeId shared, bool transposed) {
  const Shape shape = model.shape(x);
  const int groups = model.shape(shared)[1];
  if (shape[1] % groups != 0) fail("the number of key and value heads must divide that of the queries");
  const NodeId rows = model.reshape(x, {shape[0], groups, shape[1] / groups * shape[2], shape[3]});
  const NodeId product = model.add(MatMul{.transpose_b = transposed}, {rows, shared});
  return model.reshape(product, {shape[0], shape[1], shape[2], model.shape(product)[3]});
}

inline NodeId attention(Call& call) {
  ModelBuilder& model = call.model;
  call.without_effect({"softmax_precision"});  // It is always f32.
  call.require_default("left_window_size", -1);
  call.require_default("right_window_size", -1);
  const NodeId queries = by_heads(call, 0, "q_num_heads");
  const NodeId keys = with_past(call, 1);
  const Shape shape = model.shape(queries);
  const float scale = call.real("scale", 1 / std::sqrt(static_cast<float>(shape[3])));
  const NodeId scores = scaled(model, grouped_product(model, queries, keys, true), scale);
  const float cap = call.real("softcap", 0);
  const NodeId capped = cap > 0 ? scaled(model, apply(model, Op::tanh, scaled(model, scores, 1 / cap)), cap) : scores;
  const NodeId bias = attention_bias(call, shape[2], model.shape(keys)[2]);
  const NodeId biased = bias == absent ? capped : apply(model, Op::add, capped, bias);
  NodeId weights = model.add(Softmax{}, {biased});
  if (call.has(3)) {  // A query that may see no key gives zeros.
    const NodeId best = model.add(Reduce{Reduction::max, {-1}, true}, {bias});
    const NodeId sees =
        model.add(Compare{Relation::not_equal}, {best, model.scalar(-std::numeric_limits<float>::infinity())});
    weights = model.add(Select{}, {sees, weights, model.scalar(0)});
  }
  const NodeId stages[] = {scores, capped, biased, weights};
  const std::int64_t stage = call.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3) call.require_default("qk_matmul_output_mode", 0);
  call.set_output(3, stages[stage]);
  return join_heads(call, grouped_product(model, weights, with_past(call, 2), false));
}

inline NodeId rotary_embedding(Call& call) {
  ModelBuilder& model = call.model;
  const NodeId x = by_heads(call, 0, "num_heads");
  const Shape shape = model.shape(x);
  const int stated = to_int(call.integer("rotary_embedding_dim", 0));
  const int turned = stated == 0 ? shape[3] : stated;
  const bool interleaved = call.flag("interleaved");
  // The two members of each pair lie along an axis of their own.
  const int axis = interleaved ? 4 : 3;
  const auto paired = [&](const Shape& start, int members) {
    return spliced(start, 3, 3, interleaved ? Shape{turned / 2, members} : Shape{members, turned / 2});
  };
  const auto angles = [&](int index) {
    const NodeId table = call.has(3) ? model.add(Gather{}, {call.input(index), call.input(3)}) : call.input(index);
    return model.reshape(table, paired({-1, 1, shape[2]}, 1));
  };
  const NodeId pairs = model.reshape(part(model, x, 3, 0, turned), paired(shape.first(3), 2));
  const NodeId across = model.add(
      Concat{axis}, {apply(model, Op::negate, part(model, pairs, axis, 1, 1)), part(model, pairs, axis, 0, 1)});
  const NodeId cosine_part = apply(model, Op::multiply, pairs, angles(1));
  NodeId y = apply(model, Op::add, cosine_part, apply(model, Op::multiply, across, angles(2)));
  y = model.reshape(y, spliced(shape, 3, 4, {turned}));
  if (turned < shape[3]) y = model.add(Concat{3}, {y, part(model, x, 3, turned, shape[3] - turned)});
  return join_heads(call, y);
}

}  // namespace ingot::detail::onnx
