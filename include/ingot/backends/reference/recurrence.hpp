// Reference RNN, GRU and LSTM.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ingot/backends/reference/elementwise.hpp"
#include "ingot/backends/reference/sums.hpp"
#include "ingot/layers/recurrence.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

/// One step of one sequence.
template <class T>
struct RecurrentStep {
  const Recurrence& layer;
  int units = 0;
  const T* weight = nullptr;  // [gates * H, H]
  const T* extra = nullptr;
  const T* projected = nullptr;  // [gates * H]
  const T* before[2] = {};       // The states, each [H].
  T* after[2] = {};              // The planes, each [H].

  void run() const {
    if (layer.cell == Cell::gru) {
      for (int unit = 0; unit < units; ++unit) after[1][unit] = static_cast<T>(gate(1, unit) * before[0][unit]);
    }
    for (int unit = 0; unit < units; ++unit) {
      after[0][unit] = static_cast<T>(layer.is_lstm()           ? lstm(unit)
                                      : layer.cell == Cell::rnn ? activated(sum(0, unit))
                                                                : gru(unit));
    }
  }

  static double limited(double x, double bound) { return bound > 0 ? limit(x, -bound, bound) : x; }
  double recurrent(int index, int unit, const T* state) const {
    return dot<T>({weight + (index * units + unit) * units}, {state}, units);
  }
  double sum(int index, int unit) const { return projected[index * units + unit] + recurrent(index, unit, before[0]); }
  double gate(int index, int unit, double more = 0) const {
    return formula(layer.gate, limited(sum(index, unit) + more, layer.gate_limit), 0);
  }
  double activated(double x) const { return formula(layer.activation, limited(x, layer.gate_limit), 0); }

  double gru(int unit) const {
    const double update = gate(0, unit);
    const double past = layer.cell == Cell::gru ? recurrent(2, unit, after[1])
                                                : gate(1, unit) * (recurrent(2, unit, before[0]) + extra[unit]);
    return update * before[0][unit] + (1 - update) * activated(projected[2 * units + unit] + past);
  }

  double lstm(int unit) const {
    const auto peep = [&](int row, double cell) { return layer.has_extra() ? extra[row * units + unit] * cell : 0; };
    const double old = before[1][unit];
    const double cell = limited(
        gate(1, unit, peep(1, old)) * old + gate(0, unit, peep(0, old)) * activated(sum(2, unit)), layer.cell_limit);
    after[1][unit] = static_cast<T>(cell);
    return gate(3, unit, peep(2, cell)) * formula(layer.activation, cell, 0);
  }
};

template <class T>
Status compute(const Recurrence& layer, Inputs inputs, const OutputRef& output) {
  const auto [steps, batch, width] = inputs[0].shape().around(1);
  const int units = output.shape()[-1];
  RecurrentStep<T> step{layer, units, inputs[1].as<T>(), layer.has_extra() ? inputs[3].as<T>() : nullptr};
  for (int sequence = 0; sequence < batch; ++sequence) {
    const std::int64_t length = layer.has_lengths ? load_integer(inputs.back(), sequence) : steps;
    if (length < 0 || length > steps) return Status::invalid_data;
    for (int i = 0; i < 2; ++i) step.before[i] = inputs[2].as<T>() + (i % layer.states() * batch + sequence) * units;
    for (int done = 0; done < steps; ++done) {
      const int time = layer.reverse ? steps - 1 - done : done;
      step.projected = inputs[0].as<T>() + (time * batch + sequence) * width;
      for (int i = 0; i < layer.planes(); ++i) {
        step.after[i] = output.as<T>() + ((i * steps + time) * batch + sequence) * units;
        if (time >= length) std::copy_n(step.before[i], units, step.after[i]);
      }
      if (time < length) step.run();
      std::copy_n(step.after, layer.states(), step.before);
    }
  }
  return Status::ok;
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
