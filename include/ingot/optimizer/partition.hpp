// Gives each node to the first back end that takes it, and lets each back end fuse its subgraphs.
#pragma once

#include <algorithm>
#include <span>

#include "ingot/backend/backend.hpp"
#include "ingot/graph/open_extents.hpp"
#include "ingot/optimizer/editor.hpp"
#include "ingot/optimizer/host_bookkeeping.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The back ends in order of preference. The last is on the host and takes every node.
using Backends = std::span<const BackendTable>;

/// Why no back end but the last is offered a node, or null. The graph's extents are fixed or typical.
constexpr const char* general_refusal(const Graph& graph, NodeId id) {
  bool is_empty = graph.shape(id).has_size(0);
  // A branch with nothing to give has an empty result, which is never read.
  for (const NodeId input : graph.inputs_of(id))
    is_empty = is_empty || (graph.shape(input).has_size(0) && !graph.is<Either>(id));
  if (is_empty) return "one of its tensors is empty";
  if (!graph[id].varies) return nullptr;
  bool fits = is_fair_sample(graph, id) && within_limits(general_shape(graph, id));
  for (const NodeId input : graph.inputs_of(id)) fits = fits && within_limits(general_shape(graph, input));
  return fits ? nullptr : "no typical extents fit it";
}

/// Devices are not offered the nodes that `stays_on_host` marks. It may be empty.
constexpr void offer_nodes(Editor& editor, Backends backends, const List<bool>& stays_on_host) {
  Graph& graph = editor.graph;
  Graph typical;
  if (!graph.open.empty()) typical = typical_graph(graph);
  const Graph& shown = graph.open.empty() ? graph : typical;
  const int last = static_cast<int>(backends.size()) - 1;
  for (const NodeId id : editor.order) {
    Node& node = graph.nodes[id];
    if (node.constant || graph.is<Input>(id)) continue;
    if (graph.is<Reshape>(id)) {  // A view stays where its source is.
      const int source = graph[graph.input(id, 0)].backend;
      node.backend = source >= 0 && (!node.varies || backends[source].resizes) ? source : last;
      continue;
    }
    node.refusal = is_control(node.layer) ? nullptr : general_refusal(shown, id);
    for (node.backend = is_control(node.layer) || node.refusal != nullptr ? last : 0; node.backend < last;
         ++node.backend) {
      const BackendTable& backend = backends[node.backend];
      if (backend.on_device && graph.is<Copy>(id)) continue;
      const char* refusal = node.varies && !backend.resizes ? "it needs extents that are fixed before the run"
                                                            : backend.refusal(shown, id);
      if (backend.on_device && !stays_on_host.empty() && stays_on_host[id]) refusal = "the host reads its result";
      if (refusal == nullptr) break;
      if (node.backend == 0) node.refusal = refusal;
    }
    if (!typical.nodes.empty()) typical.nodes[id].backend = node.backend;
  }
}

constexpr void assign_backends(Editor& editor, Backends backends) {
  offer_nodes(editor, backends, {});
  if (std::ranges::none_of(backends, &BackendTable::on_device)) return;
  const List<NodeId> kept = host_bookkeeping(editor, backends);
  if (kept.empty()) return;
  List<bool> stays_on_host(editor.graph.size(), false);
  for (const NodeId id : kept) stays_on_host[id] = true;
  offer_nodes(editor, backends, stays_on_host);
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
  Graph typical;
  if (!graph.open.empty()) typical = typical_graph(graph);
  for (const List<NodeId>& nodes : connected_subgraphs(editor)) {
    for (int i = 0; i < nodes.size(); ++i) position[nodes[i]] = i;
    const int backend = graph[nodes[0]].backend;
    for (const Substitution& fused : backends[backend].substitute(
             {graph, nodes, editor.uses, position, backend, &graph.open, graph.open.empty() ? &graph : &typical})) {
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
