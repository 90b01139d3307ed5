// What back ends and networks ask about the 8-bit nodes of a graph, and the choice of their rounding.
#pragma once

#include <span>
#include <string>

#include "ingot/graph/graph.hpp"
#include "ingot/layers/quantisation/arguments.hpp"

namespace ingot::inline INGOT_ABI {

/// Sets the rounding of all quantised layers that have been recorded.
constexpr void set_rounding(Graph& graph, Rounding rounding) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.is<Quantised>(id)) graph.nodes[id].layer.as<Quantised>().rounding = rounding;
  }
}

/// A graph function with another rounding: `Network<with_rounding<model::graph, Rounding::fast>, Cpu<>>`.
template <auto GraphFunction, Rounding R>
constexpr void with_rounding(Builder& graph) {
  GraphFunction(graph);
  set_rounding(graph, R);
}

namespace detail {

/// Whether a node looks each byte of its second input up in a constant table of 256 bytes, by its bits.
constexpr bool is_lookup(const Graph& graph, NodeId id) {
  if (!graph.is<Gather>(id)) return false;
  const Node& table = graph[graph.input(id, 0)];
  return table.constant && is_byte(table.info.type) && table.info.shape == Shape{256} &&
         is_byte(graph[graph.input(id, 1)].info.type);
}

/// Whether a node is a `Quantised` form of `L`.
template <class L>
constexpr bool is_quantised(const Graph& graph, NodeId id) {
  return graph.is<Quantised>(id) && graph.as<Quantised>(id).is<L>();
}

/// Whether a node is an 8-bit one that an epilogue can hold.
constexpr bool is_integer_step(const Graph& graph, NodeId id) {
  if (!is_quantised<Elementwise>(graph, id)) return is_lookup(graph, id) || is_quantised<Requantise>(graph, id);
  const Op op = graph.as<Quantised>(id).as<Elementwise>().op;
  return op == Op::add || op == Op::subtract || op == Op::multiply;
}

/// Whether two scales, or two zero points, are known to be equal.
constexpr bool is_same_parameter(const Graph& graph, NodeId a, NodeId b) {
  return a == b || (graph.is<Fill>(a) && graph[a].layer == graph[b].layer);
}

/// Whether the two inputs of `reader` from `scale` on are the scale and zero point of the quantised node `writer`.
constexpr bool reads_encoding_of(const Graph& graph, NodeId reader, int scale, NodeId writer) {
  const int own = graph[writer].inputs.count - 2;
  return is_same_parameter(graph, graph.input(reader, scale), graph.input(writer, own)) &&
         is_same_parameter(graph, graph.input(reader, scale + 1), graph.input(writer, own + 1));
}

[[gnu::cold]] inline std::string scale_refusal(std::string_view name, float scale) {
  if (is_valid_scale(scale)) return {};
  char number[32];
  __builtin_snprintf(number, sizeof(number), "%g", scale);
  return joined({"'", name, "' has the scale ", number, ", and a scale must be positive and finite"});
}

inline void require_scales(std::string_view name, std::span<const float> scales) {
  for (const float scale : scales) {
    if (!is_valid_scale(scale)) fail(scale_refusal(name, scale));
  }
}

/// What is wrong with the scales among a node's inputs, or nothing. `constants` is empty for those that are not
/// constant.
[[gnu::cold]] inline std::string quantisation_refusal(const Graph& graph, NodeId id,
                                                      std::span<const TensorData> constants) {
  bool is_known = true;
  const auto refusal_among = [&](int first, int pairs) {
    for (int scale = first; scale < first + 2 * pairs; scale += 2) {
      is_known = is_known && constants[scale] && constants[scale + 1];
      const std::string_view own = graph.name(graph.input(id, scale));
      const float worst = constants[scale] ? worst_scale(constants[scale].ref()) : 1;
      if (!is_valid_scale(worst)) return scale_refusal(own.empty() ? graph.name(id) : own, worst);
    }
    return std::string();
  };
  for (const EpilogueStep& step : graph.epilogue(id)) {
    if (step.kind == StepKind::real || step.kind == StepKind::lookup) continue;
    if (std::string reason = refusal_among(step.parameters, step.operand < 0 ? 2 : 3); !reason.empty()) return reason;
  }
  if (graph.is<Quantise>(id) || graph.is<Dequantise>(id)) return refusal_among(1, 1);
  if (!graph.is<Quantised>(id)) return {};
  const auto layer = graph.as<Quantised>(id);
  if (std::string reason = refusal_among(layer.first_parameter(), layer.operands() + 1); !reason.empty()) return reason;
  if (!is_known || !layer.keeps_quantisation() || QuantisedArguments(layer, constants).keeps_quantisation()) return {};
  return "the output of the " + std::string(layer.kind()) + " '" + std::string(graph.name(id)) +
         "' must have its input's scale and zero point";
}

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
