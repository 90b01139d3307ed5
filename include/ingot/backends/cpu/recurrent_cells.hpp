// One step of one panel of RNN, GRU or LSTM cells, whose sums go from the registers straight into the gates.
#pragma once

#include "ingot/backends/cpu/gate_functions.hpp"

namespace ingot::detail::cpu {

/// One step's tensors for one sequence.
struct CellTensors {
  const float* input = nullptr;  // [gates, H] or [features]
  const float* extra = nullptr;  // [H]: the LSTM's last cell state, or the GRU's recurrent bias.
  const float* last_hidden = nullptr;
  float* hidden = nullptr;
  float* cell = nullptr;
};

/// The `Vectors` vectors of cells from `first` on, of `width` in all. `features` is that of `RecurrentSteps`.
template <class Arch, int Vectors>
struct CellPanel {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  using Gate = GateFunctions<Arch>;

  const float* rows = nullptr;  ///< The next row of the packed weights.
  CellTensors tensors = {};
  int first = 0;
  int width = 0;
  int features = 0;

  [[gnu::always_inline]] void rnn() {
    Batch sums[Vectors];
    project(sums, 0);
    accumulate(sums, tensors.last_hidden, width);
    INGOT_UNROLL for (int i = 0; i < Vectors; ++i) store(tensors.hidden, i, Gate::tanh(sums[i]));
  }

  /// The gates are update, reset and candidate.
  [[gnu::always_inline]] void gru() {
    Batch sums[3 * Vectors];
    Batch projected[Vectors];
    project(sums, 0);
    INGOT_UNROLL for (int i = 0; i < Vectors; ++i) {
      projected[i] = sums[2 * Vectors + i];
      sums[2 * Vectors + i] = load(tensors.extra, i);
    }
    accumulate(sums, tensors.last_hidden, width);
    // A core looks only so far ahead, so the functions that do not depend on each other stand together.
    INGOT_UNROLL for (int i = 0; i < 2 * Vectors; ++i) sums[i] = S::pinned(Gate::sigmoid(sums[i]));
    INGOT_UNROLL for (int i = 0; i < Vectors; ++i) {
      const Batch candidate = Gate::tanh(S::multiply_add(sums[Vectors + i], sums[2 * Vectors + i], projected[i]));
      store(tensors.hidden, i, S::multiply_add(sums[i], load(tensors.last_hidden, i) - candidate, candidate));
    }
  }

  /// The gates are input, forget, candidate and output. Sums wait for loads and the functions for arithmetic, so the
  /// output gate is summed last, in pieces between the functions that give the new cell state and its tanh.
  [[gnu::always_inline]] void lstm() {
    alignas(64) float sums[3 * Vectors][S::lanes];
    sum_first_gates(sums);
    const auto* early = opaque(+sums);  // Or GCC keeps them in memory while it sums them, too.
    const auto gate = [&](int index, int i)
                          __attribute__((always_inline)) { return S::load(early[index * Vectors + i]); };
    Batch cells[Vectors];
    Batch output[Vectors];
    project(output, 3);
    INGOT_UNROLL for (int piece = 0; piece < 2 * Vectors; ++piece) {
      const int begin = width * piece / (2 * Vectors);
      accumulate(output, tensors.last_hidden + begin, width * (piece + 1) / (2 * Vectors) - begin);
      const int i = piece % Vectors;
      if (piece < Vectors) {
        const Batch added = Gate::sigmoid(gate(0, i)) * Gate::tanh(gate(2, i));
        cells[i] = S::pinned(S::multiply_add(Gate::sigmoid(gate(1, i)), load(tensors.extra, i), added));
        store(tensors.cell, i, cells[i]);
      } else {
        cells[i] = S::pinned(Gate::tanh(cells[i]));
      }
    }
    INGOT_UNROLL for (int i = 0; i < Vectors; ++i) store(tensors.hidden, i, cells[i] * Gate::sigmoid(output[i]));
  }

 private:
  [[gnu::always_inline]] void sum_first_gates(float (&to)[3 * Vectors][S::lanes]) {
    Batch sums[3 * Vectors];
    project(sums, 0);
    accumulate(sums, tensors.last_hidden, width);
    INGOT_UNROLL for (int i = 0; i < 3 * Vectors; ++i) S::store(to[i], sums[i]);
  }

  [[gnu::always_inline]] Batch load(const float* cells, int vector) const {
    const int at = first + vector * S::lanes;
    return S::load(cells + at, width - at);
  }

  [[gnu::always_inline]] void store(float* cells, int vector, Batch values) const {
    const int at = first + vector * S::lanes;
    S::store(cells + at, values, width - at);
  }

  /// Starts the sums of the gates from `gate` on with the input's share.
  template <int Count>
  [[gnu::always_inline]] void project(Batch (&sums)[Count], int gate) {
    if (features == 0) {
      INGOT_UNROLL for (int i = 0; i < Count; ++i) {
        sums[i] = load(tensors.input + (gate + i / Vectors) * width, i % Vectors);
      }
      return;
    }
    INGOT_UNROLL for (int i = 0; i < Count; ++i) sums[i] = S::load(rows + i * S::lanes);
    rows += Count * S::lanes;
    accumulate(sums, tensors.input, features);
  }

  /// Adds the next `depth` rows, each times one of the `values`.
  template <int Count>
  [[gnu::always_inline]] void accumulate(Batch (&sums)[Count], const float* values, int depth) {
#pragma GCC unroll 4
    for (int k = 0; k < depth; ++k, rows += Count * S::lanes) {
      const Batch value = S::pinned(Batch(values[k]));
      INGOT_UNROLL for (int i = 0; i < Count; ++i) {
        sums[i] = S::multiply_add(value, S::load(rows + i * S::lanes), sums[i]);
      }
    }
  }
};

}  // namespace ingot::detail::cpu
