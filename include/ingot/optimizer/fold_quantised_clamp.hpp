// quantised layer → relu or clamp on the same grid  ⇒  quantised layer with narrower bounds
#pragma once

#include <algorithm>

#include "ingot/graph/quantisation.hpp"
#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

constexpr void fold_quantised_clamp(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (!is_quantised<Elementwise>(graph, id)) return;
  const auto limit = graph.as<Quantised>(id);
  const auto [op, alpha, beta] = limit.as<Elementwise>();
  const NodeId head = graph.input(id, 0);
  if ((op != Op::relu && op != Op::clamp) || !graph.is<Quantised>(head) || editor.uses[head] != 1) return;
  if (!reads_encoding_of(graph, id, 1, head) || !reads_encoding_of(graph, id, 3, head)) return;
  auto layer = graph.as<Quantised>(head);
  for (float* bound : {&layer.lower, &layer.upper}) {
    *bound = op == Op::relu ? std::max(*bound, 0.F) : std::clamp(*bound, alpha, beta);
    *bound = std::clamp(*bound, limit.lower, limit.upper);
  }
  if (layer.refusal() != nullptr) return;
  List<NodeId> inputs;
  for (const NodeId input : graph.inputs_of(head)) inputs.push_back(input);
  editor.redefine(id, layer, inputs.begin(), inputs.size());
  editor.graph.nodes[id].name = graph[head].name;
}

}  // namespace ingot::inline INGOT_ABI::detail
