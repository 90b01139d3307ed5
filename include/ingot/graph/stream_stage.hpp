// One stage of a `StreamChain`.
#pragma once

#include "ingot/layers/elementwise.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The distances, in floats, between neighbours in a sequence.
struct SequenceStrides {
  int batch = 0;
  int step = 0;
  int channel = 0;

  constexpr bool operator==(const SequenceStrides&) const = default;
};

/// Stages work on *rows* of scratch. A row holds consecutive steps of one channel.
enum class StageKind : unsigned char {
  none,
  read,      ///< From an input of the node, which may broadcast, into rows.
  write,     ///< From rows into the node's output.
  remember,  ///< From rows into a ring.
  convolve,  ///< A convolution over a ring, or with one tap over rows. It may add `other`.
  repeat,    ///< One row into many.
  gate,      ///< tanh(from) * sigmoid(other)
  map,       ///< The step's elementwise operation.
};

/// All defaults are zeros, which a compiler leaves out of the name of a template's instance.
struct StreamStage {
  StageKind kind = StageKind::none;
  bool adds = false;
  int rows = 0;  ///< How many it gives, or for `write` and `remember` takes.
  int to = 0;    ///< The first rows of the result and of the operands.
  int from = 0;
  int other = 0;
  int total = 0;   ///< With `adds`, a gate or a tanh also adds its result to these rows, as a skip connection does.
  int input = 0;   ///< Which of the node's inputs is read.
  int filter = 0;  ///< Where [rows, kernel, channels / groups] starts among the weights.
  int bias = 0;    ///< Likewise, or 0 if there is none.
  int channels = 0;
  int groups = 0;
  int kernel = 0;
  int dilation = 0;
  int capacity = 0;              ///< Of the ring.
  int offset = 0;                ///< Of the ring among all, or of the result in the output.
  SequenceStrides strides = {};  ///< In the input, the output or the ring.

  constexpr bool operator==(const StreamStage&) const = default;
};

/// The most stages in a chain.
INGOT_HIDDEN inline constexpr int max_stages = 128;

/// Whether an operation can be a stage. The rarer ones are left out, as each adds code to every `DynamicNetwork`.
constexpr bool is_stage_operation(Op op) {
  return op <= Op::rsqrt || op == Op::sin || op == Op::prelu || (op >= Op::add && op <= Op::maximum);
}

}  // namespace ingot::inline INGOT_ABI::detail
