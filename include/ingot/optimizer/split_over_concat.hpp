// concat of convolutions → batch norm or activation  ⇒  that step on each convolution → concat
//
// The step then fuses into the convolutions, and costs no pass of its own.
#pragma once

#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

constexpr bool is_step_by_channel(const Graph& graph, NodeId id) {
  if (graph.is<Elementwise>(id)) return graph[id].inputs.count == 1;
  return graph.is<BatchNorm>(id) && graph.has_constant_parameters(id) &&
         graph.shape(id).axis(graph.as<BatchNorm>(id).axis) == graph.shape(id).rank - 1;
}

constexpr void split_over_concat(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (graph[id].constant || !is_step_by_channel(graph, id) || graph[id].info.type != ElementType::f32) return;
  const NodeId joined = graph.input(id, 0);
  if (!graph.is<Concat>(joined) || editor.uses[joined] != 1 || graph.shape(id).axis(graph.as<Concat>(joined).axis) != 3)
    return;
  const int count = graph[joined].inputs.count;
  for (int i = 0; i < count; ++i) {
    NodeId head = graph.input(joined, i);
    for (int steps = 0; steps < 2 && editor.uses[head] == 1 && is_step_by_channel(graph, head); ++steps)
      head = graph.input(head, 0);
    if (editor.uses[head] != 1 || !graph.is<Conv2d>(head)) return;
  }
  List<NodeId> parts;
  for (int i = 0, first = 0; i < count; ++i) {
    List<NodeId> inputs{graph.input(joined, i)};
    const int channels = graph.shape(inputs[0])[3];
    for (int parameter = 1; parameter < graph[id].inputs.count; ++parameter) {
      inputs.push_back(editor.derive(Slice{{first}, {channels}}, {graph.input(id, parameter)}));
    }
    parts.push_back(editor.derive(Layer(graph[id].layer), inputs));
    editor.graph.nodes[parts[i]].name = graph[id].name;
    first += channels;
  }
  editor.redefine(id, Concat{3}, parts.begin(), count);
}

}  // namespace ingot::inline INGOT_ABI::detail
