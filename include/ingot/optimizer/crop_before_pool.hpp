// conv → elementwise steps → pool  ⇒  the same with less padding, if no window reaches the last rows or columns
#pragma once

#include <algorithm>

#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Takes off the padding behind those last outputs of `conv` that `pool` does not read.
constexpr void drop_unread_outputs(WindowAxis& conv, const WindowAxis& pool) {
  const int unread = pool.input - 1 - pool.position(pool.output - 1, pool.kernel - 1);
  conv.after -= std::min(unread, conv.after / conv.stride) * conv.stride;
}

/// Whether a step takes each pixel of its first input alike.
constexpr bool is_alike_for_pixels(const Graph& graph, NodeId id) {
  if (!graph.is<Elementwise>(id) || graph.input_shape(id, 0) != graph.shape(id)) return false;
  return graph[id].inputs.count == 1 || graph.input_shape(id, 1).with_rank(4).size(1, 3) == 1;
}

constexpr void crop_before_pool(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (!graph.is<Pool2d>(id) || !graph.open.empty()) return;
  const auto pool = graph.as<Pool2d>(id);
  if (pool.padding != valid || pool.ceil_mode) return;
  constexpr int longest = 4;
  NodeId chain[longest] = {graph.input(id, 0)};
  int head = 0;
  for (; head + 1 < longest && editor.uses[chain[head]] == 1 && is_alike_for_pixels(graph, chain[head]); ++head) {
    chain[head + 1] = graph.input(chain[head], 0);
  }
  if (!graph.is<Conv2d>(chain[head]) || editor.uses[chain[head]] != 1) return;

  auto conv = graph.as<Conv2d>(chain[head]);
  const Window whole = conv.window(graph.input_shape(chain[head], 0));
  const Window read = pool.window(graph.input_shape(id, 0));
  Window window = whole;
  drop_unread_outputs(window.rows, read.rows);
  drop_unread_outputs(window.columns, read.columns);
  if (window == whole) return;
  conv.padding = window.padding();

  NodeId cropped = graph.input(chain[head], 0);
  for (int i = head; i >= 0; --i) {
    List<NodeId> inputs;
    for (const NodeId input : graph.inputs_of(chain[i])) inputs.push_back(inputs.empty() ? cropped : input);
    cropped = editor.derive(i == head ? Layer(conv) : Layer(graph[chain[i]].layer), inputs);
    editor.graph.nodes[cropped].name = graph[chain[i]].name;
  }
  editor.set_input(id, 0, cropped);
}

}  // namespace ingot::inline INGOT_ABI::detail
