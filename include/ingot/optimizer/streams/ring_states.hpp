// Moves histories into rings, and adds the states that those need.
#pragma once

#include <algorithm>

#include "ingot/optimizer/streams/follow_filled_steps.hpp"

namespace ingot::inline INGOT_ABI::detail {

class RingStates {
 public:
  /// What the kernels read for blocks of one length.
  struct Clock {
    Extent block = 0;
    int state = 0;
    NodeId count = 0;
    NodeId filled = 0;
  };

  constexpr RingStates(Editor& editor, int backend) : editor_(editor), graph_(editor.graph), backend_(backend) {}

  /// The state that holds all rings. There is one after the first `place`.
  constexpr NodeId rings() const { return graph_.state(rings_state_).node; }

  constexpr Clock clock(Extent block) {
    for (const Clock& known : clocks_) {
      if (known.block == block) return known;
    }
    const int state = add_state({ElementType::i64, {1}}, Keeps::step_count, "steps so far");
    NodeId filled = filled_input(graph_, block);
    if (filled < 0) filled = editor_.add(Fill{}, {}, {});
    const NodeId count = graph_.state(state).node;
    const NodeId next = editor_.add(CountSteps{block}, graph_[count].info, {count, filled});
    graph_.nodes[next].backend = backend_;
    next_of(state) = next;
    clocks_.push_back({block, state, count, filled});
    return clocks_.back();
  }

  /// Whether the state would stay within the limit on a tensor, whichever layout the ring gets.
  constexpr bool has_room(const History& history) const {
    constexpr int most_margins = 512;
    const std::int64_t length = std::int64_t{history.steps} + history.block + most_margins;
    return size_ + length * history.batch * channels_of(history) <= max_elements;
  }

  /// A ring with the channels of each step side by side.
  constexpr Ring by_steps(const History& history) {
    const int channels = channels_of(history);
    const int capacity = history.steps + history.block;
    return place(history, {.capacity = capacity, .strides = {capacity * channels, channels, 1}});
  }

  /// A ring with a row for each channel, which is written in whole vectors, `span` steps at most at a time.
  ///
  /// What is written near one end is written again a capacity away, so a row has a span before it and two after it.
  /// Rows lie an odd number of cache lines apart, or they would compete for the same sets.
  constexpr Ring by_channels(const History& history, int span, int lanes) {
    constexpr int line = 16;
    const int capacity = round_up(history.steps + round_up(history.block, lanes), span);  // Two spans at least.
    const int row = (divide_up(capacity + 3 * span, line) | 1) * line;
    return place(history, {capacity, span, span, {row * channels_of(history), 1, row}});
  }

 private:
  constexpr int channels_of(const History& history) const {
    return SequenceShape::of(graph_.shape(history.joined), history.axis, history.batch).channels;
  }

  constexpr NodeId& next_of(int state) { return graph_.outputs[graph_.output_count() + state].node; }

  /// It is its own next value.
  constexpr int add_state(const TensorInfo& info, Keeps keeps, const char* name) {
    const NodeId id = graph_.declare_state(info, graph_.intern(name));
    editor_.uses.push_back(1);
    graph_.nodes[id].layer = Layer(Input{info, keeps});
    graph_.outputs.back().awaits_update = false;
    return graph_.state_count() - 1;
  }

  /// `ring` has its layout, with an offset from the start of its own memory.
  constexpr Ring place(const History& history, Ring ring) {
    if (rings_state_ < 0) rings_state_ = add_state({}, Keeps::rings, "rings of histories");
    ring.offset += size_;
    size_ += round_up(history.batch * ring.strides.batch, 16);
    Node& all = graph_.nodes[rings()];
    all.info.shape = {size_};
    all.layer = Layer(Input{all.info, Keeps::rings});

    const NodeId own = graph_.state(history.state).node;
    ring.batch = history.batch;
    ring.steps = history.steps;
    ring.channels = channels_of(history);
    ring.own_strides = {ring.channels, 0, 1};
    if (history.steps > 1) {
      const Shape& shape = graph_.shape(own);
      ring.own_strides = SequenceShape::of(shape, history.state_axis, history.batch).among(strides_of(shape));
    }
    ring.rings_state = rings_state_;
    ring.count_state = clock(history.length).state;
    next_of(history.state) = own;
    return graph_.inputs[graph_.input_count() + history.state].ring = ring;
  }

  Editor& editor_;
  Graph& graph_;
  int backend_;
  int rings_state_ = -1;
  int size_ = 0;
  List<Clock> clocks_;
};

}  // namespace ingot::inline INGOT_ABI::detail
