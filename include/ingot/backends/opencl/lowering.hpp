// Reads a node of the graph as a tunable problem, an elementwise chain, or a recipe.
#pragma once

#include <optional>
#include <string>

#include "ingot/backends/opencl/recipes/untuned.hpp"
#include "ingot/graph/graph.hpp"

namespace ingot::detail::opencl {

/// Nothing for a layer with no tunable kernel.
constexpr std::optional<Problem> problem_of(const Graph& graph, NodeId id) {
  if (!graph.is<Conv2d>(id) && !graph.is<Dense>(id) && !graph.is<MatMul>(id)) return std::nullopt;
  const Shape& left = graph.input_shape(id, 0);
  const Shape& right = graph.input_shape(id, 1);
  const bool constant = graph[graph.input(id, 1)].constant;
  if (graph.is<Conv2d>(id)) {
    const auto conv = graph.as<Conv2d>(id);
    const Window window = conv.window(left);
    return convolution_problem(left[0], window.rows, window.columns, left[3], conv.filters, conv.groups, constant);
  }
  if (graph.is<Dense>(id))
    return matmul_problem(left.rank < 2 ? left.with_rank(2) : left, right, false, true, constant);
  const auto matmul = graph.as<MatMul>(id);
  return matmul_problem(left, right, matmul.transpose_a, matmul.transpose_b, constant);
}

/// The elementwise part of the head, such as its bias, and then the node's epilogue.
inline Chain chain_of(const Graph& graph, NodeId id) {
  Chain chain{graph.shape(id)};
  const auto apply = [&](const std::string& expression, int input, bool reversed = false) {
    chain.steps.push_back({expression, input, input >= 0 ? graph.input_shape(id, input) : Shape{}, reversed});
  };
  if ((graph.is<Conv2d>(id) && graph.as<Conv2d>(id).bias) || (graph.is<Dense>(id) && graph.as<Dense>(id).bias)) {
    apply("a + b", 2);
  } else if (graph.is<Elementwise>(id)) {
    apply("b", 0);
    apply(formula(graph.as<Elementwise>(id)), is_binary(graph.as<Elementwise>(id).op) ? 1 : -1);
  } else if (graph.is<BatchNorm>(id)) {
    const auto norm = graph.as<BatchNorm>(id);
    Shape along_axis = Shape::filled(chain.output.rank, 1);
    along_axis[norm.axis] = chain.output[norm.axis];
    apply("b", 0);
    chain.steps.push_back({"a - b", 3, along_axis});
    chain.steps.push_back({"a * rsqrt(b + " + float_literal(norm.epsilon) + ")", 4, along_axis});
    chain.steps.push_back({"a * b", 1, along_axis});
    chain.steps.push_back({"a + b", 2, along_axis});
  }
  for (const EpilogueStep& step : graph.epilogue(id)) apply(formula(step.operation), step.operand, step.reversed);
  return chain;
}

/// The recipe of a node that has no `problem_of`.
inline Recipe untuned_recipe(const Graph& graph, NodeId id, const Limits& limits) {
  const Chain chain = chain_of(graph, id);
  const Shape& input = graph.input_shape(id, 0);
  if (graph.is<Pool2d>(id)) return pool_recipe(graph.as<Pool2d>(id), input, chain, limits);
  if (graph.is<Softmax>(id)) return softmax_recipe(graph.as<Softmax>(id), chain, limits);
  if (graph.is<Concat>(id)) {
    return concat_recipe(graph.as<Concat>(id), graph.infos_of(graph.inputs_of(id)), chain.output, limits);
  }
  if (graph.is<Transpose>(id)) {
    return rearrange_recipe({graph.as<Transpose>(id).permuted(strides_of(input))}, chain, limits);
  }
  if (graph.is<Slice>(id)) {
    const auto slice = graph.as<Slice>(id);
    return rearrange_recipe({slice.strides(input, chain.output), slice.offset(input)}, chain, limits);
  }
  if (graph.is<Pad>(id)) {
    const auto pad = graph.as<Pad>(id);
    return rearrange_recipe({strides_of(input), 0, pad.before, input, pad.value}, chain, limits);
  }
  return elementwise_recipe(chain, limits);
}

}  // namespace ingot::detail::opencl
