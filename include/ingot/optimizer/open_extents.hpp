// The passes that only a graph with open extents needs.
#pragma once

#include <algorithm>
#include <utility>

#include "ingot/graph/settle_extents.hpp"
#include "ingot/graph/unused_stages.hpp"
#include "ingot/optimizer/editor.hpp"
#include "ingot/optimizer/insert_copies.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A decoder appends its new tokens to a cache of open length that is an input. Most of its runs have very few of them.
constexpr void expect_few_new_tokens(Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!graph.is<Concat>(id) || graph[id].inputs.count != 2 || !graph.is<Input>(graph.input(id, 0))) continue;
    const int axis = graph.as<Concat>(id).axis;
    const Extent added = graph.input_shape(id, 1).at(axis);
    const bool is_cache = graph.input_shape(id, 0).at(axis).is_open() && !graph.is<Input>(graph.input(id, 1));
    if (is_cache && graph.open.is(added, FormulaKind::symbol)) graph.open.set_typical(added.formula(), 2);
  }
}

/// Halves the typical extents until no tensor is past the limit at them.
constexpr void temper_typical_extents(Graph& graph) {
  const auto is_too_large = [&graph](const Node& node) { return !within_limits(graph.open.typical(node.info.shape)); };
  for (int round = 0; round < 8 && std::ranges::any_of(graph.nodes, is_too_large); ++round) {
    graph.open.halve_typical();
  }
}

/// Whether a batch that was only left open stays so. It is fixed if some back end would otherwise lose every node, or
/// if nothing else keeps a device from building its kernels for exact shapes.
constexpr bool keeps_open_batch(const Graph& graph, Backends backends) {
  if (!std::ranges::all_of(backends, &BackendTable::resizes)) return false;
  if (std::ranges::none_of(backends, &BackendTable::on_device)) return true;
  for (int i = 0; i < graph.input_count(); ++i) {
    const Shape& shape = graph.shape(graph.inputs[i].node);
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (shape.at(axis).is_open() && !graph.open[shape.at(axis)].is_batch) return true;
    }
  }
  return false;
}

/// Readies an open graph for the rewrites. States have fixed extents.
constexpr Graph prepare_open_graph(Graph graph, Backends backends) {
  for (int i = 0; i < graph.state_count(); ++i) {
    const Shape shape = graph.shape(graph.state(i).node);
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (fix_batches_in(graph.open, shape.at(axis))) continue;
      fail(joined({"the state '", graph.text(graph.state(i).name), "' must have fixed extents"}));
    }
  }
  // No conditional operator: in constant evaluation GCC 12 frees its result too soon.
  if (keeps_open_batch(graph, backends)) {
    graph = settle_extents(graph);
  } else {
    graph = with_fixed_batch(std::move(graph));
  }
  if (graph.open.empty()) return graph;
  drop_unused_stages(graph, /*is_settled=*/true);
  expect_few_new_tokens(graph);
  temper_typical_extents(graph);
  graph.open.takes_requirements = false;
  return graph;
}

/// Sets `varies` and `open_axes` of the live nodes. A constant cannot be viewed under an open shape, so it is copied.
constexpr void mark_varying_nodes(Editor& editor) {
  Graph& graph = editor.graph;
  editor.apply([](Editor& edit, NodeId id) {
    if (!edit.graph.is<Reshape>(id) || edit.graph[id].constant) return;
    const NodeId source = edit.graph.input(id, 0);
    if (edit.graph[source].constant) edit.set_input(id, 0, add_copy(edit, source, -1));
  });
  for (const NodeId id : editor.order) {
    Node& node = graph.nodes[id];
    if (node.constant) continue;
    node.open_axes = 0;
    for (int axis = 0; axis < node.info.shape.rank; ++axis) {
      if (node.info.shape.at(axis).is_open()) node.open_axes |= 1U << axis;
    }
    node.varies = node.open_axes != 0 || has_open_attribute(node.layer);
    for (const NodeId input : graph.inputs_of(id)) node.varies = node.varies || graph[input].open_axes != 0;
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
