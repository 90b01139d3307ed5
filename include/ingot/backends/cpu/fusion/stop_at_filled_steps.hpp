// recurrence → its last step that was filled  ⇒  a recurrence that stops there
#pragma once

#include <algorithm>

#include "ingot/backend/substitution.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// `fused` may already have the recurrence, with its projection.
constexpr void stop_at_filled_steps(const Subgraph& subgraph, List<Substitution>& fused) {
  const Graph& graph = subgraph.graph;
  for (const NodeId latest : subgraph.nodes) {
    if (!graph.is<LatestSteps>(latest) || graph.as<LatestSteps>(latest).axis != 1) continue;
    NodeId id = graph.input(latest, 0);
    while (graph.is<Slice>(id) && graph.as<Slice>(id).step.rank == 0) id = graph.input(id, 0);
    if (!subgraph.contains(id) || !graph.is<Recurrence>(id) || graph.as<Recurrence>(id).reverse) continue;
    if (graph.shape(id).at(1) != graph.as<LatestSteps>(latest).block) continue;
    const auto is_own = [id](const Substitution& each) { return each.result == id; };
    Substitution* steps = std::find_if(fused.begin(), fused.end(), is_own);
    if (steps == fused.end()) {
      fused.push_back({.result = id, .layer = graph[id].layer, .name = graph[id].name});
      steps = &fused.back();
      steps->inputs.append(graph.inputs_of(id).data(), graph[id].inputs.count);
    }
    if (steps->inputs.back() != graph.input(latest, 1)) steps->inputs.push_back(graph.input(latest, 1));
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
