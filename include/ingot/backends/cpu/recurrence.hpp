// The step-by-step part of an RNN, a GRU or an LSTM.
#pragma once

#include <cstddef>

#include "ingot/backends/cpu/packing.hpp"

namespace ingot::detail::cpu {

/// A unit of work is one sequence. Each step multiplies the hidden state by the packed weight into scratch, and then
/// applies the gates.
struct RecurrentSteps {
  Cell cell = Cell::lstm;
  bool reverse = false;
  int steps = 1;
  int batch = 1;
  Product product = {};

  /// The forms that PyTorch and Keras make.
  static constexpr bool takes(const Graph& graph, NodeId id) {
    const auto layer = graph.as<Recurrence>(id);
    return layer == Recurrence{.cell = layer.cell, .reverse = layer.reverse} && layer.cell != Cell::gru &&
           layer.cell != Cell::peephole_lstm && graph[graph.input(id, 1)].constant;
  }

  static constexpr RecurrentSteps of(Machine machine, const Graph& graph, NodeId id) {
    const auto layer = graph.as<Recurrence>(id);
    const Shape& x = graph.input_shape(id, 0);
    const int units = graph.shape(id)[-1];
    const int vectors = choose_vectors(machine, 1, x[2], units);
    return {layer.cell,
            layer.reverse,
            x[0],
            x[1],
            {.columns = x[2],
             .line = {1, units},
             .inner = {units, 1},
             .panel_stride = vectors * machine.lanes,
             .tiling = tiling_with(machine, vectors, 1, x[2]),
             .epilogue = {.output_stride = x[2]}}};
  }

  constexpr int units() const { return batch; }
  constexpr std::int64_t cycles() const { return cycles_of(product.tiling, product.depth()) * steps * batch; }
  constexpr KernelInfo info() const {
    return {"recurrent", 1, product.tiling.panel_columns, sizeof(float) * product.columns};
  }
  constexpr std::size_t packed_size() const { return product.panel_size() * product.tiling.panels; }
  constexpr unsigned packed_inputs() const { return 0b10; }

  template <class Arch>
  void pack(Constants constants, float* to) const {
    pack_panels<Arch>(product, {constants[1].ref().as(), 1, product.depth()}, 0, product.tiling.panels, to);
  }

  /// One step's tensors for one sequence.
  struct Tensors {
    const float* projected = nullptr;  // [gates, H]
    const float* recurrent = nullptr;  // [gates, H]
    const float* extra = nullptr;      // [H]: the LSTM's last cell state, or the GRU's recurrent bias.
    const float* last_hidden = nullptr;
    float* hidden = nullptr;
    float* cell = nullptr;
  };

  template <class Arch>
  [[gnu::noinline]] static void apply_gates(Cell cell, const Tensors& tensors, int width) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    const auto sigmoid = [](Batch x) { return formula<Arch, Op::sigmoid>(x, x, 0, 0); };
    const auto tanh = [](Batch x) { return formula<Arch, Op::tanh>(x, x, 0, 0); };
    for (int i = 0; i < width; i += S::lanes) {
      const auto at = [&](const float* rows, int gate) { return S::load(rows + gate * width + i, width - i); };
      const auto sum = [&](int gate) { return at(tensors.projected, gate) + at(tensors.recurrent, gate); };
      Batch hidden;
      if (cell == Cell::lstm) {
        const Batch state = sigmoid(sum(1)) * at(tensors.extra, 0) + sigmoid(sum(0)) * tanh(sum(2));
        S::store(tensors.cell + i, state, width - i);
        hidden = sigmoid(sum(3)) * tanh(state);
      } else if (cell == Cell::gru_reset_after) {
        const Batch candidate =
            tanh(at(tensors.projected, 2) + sigmoid(sum(1)) * (at(tensors.recurrent, 2) + at(tensors.extra, 0)));
        hidden = S::multiply_add(sigmoid(sum(0)), at(tensors.last_hidden, 0) - candidate, candidate);
      } else {
        hidden = tanh(sum(0));
      }
      S::store(tensors.hidden + i, hidden, width - i);
    }
  }

  template <class Arch, class P>
  static void run(P layer, const float* packed, const KernelCall& call, int begin, int end, float* scratch) {
    const Product& product = layer->product;
    const Multiplier<Arch, decltype(part<&RecurrentSteps::product>(layer))> multiply(
        part<&RecurrentSteps::product>(layer));
    const int width = product.depth();
    const bool is_lstm = layer->cell == Cell::lstm;
    for (int sequence = begin; sequence < end; ++sequence) {
      Tensors tensors{.recurrent = scratch, .last_hidden = call.inputs[2].as() + sequence * width};
      tensors.extra = is_lstm ? tensors.last_hidden + layer->batch * width : call.inputs.back().as();
      for (int step = 0; step < layer->steps; ++step) {
        const int row = (layer->reverse ? layer->steps - 1 - step : step) * layer->batch + sequence;
        for (int panel = 0; panel < product.tiling.panels; ++panel) {
          multiply({.a = tensors.last_hidden, .panel = packed + panel * product.panel_size(), .panel_index = panel},
                   {scratch}, 0, 1);
        }
        tensors.projected = call.inputs[0].as() + row * product.columns;
        tensors.hidden = call.output.as() + row * width;
        if (is_lstm) tensors.cell = tensors.hidden + layer->steps * layer->batch * width;
        apply_gates<Arch>(layer->cell, tensors, width);
        tensors.last_hidden = tensors.hidden;
        if (is_lstm) tensors.extra = tensors.cell;
      }
    }
  }
};

}  // namespace ingot::detail::cpu
