// slice of the last steps → state  ⇒  the last steps that were filled, so that an imported model takes short blocks
#pragma once

#include "ingot/optimizer/streams/histories.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The node that tells the filled steps of blocks of this length, or -1.
constexpr NodeId filled_input(const Graph& graph, Extent block) {
  for (const Port& port : graph.inputs) {
    if (port.role == PortRole::filled_steps && block == port.block_steps) return port.node;
  }
  return -1;
}

/// A slice, and what is to take its place.
struct LastSteps {
  NodeId slice = 0;
  LatestSteps layer = {};
  NodeId input = 0;
};

/// Adds the slices that take the last step of a recurrent layer which starts from a state.
constexpr void find_recurrent_updates(const Editor& editor, List<LastSteps>& found) {
  const Graph& graph = editor.graph;
  List<bool> reads_input(graph.size(), false);
  for (int i = 0; i < graph.input_count(); ++i) reads_input[graph.inputs[i].node] = true;
  for (const NodeId id : editor.order) {
    for (const NodeId input : graph.inputs_of(id)) reads_input[id] = reads_input[id] || reads_input[input];
    if (!graph.is<Slice>(id) || graph.shape(id).rank != 4 || !takes_last_steps(graph, id, 1, 1)) continue;
    NodeId source = graph.input(id, 0);
    while (graph.is<Slice>(source) && input_axis(graph, source, 1) == 1) source = graph.input(source, 0);
    if (!graph.is<Recurrence>(source)) continue;
    const auto layer = graph.as<Recurrence>(source);
    const NodeId first = graph.input(source, 2);
    if (layer.reverse || layer.has_lengths || graph[first].constant || reads_input[first]) continue;
    found.push_back({id, {1, 1, graph.shape(source)[1]}, graph.input(id, 0)});
  }
}

/// Nothing changes where the blocks differ in length, as no one number of steps would then fit them all.
constexpr void follow_filled_steps(Editor& editor) {
  Graph& graph = editor.graph;
  List<LastSteps> found;
  const HistoryFinder histories(graph, editor.order);
  for (const History& history : histories.found) {
    if (!graph.is<Slice>(history.latest)) continue;
    const NodeId input = graph.input(history.latest, 0);
    found.push_back({history.latest,
                     {history.latest_axis, history.steps, history.block},
                     input == graph.input(history.joined, 1) ? history.joined : input});
  }
  if (editor.has<Recurrence>()) find_recurrent_updates(editor, found);
  if (found.empty()) return;
  const int block = found[0].layer.block;
  for (const LastSteps& each : found) {
    if (each.layer.block != block) return;
  }
  if (graph.inputs.back().role == PortRole::filled_steps && filled_input(graph, block) < 0) return;
  if (block == 1) {
    graph.streams_single_steps = true;
    return;
  }
  const NodeId filled = graph.filled_steps(block);
  for (const LastSteps& each : found) editor.redefine(each.slice, each.layer, {each.input, filled});
  editor.refresh();
}

/// Tells each input and output which of its axes `run(steps)` counts along, so that a shorter buffer can be bound.
/// Returns that axis, or -1, for every node.
constexpr List<int> mark_time_axes(Editor& editor) {
  Graph& graph = editor.graph;
  List<int> axes(graph.size(), -1);
  for (const NodeId id : editor.order) {
    if (graph.is<LatestSteps>(id)) axes[graph.input(id, 0)] = graph.shape(id).axis(graph.as<LatestSteps>(id).axis);
  }
  spread_time_axes(editor, axes);
  const int block = graph.inputs.back().block_steps;
  for (List<Port>* ports : {&graph.inputs, &graph.outputs}) {
    for (Port& port : *ports) {
      const int axis = axes[port.node];
      if (port.role == PortRole::plain && axis >= 0 && graph.shape(port.node)[axis] == block) port.time_axis = axis;
    }
  }
  return axes;
}

}  // namespace ingot::inline INGOT_ABI::detail
