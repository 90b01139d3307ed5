// The step-by-step part of an RNN, a GRU or an LSTM.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/kernels/recurrent/recurrent_cells.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/backends/cpu/runtime/problem.hpp"
#include "ingot/graph/graph.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one sequence. A panel holds all gates of a few vectors of cells.
struct RecurrentSteps {
  using Heads = LayerSet<Recurrence>;

  Cell cell = Cell::lstm;
  bool reverse = false;
  int steps = 1;
  int batch = 1;
  int width = 1;  ///< The number of cells.
  int lanes = 1;
  /// Unless 0, the input has not been projected: it has this many features, and the next two inputs are the weight and
  /// the bias that project it.
  int features = 0;
  int filled_input = 0;  ///< Unless 0, this last input tells how many steps are filled. The others give zeros.
  float cell_limit = 0;

  /// From this batch on, several sequences share each load of the weights, and their sums go through scratch.
  static constexpr int large_batch = 3;
  static constexpr int tile_sequences = 4;
  static constexpr int most_sequences = 16;  ///< That take a step together.

  /// The forms that PyTorch, Keras and TFLite's converter make.
  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    const auto layer = graph.as<Recurrence>(id);
    return is_f32(graph, id) &&
           layer == Recurrence{.cell = layer.cell, .reverse = layer.reverse, .cell_limit = layer.cell_limit} &&
           layer.cell != Cell::gru && layer.cell != Cell::peephole_lstm && graph[graph.input(id, 1)].constant;
  }

  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    return is_f32(graph, id) ? "it takes only PyTorch's cells, with constant weights and no lengths" : nullptr;
  }

  static constexpr RecurrentSteps of(const Machine& machine, const Graph& graph, NodeId id) {
    const auto layer = graph.as<Recurrence>(id);
    const Shape& x = graph.input_shape(id, 0);
    const int added = graph[id].inputs.count - layer.arity();
    return {.cell = layer.cell,
            .reverse = layer.reverse,
            .steps = x[0],
            .batch = x[1],
            .width = graph.shape(id)[-1],
            .lanes = machine.lanes,
            .features = added >= 2 ? x[2] : 0,
            .filled_input = added % 2 == 1 ? graph[id].inputs.count - 1 : 0,
            .cell_limit = layer.cell_limit};
  }

  struct Form {
    Cell cell = Cell::lstm;
    int vectors = 2;  ///< Of cells in a panel: enough sums to hide the latency of a multiply-add.

    constexpr bool operator==(const Form&) const = default;
  };

  static constexpr Form form_of(const RecurrentSteps& layer) {
    const bool fills_four = divide_up(layer.width, 2 * layer.lanes) % 2 == 0;
    return {layer.cell, layer.cell == Cell::rnn || (layer.cell == Cell::lstm && fills_four) ? 4 : 2};
  }

  constexpr int gates() const { return Recurrence{cell}.gates(); }
  constexpr int panel_cells() const { return form_of(*this).vectors * lanes; }
  constexpr int panel_columns() const { return gates() * panel_cells(); }
  constexpr int panel_rows() const { return (features > 0 ? 1 + features : 0) + width; }
  constexpr int projection_input() const { return Recurrence{cell}.arity(); }
  constexpr int units() const { return batch; }
  constexpr std::int64_t cycles() const {
    return (static_cast<std::int64_t>(packed_size()) / lanes / 2 + 4 * width) * steps * batch;
  }
  constexpr bool is_batched() const { return batch >= large_batch && features == 0; }
  constexpr std::size_t all_columns() const {
    return std::size_t{1} * divide_up(width, panel_cells()) * panel_columns();
  }
  constexpr KernelInfo info() const {
    if (!is_batched()) return {"recurrent", 1, panel_columns()};
    return {"recurrent", tile_sequences, panel_columns(), sizeof(float) * all_columns() * most_sequences};
  }
  constexpr std::size_t packed_size() const { return all_columns() * panel_rows(); }
  constexpr std::size_t packed_bytes() const { return sizeof(float) * packed_size(); }
  constexpr unsigned packed_inputs() const { return features > 0 ? 0b10U | 0b11U << projection_input() : 0b10U; }

  /// Each matrix [gates, cells, depth] gives `depth` rows of each panel, and a row is [gates, cells of the panel]. An
  /// LSTM's output gate has rows of its own, after those of the other three.
  template <class Arch>
  void pack(const Layer& /*layer*/, Constants constants, std::byte* packed) const {
    auto* to = reinterpret_cast<float*>(packed);
    const auto add_gates = [&](int first, int begin, int end) {
      const auto add_rows = [&](int input, int depth) {
        const float* matrix = constants[input].ref().as();
        for (int k = 0; k < depth; ++k) {
          for (int column = begin * panel_cells(); column < end * panel_cells(); ++column) {
            const int at = first + column % panel_cells();
            const int gate = column / panel_cells();
            *to++ = at < width ? gate_scale(gates(), gate) * matrix[(gate * width + at) * depth + k] : 0;
          }
        }
      };
      if (features > 0) add_rows(projection_input() + 1, 1);
      if (features > 0) add_rows(projection_input(), features);
      add_rows(1, width);
    };
    for (int first = 0; first < width; first += panel_cells()) {
      add_gates(first, 0, std::min(gates(), 3));
      if (cell == Cell::lstm) add_gates(first, 3, 4);
    }
  }

  /// The recurrent sums of `count` sequences, each laid out as the packed weights would be if they had one row.
  template <class Arch>
  [[gnu::noinline]] void sum_batch(const float* packed, const float* hidden, int count, float* to) const {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    const auto stride = static_cast<std::ptrdiff_t>(all_columns());
    const auto sum_gates = [&](int columns) {
      for (int column = 0; column < columns; column += 2 * S::lanes) {
        for (int first = 0; first < count; first += tile_sequences) {
          const float* values[tile_sequences];
          Batch sums[tile_sequences][2];
          INGOT_UNROLL for (int r = 0; r < tile_sequences; ++r) {
            values[r] = hidden + std::min(first + r, count - 1) * width;
            sums[r][0] = sums[r][1] = Batch(0.F);
          }
          const float* row = packed + column;
          for (std::ptrdiff_t k = 0, depth = width; k < depth; ++k, row += columns) {
            const Batch weights[2] = {S::pinned(S::load(row)), S::pinned(S::load(row + S::lanes))};
            INGOT_UNROLL for (int i = 0; i < 2 * tile_sequences; ++i) {
              S::accumulate(sums[i / 2][i % 2], Batch(values[i / 2][k]), weights[i % 2]);
            }
          }
          INGOT_UNROLL for (int i = 0; i < 2 * tile_sequences; ++i) {
            S::store(to + (first + i / 2) * stride + column + i % 2 * S::lanes, sums[i / 2][i % 2]);
          }
        }
      }
      packed += std::ptrdiff_t{width} * columns;
      to += columns;
    };
    for (int first = 0; first < width; first += panel_cells()) {
      sum_gates(std::min(gates(), 3) * panel_cells());
      if (cell == Cell::lstm) sum_gates(panel_cells());
    }
  }

  template <class Arch, Form F, class P>
  INGOT_HIDDEN [[gnu::flatten]] static void run_cells(P layer, const float* packed, const KernelCall& call, int begin,
                                                      int end, float* scratch) {
    static constexpr float one = 1;
    constexpr int gates = Recurrence{F.cell}.gates();
    const int width = layer->width;
    const int features = layer->features;
    const int step_size = layer->batch * width;
    if (layer->batch == 1) {  // So that fixed extents leave no loop.
      begin = 0;
      end = 1;
    }
    const int steps =
        layer->filled_input > 0 ? filled_steps(call.inputs[layer->filled_input].data, layer->steps) : layer->steps;
    for (int plane = 0; steps < layer->steps && plane < Recurrence{F.cell}.planes(); ++plane) {
      float* const rest = call.output.as() + (plane * layer->steps + steps) * step_size;
      const bool is_one_run = end - begin == layer->batch;
      const int unfilled = layer->steps - steps;
      for (int i = 0; i < (is_one_run ? 1 : unfilled); ++i)
        std::fill_n(rest + i * step_size + begin * width, (is_one_run ? unfilled : 1) * (end - begin) * width, 0.F);
    }
    const int together = layer->is_batched() ? most_sequences : 1;
    for (int first = begin; first < end; first += together) {
      const int count = together == 1 ? 1 : std::min(together, end - first);
      const float* last_hidden = call.inputs[2].as() + first * width;
      const float* last_cell = last_hidden + (F.cell == Cell::lstm ? step_size : 0);
      for (int step = 0; step < steps; ++step) {
        const int row = (layer->reverse ? layer->steps - 1 - step : step) * layer->batch + first;
        float* hidden = call.output.as() + row * width;
        float* cell = hidden + (F.cell == Cell::lstm ? layer->steps * step_size : 0);
        if (together > 1) layer->template sum_batch<Arch>(packed, last_hidden, count, scratch);
        for (int i = 0; i < count; ++i) {
          const CellTensors tensors{
              .input = call.inputs[0].as() + (row + i) * (features > 0 ? features : gates * width),
              .extra = F.cell == Cell::gru_reset_after ? call.inputs[3].as() : last_cell + i * width,
              .last_hidden = last_hidden + i * width,
              .hidden = hidden + i * width,
              .cell = cell + i * width,
              .factors = together > 1 ? std::span(&one, 1) : std::span(last_hidden, width)};
          CellPanel<Arch, F.vectors> panel{together > 1 ? scratch + i * layer->all_columns() : packed,
                                           tensors,
                                           0,
                                           width,
                                           features,
                                           layer->cell_limit};
          for (; panel.first < width; panel.first += F.vectors * Simd<Arch>::lanes) {
            if constexpr (F.cell == Cell::rnn) panel.rnn();
            if constexpr (F.cell == Cell::gru_reset_after) panel.gru();
            if constexpr (F.cell == Cell::lstm) panel.lstm();
          }
        }
        last_hidden = hidden;
        last_cell = cell;
      }
    }
  }

  template <class Arch, class P>
  static void run(P layer, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch) {
    constexpr std::array<Form, 4> forms{{{Cell::rnn, 4}, {Cell::gru_reset_after, 2}, {Cell::lstm, 2}, {Cell::lstm, 4}}};
    const auto kernel = select_kernel<&form_of, forms>(layer, []<Form F>() { return &run_cells<Arch, F, P>; });
    kernel(layer, reinterpret_cast<const float*>(packed), call, begin, end, reinterpret_cast<float*>(scratch));
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
