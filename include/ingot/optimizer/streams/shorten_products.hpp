// a large product or a depthwise convolution whose rows are a block's steps  ⇒  one that leaves out the rows that were
// not filled
#pragma once

#include "ingot/optimizer/streams/follow_filled_steps.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Gives such products the filled steps as a last input, after any operands of their epilogues. `axes` has the axis of
/// time, or -1, for the nodes that there were before histories moved into rings.
constexpr void shorten_products(Editor& editor, const List<int>& axes, int backend) {
  constexpr int many_weights = 4096;  // With fewer, choosing the rows would cost a whole block more than it saves.
  Graph& graph = editor.graph;
  const Port filled = graph.inputs.back();
  for (const NodeId id : editor.order) {
    if (graph[id].backend != backend || !(graph.is<Conv2d>(id) || graph.is<Dense>(id) || graph.is<MatMul>(id)))
      continue;
    const bool is_depthwise = graph.is<Conv2d>(id) && graph.as<Conv2d>(id).is_depthwise(graph.input_shape(id, 0));
    if (!graph[graph.input(id, 1)].constant || (!is_depthwise && graph.input_shape(id, 1).size() < many_weights))
      continue;
    const Shape& shape = graph.shape(id);
    const int axis = id < axes.size() ? axes[id] : graph.is<RingTaps>(graph.input(id, 0)) ? 2 : -1;
    if (axis < 0 || axis == shape.rank - 1) continue;
    if (shape[axis] != filled.block_steps || shape.size(axis + 1, shape.rank - 1) != 1) continue;
    List<NodeId> inputs;
    inputs.append(graph.inputs_of(id).data(), graph[id].inputs.count);
    inputs.push_back(filled.node);
    editor.redefine(id, graph[id].layer, inputs.begin(), inputs.size());
  }
  editor.refresh();
}

}  // namespace ingot::inline INGOT_ABI::detail
