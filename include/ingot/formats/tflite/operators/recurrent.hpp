// TFLite's recurrent operators. Each starts from its variable tensors and updates them, so those become states.
#pragma once

#include <functional>
#include <string>

#include "ingot/formats/import/control_flow.hpp"
#include "ingot/formats/tflite/operators/integer_lstm.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

inline void require_absent(const Call& call, int first, int last, const std::string& feature) {
  for (int i = first; i <= last; ++i) {
    if (is_given(call, i)) fail(feature + " is not implemented");
  }
}

/// How an operator lays its input and output out.
enum class Steps { first, second, one };

inline Steps steps_of(bool time_major) { return time_major ? Steps::first : Steps::second; }

/// Gives `run(x)` in the operator's layout. `run` takes and gives [T, B, features].
NodeId over_steps(Call& call, NodeId x, Steps steps, const auto& run) {
  const Shape shape = call.shape(0, steps == Steps::one ? 2 : 3);
  if (steps == Steps::one) return last_step(call.model, run(call.model.reshape(x, shape.with_rank(3))));
  const Axes order = steps == Steps::first ? Axes{0, 1, 2} : Axes{1, 0, 2};
  return call.model.transpose(run(call.model.transpose(x, order)), order);
}

/// `weights` are those of `Recurrent`, less the state, whose variables are the inputs from `states` on.
inline NodeId run_sequence(Call& call, const Recurrence& layer, NodeId x, Nodes weights, int states) {
  ModelBuilder& model = call.model;
  const Shape shape{1, model.shape(x).at(1), model.shape(weights[2]).with_rank(1)[-1]};
  Nodes first;
  for (int i = 0; i < layer.states(); ++i) first.push_back(call.state(states + i, shape));
  weights.insert(weights.begin() + 3, first.size() == 1 ? first[0] : model.add(Concat{0}, first));
  weights.insert(weights.begin(), x);
  const NodeId planes = model.add(Recurrent{layer}, weights);
  for (int i = 0; i < layer.states(); ++i) {
    call.update_state(states + i, last_step(model, shorthand::item(model, planes, 0, i), layer.reverse));
  }
  return shorthand::item(model, planes, 0, 0);
}

inline NodeId run_rnn(Call& call, int first, bool reverse, Steps steps) {
  const Elementwise activation = !call.has_activation() ? Elementwise{Op::leaky_relu, 1} : call.activation();
  const Recurrence layer{.cell = Cell::rnn, .reverse = reverse, .activation = activation};
  return over_steps(call, call.input(), steps, [&](NodeId x) {
    return run_sequence(call, layer, x, {call.input(first), call.input(first + 2), call.input(first + 1)}, first + 3);
  });
}

/// An LSTM with a projection or with layer norms, neither of which `Recurrence` has, step by step.
class StepwiseLstm {
 public:
  StepwiseLstm(Call& call, const LstmInputs& places) : call_(call), model_(call.model), places_(places) {}

  NodeId run(NodeId x, bool reverse) {
    const Shape shape = model_.shape(x);
    const Shape recurrent = call_.shape(places_.recurrent() + 1, 2);
    h_ = call_.state(places_.states, {1, shape.at(1), recurrent[1]});
    c_ = call_.state(places_.states + 1, {1, shape.at(1), recurrent[0]});
    for (int gate = is_coupled() ? 1 : 0; gate < 4; ++gate) inputs_[gate] = product(x, places_.weights + gate);
    const Amount count = model_.extent(x, 0);
    model_.require_at_least(count, 1, "a sequence must have a step");
    const bool is_short = !count.is_open() && count.fixed() <= max_rounds;
    const NodeId steps = is_short ? unrolled(to_int(count.fixed()), reverse) : looped(count, reverse);
    call_.update_state(places_.states, h_);
    call_.update_state(places_.states + 1, c_);
    return steps;
  }

 private:
  NodeId unrolled(int count, bool reverse) {
    Nodes steps(count);
    for (int done = 0; done < count; ++done) {
      const int time = reverse ? count - 1 - done : done;
      advance([&](NodeId all) { return shorthand::part(model_, all, 0, time, 1); });
      steps[time] = h_;
    }
    return steps.size() == 1 ? h_ : model_.add(Concat{0}, steps);
  }

  NodeId looped(const Amount& count, bool reverse) {
    const NodeId end = model_.list({reverse ? -1 : count});
    const auto goes_on = [&](const Nodes& values) {
      return Nodes{call_.add(Compare{Relation::not_equal}, {values[0], end})};
    };
    const auto step = [&](const Nodes& values) {
      h_ = values[1];
      c_ = values[2];
      advance([&](NodeId all) { return call_.add(Gather{}, {all, values[0]}); });
      return Nodes{plus(values[0], model_.list({reverse ? -1 : 1})), h_, c_, h_};
    };
    const Nodes results = LoopBuilder(model_, {model_.list({reverse ? count - 1 : 0}), h_, c_}).add(goes_on, step);
    h_ = results[1];
    c_ = results[2];
    const NodeId steps = model_.reshape(results[3], spliced(model_.shape(h_), 0, 1, {count}));
    return reverse ? call_.add(Reverse{{0}}, {steps}) : steps;
  }

  bool is_coupled() const { return !is_given(call_, places_.weights); }
  NodeId plus(NodeId x, NodeId y) { return call_.add(Elementwise{Op::add}, {x, y}); }
  NodeId times(NodeId x, NodeId y) { return call_.add(Elementwise{Op::multiply}, {x, y}); }
  NodeId product(NodeId x, int weight) {
    return call_.add(Dense{call_.shape(weight, 2)[0], false}, {x, call_.input(weight)});
  }
  NodeId limited(NodeId x, std::string_view field) {
    const auto bound = call_.option<float>(field);
    return bound > 0 ? call_.add(Elementwise{Op::clamp, -bound, bound}, {x}) : x;
  }

  NodeId gate(int index) {
    NodeId sum = plus(product(h_, places_.recurrent() + index), present_[index]);
    const int peephole = places_.peepholes() + std::min(index, 2);
    if (index != 2 && is_given(call_, peephole)) sum = plus(sum, times(c_, call_.input(peephole)));
    if (has_norms(call_, places_)) {
      sum = times(call_.add(Normalise{.epsilon = 1e-8F}, {sum}), call_.input(places_.norms + index));
    }
    sum = plus(sum, call_.input(places_.biases() + index));
    return call_.add(index == 2 ? call_.activation() : Elementwise{Op::sigmoid}, {sum});
  }

  /// `pick` takes the present step out of all.
  void advance(const std::function<NodeId(NodeId)>& pick) {
    for (int gate = is_coupled() ? 1 : 0; gate < 4; ++gate) present_[gate] = pick(inputs_[gate]);
    const NodeId kept = gate(1);
    const NodeId opening = is_coupled() ? call_.add(Elementwise{Op::subtract}, {model_.scalar(1), kept}) : gate(0);
    const NodeId fresh = times(opening, gate(2));
    c_ = limited(plus(times(kept, c_), fresh), "cell_clip");
    const NodeId shown = gate(3);
    h_ = times(shown, call_.add(call_.activation(), {c_}));
    if (!is_given(call_, places_.projection())) return;
    h_ = product(h_, places_.projection());
    if (is_given(call_, places_.projection() + 1)) h_ = plus(h_, call_.input(places_.projection() + 1));
    h_ = limited(h_, "proj_clip");
  }

  Call& call_;
  ModelBuilder& model_;
  LstmInputs places_;
  NodeId inputs_[4] = {};   // What the input adds to each gate, for all steps.
  NodeId present_[4] = {};  // The same for one.
  NodeId h_ = absent;
  NodeId c_ = absent;
};

inline NodeId run_real_lstm(Call& call, const LstmInputs& places, NodeId x, bool reverse) {
  call.ignore({"proj_clip"});
  if (!call.has_activation())
    fail("it has no activation, for which LiteRT's own kernel leaves the cell out of the output");
  if (is_given(call, places.projection()) || has_norms(call, places)) return StepwiseLstm(call, places).run(x, reverse);
  // With no input gate of its own it is 1 - f, which is the sigmoid of the forget gate's negated input.
  const auto gates = [&](int index, int count) {
    Nodes parts{is_given(call, places.weights) ? call.input(index)
                                               : call.add(Elementwise{Op::negate}, {call.input(index + 1)})};
    for (int i = 1; i < count; ++i) parts.push_back(call.input(index + i));
    return call.model.add(Concat{0}, parts);
  };
  Nodes weights{gates(places.weights, 4), gates(places.biases(), 4), gates(places.recurrent(), 4)};
  const bool has_peepholes = is_given(call, places.peepholes() + 1);
  if (has_peepholes) weights.push_back(call.model.reshape(gates(places.peepholes(), 3), {3, -1}));
  const Recurrence layer{.cell = has_peepholes ? Cell::peephole_lstm : Cell::lstm,
                         .reverse = reverse,
                         .activation = call.activation(),
                         .cell_limit = call.option<float>("cell_clip")};
  return run_sequence(call, layer, x, weights, places.states);
}

inline NodeId run_lstm(Call& call, const LstmInputs& places, bool reverse, Steps steps) {
  if (!is_quantised(call.tensor(0))) {
    return over_steps(call, call.input(), steps, [&](NodeId x) { return run_real_lstm(call, places, x, reverse); });
  }
  const NodeId y = over_steps(call, call.stored(0), steps, [&](NodeId x) { return run_integer_lstm(call, places, x); });
  return from_stored(call.model, call.output(), y);
}

inline Nodes both_directions(Call& call, const Nodes& outputs) {
  return call.flag("merge_outputs") ? Nodes{call.model.add(Concat{}, outputs)} : outputs;
}

inline Nodes rnn_step(Call& call) {
  call.ignore({"asymmetric_quantize_inputs"});
  return {run_rnn(call, 1, false, Steps::one)};
}

inline Nodes rnn(Call& call) {
  call.ignore({"asymmetric_quantize_inputs"});
  return {run_rnn(call, 1, false, steps_of(call.flag("time_major")))};
}

inline Nodes bidirectional_rnn(Call& call) {
  call.ignore({"asymmetric_quantize_inputs"});
  require_absent(call, 9, 11, "an auxiliary input");
  const Steps steps = steps_of(call.flag("time_major"));
  return both_directions(call, {run_rnn(call, 1, false, steps), run_rnn(call, 5, true, steps)});
}

inline Nodes lstm_step(Call& call) {
  call.ignore({"asymmetric_quantize_inputs"});
  if (call.choice("kernel_type") != 0) fail("the basic kernel is not implemented");
  return {run_lstm(call, {}, false, Steps::one)};
}

inline Nodes lstm(Call& call) {
  call.ignore({"asymmetric_quantize_inputs"});
  if (call.flag("diagonal_recurrent_tensors")) fail("diagonal recurrent weights are not implemented");
  return {run_lstm(call, {}, false, steps_of(call.flag("time_major")))};
}

inline Nodes bidirectional_lstm(Call& call) {
  call.ignore({"asymmetric_quantize_inputs"});
  require_absent(call, 39, 47, "an auxiliary input");
  if (is_quantised(call.tensor(0))) fail("it has no fully quantised form");
  const Steps steps = steps_of(call.flag("time_major", true));
  return both_directions(call, {run_lstm(call, {1, 35, -1}, false, steps), run_lstm(call, {18, 37, -1}, true, steps)});
}

constexpr Operator stateful(Operator plain) {
  plain.has_states = true;
  return plain;
}

INGOT_HIDDEN inline constexpr Operator recurrent_operators[] = {
    stateful({"BIDIRECTIONAL_SEQUENCE_LSTM", bidirectional_lstm, "lstm", Tables::bidirectional_lstm}),
    stateful({"BIDIRECTIONAL_SEQUENCE_RNN", bidirectional_rnn, "rnn", Tables::bidirectional_rnn}),
    stateful({"LSTM", lstm_step, "dense integer_lstm", Tables::lstm}),
    stateful({"RNN", rnn_step, "dense", Tables::rnn}),
    stateful({"UNIDIRECTIONAL_SEQUENCE_LSTM", lstm, "lstm integer_lstm", Tables::sequence_lstm}),
    stateful({"UNIDIRECTIONAL_SEQUENCE_RNN", rnn, "rnn", Tables::sequence_rnn}),
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
