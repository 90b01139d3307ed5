// u8 → cast → resize  ⇒  resize that reads u8, so that a camera's frame is never held as floats.
#pragma once

#include "ingot/backend/substitution.hpp"
#include "ingot/backends/cpu/kernels/movement/resize.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Amends the substitutions whose head is such a resize, and adds one for each that has none.
constexpr void resize_bytes(const Subgraph& subgraph, List<Substitution>& fused) {
  const Graph& graph = subgraph.graph;
  for (const NodeId id : subgraph.nodes) {
    if (!graph.is<Resize>(id) || !ResizeRows::suits(graph.as<Resize>(id))) continue;
    const NodeId cast = graph.input(id, 0);
    if (!subgraph.contains(cast) || !graph.is<Cast>(cast) || subgraph.uses[cast] != 1) continue;
    const NodeId bytes = graph.input(cast, 0);
    if (graph[bytes].info.type != ElementType::u8) continue;
    bool has_epilogue = false;
    for (Substitution& chain : fused) {
      if (chain.inputs.empty() || chain.inputs[0] != cast) continue;
      chain.inputs[0] = bytes;
      has_epilogue = true;
    }
    if (!has_epilogue)
      fused.push_back({.result = id, .layer = graph[id].layer, .inputs = {bytes}, .name = graph[id].name});
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
