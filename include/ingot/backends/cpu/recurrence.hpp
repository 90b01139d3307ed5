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

  /// The forms that PyTorch and Keras make.
  static constexpr bool takes(const Graph& graph, NodeId id) {
    const auto layer = graph.as<Recurrence>(id);
    return layer == Recurrence{.cell = layer.cell, .reverse = layer.reverse} && layer.cell != Cell::gru &&
           layer.cell != Cell::peephole_lstm && graph[graph.input(id, 1)].constant;
  }

  static constexpr RecurrentSteps of(Machine machine, const Graph& graph, NodeId id) {
    const auto layer = graph.as<Recurrence>(id);
    const Shape& x = graph.input_shape(id, 0);
    return {layer.cell, layer.reverse, x[0], x[1], graph.shape(id)[-1], machine.lanes};
  }

  static constexpr int gates_of(Cell kind) { return Recurrence{kind}.gates(); }
  /// The vectors of cells in a panel: enough sums to hide the latency of a multiply-add.
  static constexpr int vectors_of(Cell kind) { return kind == Cell::rnn ? 4 : 2; }
  static constexpr Cell cell_of(const RecurrentSteps& layer) { return layer.cell; }

  constexpr int panel_cells() const { return vectors_of(cell) * lanes; }
  constexpr int panel_columns() const { return gates_of(cell) * panel_cells(); }
  constexpr int units() const { return batch; }
  constexpr std::int64_t cycles() const {
    return (static_cast<std::int64_t>(packed_size()) / lanes / 2 + 4 * width) * steps * batch;
  }
  constexpr KernelInfo info() const { return {"recurrent", 1, panel_columns()}; }
  constexpr std::size_t packed_size() const {
    return std::size_t{1} * divide_up(width, panel_cells()) * width * panel_columns();
  }
  constexpr unsigned packed_inputs() const { return 0b10; }

  /// [gates, cells, depth] becomes [panels, depth, gates, cells of a panel].
  template <class Arch>
  void pack(Constants constants, float* to) const {
    const float* weight = constants[1].ref().as();
    for (int first = 0; first < width; first += panel_cells()) {
      for (int k = 0; k < width; ++k) {
        for (int gate = 0; gate < gates_of(cell); ++gate) {
          for (int i = first; i < first + panel_cells(); ++i)
            *to++ = i < width ? weight[(gate * width + i) * width + k] : 0;
        }
      }
    }
  }

  /// One step's tensors for one sequence.
  struct Tensors {
    const float* projected = nullptr;  // [gates, H]
    const float* extra = nullptr;      // [H]: the LSTM's last cell state, or the GRU's recurrent bias.
    const float* last_hidden = nullptr;
    float* hidden = nullptr;
    float* cell = nullptr;
  };

  /// The cells of one panel, from `first` on.
  template <class Arch, Cell Kind>
  [[gnu::always_inline]] static void step_panel(const float* panel, const Tensors& tensors, int first, int width) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    constexpr int gates = gates_of(Kind);
    constexpr int vectors = vectors_of(Kind);
    Batch sums[gates * vectors];
    INGOT_UNROLL for (int i = 0; i < gates * vectors; ++i) {
      const int at = first + i % vectors * S::lanes;
      const bool starts_with_bias = Kind == Cell::gru_reset_after && i / vectors == 2;
      sums[i] = S::load((starts_with_bias ? tensors.extra : tensors.projected + i / vectors * width) + at, width - at);
    }
    for (int k = 0; k < width; ++k, panel += gates * vectors * S::lanes) {
      const Batch hidden(tensors.last_hidden[k]);
      INGOT_UNROLL for (int i = 0; i < gates * vectors; ++i) {
        sums[i] = S::multiply_add(hidden, S::load(panel + i * S::lanes), sums[i]);
      }
    }
    INGOT_UNROLL for (int i = 0; i < vectors; ++i) {
      const int at = first + i * S::lanes;
      const int count = width - at;
      if (count <= 0) continue;
      Batch hidden;
      if constexpr (Kind == Cell::lstm) {
        const Batch kept = gate_sigmoid<Arch>(sums[vectors + i]) * S::load(tensors.extra + at, count);
        const Batch state = S::multiply_add(gate_sigmoid<Arch>(sums[i]), gate_tanh<Arch>(sums[2 * vectors + i]), kept);
        S::store(tensors.cell + at, state, count);
        hidden = gate_sigmoid<Arch>(sums[3 * vectors + i]) * gate_tanh<Arch>(state);
      } else if constexpr (Kind == Cell::gru_reset_after) {
        const Batch candidate =
            gate_tanh<Arch>(S::multiply_add(gate_sigmoid<Arch>(sums[vectors + i]), sums[2 * vectors + i],
                                            S::load(tensors.projected + 2 * width + at, count)));
        hidden = S::multiply_add(gate_sigmoid<Arch>(sums[i]), S::load(tensors.last_hidden + at, count) - candidate,
                                 candidate);
      } else {
        hidden = gate_tanh<Arch>(sums[i]);
      }
      S::store(tensors.hidden + at, hidden, count);
    }
  }

  template <class Arch, Cell Kind, class P>
  [[gnu::flatten]] static void run_cells(P layer, const float* packed, const KernelCall& call, int begin, int end) {
    const int width = layer->width;
    for (int sequence = begin; sequence < end; ++sequence) {
      Tensors tensors{.last_hidden = call.inputs[2].as() + sequence * width};
      tensors.extra = Kind == Cell::lstm ? tensors.last_hidden + layer->batch * width : call.inputs.back().as();
      for (int step = 0; step < layer->steps; ++step) {
        const int row = (layer->reverse ? layer->steps - 1 - step : step) * layer->batch + sequence;
        tensors.projected = call.inputs[0].as() + row * gates_of(Kind) * width;
        tensors.hidden = call.output.as() + row * width;
        if (Kind == Cell::lstm) tensors.cell = tensors.hidden + layer->steps * layer->batch * width;
        for (int first = 0; first < width; first += vectors_of(Kind) * Simd<Arch>::lanes) {
          step_panel<Arch, Kind>(packed + std::ptrdiff_t{first} * gates_of(Kind) * width, tensors, first, width);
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
