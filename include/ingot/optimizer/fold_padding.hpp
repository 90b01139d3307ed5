// pad → conv or pool  ⇒  conv or pool with more padding, where its own padding has the same value
#pragma once

#include <limits>

#include "ingot/graph/quantisation.hpp"
#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

constexpr bool pads_only_the_image(const Pad& pad) {
  return pad.before[0] == 0 && pad.after[0] == 0 && pad.before[3] == 0 && pad.after[3] == 0;
}

constexpr Padding widened(const Padding& own, const Pad& pad) {
  return {own.top + pad.before[1], own.left + pad.before[2], own.bottom + pad.after[1], own.right + pad.after[2]};
}

constexpr bool pool_can_take(const Pool2d& pool, const Padding& own, const Pad& pad) {
  if (pool.ceil_mode) return false;  // Which windows it keeps depends on where the data ends.
  if (pool.pooling == Pooling::max) return pad.value == -std::numeric_limits<float>::infinity();
  return pad.value == 0 && (pool.count_padding || own == valid);  // A pad's zeros always count.
}

constexpr void fold_quantised_padding(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  const NodeId padded = graph.input(id, 0);
  auto layer = graph.as<Quantised>(id);
  if (!is_quantised<Pad>(graph, padded) || !reads_encoding_of(graph, id, layer.scale_input(0), padded)) return;
  const auto pad = graph.as<Quantised>(padded).as<Pad>();
  if (pad.mode != PadMode::constant || !pads_only_the_image(pad) || pad.value != 0) return;
  auto& conv = std::get<Conv2d>(layer.layer);
  conv.padding = widened(conv.window(graph.shape(padded)).padding(), pad);
  editor.graph.nodes[id].layer = Layer(layer);
  editor.set_input(id, 0, graph.input(padded, 0));
}

constexpr void fold_padding(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (is_quantised<Conv2d>(graph, id)) return fold_quantised_padding(editor, id);
  if (!graph.is<Conv2d>(id) && !graph.is<Pool2d>(id)) return;
  constexpr int most_pads = 4;  // Each of many readers might otherwise walk the same long chain.
  for (int pads = 0; pads < most_pads && graph.is<Pad>(graph.input(id, 0)); ++pads) {
    const NodeId padded = graph.input(id, 0);
    const auto pad = graph.as<Pad>(padded);
    if (pad.mode != PadMode::constant || !pads_only_the_image(pad)) return;
    if (graph.is<Conv2d>(id)) {
      if (pad.value != 0) return;
      auto conv = graph.as<Conv2d>(id);
      conv.padding = widened(conv.window(graph.shape(padded)).padding(), pad);
      editor.graph.nodes[id].layer = Layer(conv);
    } else {
      auto pool = graph.as<Pool2d>(id);
      const Padding own = pool.window(graph.shape(padded)).padding();
      if (!pool_can_take(pool, own, pad)) return;
      pool.padding = widened(own, pad);
      pool.count_padding = pool.pooling == Pooling::average;
      editor.graph.nodes[id].layer = Layer(pool);
    }
    editor.set_input(id, 0, graph.input(padded, 0));
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
