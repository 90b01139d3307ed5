// concat(history, x) → convolution  ⇒  a ring, which a chain of narrow layers or the taps of a wide one read
#pragma once

#include "ingot/optimizer/streams/chain_writer.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A wide convolution reads each tap's block from a ring, as one row of an image, and goes on to the GEMM.
constexpr void read_taps_from_ring(Editor& editor, const History& history, RingStates& rings, int backend) {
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
    block = on_backend(editor.reshaped(block, {history.batch, ring.channels, history.block}), source);
    block = on_backend(editor.derive(Transpose{{0, 2, 1}}, {block}), backend);
  } else {
    block = on_backend(editor.reshaped(block, {history.batch, history.block, ring.channels}), source);
  }
  for (const NodeId id : history.convolutions) {
    const int axis = line_axis(graph, id);
    const WindowAxis window = window_along(graph, id, axis);
    const NodeId taps = editor.derive(RingTaps{ring.offset, ring.capacity, window.kernel, window.dilation},
                                      {rings.rings(), rings.clock(history.block).count, block});
    const auto old = graph.as<Conv2d>(id);
    const Conv2d conv{.filters = old.filters, .kernel = {window.kernel, 1}, .groups = old.groups, .bias = old.bias};
    const Shape filter{conv.filters, window.kernel, 1, ring.channels / conv.groups};
    List<NodeId> inputs{on_backend(taps, backend), editor.reshaped(graph.input(id, 1), filter)};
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

/// Where a history is kept.
enum class HistoryPlace { own_state, ring_of_chain, ring_of_taps };

constexpr HistoryPlace place_for(const Editor& editor, const History& history, const Stream& stream) {
  const Graph& graph = editor.graph;
  const int channels = SequenceShape::of(graph.shape(history.joined), history.axis, history.batch).channels;
  if (!history.is_sequence || channels == 0 || !is_private(editor, history)) return HistoryPlace::own_state;
  bool is_narrow = channels <= Stream::most_channels;
  bool skips_steps = true;
  for (const NodeId id : history.convolutions) {
    const int axis = line_axis(graph, id);
    if (axis < 0 || graph[id].backend != stream.backend) return HistoryPlace::own_state;
    is_narrow = is_narrow && stream.suits(graph.shape(id)[3], graph.input_shape(id, 1).size());
    skips_steps = skips_steps && window_along(graph, id, axis).dilation > history.block;
  }
  // Where the taps' blocks overlap, they would be more to copy than the history is.
  return is_narrow ? HistoryPlace::ring_of_chain : skips_steps ? HistoryPlace::ring_of_taps : HistoryPlace::own_state;
}

/// For a back end that has kernels for the fused layers of `layers/streams.hpp`.
constexpr void fuse_streams(Editor& editor, int backend, int lanes) {
  const HistoryFinder histories(editor);
  const auto stream_of = [&](const History& history) { return Stream{history.batch, history.block, backend, lanes}; };
  List<HistoryPlace> places;
  for (const History& history : histories.found) places.push_back(place_for(editor, history, stream_of(history)));
  RingStates rings(editor, backend);
  for (int i = 0; i < places.size(); ++i) {
    if (places[i] == HistoryPlace::ring_of_taps && rings.has_room(histories.found[i]))
      read_taps_from_ring(editor, histories.found[i], rings, backend);
  }
  for (int i = 0; i < places.size(); ++i) {
    if (places[i] != HistoryPlace::ring_of_chain) continue;
    editor.refresh();
    const Stream stream = stream_of(histories.found[i]);
    List<const History*> own;
    for (int j = i; j < places.size(); ++j) {
      const History& history = histories.found[j];
      if (places[j] != HistoryPlace::ring_of_chain || history.batch != stream.batch || history.block != stream.block)
        continue;
      places[j] = HistoryPlace::own_state;
      if (!rings.has_room(history)) continue;
      rings.by_channels(history, stream.span(), lanes);
      own.push_back(&history);
    }
    const ChainMembers members(editor, stream, own);
    for (const List<NodeId>& chain : members.chains) {
      if (!chain.empty()) ChainWriter(editor, stream, members, rings).write(chain);
    }
  }
  editor.refresh();
}

}  // namespace ingot::inline INGOT_ABI::detail
