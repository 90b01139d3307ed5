// Reads a node of the graph as a tunable problem, an elementwise chain, or a recipe.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "ingot/backends/opencl/recipes/elementwise.hpp"
#include "ingot/backends/opencl/recipes/lines.hpp"
#include "ingot/backends/opencl/recipes/movement.hpp"
#include "ingot/backends/opencl/recipes/pool.hpp"
#include "ingot/backends/opencl/recipes/resize.hpp"
#include "ingot/graph/graph.hpp"
#include "ingot/graph/kernel.hpp"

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

constexpr bool has_bias(const Layer& layer) {
  return std::visit(
      [](const auto& descriptor) {
        if constexpr (requires { descriptor.bias; }) {
          return descriptor.bias;
        } else {
          return false;
        }
      },
      layer);
}

/// The elementwise part of the head, such as its bias, and then the node's epilogue.
inline Chain chain_of(const Graph& graph, NodeId id) {
  Chain chain{graph.shape(id)};
  const auto apply = [&](const std::string& expression, int input, bool reversed = false) {
    const TensorInfo operand = input >= 0 ? graph[graph.input(id, input)].info : TensorInfo{};
    chain.steps.push_back({expression, input, operand.shape, reversed, operand.type == ElementType::boolean});
  };
  if (has_bias(graph[id].layer)) {
    apply("a + b", 2);
  } else if (graph.is<Elementwise>(id)) {
    apply("b", 0);
    apply(formula(graph.as<Elementwise>(id)), is_binary(graph.as<Elementwise>(id).op) ? 1 : -1);
  } else if (graph.is<Broadcast>(id) || graph.is<Cast>(id)) {
    apply("b", 0);
  } else if (graph.is<Compare>(id)) {
    apply("b", 0);
    apply(formula(graph.as<Compare>(id)), 1);
  } else if (graph.is<Select>(id)) {
    apply("kept = b", 0);
    apply("b", 1);
    apply("kept != 0.0f ? a : b", 2);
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
inline Recipe untuned_recipe(const Graph& graph, NodeId id, Constants constants, const Limits& limits) {
  const Chain chain = chain_of(graph, id);
  const Shape& input = graph.input_shape(id, 0);
  if (graph.is<Gather>(id)) return gather_recipe(graph.as<Gather>(id), input, constants[1], chain, limits);
  if (graph.is<Concat>(id)) {
    return concat_recipe(graph.as<Concat>(id), graph.infos_of(graph.inputs_of(id)), chain.output, limits);
  }
  const auto recipe = [&](const auto& layer) {
    if constexpr (requires { recipe_of(layer, input, chain, limits); }) {
      return recipe_of(layer, input, chain, limits);
    } else {
      return elementwise_recipe(chain, limits, graph[id].info.type == ElementType::boolean);
    }
  };
  return std::visit(recipe, graph[id].layer);
}

}  // namespace ingot::detail::opencl
