// One step of one panel of RNN, GRU or LSTM cells, whose sums go from the registers straight into the gates.
#pragma once

#include <algorithm>
#include <span>

#include "ingot/backends/cpu/isa/barriers.hpp"
#include "ingot/backends/cpu/math/gate_functions.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// What a gate's sum is multiplied by. A sigmoid takes half its argument, so its weights are halved as they are packed.
constexpr float gate_scale(int gates, int gate) { return gates == 1 || gate == 2 ? 1 : 0.5F; }

/// One step's tensors for one sequence.
struct CellTensors {
  const float* input = nullptr;  // [gates, H] or [features]
  const float* extra = nullptr;  // [H]: the LSTM's last cell state, or the GRU's recurrent bias.
  const float* last_hidden = nullptr;
  float* hidden = nullptr;
  float* cell = nullptr;
  std::span<const float> factors = {};  // Of the recurrent rows: `last_hidden`, or a 1 for a row of finished sums.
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
    auto sums = projected<1>(0);
    accumulate(sums, tensors.factors.data(), depth());
    INGOT_UNROLL for (int i = 0; i < Vectors; ++i) store(tensors.hidden, i, Gate::tanh(sums.total(0, i)).value());
  }

  /// The gates are update, reset and candidate.
  [[gnu::always_inline]] void gru() {
    auto sums = projected<3>(0);
    Batch from_input[Vectors];
    INGOT_UNROLL for (int i = 0; i < Vectors; ++i) {
      from_input[i] = sums.total(2, i);
      sums.set(2, i, load(tensors.extra, i));
    }
    accumulate(sums, tensors.factors.data(), depth());
    // A core looks only so far ahead, so the functions that do not depend on each other stand together.
    Batch gates[2][Vectors];
    INGOT_UNROLL for (int i = 0; i < 2 * Vectors; ++i) {
      gates[i / Vectors][i % Vectors] = S::pinned(Gate::sigmoid(sums.total(i / Vectors, i % Vectors)).value());
    }
    INGOT_UNROLL for (int i = 0; i < Vectors; ++i) {
      const Batch candidate = Gate::tanh(S::multiply_add(gates[1][i], sums.total(2, i), from_input[i])).value();
      store(tensors.hidden, i, S::multiply_add(gates[0][i], load(tensors.last_hidden, i) - candidate, candidate));
    }
  }

  /// The gates are input, forget, candidate and output. Sums wait for loads and the functions for arithmetic, so the
  /// output gate is summed last, in pieces between the functions that give the new cell state.
  [[gnu::always_inline]] void lstm() {
    auto sums = projected<3>(0);
    accumulate(sums, tensors.factors.data(), depth());
    Batch totals[3 * Vectors];
    INGOT_UNROLL for (int i = 0; i < 3 * Vectors; ++i) totals[i] = sums.total(i / Vectors, i % Vectors);
    // Where they cannot all stay in registers, GCC would keep them in memory while it sums them, too.
    const Batch* gates = has_many_registers ? totals : opaque(+totals);
    Batch cells[Vectors];
    auto output = projected<1, has_many_registers ? copies_for(1) : 1>(3);
    INGOT_UNROLL for (int piece = 0; piece < 2 * Vectors; ++piece) {
      const int i = piece % Vectors;
      if (piece < Vectors) {
        cells[i] = S::pinned((Gate::sigmoid(gates[i]) * Gate::tanh(gates[2 * Vectors + i])).value());
      } else {
        cells[i] =
            S::pinned(S::multiply_add(Gate::sigmoid(gates[Vectors + i]).value(), load(tensors.extra, i), cells[i]));
        store(tensors.cell, i, cells[i]);
      }
      const int begin = depth() * piece / (2 * Vectors);
      accumulate(output, tensors.factors.data() + begin, depth() * (piece + 1) / (2 * Vectors) - begin);
    }
    INGOT_UNROLL for (int i = 0; i < Vectors; ++i) {
      store(tensors.hidden, i, (Gate::tanh(cells[i]) * Gate::sigmoid(output.total(0, i))).value());
    }
  }

 private:
  static constexpr bool has_many_registers = S::registers == 32;

  /// A few sums would each wait for their last multiply-add, so they deal their terms out to several copies.
  static constexpr int copies_for(int gates) {
    return std::clamp((has_many_registers ? 16 : 8) / (gates * Vectors), 1, 4);
  }

  template <int Gates, int Copies>
  struct Sums {
    Batch at[Copies][Gates * Vectors];

    [[gnu::always_inline]] void set(int gate, int vector, Batch value) {
      INGOT_UNROLL for (int c = 0; c < Copies; ++c) at[c][gate * Vectors + vector] = c == 0 ? value : Batch(0.F);
    }

    [[gnu::always_inline]] Batch total(int gate, int vector) const {
      Batch sum = at[0][gate * Vectors + vector];
      INGOT_UNROLL for (int c = 1; c < Copies; ++c) sum += at[c][gate * Vectors + vector];
      return sum;
    }
  };

  int depth() const { return static_cast<int>(tensors.factors.size()); }

  [[gnu::always_inline]] Batch load(const float* cells, int vector) const {
    const int at = first + vector * S::lanes;
    return S::load(cells + at, width - at);
  }

  [[gnu::always_inline]] void store(float* cells, int vector, Batch values) const {
    const int at = first + vector * S::lanes;
    S::store(cells + at, values, width - at);
  }

  /// The input's share of the gates from `first_gate` on.
  template <int Gates, int Copies = copies_for(Gates)>
  [[gnu::always_inline]] Sums<Gates, Copies> projected(int first_gate) {
    Sums<Gates, Copies> sums;
    INGOT_UNROLL for (int i = 0; i < Gates * Vectors; ++i) {
      const int gate = i / Vectors;
      sums.set(gate, i % Vectors,
               features > 0 ? S::load(rows + i * S::lanes)
                            : load(tensors.input + (first_gate + gate) * width, i % Vectors) *
                                  gate_scale(first_gate + Gates, first_gate + gate));
    }
    if (features > 0) rows += Gates * Vectors * S::lanes;
    accumulate(sums, tensors.input, features);
    return sums;
  }

  /// Adds the next `depth` rows, each times one of the `values`.
  template <int Gates, int Copies>
  [[gnu::always_inline]] void accumulate(Sums<Gates, Copies>& sums, const float* values, int depth) {
    const auto add_row = [&](int copy, int k) __attribute__((always_inline)) {
      const Batch value = S::pinned(Batch(values[k]));
      INGOT_UNROLL for (Batch& sum : sums.at[copy]) {
        S::accumulate(sum, value, S::load(rows));
        rows += S::lanes;
      }
    };
    int k = 0;
    for (; k + 4 <= depth; k += 4) {
      INGOT_UNROLL for (int i = 0; i < 4; ++i) add_row(i % Copies, k + i);
    }
    for (; k < depth; ++k) add_row(0, k);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
