// Gives each node to the first back end that takes it, and lets each back end fuse its subgraphs.
#pragma once

#include <span>

#include "ingot/backend/backend.hpp"
#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The back ends in order of preference. The last is on the host and takes every node.
using Backends = std::span<const BackendTable>;

constexpr void assign_backends(Editor& editor, Backends backends) {
  Graph& graph = editor.graph;
  const int last = static_cast<int>(backends.size()) - 1;
  for (const NodeId id : editor.order) {
    Node& node = graph.nodes[id];
    if (node.constant || graph.is<Input>(id)) continue;
    if (graph.is<Reshape>(id)) {  // A view stays where its source is.
      const int source = graph[graph.input(id, 0)].backend;
      node.backend = source >= 0 ? source : last;
      continue;
    }
    for (node.backend = 0; node.backend < last; ++node.backend) {
      const BackendTable& backend = backends[node.backend];
      if (backend.on_device && graph.is<Copy>(id)) continue;
      const char* refusal = backend.refusal(graph, id);
      if (refusal == nullptr) break;
      if (node.backend == 0) node.refusal = refusal;
    }
  }
}

/// The connected groups of nodes that share a back end, each in order.
constexpr List<List<NodeId>> connected_subgraphs(const Editor& editor) {
  const Graph& graph = editor.graph;
  List<NodeId> parent(graph.size(), -1);
  const auto root = [&parent](NodeId id) {
    while (parent[id] != id) id = parent[id] = parent[parent[id]];
    return id;
  };
  List<NodeId> assigned;
  for (const NodeId id : editor.order) {
    const Node& node = graph[id];
    if (node.backend < 0) continue;
    assigned.push_back(parent[id] = id);
    for (int i = 0; i < node.inputs.count; ++i) {
      const NodeId input = graph.input(id, i);
      if (graph[input].backend != node.backend) continue;
      const NodeId joined = root(input);
      parent[root(id)] = joined;
    }
  }
  List<List<NodeId>> subgraphs;
  List<int> subgraph_of(graph.size(), -1);
  for (const NodeId id : assigned) {
    int& subgraph = subgraph_of[root(id)];
    if (subgraph < 0) {
      subgraph = subgraphs.size();
      subgraphs.push_back({});
    }
    subgraphs[subgraph].push_back(id);
  }
  return subgraphs;
}

constexpr void substitute_subgraphs(Editor& editor, Backends backends) {
  Graph& graph = editor.graph;
  List<int> position(graph.size(), 0);
  for (const List<NodeId>& nodes : connected_subgraphs(editor)) {
    for (int i = 0; i < nodes.size(); ++i) position[nodes[i]] = i;
    const int backend = graph[nodes[0]].backend;
    for (const Substitution& fused : backends[backend].substitute({graph, nodes, editor.uses, position, backend})) {
      if (graph[fused.result].backend != backend) fail("a back end may substitute only nodes of its own subgraph");
      editor.redefine(fused.result, fused.layer, fused.inputs.begin(), fused.inputs.size());
      Node& node = graph.nodes[fused.result];
      node.name = fused.name;
      node.epilogue = {graph.steps.size(), fused.epilogue.size()};
      graph.steps.append(fused.epilogue.begin(), fused.epilogue.size());
    }
  }
  editor.refresh();
}

}  // namespace ingot::inline INGOT_ABI::detail
