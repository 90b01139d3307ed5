// concat(history, x) → convolution  ⇒  a ring, which a chain of narrow layers or the taps of a wide one read
#pragma once

#include <utility>

#include "ingot/optimizer/streams/chain_writer.hpp"
#include "ingot/optimizer/streams/open_histories.hpp"
#include "ingot/optimizer/streams/ring_taps.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether a history can move into a ring. `sample` has numbers for any open extents.
constexpr bool suits_ring(const Editor& editor, const Graph& sample, const History& history, int backend) {
  const int channels = SequenceShape::of(sample.shape(history.joined), history.axis, history.batch).channels;
  for (const NodeId id : history.convolutions) {
    if (line_axis(sample, id) < 0 || sample[id].backend != backend) return false;
  }
  return history.is_sequence && channels > 0 && is_private(editor, history);
}

/// Where a history is kept.
enum class HistoryPlace { own_state, ring_of_chain, ring_of_taps };

constexpr HistoryPlace place_for(const Editor& editor, const History& history, const Stream& stream) {
  const Graph& graph = editor.graph;
  if (!suits_ring(editor, graph, history, stream.backend)) return HistoryPlace::own_state;
  for (const NodeId id : history.convolutions) {
    if (graph.input_shape(id, 0)[3] > Stream::most_channels ||
        !stream.suits(graph.shape(id)[3], graph.input_shape(id, 1).size()))
      return HistoryPlace::ring_of_taps;
  }
  return HistoryPlace::ring_of_chain;
}

/// A chain needs a fixed block, so with an open one every convolution reads its taps from a ring.
constexpr void fuse_open_streams(Editor& editor, int backend) {
  const Graph sample = typical_graph(editor.graph);
  List<History> histories;
  for (History& history : find_open_histories(editor, sample)) {
    if (suits_ring(editor, sample, history, backend)) histories.push_back(std::move(history));
  }
  RingStates rings(editor, backend);
  for (const History& history : histories) {
    if (rings.has_room(history)) read_taps_from_ring(editor, sample, history, rings, backend);
  }
  editor.refresh();
}

/// For a back end that has kernels for the fused layers of `layers/streams.hpp`.
constexpr void fuse_streams(Editor& editor, int backend, int lanes) {
  const HistoryFinder histories(editor.graph, editor.order);
  const auto stream_of = [&](const History& history) { return Stream{history.batch, history.block, backend, lanes}; };
  List<HistoryPlace> places;
  for (const History& history : histories.found) places.push_back(place_for(editor, history, stream_of(history)));
  RingStates rings(editor, backend);
  for (int i = 0; i < places.size(); ++i) {
    if (places[i] == HistoryPlace::ring_of_taps && rings.has_room(histories.found[i]))
      read_taps_from_ring(editor, editor.graph, histories.found[i], rings, backend);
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
