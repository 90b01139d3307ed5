// What planning and running ask about the open extents of a graph.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "ingot/graph/graph.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Calls `visit(int& code)` on every extent in a node: its shape, its attributes, its symbols and its guard.
constexpr void visit_node_extents(Node& node, auto&& visit) {
  visit_shape(node.info.shape, visit);
  visit_extents(node.layer, visit, visit);
  visit(node.guard.code);
}

/// `Graph::append` of a node that runs only where `guard` is not 0. One that never runs is not folded either.
constexpr NodeId append_guarded(Graph& graph, const Layer& layer, const TensorInfo& info, std::span<const NodeId> from,
                                Range label, Extent guard) {
  const NodeId id = graph.append(layer, info, from.data(), static_cast<int>(from.size()), label);
  Node& node = graph.nodes[id];
  if (guard == 1 || (node.constant && guard != 0)) return id;
  node.constant = false;
  node.guard = node.guard == 1 ? guard : Extent(graph.amount(node.guard) * graph.amount(guard));
  return id;
}

/// Marks the operands of each marked formula, and theirs in turn.
constexpr void mark_operands(const List<Formula>& formulas, List<bool>& marked) {
  for (int i = formulas.size() - 1; i >= 0; --i) {
    for (const Extent operand : {formulas[i].a, formulas[i].b, formulas[i].c}) {
      if (marked[i] && operand.is_open()) marked[operand.formula()] = true;
    }
  }
}

/// For each formula, the last node in the graph that sets one of its symbols, or -1 if only inputs do. The symbols of
/// a `Carried` are set by its `LoopStart`.
constexpr List<NodeId> last_setters(const Graph& graph, const List<Node>& nodes) {
  const List<Formula>& formulas = graph.open.formulas;
  List<NodeId> setters(formulas.size(), -1);
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (!is_control(nodes[id].layer)) continue;
    Layer layer = nodes[id].layer;
    visit_extents(
        layer, [](int& /*code*/) {},
        [&](int& code) {
          const Extent symbol = Extent::of_code(code);
          if (symbol.is_open()) setters[symbol.formula()] = graph.is<Carried>(id) ? graph.input(id, 0) : id;
        });
  }
  for (int i = 0; i < formulas.size(); ++i) {
    for (const Extent operand : {formulas[i].a, formulas[i].b, formulas[i].c}) {
      if (operand.is_open()) setters[i] = std::max(setters[i], setters[operand.formula()]);
    }
  }
  return setters;
}

/// Whether each extent is fixed or has an upper bound.
constexpr bool has_bounds(const FormulaPool& pool, const Shape& shape) {
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (shape.at(axis).is_open() && pool.bounds(shape.at(axis)).most >= max_elements) return false;
  }
  return true;
}

/// A node with numbers in place of its formulas. No axis that was open is empty, or longer than the limit.
constexpr Node sampled(Node node, const FormulaValues& values) {
  const auto replace = [&values](std::int64_t least) {
    return [&values, least](int& code) {
      const Extent extent = Extent::of_code(code);
      if (extent.is_open()) code = static_cast<int>(std::clamp<std::int64_t>(values(extent), least, max_elements));
    };
  };
  visit_shape(node.info.shape, replace(1));
  visit_extents(node.layer, replace(node.layer.is<Slice>() || node.layer.is<Pad>() ? 0 : 1), replace(0));
  return node;
}

/// The graph at its typical extents, which is what a back end chooses kernels for.
constexpr Graph typical_graph(Graph graph) {
  const FormulaValues values(graph.open.formulas, &Formula::typical);
  for (Node& node : graph.nodes) {
    if (node.varies) node = sampled(node, values);
  }
  return graph;
}

/// Whether a back end can work out a kernel for a node of a sampled graph. A sample need not meet every requirement,
/// but its tensors must lie within the limit and its windows must fit.
constexpr bool is_fair_sample(const Graph& sample, NodeId id) {
  const Node& node = sample[id];
  bool fits = within_limits(node.info.shape);
  for (const NodeId input : sample.inputs_of(id)) fits = fits && within_limits(sample.shape(input));
  const auto slides = [&]<class L>(const L* layer) {
    if (layer == nullptr || !fits) return;
    const TensorInfo image[] = {{ElementType::f32, sample.input_shape(id, 0)}};
    fits = layer->infer(image).error == nullptr;
  };
  const Quantised* quantised = sample.is<Quantised>(id) ? &node.layer.as<Quantised>() : nullptr;
  slides(quantised != nullptr ? quantised->layer.get_if<Conv2d>() : node.layer.get_if<Conv2d>());
  slides(quantised != nullptr ? quantised->layer.get_if<Pool2d>() : node.layer.get_if<Pool2d>());
  if (!fits || !sample.is<PrivateLayer>(id)) return fits;
  const List<TensorInfo> infos = sample.infos_of(sample.inputs_of(id));
  return sample.as<PrivateLayer>(id).infer({infos, nullptr}).error == nullptr;
}

/// A node's shape with no coincidence in it: an open axis is typical, but never 1. What holds for this shape, of the
/// axes that can merge or broadcast, holds on every run. The graph may be open or sampled.
constexpr Shape general_shape(const Graph& graph, NodeId id) {
  Shape shape = graph.open.typical(graph.shape(id));
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (graph.shape(id).at(axis).is_open() || (graph[id].open_axes >> axis & 1U) != 0)
      shape[axis] = std::max(shape[axis], 2);
  }
  return shape;
}

}  // namespace ingot::inline INGOT_ABI::detail
