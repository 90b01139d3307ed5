// Drops the steps that set symbols which nothing needs.
#pragma once

#include <utility>

#include "ingot/graph/open_extents.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether a step reads an extent that some layer has fixed, and so fails a run whose data give another.
constexpr bool checks_a_number(const Graph& graph, NodeId id) {
  if (!graph.is<ReadExtents>(id) || graph[id].guard == 0) return false;
  const Shape symbols = graph.as<ReadExtents>(id).symbols;
  for (int i = 0; i < symbols.rank; ++i) {
    const auto [least, most] = graph.open.bounds(symbols.at(i));
    if (least == most) return true;
  }
  return false;
}

/// A step that sets symbols has no reader. It is needed if a needed node has one of them in its extents, and this
/// turns the others into nodes that nothing reads. Their requirements go too.
///
/// In a graph that `is_settled`, a number or an equal formula may stand for a symbol in every node. The step that finds
/// it is then still needed, to check that it is equal.
constexpr void drop_unused_stages(Graph& graph, bool is_settled) {
  const List<Formula>& formulas = graph.open.formulas;
  const List<NodeId> setters = last_setters(graph, graph.nodes);
  List<NodeId> loop_ends(graph.size(), -1);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.is<LoopEnd>(id)) loop_ends[graph.input(graph.input(id, 0), 0)] = id;
  }
  List<bool> is_live(graph.size(), false);
  List<bool> is_used(formulas.size(), false);
  List<NodeId> nodes;
  List<Extent> extents;
  for (const Port& output : graph.outputs) nodes.push_back(output.node);
  for (const Requirement& each : graph.open.requirements) {
    if (!is_settled || each.demand != Demand::equal || each.guard != 1) continue;
    for (const Extent side : {each.left, each.right}) extents.push_back(side);
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (checks_a_number(graph, id)) nodes.push_back(id);
  }
  while (!nodes.empty() || !extents.empty()) {
    if (!extents.empty()) {
      const Extent extent = extents.back();
      extents.pop_back();
      if (!extent.is_open() || std::exchange(is_used[extent.formula()], true)) continue;
      const Formula& formula = formulas[extent.formula()];
      for (const Extent operand : {formula.a, formula.b, formula.c}) extents.push_back(operand);
      nodes.push_back(setters[extent.formula()]);
      continue;
    }
    const NodeId id = nodes.back();
    nodes.pop_back();
    if (id < 0 || graph[id].constant || std::exchange(is_live[id], true)) continue;
    nodes.append(graph.inputs_of(id).data(), graph[id].inputs.count);
    nodes.push_back(loop_ends[id]);
    visit_node_extents(graph.nodes[id], [&extents](int& code) { extents.push_back(Extent::of_code(code)); });
  }

  List<bool> is_lost(formulas.size(), false);
  const auto lost = [&is_lost](Extent extent) { return extent.is_open() && is_lost[extent.formula()]; };
  for (int i = 0; i < formulas.size(); ++i) {
    is_lost[i] =
        (setters[i] >= 0 && !is_live[setters[i]]) || lost(formulas[i].a) || lost(formulas[i].b) || lost(formulas[i].c);
  }
  List<Requirement> kept;
  for (const Requirement& each : graph.open.requirements) {
    if (!lost(each.left) && !lost(each.right) && !lost(each.guard)) kept.push_back(each);
  }
  graph.open.requirements = std::move(kept);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!is_live[id] && is_control(graph[id].layer)) graph.nodes[id].layer = Layer(Copy{});
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
