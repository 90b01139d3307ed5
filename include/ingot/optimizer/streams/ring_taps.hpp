// concat(history, x) → convolution  ⇒  a ring → the steps that the convolution reads → convolution
#pragma once

#include "ingot/optimizer/streams/ring_states.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// For the convolutions that no chain takes. `sample` has numbers for any open extents, and may be the editor's graph.
///
/// Where the dilation is at least a block, each tap reads a block of its own, which becomes one row of an image.
/// Otherwise the taps overlap, and the convolution stays as it is, on the one run of steps that they cover.
constexpr void read_taps_from_ring(Editor& editor, const Graph& sample, const History& history, RingStates& rings,
                                   int backend) {
  Graph& graph = editor.graph;
  const auto on_backend = [&](NodeId id, int wanted) {
    if (graph[id].backend < 0 && graph[id].inputs.count > 0 && !graph[id].constant) graph.nodes[id].backend = wanted;
    return id;
  };
  const Ring ring = rings.by_steps(history);
  NodeId block = graph.input(history.joined, 1);
  const int channel_axis = SequenceShape::of(graph.shape(block), history.axis, history.batch).channel_axis;
  // A view stays where its source is, and that of an input belongs to the host.
  const int source = graph[block].backend >= 0 ? graph[block].backend : backend;
  if (history.block > 1 && channel_axis >= 0 && channel_axis < history.axis) {
    block = on_backend(editor.reshaped(block, {history.batch, ring.channels, history.length}), source);
    block = on_backend(editor.derive(Transpose{{0, 2, 1}}, {block}), backend);
  } else {
    block = on_backend(editor.reshaped(block, {history.batch, history.length, ring.channels}), source);
  }
  const RingStates::Clock clock = rings.clock(history.length);
  const auto read = [&](int taps, int dilation, int past) {
    const RingTaps layer{ring.offset, ring.capacity, taps, dilation, past};
    return on_backend(editor.derive(layer, {rings.rings(), clock.count, clock.filled, block}), backend);
  };
  NodeId covered = -1;
  for (const NodeId id : history.convolutions) {
    const int axis = line_axis(sample, id);
    const WindowAxis window = window_along(sample, id, axis);
    if (window.dilation < history.block) {
      if (covered < 0) covered = read(1, 0, history.steps);
      editor.set_input(id, 0, on_backend(editor.reshaped(covered, graph.input_shape(id, 0)), backend));
      continue;
    }
    const auto old = graph.as<Conv2d>(id);
    const Conv2d conv{.filters = old.filters, .kernel = {window.kernel, 1}, .groups = old.groups, .bias = old.bias};
    const Shape filter{conv.filters, window.kernel, 1, ring.channels / conv.groups};
    List<NodeId> inputs{read(window.kernel, window.dilation, 0), editor.reshaped(graph.input(id, 1), filter)};
    if (conv.bias) inputs.push_back(graph.input(id, 2));
    if (axis == 2) {
      editor.redefine(id, conv, inputs.begin(), inputs.size());
    } else {
      const NodeId row = on_backend(editor.derive(conv, inputs), backend);
      graph.nodes[row].name = graph[id].name;
      editor.redefine(id, Reshape{graph.shape(id)}, {row});
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
