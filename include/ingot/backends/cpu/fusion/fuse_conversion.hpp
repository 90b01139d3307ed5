// 8-bit product → i32 → cast to f32 → steps  ⇒  8-bit product with an epilogue on reals
#pragma once

#include "ingot/backend/substitution.hpp"
#include "ingot/graph/quantisation.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Whether a node casts the plain sums of an 8-bit product. Such a cast can head a chain, for the product to take over.
constexpr bool casts_sums(const Graph& graph, NodeId id) {
  if (!graph.is<Cast>(id) || graph[id].info.type != ElementType::f32) return false;
  const NodeId sums = graph.input(id, 0);
  return graph.is<Quantised>(sums) && graph[sums].info.type == ElementType::i32 &&
         graph[sums].backend == graph[id].backend;
}

/// Amends a chain whose head is such a cast. A product that has other readers too is then computed twice.
constexpr void fuse_conversion(const Graph& graph, Substitution& chain) {
  if (!chain.layer.is<Cast>()) return;
  const NodeId product = chain.inputs[0];
  List<NodeId> inputs;
  inputs.append(graph.inputs_of(product).data(), graph[product].inputs.count);
  for (EpilogueStep& step : chain.epilogue) step.operand += step.operand >= 0 ? inputs.size() - 1 : 0;
  inputs.append(chain.inputs.begin() + 1, chain.inputs.size() - 1);
  chain.layer = graph[product].layer;
  chain.inputs = inputs;
  chain.name = graph[product].name;
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
