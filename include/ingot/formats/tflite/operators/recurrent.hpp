// TFLite's recurrent operators.
#pragma once

#include <initializer_list>
#include <string>

#include "ingot/formats/tflite/call.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

inline void require_absent(const Call& call, int first, int last, const std::string& feature) {
  for (int i = first; i <= last; ++i) {
    if (call.has_input(i) && !call.model.is_empty(call.input(i))) fail(feature + " is not implemented");
  }
}

/// States are variables, which are imported as zeros.
inline void require_zero_state(const Call& call, std::initializer_list<int> inputs) {
  for (const int i : inputs) {
    if (call.has_input(i) && call.model.graph()[call.input(i)].layer != Layer(Fill{call.shape(i)})) {
      fail("a state that is not a variable is not implemented");
    }
  }
}

/// Runs a layer over the first input, from a state of zeros. `weights` are those of `Recurrent`, less the state.
inline NodeId run_sequence(Call& call, const Recurrence& layer, Nodes weights, bool time_major) {
  const Axes order = time_major ? Axes{0, 1, 2} : Axes{1, 0, 2};
  const NodeId x = call.model.transpose(call.input(), order);
  const Shape shape = spliced(call.model.shape(x), 2, 3, {call.model.shape(weights[2]).with_rank(1)[-1]});
  weights.insert(weights.begin() + 3, call.add(Fill{{layer.states(), shape[1], shape[2]}}, {}));
  weights.insert(weights.begin(), x);
  const NodeId hidden = call.part(call.model.add(Recurrent{layer}, weights), 0, 0, 1);
  return call.model.transpose(call.model.reshape(hidden, shape), order);
}

inline NodeId run_rnn(Call& call, int first, bool reverse) {
  require_zero_state(call, {first + 3});
  const Recurrence layer{.cell = Cell::rnn, .reverse = reverse, .activation = call.activation(1)};
  return run_sequence(call, layer, {call.input(first), call.input(first + 2), call.input(first + 1)}, call.flag(0));
}

/// From `first` on come four input weights, four recurrent weights, three peepholes, four biases and a projection.
inline NodeId run_lstm(Call& call, int first, bool reverse, bool time_major) {
  call.ignore({2});  // The projection's limit.
  require_absent(call, first + 15, first + 16, "a projection");
  // With no input gate of its own it is 1 - f, which is the sigmoid of the forget gate's negated input.
  const auto gates = [&](int index, int count) {
    Nodes parts{call.has_input(first) ? call.input(index) : call.add(Elementwise{Op::negate}, {call.input(index + 1)})};
    for (int i = 1; i < count; ++i) parts.push_back(call.input(index + i));
    return call.model.add(Concat{0}, parts);
  };
  Nodes weights{gates(first, 4), gates(first + 11, 4), gates(first + 4, 4)};
  const bool has_peepholes = call.has_input(first + 9);
  if (has_peepholes) weights.push_back(call.model.reshape(gates(first + 8, 3), {3, -1}));
  const Recurrence layer{.cell = has_peepholes ? Cell::peephole_lstm : Cell::lstm,
                         .reverse = reverse,
                         .activation = call.activation(0),
                         .cell_limit = call.option<float>(1)};
  return run_sequence(call, layer, weights, time_major);
}

inline Nodes both_directions(Call& call, const Nodes& outputs, int merge_field) {
  return call.flag(merge_field) ? Nodes{call.model.add(Concat{}, outputs)} : outputs;
}

// The last option of each says how activations would be quantised.

inline Nodes rnn(Call& call) {
  call.ignore({2});
  return {run_rnn(call, 1, false)};
}

inline Nodes bidirectional_rnn(Call& call) {
  call.ignore({3});
  require_absent(call, 9, 11, "an auxiliary input");
  return both_directions(call, {run_rnn(call, 1, false), run_rnn(call, 5, true)}, 2);
}

inline Nodes lstm(Call& call) {
  call.ignore({4});
  if (call.flag(5)) fail("diagonal recurrent weights are not implemented");
  require_zero_state(call, {18, 19});
  require_absent(call, 20, 23, "layer norm in the cell");
  return {run_lstm(call, 1, false, call.flag(3))};
}

inline Nodes bidirectional_lstm(Call& call) {
  call.ignore({5});
  require_zero_state(call, {35, 36, 37, 38});
  require_absent(call, 39, 47, "an auxiliary input");
  const bool time_major = call.flag(4, true);
  return both_directions(call, {run_lstm(call, 1, false, time_major), run_lstm(call, 18, true, time_major)}, 3);
}

inline constexpr Operator recurrent_operators[] = {
    {"BIDIRECTIONAL_SEQUENCE_LSTM", bidirectional_lstm, "lstm", 69},
    {"BIDIRECTIONAL_SEQUENCE_RNN", bidirectional_rnn, "rnn", 70},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", lstm, "lstm", 71},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", rnn, "rnn", 31},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
