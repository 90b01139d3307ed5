// conv(x, filter)  ⇒  conv(x, part of the filter), without the taps that meet only padding on a small image
#pragma once

#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Takes such taps off both ends of the window, with the padding that they met. Returns how many went at the front.
constexpr int drop_outer_taps(WindowAxis& axis) {
  int front = 0;
  for (; axis.kernel > 1 && axis.before >= axis.dilation && axis.position(axis.output - 1, 0) < 0; ++front) {
    axis.before -= axis.dilation;
    --axis.kernel;
  }
  while (axis.kernel > 1 && axis.after >= axis.dilation && axis.position(0, axis.kernel - 1) >= axis.input) {
    axis.after -= axis.dilation;
    --axis.kernel;
  }
  return front;
}

constexpr void drop_padding_taps(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (!graph.is<Conv2d>(id) || graph.input_shape(id, 0).is_open()) return;
  auto conv = graph.as<Conv2d>(id);
  const NodeId filter = graph.input(id, 1);
  if (conv.padding == valid || !graph[filter].constant) return;
  Window window = conv.window(graph.input_shape(id, 0));
  const Shape begin{0, drop_outer_taps(window.rows), drop_outer_taps(window.columns), 0};
  const Size2d kernel{window.rows.kernel, window.columns.kernel};
  if (kernel == conv.kernel) return;
  conv.kernel = kernel;
  conv.padding = window.padding();
  const Shape size{conv.filters, kernel.height, kernel.width, graph.shape(filter)[3]};
  editor.set_input(id, 1, editor.derive(Slice{.begin = begin, .size = size}, {filter}));
  editor.graph.nodes[id].layer = conv;
}

}  // namespace ingot::inline INGOT_ABI::detail
