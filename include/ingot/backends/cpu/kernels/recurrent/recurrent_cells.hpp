// One step of one panel of RNN, GRU or LSTM cells, whose sums go from the registers straight into the gates.
#pragma once

#include <algorithm>
#include <span>

#include "ingot/backends/cpu/isa/barriers.hpp"
#include "ingot/backends/cpu/math/gate_functions.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// What a gate's sum is multiplied by. For a sigmoid that is done to its weights as they are packed.
constexpr float gate_scale(int gates, int gate) { return gates == 1 || gate == 2 ? 1 : sigmoid_scale; }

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
  float cell_limit = 0;

  [[gnu::always_inline]] void rnn() {
    auto sums = projected<1>(0);
    accumulate(sums, tensors.factors.data(), depth());
    INGOT_UNROLL for (int i = 0; i < Vectors; ++i) store(tensors.hidden, i, Gate::tanh({sums.total(0, i)}).value()[0]);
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
      gates[i / Vectors][i % Vectors] = Gate::closing_sigmoid(sums.total(i / Vectors, i % Vectors));
    }
    INGOT_UNROLL for (int i = 0; i < Vectors; ++i) {
      const Batch candidate = Gate::tanh({S::multiply_add(gates[1][i], sums.total(2, i), from_input[i])}).value()[0];
      store(tensors.hidden, i, S::multiply_add(gates[0][i], load(tensors.last_hidden, i) - candidate, candidate));
    }
  }

  /// The gates are input, forget, candidate and output. The output gate is summed last, while the new cell state is
  /// under way.
  [[gnu::always_inline]] void lstm() {
    auto sums = projected<3>(0);
    accumulate(sums, tensors.factors.data(), depth());
    Batch totals[4 * Vectors];
    INGOT_UNROLL for (int i = 0; i < 3 * Vectors; ++i) totals[i] = sums.total(i / Vectors, i % Vectors);
    if constexpr (has_many_registers || Vectors == 2) {
      finish_lstm_in_pieces(totals);
    } else {
      finish_lstm_by_gates(opaque(+totals));  // Or GCC would keep them in memory while it sums them, too.
    }
  }

 private:
  static constexpr bool has_many_registers = S::registers == 32;

  /// Sums wait for loads and the functions for arithmetic, so pieces of the last sum stand between the functions.
  [[gnu::always_inline]] void finish_lstm_in_pieces(const Batch* gates) {
    Batch cells[Vectors];
    auto output = projected<1>(3);
    INGOT_UNROLL for (int piece = 0; piece < 2 * Vectors; ++piece) {
      const int i = piece % Vectors;
      if (piece < Vectors) {
        cells[i] = (Gate::sigmoid({gates[i]}) * Gate::tanh({gates[2 * Vectors + i]})).value()[0];
      } else {
        const Batch forget = Gate::sigmoid({gates[Vectors + i]}).value()[0];
        cells[i] = S::pinned(limited(S::multiply_add(forget, load(tensors.extra, i), cells[i])));
        store(tensors.cell, i, cells[i]);
      }
      const int begin = depth() * piece / (2 * Vectors);
      accumulate(output, tensors.factors.data() + begin, depth() * (piece + 1) / (2 * Vectors) - begin);
    }
    INGOT_UNROLL for (int i = 0; i < Vectors; ++i) {
      store(tensors.hidden, i, (Gate::tanh({cells[i]}) * Gate::sigmoid({output.total(0, i)})).value()[0]);
    }
  }

  /// Four vectors of cells in 16 registers leave room for one function at a time, on all of its gate. Results wait in
  /// the places of sums that are used up, as the compiler's own spills would be more.
  [[gnu::always_inline]] void finish_lstm_by_gates(Batch* places) {
    using All = GateFunctions<Arch, Vectors>;
    const auto at = [places](int place) __attribute__((always_inline)) {
      typename All::Values values;
      const Batch* const from = opaque(places) + place * Vectors;
      INGOT_UNROLL for (int i = 0; i < Vectors; ++i) values[i] = from[i];
      return values;
    };
    const auto put = [places](int place, const typename All::Values& values) __attribute__((always_inline)) {
      INGOT_UNROLL for (int i = 0; i < Vectors; ++i) places[place * Vectors + i] = values[i];
    };
    auto candidate = All::tanh(at(2));
    put(2, candidate.above);
    put(3, candidate.below);
    auto input = All::sigmoid(at(0));
    put(0, (input * typename All::Ratio{at(2), at(3)}).value());
    auto forget = All::sigmoid(at(1)).value();
    auto cells = at(0);
    INGOT_UNROLL for (int i = 0; i < Vectors; ++i) {
      cells[i] = limited(S::multiply_add(forget[i], load(tensors.extra, i), cells[i]));
      store(tensors.cell, i, cells[i]);
    }
    put(0, cells);
    auto output = projected<1>(3);
    accumulate(output, tensors.factors.data(), depth());
    INGOT_UNROLL for (int i = 0; i < Vectors; ++i) places[Vectors + i] = output.total(0, i);
    INGOT_UNROLL for (int i = 0; i < Vectors; i += 2) {
      using Pair = GateFunctions<Arch, 2>;
      const Batch* const from = opaque(places) + i;
      auto squashed = Pair::tanh({from[0], from[1]});
      auto hidden = (Pair::sigmoid({from[Vectors], from[Vectors + 1]}) * squashed).value();
      store(tensors.hidden, i, hidden[0]);
      store(tensors.hidden, i + 1, hidden[1]);
    }
  }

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

  [[gnu::always_inline]] Batch limited(Batch cells) const {
    if (cell_limit == 0) [[likely]]
      return cells;
    return S::at_most(S::at_least(cells, Batch(-cell_limit)), Batch(cell_limit));
  }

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
  template <int Gates>
  [[gnu::always_inline]] Sums<Gates, copies_for(Gates)> projected(int first_gate) {
    Sums<Gates, copies_for(Gates)> sums;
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
