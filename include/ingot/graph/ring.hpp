// Where a plan keeps the history of a convolution, so that a run need not move it.
#pragma once

#include <cstdint>

#include "ingot/graph/stream_stage.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// All rings of a plan lie in one state, which is written in place. Step `n` of a stream is at the position
/// `n % capacity`, and an ordinary state counts the steps so far. A ring has room for its history and a block, so a run
/// writes only beyond the history, and one that fails changes nothing.
///
/// The history's own state stays in the graph, with its name and shape, but no kernel touches it. `load` and `store`
/// copy between the two forms.
struct Ring {
  int capacity = 0;  ///< 0 for a state that is not a history in a ring.
  int mirrored = 0;  ///< So many of the first positions are repeated after the last, so that a read need not wrap.
  int offset = 0;    ///< Of position 0, in floats.
  SequenceStrides strides = {};
  int batch = 0;
  int steps = 0;
  int channels = 0;
  SequenceStrides own_strides = {};  ///< In the history's own state.
  int rings_state = 0;               ///< Which of the graph's states holds the rings, and which the count.
  int count_state = 0;

  void load(const float* rings, std::int64_t count, float* history) const {
    for_each(count, [&](int own, int in_ring, int /*position*/) { history[own] = rings[in_ring]; });
  }

  void store(const float* history, std::int64_t count, float* rings) const {
    for_each(count, [&](int own, int in_ring, int position) {
      rings[in_ring] = history[own];
      if (position < mirrored) rings[in_ring + capacity * strides.step] = history[own];
    });
  }

 private:
  void for_each(std::int64_t count, const auto& visit) const {
    int position = static_cast<int>((count + capacity - steps) % capacity);
    for (int step = 0; step < steps; ++step, position = position + 1 == capacity ? 0 : position + 1) {
      for (int member = 0; member < batch; ++member) {
        const int own = member * own_strides.batch + step * own_strides.step;
        const int in_ring = offset + member * strides.batch + position * strides.step;
        for (int i = 0; i < channels; ++i)
          visit(own + i * own_strides.channel, in_ring + i * strides.channel, position);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
