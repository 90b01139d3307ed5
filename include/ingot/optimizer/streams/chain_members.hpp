// Deals the narrow layers of one stream out to chains.
#pragma once

#include <algorithm>

#include "ingot/optimizer/streams/histories.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The layers whose blocks have one length and batch, on a back end whose vectors hold `lanes` steps.
struct Stream {
  int batch = 1;
  int block = 1;
  int backend = 0;
  int lanes = 1;

  /// How many steps go through a chain together. With more, its rows would leave the first-level cache.
  constexpr int span() const { return std::min(round_up(block, lanes), 64); }

  /// Whether a product is better off with its vectors along time. A larger one gains more from the GEMM's blocking and
  /// from threads, and a block that leaves most of a vector empty pays only for few filters.
  constexpr bool suits(int filters, std::int64_t weights) const {
    return block > 1 && weights <= 32768 && filters <= most_channels && (2 * block > lanes || filters <= 4 * block);
  }

  static constexpr int most_channels = 256;
};

/// Of a convolution, a dense layer or a matmul.
constexpr int input_channels(const Graph& graph, NodeId product) {
  return graph.input_shape(product, 0)[graph.is<MatMul>(product) && graph.as<MatMul>(product).transpose_a ? -2 : -1];
}

/// Nodes join the latest chain in the order of execution. One that depends on that chain through a node outside it
/// starts the next, so no path leaves a chain and comes back.
class ChainMembers {
 public:
  List<List<NodeId>> chains;
  List<int> chain_of;               ///< By node, or -1.
  List<int> axes;                   ///< By node, that of time, or -1.
  List<const History*> history_of;  ///< By node, for a convolution over a ring.
  List<bool> escapes;               ///< By node: something outside its chain reads it.

  constexpr ChainMembers(const Editor& editor, const Stream& stream, const List<const History*>& histories)
      : chain_of(editor.graph.size(), -1),
        axes(editor.graph.size(), -1),
        history_of(editor.graph.size(), nullptr),
        escapes(editor.graph.size(), false),
        graph_(editor.graph),
        stream_(stream),
        follows_(editor.graph.size(), -1),
        other_readers_(editor.uses),
        stays_out_(editor.graph.size(), false) {
    List<bool> is_replaced(graph_.size(), false);
    for (const History* history : histories) {
      axes[graph_.input(history->joined, 1)] = history->axis;
      for (const NodeId id : history->parts) is_replaced[id] = true;
      for (const NodeId id : history->convolutions) {
        history_of[id] = history;
        axes[id] = line_axis(graph_, id);
      }
    }
    spread_time_axes(editor, axes);
    for (const NodeId id : editor.order) {
      if (graph_.is<Recurrence>(id)) stays_out_[graph_.input(id, 0)] = true;  // It may take its projection in.
    }
    chains.push_back({});
    for (const NodeId id : editor.order) {
      if (!graph_[id].constant && !is_replaced[id]) visit(id);
    }
    close();
    for (const NodeId id : editor.order) {
      for (int i = 0; !is_replaced[id] && i < graph_[id].inputs.count; ++i) {
        if (chain_of[operand(id, i)] != chain_of[id]) escapes[operand(id, i)] = true;
      }
    }
    for (const Port& output : graph_.outputs) escapes[output.node] = true;
  }

  /// As `Graph::input`, but a convolution over a ring reads the block that goes into that.
  constexpr NodeId operand(NodeId id, int index) const {
    return index == 0 && history_of[id] != nullptr ? graph_.input(history_of[id]->joined, 1) : graph_.input(id, index);
  }
  constexpr int operand_axis(NodeId id, int index) const {
    return history_of[id] != nullptr ? history_of[id]->axis : input_axis(graph_, id, axes[id], index);
  }
  constexpr SequenceShape sequence(NodeId id, int axis) const {
    return SequenceShape::of(graph_.shape(id), axis, stream_.batch);
  }
  constexpr bool is_view(NodeId id) const { return is_rearrangement(graph_, id) || graph_.is<Slice>(id); }

 private:
  constexpr int latest() const { return chains.size() - 1; }

  constexpr void visit(NodeId id) {
    for (int i = 0; i < graph_[id].inputs.count; ++i) follows_[id] = std::max(follows_[id], follows_[operand(id, i)]);
    if (history_of[id] == nullptr && !can_be_stage(id)) return;
    constexpr int most_for_node = 4;  // Two operands, its own, and the writing of its result.
    const bool joins = stages_ + most_for_node <= max_stages && can_join(id);
    if (is_view(id) && (!joins || chain_of[graph_.input(id, 0)] != latest())) return;
    if (!joins) {
      close();
      chains.push_back({});
    }
    chains.back().push_back(id);
    chain_of[id] = follows_[id] = latest();
    count_stages(id);
    gain_ += history_of[id] != nullptr ? 2 : is_view(id) || graph_.is<Elementwise>(id) ? 0 : 1;
  }

  /// An upper bound. A result counts as written until its last reader has joined.
  constexpr void count_stages(NodeId id) {
    const History* history = history_of[id];
    stages_ += is_view(id) ? 1 : history != nullptr ? 3 : 2;
    for (int i = 0; i < (graph_.is<Elementwise>(id) ? graph_[id].inputs.count : 1); ++i) {
      const NodeId input = operand(id, i);
      const bool is_inside = chain_of[input] == latest();
      if (!is_inside || (graph_.is<Elementwise>(id) && graph_.shape(input) != graph_.shape(id))) ++stages_;
      if (is_inside && (history == nullptr || *(history->convolutions.end() - 1) == id) && --other_readers_[input] == 0)
        --stages_;
    }
  }

  /// Turning tensors into rows and back pays for a history, or for two products.
  constexpr void close() {
    if (gain_ < 2) {
      for (const NodeId id : chains.back()) chain_of[id] = -1;
      chains.back().truncate(0);
    }
    stages_ = gain_ = 0;
  }

  constexpr bool can_join(NodeId id) const {
    for (int i = 0; i < graph_[id].inputs.count; ++i) {
      const NodeId input = operand(id, i);
      if (follows_[input] != latest()) continue;
      if (chain_of[input] != latest() || axes[input] != operand_axis(id, i)) return false;
      if (stream_.batch > 1 && graph_.is<Elementwise>(id) && graph_.shape(input).rank != graph_.shape(id).rank)
        return false;
    }
    return true;
  }

  constexpr bool can_be_stage(NodeId id) const {
    const Node& node = graph_[id];
    const int axis = axes[id];
    if (axis < 0 || node.backend != stream_.backend || node.info.type != ElementType::f32) return false;
    const int channels = sequence(id, axis).channels;
    if (channels == 0 || channels > Stream::most_channels || node.info.shape[axis] != stream_.block) return false;
    if (is_rearrangement(graph_, id)) return keeps_sequence(graph_, id, axis, stream_.batch);
    if (graph_.is<Elementwise>(id)) return is_stage_operation(graph_.as<Elementwise>(id).op);
    if (graph_.is<Slice>(id)) {
      const Shape step = graph_.as<Slice>(id).step;
      return step.rank == 0 || step == Shape::filled(step.rank, 1);
    }
    return !stays_out_[id] && is_pointwise_product(id) && channels == node.info.shape[-1] &&
           sequence(graph_.input(id, 0), operand_axis(id, 0)).channels == input_channels(graph_, id) &&
           stream_.suits(channels, graph_.input_shape(id, 1).size());
  }

  constexpr bool is_pointwise_product(NodeId id) const {
    if (graph_.is<Conv2d>(id)) {
      return line_axis(graph_, id) == axes[id] && graph_.as<Conv2d>(id).kernel == 1 &&
             graph_.shape(id)[0] == stream_.batch;
    }
    return (graph_.is<Dense>(id) || graph_.is<MatMul>(id)) && graph_.input_shape(id, 1).rank == 2 &&
           graph_.has_constant_parameters(id) && axes[id] < graph_.shape(id).rank - 1;
  }

  const Graph& graph_;
  Stream stream_;
  List<int> follows_;  // By node, the latest chain that it depends on.
  List<int> other_readers_;
  List<bool> stays_out_;
  int stages_ = 0;  // These two are of the latest chain.
  int gain_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail
