// Turns the members of a chain into stages, and puts one `StreamChain` in their place.
#pragma once

#include <algorithm>
#include <utility>

#include "ingot/optimizer/streams/chain_members.hpp"
#include "ingot/optimizer/streams/ring_states.hpp"
#include "ingot/optimizer/streams/stage_list.hpp"

namespace ingot::inline INGOT_ABI::detail {

class ChainWriter {
 public:
  constexpr ChainWriter(Editor& editor, const Stream& stream, const ChainMembers& members, RingStates& rings)
      : editor_(editor), graph_(editor.graph), stream_(stream), members_(members), rows_of_(members.axes.size(), {}) {
    const RingStates::Clock clock = rings.clock(stream.block);
    inputs_ = {rings.rings(), clock.count, clock.filled, -1};
  }

  constexpr void write(const List<NodeId>& chain) {
    List<NodeId> results;
    int size = 0;
    Range name;
    for (const NodeId id : chain) {
      const Rows rows = rows_of_[id] = members_.is_view(id)         ? view(id)
                                       : graph_.is<Elementwise>(id) ? map(id)
                                                                    : product(id);
      if (name.count == 0) name = graph_[id].name;
      if (!members_.escapes[id]) continue;
      const SequenceStrides strides = members_.sequence(id, members_.axes[id]).among(strides_of(graph_.shape(id)));
      stages_.add({.kind = StageKind::write, .rows = rows.count, .offset = size, .strides = strides}, rows, {});
      results.push_back(id);
      size += static_cast<int>(graph_.shape(id).size());
    }
    inputs_[StreamChain::weights_input] = editor_.derive(Concat{0}, weights_);
    const int first_step = graph_.steps.size();
    const StreamChain layer{.shape = results.size() == 1 ? graph_.shape(results[0]) : Shape{size},
                            .batch = stream_.batch,
                            .block = stream_.block,
                            .span = stream_.span(),
                            .rows = stages_.finish(graph_.steps),
                            .operations = operations_ * stream_.batch * stream_.block};
    const NodeId whole = results.size() == 1 ? results[0] : on_backend(editor_.derive(layer, inputs_));
    editor_.redefine(whole, layer, inputs_.begin(), inputs_.size());
    graph_.nodes[whole].epilogue = {first_step, graph_.steps.size() - first_step};
    graph_.nodes[whole].name = name;
    for (int i = 0, offset = 0; results.size() > 1 && i < results.size(); ++i) {
      const Shape shape = graph_.shape(results[i]);
      const auto count = static_cast<int>(shape.size());
      editor_.redefine(results[i], Reshape{shape}, {on_backend(editor_.derive(Slice{{offset}, {count}}, {whole}))});
      offset += count;
    }
  }

 private:
  using Rows = StageList::Rows;

  constexpr NodeId on_backend(NodeId id) {
    graph_.nodes[id].backend = stream_.backend;
    return id;
  }

  constexpr int add_input(NodeId id) {
    inputs_.push_back(id);
    return inputs_.size() - 1;
  }

  constexpr int add_weight(NodeId id) {
    const auto size = static_cast<int>(graph_.shape(id).size());
    weights_.push_back(editor_.reshaped(id, {size}));
    return std::exchange(weight_count_, weight_count_ + size);
  }

  constexpr Rows read(NodeId id, int rows, SequenceStrides strides) {
    return stages_.add({.kind = StageKind::read, .rows = rows, .input = add_input(id), .strides = strides}, {}, {});
  }

  constexpr bool is_inside(NodeId input, NodeId reader) const {
    return members_.chain_of[input] == members_.chain_of[reader];
  }

  /// The rows of an operand that does not broadcast. One from outside is read once, from before any transposes.
  constexpr Rows operand(NodeId id, int index) {
    NodeId source = members_.operand(id, index);
    if (is_inside(source, id)) return rows_of_[source];
    int axis = members_.operand_axis(id, index);
    while (members_.chain_of[source] < 0 && is_rearrangement(graph_, source) &&
           keeps_sequence(graph_, source, axis, stream_.batch)) {
      axis = input_axis(graph_, source, axis);
      source = graph_.input(source, 0);
    }
    const SequenceShape sequence = members_.sequence(source, axis);
    const bool is_usual = axis == members_.axes[source];
    if (is_usual && rows_of_[source].stage >= 0) return rows_of_[source];
    const Rows rows = read(source, sequence.channels, sequence.among(strides_of(graph_.shape(source))));
    if (is_usual) rows_of_[source] = rows;
    return rows;
  }

  constexpr Rows view(NodeId id) const {
    const NodeId source = graph_.input(id, 0);
    Rows rows = rows_of_[source];
    const int channel_axis = members_.sequence(source, members_.axes[source]).channel_axis;
    if (graph_.is<Slice>(id) && channel_axis >= 0) {
      rows.first += graph_.as<Slice>(id).begin[channel_axis];
      rows.count = graph_.shape(id)[channel_axis];
    }
    return rows;
  }

  constexpr Rows map(NodeId id) {
    const Shape& shape = graph_.shape(id);
    const SequenceShape sequence = members_.sequence(id, members_.axes[id]);
    Rows operands[2] = {};
    for (int i = 0; i < graph_[id].inputs.count; ++i) {
      const NodeId input = graph_.input(id, i);
      if (graph_.shape(input) != shape && !is_inside(input, id)) {
        operands[i] = read(input, sequence.channels, sequence.among(broadcast_strides(graph_.shape(input), shape)));
        continue;
      }
      operands[i] = operand(id, i);
      if (operands[i].count < sequence.channels)
        operands[i] = stages_.add({.kind = StageKind::repeat, .rows = sequence.channels}, operands[i], {});
    }
    operations_ += sequence.channels;
    return stages_.add({.kind = StageKind::map, .rows = sequence.channels}, operands[0], operands[1],
                       graph_.as<Elementwise>(id));
  }

  constexpr Rows product(NodeId id) {
    NodeId filter = graph_.input(id, 1);
    if (graph_.is<MatMul>(id) && !graph_.as<MatMul>(id).transpose_b)
      filter = editor_.derive(Transpose{{1, 0}}, {filter});
    operations_ += 2 * graph_.shape(filter).size();
    StreamStage stage{.kind = StageKind::convolve,
                      .rows = graph_.shape(id)[-1],
                      .filter = add_weight(filter),
                      .bias = graph_[id].inputs.count > 2 ? add_weight(graph_.input(id, 2)) : 0,
                      .channels = input_channels(graph_, id),
                      .groups = graph_.is<Conv2d>(id) ? graph_.as<Conv2d>(id).groups : 1,
                      .kernel = 1};
    const History* history = members_.history_of[id];
    if (history == nullptr) return stages_.add(stage, operand(id, 0), {});

    const Ring ring = graph_.state(history->state).ring;
    const WindowAxis window = window_along(graph_, id, members_.axes[id]);
    stage.kernel = window.kernel;
    stage.dilation = window.dilation;
    stage.capacity = ring.capacity;
    stage.offset = ring.offset;
    stage.strides = ring.strides;
    if (std::find(remembered_.begin(), remembered_.end(), history->state) == remembered_.end()) {
      remembered_.push_back(history->state);
      stages_.add({.kind = StageKind::remember,
                   .rows = ring.channels,
                   .capacity = ring.capacity,
                   .offset = ring.offset,
                   .strides = ring.strides},
                  operand(id, 0), {});
    }
    return stages_.add(stage, {}, {});
  }

  Editor& editor_;
  Graph& graph_;
  Stream stream_;
  const ChainMembers& members_;
  List<Rows> rows_of_;  // By node.
  List<NodeId> inputs_;
  List<NodeId> weights_;
  int weight_count_ = 0;
  List<int> remembered_;  // The states whose rings have this block.
  StageList stages_;
  std::int64_t operations_ = 0;  // For each step.
};

}  // namespace ingot::inline INGOT_ABI::detail
