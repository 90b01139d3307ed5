// elementwise(x, broadcast(y))  ⇒  elementwise(x, y), where x gives the result its shape anyway
#pragma once

#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

constexpr void drop_broadcasts(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (!graph.is<Elementwise>(id) || graph[id].inputs.count != 2 || graph.shape(id).is_open()) return;
  for (int side = 0; side < 2; ++side) {
    const NodeId repeated = graph.input(id, side);
    if (graph.is<Broadcast>(repeated) && graph.input_shape(id, 1 - side) == graph.shape(id)) {
      return editor.set_input(id, side, graph.input(repeated, 0));
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
