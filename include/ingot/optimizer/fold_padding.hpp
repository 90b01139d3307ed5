// pad → conv or pool  ⇒  conv or pool with more padding, where its own padding has the same value
#pragma once

#include <limits>
#include <optional>

#include "ingot/graph/quantisation.hpp"
#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

constexpr bool pads_only_the_image(const Pad& pad) {
  return !pad.before.is_open() && !pad.after.is_open() && pad.before[0] == 0 && pad.after[0] == 0 &&
         pad.before[3] == 0 && pad.after[3] == 0;
}

/// A window's own padding in numbers, if it is the same for every extent that the image may have.
constexpr std::optional<Padding> own_padding(const auto& layer, const Graph& graph, const Shape& image) {
  if (layer.padding.keeps_size && layer.stride != 1 && (image.at(1).is_open() || image.at(2).is_open()))
    return std::nullopt;
  return layer.window(graph.open.typical(image)).padding();
}

/// A pad takes an image with no rows or no columns, and a window does not.
constexpr bool may_be_empty_image(const Graph& graph, NodeId id) {
  return graph.open.bounds(graph.shape(id).at(1)).least < 1 || graph.open.bounds(graph.shape(id).at(2)).least < 1;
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
  auto& conv = layer.layer.as<Conv2d>();
  const std::optional<Padding> own = own_padding(conv, graph, graph.shape(padded));
  if (!own || may_be_empty_image(graph, graph.input(padded, 0))) return;
  conv.padding = widened(*own, pad);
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
    if (pad.mode != PadMode::constant || !pads_only_the_image(pad) || may_be_empty_image(graph, graph.input(padded, 0)))
      return;
    if (graph.is<Conv2d>(id)) {
      auto conv = graph.as<Conv2d>(id);
      const std::optional<Padding> own = own_padding(conv, graph, graph.shape(padded));
      if (!own || pad.value != 0) return;
      conv.padding = widened(*own, pad);
      editor.graph.nodes[id].layer = Layer(conv);
    } else {
      auto pool = graph.as<Pool2d>(id);
      if (has_open_attribute(pool)) return;
      const std::optional<Padding> own = own_padding(pool, graph, graph.shape(padded));
      if (!own || !pool_can_take(pool, *own, pad)) return;
      pool.padding = widened(*own, pad);
      pool.count_padding = pool.pooling == Pooling::average;
      editor.graph.nodes[id].layer = Layer(pool);
    }
    editor.set_input(id, 0, graph.input(padded, 0));
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
