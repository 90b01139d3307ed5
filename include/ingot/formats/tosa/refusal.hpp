// Whether a graph maps to TOSA, which is known at compile time.
#pragma once

#include <algorithm>

#include "ingot/formats/tosa/mapping/logic.hpp"
#include "ingot/formats/tosa/mapping/quantised.hpp"
#include "ingot/formats/tosa/mapping/recurrence.hpp"
#include "ingot/formats/tosa/mapping/reductions.hpp"
#include "ingot/graph/settle_extents.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail::tosa {

/// A mapping is a function `map_layer(layer, site)`. One that does not hold for every use of its layer has beside it
/// `limitation(layer, infos)`, which gives null or a sentence.
template <class L>
concept Mapped = requires(const L& layer, const Site& site) { map_layer(layer, site); };

INGOT_HIDDEN inline constexpr const char* no_such_type =
    "TOSA has no f64, and of unsigned integers only u8 can be carried";

constexpr bool is_carried(ElementType type) { return stored_type_of(carried_as(type)) != StoredType::none; }

template <class L>
constexpr const char* refusal_of([[maybe_unused]] const L& layer, [[maybe_unused]] InputInfos inputs) {
  if constexpr (requires { limitation(layer, inputs); }) {
    return limitation(layer, inputs);
  } else {
    return Mapped<L> ? nullptr : "TOSA has no operators for it";
  }
}

/// How many of a node's first inputs become tensors. The rest are the scales and zero points of a quantised layer.
constexpr int tensor_inputs(const Graph& graph, NodeId id) {
  return graph.is<Quantised>(id) ? graph.as<Quantised>(id).first_parameter() : graph[id].inputs.count;
}

/// The inputs and outputs, and all that the outputs are computed from.
constexpr List<bool> needed_nodes(const Graph& graph) {
  List<bool> needed(graph.size(), false);
  for (const Port& port : graph.inputs) needed[port.node] = true;
  for (const Port& port : graph.outputs) needed[port.node] = true;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!needed[id]) continue;
    for (const NodeId input : graph.inputs_of(id)) needed[input] = true;
  }
  return needed;
}

/// Whether a run decides a node's extents, or whether and how often it is computed.
constexpr bool depends_on_run(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (graph.open.empty() || node.constant) return false;
  return node.info.shape.is_open() || node.guard.is_open() || is_control(node.layer) || has_open_attribute(node.layer);
}

constexpr const char* extents_refusal(const Graph& graph, NodeId id) {
  const auto is_empty = [&graph](NodeId one) { return graph.shape(one).has_size(0); };
  if (is_control(graph[id].layer) || graph[id].guard.is_open() || graph.is<Either>(id)) {
    return "TOSA is written without extents, branches or loops that the data decide";
  }
  if (depends_on_run(graph, id) ||
      std::ranges::any_of(graph.inputs_of(id), [&graph](NodeId input) { return graph.shape(input).is_open(); })) {
    return "it has an extent that is open until run time, and TOSA needs fixed shapes";
  }
  const bool reads_empty = !graph[id].constant && std::ranges::any_of(graph.inputs_of(id), is_empty);
  return is_empty(id) || reads_empty ? "TOSA has no empty tensors" : nullptr;
}

/// For a graph whose batch has been fixed.
constexpr const char* node_refusal(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.constant && std::ranges::none_of(graph.outputs, [id](const Port& port) { return port.node == id; }))
    return nullptr;
  if (const char* refusal = extents_refusal(graph, id)) return refusal;
  if (!is_carried(node.info.type)) return no_such_type;
  if (node.constant || graph.is<Input>(id)) return nullptr;
  if (node.epilogue.count > 0) return "a back end has fused it with others";
  for (int i = 0, tensors = tensor_inputs(graph, id); i < node.inputs.count; ++i) {
    const Node& input = graph[graph.input(id, i)];
    if (i < tensors && !is_carried(input.info.type)) return no_such_type;
    if (i >= tensors && !input.constant) return "its scales and zero points must be constant";
  }
  const List<TensorInfo> infos = graph.infos_of(graph.inputs_of(id));
  return node.layer.visit([&](const auto& layer) { return refusal_of(layer, infos); });
}

/// Of the nodes that depend on the run, only those where that begins are listed.
constexpr List<Name> refusal_list(const Graph& graph) {
  const List<bool> needed = needed_nodes(graph);
  const auto is_listed = [&graph](NodeId input) { return depends_on_run(graph, input); };
  List<Name> lines;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!needed[id] || std::ranges::any_of(graph.inputs_of(id), is_listed)) continue;
    const char* refusal = node_refusal(graph, id);
    if (refusal == nullptr) continue;
    Name text = kind_of(graph[id].layer);
    if (!graph.name(id).empty()) text = text + " '" + Name(graph.name(id)) + "'";
    lines.push_back(text + ": " + refusal);
  }
  return lines;
}

}  // namespace detail::tosa

/// Null, or a sentence on why a node cannot be written as TOSA. Any layer over constants can, as data. A batch that a
/// model's file left open counts as 1.
constexpr const char* tosa_refusal(const Graph& graph, NodeId id) {
  return graph.open.empty() ? detail::tosa::node_refusal(graph, id)
                            : detail::tosa::node_refusal(with_fixed_batch(graph), id);
}

/// For each node that the outputs need and that does not map, its name and the cause. Empty if all do.
constexpr List<Name> tosa_refusal_list(const Graph& graph) {
  // No conditional operator: in constant evaluation GCC 12 frees its result too soon.
  if (graph.open.empty()) return detail::tosa::refusal_list(graph);
  return detail::tosa::refusal_list(with_fixed_batch(graph));
}

/// The same as one text, with a line for each.
constexpr Name tosa_refusals(const Graph& graph) {
  Name text;
  for (const List<Name> lines = tosa_refusal_list(graph); const Name& line : lines) {
    const char* separator = text.size() > 0 ? "\n  " : "";
    text = std::move(text) + separator + line;
  }
  return text;
}

/// Whether `save_tosa` takes a graph function.
template <auto GraphFunction>
INGOT_HIDDEN inline constexpr bool maps_to_tosa = tosa_refusals(record(GraphFunction)).size() == 0;

}  // namespace ingot::inline INGOT_ABI
