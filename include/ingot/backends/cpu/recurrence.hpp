// The step-by-step part of an RNN, a GRU or an LSTM.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/gate_functions.hpp"
#include "ingot/backends/cpu/problem.hpp"
#include "ingot/graph/graph.hpp"
#include "ingot/graph/kernel.hpp"

namespace ingot::detail::cpu {

/// A unit of work is one sequence. A panel holds all gates of a few vectors of cells, so their sums go from the
/// registers straight into the gates.
struct RecurrentSteps {
  Cell cell = Cell::lstm;
  bool reverse = false;
  int steps = 1;
  int batch = 1;
  int width = 1;  ///< The number of cells.
  int lanes = 1;
  /// Unless 0, the input has not been projected: it has this many features, and the last two inputs are the weight and
  /// the bias that project it.
  int features = 0;

  /// The forms that PyTorch and Keras make.
  static constexpr bool takes(const Graph& graph, NodeId id) {
    const auto layer = graph.as<Recurrence>(id);
    return layer == Recurrence{.cell = layer.cell, .reverse = layer.reverse} && layer.cell != Cell::gru &&
           layer.cell != Cell::peephole_lstm && graph[graph.input(id, 1)].constant;
  }

  static constexpr RecurrentSteps of(Machine machine, const Graph& graph, NodeId id) {
    const auto layer = graph.as<Recurrence>(id);
    const Shape& x = graph.input_shape(id, 0);
    const bool projects = graph[id].inputs.count > layer.arity();
    return {layer.cell, layer.reverse, x[0], x[1], graph.shape(id)[-1], machine.lanes, projects ? x[2] : 0};
  }

  static constexpr int gates_of(Cell kind) { return Recurrence{kind}.gates(); }
  /// The vectors of cells in a panel: enough sums to hide the latency of a multiply-add.
  static constexpr int vectors_of(Cell kind) { return kind == Cell::rnn ? 4 : 2; }
  static constexpr Cell cell_of(const RecurrentSteps& layer) { return layer.cell; }

  constexpr int panel_cells() const { return vectors_of(cell) * lanes; }
  constexpr int panel_columns() const { return gates_of(cell) * panel_cells(); }
  constexpr int panel_rows() const { return (features > 0 ? 1 + features : 0) + width; }
  constexpr int projection_input() const { return Recurrence{cell}.arity(); }
  constexpr int units() const { return batch; }
  constexpr std::int64_t cycles() const {
    return (static_cast<std::int64_t>(packed_size()) / lanes / 2 + 4 * width) * steps * batch;
  }
  constexpr KernelInfo info() const { return {"recurrent", 1, panel_columns()}; }
  constexpr std::size_t packed_size() const {
    return std::size_t{1} * divide_up(width, panel_cells()) * panel_rows() * panel_columns();
  }
  constexpr unsigned packed_inputs() const { return features > 0 ? 0b10U | 0b11U << projection_input() : 0b10U; }

  /// Each matrix [gates, cells, depth] gives `depth` rows of each panel, and a row is [gates, cells of the panel].
  template <class Arch>
  void pack(Constants constants, float* to) const {
    const auto add_rows = [&](int input, int depth, int first) {
      const float* matrix = constants[input].ref().as();
      for (int k = 0; k < depth; ++k) {
        for (int column = 0; column < panel_columns(); ++column) {
          const int at = first + column % panel_cells();
          *to++ = at < width ? matrix[(column / panel_cells() * width + at) * depth + k] : 0;
        }
      }
    };
    for (int first = 0; first < width; first += panel_cells()) {
      if (features > 0) add_rows(projection_input() + 1, 1, first);
      if (features > 0) add_rows(projection_input(), features, first);
      add_rows(1, width, first);
    }
  }

  /// One step's tensors for one sequence.
  struct Tensors {
    const float* input = nullptr;  // [gates, H] or [features]
    const float* extra = nullptr;  // [H]: the LSTM's last cell state, or the GRU's recurrent bias.
    const float* last_hidden = nullptr;
    float* hidden = nullptr;
    float* cell = nullptr;
  };

  /// Adds `depth` rows of a panel, each times one of the `values`. Returns the next row.
  template <class S, int Count>
  [[gnu::always_inline]] static const float* accumulate(typename S::Batch (&sums)[Count], const float* rows,
                                                        const float* values, int depth) {
#pragma GCC unroll 2
    for (int k = 0; k < depth; ++k, rows += Count * S::lanes) {
      const typename S::Batch value(values[k]);
      INGOT_UNROLL for (int i = 0; i < Count; ++i) sums[i] =
          S::multiply_add(value, S::load(rows + i * S::lanes), sums[i]);
    }
    return rows;
  }

  /// The cells of one panel, from `first` on. An LSTM leaves its output gate in `hidden`.
  template <class Arch, Cell Kind>
  [[gnu::always_inline]] static void step_panel(const float* rows, const Tensors& tensors, int first, int width,
                                                int features) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    constexpr int vectors = vectors_of(Kind);
    constexpr int count = gates_of(Kind) * vectors;
    const int rest = width - first;
    Batch sums[count];
    if (features > 0) {
      INGOT_UNROLL for (int i = 0; i < count; ++i) sums[i] = S::load(rows + i * S::lanes);
      rows = accumulate<S>(sums, rows + count * S::lanes, tensors.input, features);
    } else {
      INGOT_UNROLL for (int i = 0; i < count; ++i) {
        const int at = i % vectors * S::lanes;
        sums[i] = S::load(tensors.input + i / vectors * width + first + at, rest - at);
      }
    }
    [[maybe_unused]] Batch projected[vectors];
    if constexpr (Kind == Cell::gru_reset_after) {
      INGOT_UNROLL for (int i = 0; i < vectors; ++i) {
        projected[i] = sums[2 * vectors + i];
        sums[2 * vectors + i] = S::load(tensors.extra + first + i * S::lanes, rest - i * S::lanes);
      }
    }
    accumulate<S>(sums, rows, tensors.last_hidden, width);

    // A core looks only so far ahead, so the functions that do not depend on each other stand together.
    INGOT_UNROLL for (int i = 0; i < count; ++i) {
      if (Kind == Cell::gru_reset_after && i / vectors == 2) continue;
      sums[i] =
          S::pinned(Kind == Cell::rnn || i / vectors == 2 ? gate_tanh<Arch>(sums[i]) : gate_sigmoid<Arch>(sums[i]));
    }
    INGOT_UNROLL for (int i = 0; i < vectors; ++i) {
      const int at = first + i * S::lanes;
      Batch hidden = sums[count - vectors + i];
      if constexpr (Kind == Cell::lstm) {
        const Batch kept = sums[vectors + i] * S::load(tensors.extra + at, width - at);
        S::store(tensors.cell + at, S::multiply_add(sums[i], sums[2 * vectors + i], kept), width - at);
      } else if constexpr (Kind == Cell::gru_reset_after) {
        const Batch candidate = gate_tanh<Arch>(S::multiply_add(sums[vectors + i], hidden, projected[i]));
        hidden = S::multiply_add(sums[i], S::load(tensors.last_hidden + at, width - at) - candidate, candidate);
      }
      S::store(tensors.hidden + at, hidden, width - at);
    }
  }

  template <class Arch, Cell Kind, class P>
  [[gnu::flatten]] static void run_cells(P layer, const float* packed, const KernelCall& call, int begin, int end) {
    using S = Simd<Arch>;
    const int width = layer->width;
    const int features = layer->features;
    for (int sequence = begin; sequence < end; ++sequence) {
      Tensors tensors{.last_hidden = call.inputs[2].as() + sequence * width};
      if (Kind == Cell::lstm) tensors.extra = tensors.last_hidden + layer->batch * width;
      if (Kind == Cell::gru_reset_after) tensors.extra = call.inputs[3].as();
      for (int step = 0; step < layer->steps; ++step) {
        const int row = (layer->reverse ? layer->steps - 1 - step : step) * layer->batch + sequence;
        tensors.input = call.inputs[0].as() + row * (features > 0 ? features : gates_of(Kind) * width);
        tensors.hidden = call.output.as() + row * width;
        if (Kind == Cell::lstm) tensors.cell = tensors.hidden + layer->steps * layer->batch * width;
        for (int first = 0; first < width; first += vectors_of(Kind) * S::lanes) {
          const float* panel = packed + std::ptrdiff_t{first} * gates_of(Kind) * layer->panel_rows();
          step_panel<Arch, Kind>(panel, tensors, first, width, features);
        }
        if constexpr (Kind == Cell::lstm) {
#pragma GCC unroll 4
          for (int at = 0; at < width; at += S::lanes) {
            const auto activated = gate_tanh<Arch>(S::load(tensors.cell + at, width - at));
            S::store(tensors.hidden + at, S::load(tensors.hidden + at, width - at) * activated, width - at);
          }
        }
        tensors.last_hidden = tensors.hidden;
        if (Kind == Cell::lstm) tensors.extra = tensors.cell;
      }
    }
  }

  template <class Arch, class P>
  static void run(P layer, const float* packed, const KernelCall& call, int begin, int end, float* /*scratch*/) {
    constexpr std::array cells{Cell::rnn, Cell::gru_reset_after, Cell::lstm};
    select_kernel<&cell_of, cells>(layer, []<Cell Kind>() { return &run_cells<Arch, Kind, P>; })(layer, packed, call,
                                                                                                 begin, end);
  }
};

}  // namespace ingot::detail::cpu
