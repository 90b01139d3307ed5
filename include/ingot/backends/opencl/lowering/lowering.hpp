// Reads a node of the graph as a tunable problem, an elementwise chain, or a list of launches.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/opencl/lowering/attention.hpp"
#include "ingot/backends/opencl/lowering/block_weights.hpp"
#include "ingot/backends/opencl/lowering/cached_attention.hpp"
#include "ingot/backends/opencl/lowering/elementwise.hpp"
#include "ingot/backends/opencl/lowering/index_formulas.hpp"
#include "ingot/backends/opencl/lowering/product.hpp"
#include "ingot/backends/opencl/lowering/quantised.hpp"
#include "ingot/backends/opencl/lowering/recurrence.hpp"
#include "ingot/backends/opencl/lowering/sequences.hpp"
#include "ingot/backends/opencl/lowering/support.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// Nothing for a layer with no tunable kernel. The zero points of an 8-bit one are left at 0.
constexpr std::optional<Problem> problem_of(const Graph& graph, NodeId id, Precision precision = Precision::f32) {
  if (!computes<Conv2d>(graph, id) && !computes<Dense>(graph, id) && !computes<MatMul>(graph, id)) return std::nullopt;
  const Shape& left = graph.input_shape(id, 0);
  const Shape& right = graph.input_shape(id, 1);
  const bool constant = graph[graph.input(id, 1)].constant;
  Problem problem;
  if (computes<Conv2d>(graph, id)) {
    const auto conv = layer_of<Conv2d>(graph, id);
    const Window window = conv.window(left);
    problem = convolution_problem(left[0], window.rows, window.columns, left[3], conv.filters, conv.groups, constant);
  } else if (computes<Dense>(graph, id)) {
    problem = matmul_problem(left.rank < 2 ? left.with_rank(2) : left, right, false, true, constant);
  } else {
    const auto matmul = layer_of<MatMul>(graph, id);
    problem = matmul_problem(left, right, matmul.transpose_a, matmul.transpose_b, constant);
  }
  problem.type = precision == Precision::f16 ? ElementType::f16 : ElementType::f32;
  if (graph.is<Quantised>(id)) problem.type = ElementType::i8;
  return problem;
}

/// A node with the values of its constant inputs, and its tensors as a kernel's arguments.
struct LoweredNode {
  NodeId id = 0;
  std::vector<TensorData> constants;
  Argument result;
  std::vector<Argument> inputs = {};
  Layer layer = {};  // These have formulas where the plan's graph has typical numbers.
  OpenShape shape = {};
  std::vector<OpenShape> shapes = {};
  FormulaPool* formulas = nullptr;

  Chain empty_chain() const { return {shape, {}, result, inputs, false, {}, shapes, formulas}; }
};

/// An 8-bit elementwise layer, whose operand `side` is the chain's value. `other` and `parameters` say which of the
/// node's inputs are its other operand and its first scale.
inline void append_scaled_step(Chain& chain, const Quantised& layer, const LoweredNode& node, int side, int other,
                               int parameters) {
  const auto constants = std::span(node.constants).subspan(parameters - layer.first_parameter(), layer.arity());
  const QuantisedArguments arguments(layer, constants);
  if (layer.is<Requantise>()) {
    append_mean(chain, layer, arguments, 1, 1);
  } else {
    append_binary(chain, layer, arguments, side, node.inputs[other], node.shapes[other]);
  }
}

/// What follows the sums of an 8-bit product.
inline void append_product_steps(Chain& chain, const Quantised& layer, const LoweredNode& node) {
  const int columns = chain.output[-1].is_open() ? 1 : usual_extent(chain.output[-1]);  // Open ones are all alike.
  if (layer.has_bias()) {
    chain.steps.push_back({"a + b", node.inputs[2], {chain.output[-1]}});
  }
  if (node.result.type == ElementType::i32) return;
  const QuantisedArguments arguments(layer, node.constants);
  std::vector<Rescaling> factors(columns);
  for (int column = 0; column < columns; ++column) factors[column] = arguments.product(column);
  append_rescaling(chain, factors, layer.rounding, arguments);
}

inline Chain integer_chain_of(const Graph& graph, const LoweredNode& node) {
  Chain chain = node.empty_chain();
  chain.integer = true;
  chain.helpers = fixed_point_source;
  if (is_lookup(graph, node.id)) {
    chain.steps.push_back({"b", node.inputs[1], node.shapes[1]});
    append_lookup(chain, node.constants[0]);
  } else if (const auto layer = graph.as<Quantised>(node.id); layer.is_product()) {
    append_product_steps(chain, layer, node);
  } else if (is_integer_step(graph, node.id)) {
    chain.steps.push_back({"b", node.inputs[0], node.shapes[0]});
    append_scaled_step(chain, layer, node, 0, 1, layer.first_parameter());
  }
  for (const EpilogueStep& step : graph.epilogue(node.id)) {
    if (step.kind == StepKind::lookup) {
      append_lookup(chain, node.constants[step.parameters]);
    } else {
      append_scaled_step(chain, step.quantised(), node, step.reversed ? 1 : 0, step.operand, step.parameters);
    }
  }
  return chain;
}

/// A `Fill`'s value as a vector.
inline std::string fill_formula(const Fill& fill) {
  if (is_index(fill.type)) return "(Vector)(" + saturated_literal(fill.value, fill.type) + ")";
  if (fill.type == ElementType::boolean) return fill.value != 0 ? "(Vector)1" : "(Vector)0";
  return "(Vector)" + float_literal(static_cast<float>(fill.value));
}

/// The elementwise part of the head, such as its bias, and then the node's epilogue.
inline Chain chain_of(const Graph& graph, const LoweredNode& node) {
  const NodeId id = node.id;
  if (graph.is<Quantised>(id) || is_lookup(graph, id)) return integer_chain_of(graph, node);
  Chain chain = node.empty_chain();
  chain.integer = chain.longs = computes_in_longs(graph, id);
  if (chain.longs) chain.helpers = index_arithmetic_source;
  const auto formula_of = [&](const auto& layer) {
    return chain.longs ? index_formula(layer, graph[id].info.type) : formula(layer);
  };
  const auto apply = [&](const std::string& expression, int input, bool reversed = false) {
    chain.steps.push_back({expression});
    if (input >= 0) chain.steps.back() = {expression, node.inputs[input], node.shapes[input], reversed};
  };
  if ((graph.is<Conv2d>(id) && graph.as<Conv2d>(id).bias) || (graph.is<Dense>(id) && graph.as<Dense>(id).bias)) {
    apply("a + b", 2);
  } else if (graph.is<Elementwise>(id)) {
    apply("b", 0);
    apply(formula_of(graph.as<Elementwise>(id)), is_binary(graph.as<Elementwise>(id).op) ? 1 : -1);
  } else if (graph.is<Broadcast>(id)) {
    apply("b", 0);
  } else if (graph.is<Fill>(id)) {
    apply(fill_formula(graph.as<Fill>(id)), -1);
  } else if (graph.is<Cast>(id)) {
    const auto cast = graph.as<Cast>(id);
    apply(chain.longs ? index_formula(cast, graph[graph.input(id, 0)].info.type) : formula(cast), 0);
  } else if (graph.is<Compare>(id)) {
    apply("b", 0);
    apply(formula(graph.as<Compare>(id)), 1);
  } else if (graph.is<Bitwise>(id)) {
    apply("b", 0);
    apply(formula_of(graph.as<Bitwise>(id)), graph.as<Bitwise>(id).op == BitOp::bit_not ? -1 : 1);
  } else if (graph.is<Select>(id)) {
    apply("kept = b", 0);
    apply("b", 1);
    apply("kept != 0 ? a : b", 2);
  } else if (graph.is<Quantise>(id)) {
    apply("b", 0);
    append_quantise(chain, graph.as<Quantise>(id));
  } else if (graph.is<Dequantise>(id)) {
    apply("b", 0);
    apply("a - b", 2);
    apply("UNFUSED_PRODUCT(a, b)", 1);
  } else if (graph.is<BatchNorm>(id)) {
    const auto norm = graph.as<BatchNorm>(id);
    OpenShape along_axis = Shape::filled(chain.output.rank(), 1);
    along_axis[norm.axis] = chain.output[norm.axis];
    apply("b", 0);
    chain.steps.push_back({"a - b", node.inputs[3], along_axis});
    chain.steps.push_back({"a * rsqrt(b + " + float_literal(norm.epsilon) + ")", node.inputs[4], along_axis});
    chain.steps.push_back({"a * b", node.inputs[1], along_axis});
    chain.steps.push_back({"a + b", node.inputs[2], along_axis});
  }
  for (const EpilogueStep& step : graph.epilogue(id)) apply(formula_of(step.operation), step.operand, step.reversed);
  // A later step could magnify its error.
  if (node.result.type == ElementType::f16 && !chain.steps.empty() &&
      chain.steps.back().formula == formula(Elementwise{Op::gelu})) {
    chain.steps.back().formula = "gelu_for_halves(a)";
  }
  return chain;
}

inline ProductExtents open_extents_of(const Graph& graph, const LoweredNode& node, const Problem& typical) {
  const OpenShape& left = node.shapes[0];
  if (computes<Conv2d>(graph, node.id))
    return convolution_extents(typical, left[0], window_of(layer_of<Conv2d>(graph, node.id), left, node.shape));
  return matmul_extents(left.with_rank(2), node.shapes[1], node.shape.with_rank(2), typical.transpose_left,
                        typical.transpose_right);
}

/// Nothing for a layer with no tunable kernel.
inline std::optional<Product> product_of(const Graph& graph, const LoweredNode& node, Precision precision) {
  const std::optional<Problem> problem = problem_of(graph, node.id, precision);
  if (!problem) return std::nullopt;
  Product product{*problem, chain_of(graph, node), node.constants[1]};
  if (graph[node.id].varies) {
    product.extents = open_extents_of(graph, node, *problem);
    product.problem = with_open_extents(*problem, product.extents);
  }
  if (!graph.is<Quantised>(node.id)) return product;
  const QuantisedArguments arguments(graph.as<Quantised>(node.id), node.constants);
  product.problem.left_zero = arguments.zero_point(0);
  product.problem.right_zero = arguments.zero_point(1);
  if (!product.right) return product;
  std::vector<float> steps(product.right.info().size());
  const std::size_t run = problem->transpose_right ? problem->depth : 1;
  const std::size_t channels = product.chain.output[-1].fixed();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    steps[i] =
        static_cast<float>(byte_at(product.right, i) - arguments.zero_point(1, static_cast<int>(i / run % channels)));
  }
  product.problem.wide_weights = std::ranges::any_of(steps, [](float step) { return step < -128 || step > 127; });
  product.right = {product.right.shape(), steps};
  return product;
}

/// The launches of a node that has no `problem_of`. With `tensor_cores`, products may multiply halves on them.
inline LaunchPlan untuned_launches(const Graph& graph, const LoweredNode& node, bool tensor_cores,
                                   const Limits& limits) {
  const NodeId id = node.id;
  const Chain chain = chain_of(graph, node);
  if (is_integer_step(graph, id)) return elementwise_launches(chain, limits);
  if (const auto* layer = node.layer.get_if<Quantised>())
    return quantised_launches({*layer, QuantisedArguments(*layer, node.constants), chain, limits});
  if (const auto* layer = node.layer.get_if<FusedAttention>())
    return attention_launches(*layer, tensor_cores, chain, limits);
  if (const auto* layer = node.layer.get_if<BlockDense>())
    return block_dense_launches(*layer, tensor_cores, chain, limits);
  if (const auto* layer = node.layer.get_if<CachedAttention>())
    return cached_attention_launches(*layer, tensor_cores, chain, limits);
  const auto launches = [&](const auto& layer) {
    if constexpr (requires { launches_of(layer, chain, limits); }) {
      return launches_of(layer, chain, limits);
    } else {
      return elementwise_launches(chain, limits);
    }
  };
  return node.layer.visit(launches);
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
