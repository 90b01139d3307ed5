// Finds the histories of a graph whose blocks have an open length, such as `up_to(64)`.
#pragma once

#include <utility>

#include "ingot/graph/open_extents.hpp"
#include "ingot/optimizer/streams/histories.hpp"

namespace ingot::inline INGOT_ABI::detail {

constexpr int open_axis_count(const Shape& shape) {
  int count = 0;
  for (int axis = 0; axis < shape.rank; ++axis) count += shape.at(axis).is_open() ? 1 : 0;
  return count;
}

/// Whether a history that was found at typical extents is one at all of them, with a block that is never empty.
constexpr bool holds_for_any_length(Graph& graph, const Graph& sample, const History& history) {
  const auto is_time = [&graph](NodeId id, int axis) { return axis >= 0 && graph.shape(id).at(axis).is_open(); };
  for (const NodeId id : history.parts) {
    if (graph[id].guard != 1 || open_axis_count(graph.shape(id)) > 1) return false;
  }
  for (const NodeId id : history.convolutions) {
    if (graph[id].guard != 1 || !is_time(graph.input(id, 0), line_axis(sample, id))) return false;
  }
  const NodeId block = graph.input(history.joined, 1);
  const NodeId source = graph.input(history.latest, 0);
  if (!is_time(block, history.axis) || !is_time(source, history.latest_axis)) return false;
  if (!graph.is<Slice>(history.latest) || graph.shape(history.latest).is_open()) return false;
  const Shape begin = graph.as<Slice>(history.latest).begin;
  const Amount length = graph.amount(graph.shape(source).at(history.latest_axis));
  if (open_axis_count(begin) > 1 || graph.amount(begin.at(history.latest_axis)) != length - history.steps) return false;
  const Amount steps = graph.amount(graph.shape(block).at(history.axis));
  return steps.least() >= 1 && steps.most() < max_elements;
}

/// `sample` is the graph at its typical extents. The `block` of each history is its bound.
constexpr List<History> find_open_histories(Editor& editor, const Graph& sample) {
  Graph& graph = editor.graph;
  List<History> kept;
  for (HistoryFinder finder(sample, editor.order); History & history : finder.found) {
    if (!holds_for_any_length(graph, sample, history)) continue;
    history.length = graph.input_shape(history.joined, 1).at(history.axis);
    history.block = static_cast<int>(graph.amount(history.length).most());
    kept.push_back(std::move(history));
  }
  return kept;
}

}  // namespace ingot::inline INGOT_ABI::detail
