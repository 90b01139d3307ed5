// The activations, products and normalisations that ONNX Runtime's optimizers fuse.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "ingot/formats/onnx/operators/elementwise.hpp"
#include "ingot/formats/onnx/operators/products.hpp"
#include "ingot/formats/onnx/operators/windows.hpp"

namespace ingot::inline INGOT_ABI::detail::onnx {

/// An activation of the input plus any bias.
template <Op Operation>
NodeId biased_activation(Call& call) {
  return apply(call.model, Operation, plus(call.model, call.input(0), call.optional_input(1)));
}

inline NodeId quick_gelu(Call& call) { return swished(call.model, call.input(0), call.real("alpha", 1.702F)); }

/// `x` through the activation that the node names.
inline NodeId fused_activation(Call& call, NodeId x, std::vector<float> parameters) {
  const Op op = call.choice<Op>("activation", {{"Relu", Op::relu},
                                               {"Sigmoid", Op::sigmoid},
                                               {"Tanh", Op::tanh},
                                               {"LeakyRelu", Op::leaky_relu},
                                               {"HardSigmoid", Op::hard_sigmoid},
                                               {"HardSwish", Op::hard_swish},
                                               {"Clip", Op::clamp}});
  const std::size_t needed = op == Op::leaky_relu ? 1 : op == Op::hard_sigmoid || op == Op::clamp ? 2 : 0;
  if (parameters.size() < needed) fail("its activation needs " + std::to_string(needed) + " parameters");
  parameters.resize(needed);
  parameters.resize(2);
  return call.has("activation") ? call.model.add(Elementwise{op, parameters[0], parameters[1]}, {x}) : x;
}

inline NodeId fused_conv(Call& call) {
  return fused_activation(call, plus(call.model, conv(call), call.optional_input(3)), call.reals("activation_params"));
}

inline NodeId fused_gemm(Call& call) {
  std::vector<float> parameters;
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (!call.has(name)) break;
    parameters.push_back(call.real(name, 0));
  }
  return fused_activation(call, gemm(call), parameters);
}

inline NodeId fused_matmul(Call& call) {
  ModelBuilder& model = call.model;
  const auto operand = [&](int index, const std::string& letter) {
    const int rank = call.shape(index).rank;
    Axes order = axis_range(0, rank);
    // The first axis moves to just before the last.
    if (call.flag("transBatch" + letter) && rank > 2) order = spliced(axis_range(1, rank), rank - 2, rank - 2, {0});
    if (call.flag("trans" + letter) && rank > 1) std::swap(order[-1], order[-2]);
    return model.transpose(call.input(index), order);
  };
  return scaled(model, applied_to(call, matmul, {operand(0, "A"), operand(1, "B")}), call.real("alpha", 1));
}

/// Along the last axis, with the scale in input `scale`. The shift may be `absent`.
inline NodeId scaled_norm(Call& call, Statistic statistic, NodeId x, int scale, NodeId shift) {
  ModelBuilder& model = call.model;
  const NodeId normalised = model.add(Normalise{statistic, {-1}, call.real("epsilon", 1e-12F)}, {x});
  return plus(model, apply(model, Op::multiply, normalised, call.input(scale)), shift);
}

/// The norm of the input plus a shortcut and a bias. That sum is an output too.
template <Statistic Kind>
NodeId skip_layer_normalization(Call& call) {
  ModelBuilder& model = call.model;
  constexpr bool has_shift = Kind == Statistic::mean_variance;
  const NodeId biased = plus(model, call.input(0), call.optional_input(has_shift ? 4 : 3));
  const NodeId sum = apply(model, Op::add, biased, call.input(1));
  call.set_output(3, sum);
  return scaled_norm(call, Kind, sum, 2, has_shift ? call.optional_input(3) : absent);
}

/// The start of BERT: the embeddings of words, positions and segments, and how many tokens each mask keeps.
inline NodeId embed_layer_normalization(Call& call) {
  ModelBuilder& model = call.model;
  call.without_effect({"mask_index_type"});  // It says whether the second output is read.
  const Shape tokens = call.shape(0);
  if (tokens.rank != 2) fail("the tokens must be [batch, length]");
  const auto embedded = [&](int table, int ids) { return model.add(Gather{}, {call.input(table), call.input(ids)}); };
  NodeId sum = embedded(2, 0);
  sum = apply(model, Op::add, sum, call.has(8) ? embedded(3, 8) : part(model, call.input(3), 0, 0, tokens[1]));
  if (call.has(1)) sum = apply(model, Op::add, sum, embedded(4, 1));
  const NodeId mask = call.has(7) ? call.input(7) : model.add(Fill{tokens, 0, ElementType::i32}, {});
  const NodeId is_kept = model.add(Compare{}, {mask, number(model, 1, mask)});
  call.set_output(1, model.add(Reduce{Reduction::sum, {1}}, {cast(model, is_kept, ElementType::i32)}));
  call.set_output(2, sum);
  return scaled_norm(call, Statistic::mean_variance, sum, 5, call.input(6));
}

}  // namespace ingot::inline INGOT_ABI::detail::onnx
