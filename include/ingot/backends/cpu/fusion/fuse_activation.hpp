// leaky ReLU → 1-D convolution  ⇒  a convolution that applies it as it reads, which spares vocoders a pass for each
#pragma once

#include <utility>

#include "ingot/backend/substitution.hpp"
#include "ingot/backends/cpu/kernels/conv/line_winograd.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The convolution at the head of a chain, or -1. Each step of a chain reads the one before on the side that it names.
constexpr NodeId convolution_of(const Graph& graph, const Substitution& chain) {
  if (!chain.layer.is<Conv2d>()) return -1;
  NodeId id = chain.result;
  for (int i = chain.epilogue.size() - 1; i >= 0; --i) id = graph.input(id, chain.epilogue[i].reversed ? 1 : 0);
  return id;
}

/// Amends the chains whose head is such a convolution, and adds one for each that has none. A leaky ReLU that ends
/// another chain stays there.
constexpr void fuse_activation(const Machine& machine, const Subgraph& subgraph, List<Substitution>& chains) {
  const Graph& graph = subgraph.graph;
  List<int> chain_of(subgraph.nodes.size(), -1);  // Of each result, and of each convolution that is a head.
  for (int i = 0; i < chains.size(); ++i) {
    for (const NodeId id : {chains[i].result, convolution_of(graph, chains[i])}) {
      if (id >= 0) chain_of[subgraph.position[id]] = i;
    }
  }
  for (const NodeId id : subgraph.nodes) {
    if (!graph.is<Conv2d>(id) || !graph.has_constant_parameters(id)) continue;
    NodeId step = graph.input(id, 0);
    if (graph.is<Reshape>(step)) step = graph.input(step, 0);
    if (!subgraph.contains(step) || !graph.is<Elementwise>(step) || chain_of[subgraph.position[step]] >= 0) continue;
    if (graph.as<Elementwise>(step).op != Op::leaky_relu || !LineWinograd::takes(machine, *subgraph.typical, id))
      continue;
    NodeId source = graph.input(step, 0);
    if (graph.shape(source) != graph.input_shape(id, 0) && graph.is<Reshape>(source)) source = graph.input(source, 0);
    if (graph.shape(source) != graph.input_shape(id, 0)) continue;
    int index = chain_of[subgraph.position[id]];
    if (index < 0) {
      index = chains.size();
      chains.push_back({.result = id, .layer = graph[id].layer, .name = graph[id].name});
      chains[index].inputs.append(graph.inputs_of(id).data(), graph[id].inputs.count);
    }
    Substitution& chain = chains[index];
    List<EpilogueStep> steps{{.operation = graph.as<Elementwise>(step), .on_input = true}};
    steps.append(chain.epilogue.begin(), chain.epilogue.size());
    chain.epilogue = std::move(steps);
    chain.inputs[0] = source;
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
