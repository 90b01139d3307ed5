// Integer products of two matrices that both arrive at run time, or that come in batches.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/gemm/integer_packing.hpp"
#include "ingot/graph/quantisation.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// A unit of work is one panel of one product. It is packed into scratch, beside a copy of the whole first operand.
struct BatchedProduct {
  Product product = {};
  MatMul layer = {};
  int rows = 1;
  Shape batches = {};
  Shape first_strides = {};  ///< In matrices, by batch axis.
  Shape second_strides = {};

  static constexpr BatchedProduct of(Machine machine, const Graph& graph, NodeId id) {
    const auto quantised = graph.as<Quantised>(id);
    const Shape& shape = graph.shape(id);
    const Shape batches = shape.first(shape.rank - 2);
    const auto strides = [&](const Shape& own) { return broadcast_strides(own.first(own.rank - 2), batches); };
    return {{.machine = machine,
             .vectors = Product::choose_vectors(machine, shape[-1]),
             .columns = shape[-1],
             .output_stride = shape[-1],
             .run = quantised.as<MatMul>().depth(graph.input_shape(id, 0)),
             .result = result_of(quantised, graph[id].info.type)},
            quantised.as<MatMul>(),
            shape[-2],
            batches,
            strides(graph.input_shape(id, 0)),
            strides(graph.input_shape(id, 1))};
  }

  constexpr int units() const { return static_cast<int>(batches.size()) * product.panels(); }
  constexpr std::int64_t cycles() const { return product.cycles(batches.size() * (rows + 32)); }
  constexpr std::size_t packed_size() const { return in_floats(product.header_bytes()); }
  constexpr unsigned packed_inputs() const { return 0; }
  constexpr KernelInfo info() const {
    return {name_of(product.machine.dot), product.rows(), product.panel_columns(),
            product.panel_bytes() +
                rows * (2 * sizeof(int) + std::size_t{1} * product.run * product.machine.operand_bytes()) + 64};
  }

  template <class Arch>
  void pack(const Quantised& quantised, Constants constants, std::byte* to) const {
    Packer<Arch>{product, QuantisedArguments(quantised, constants)}.pack_header(product.columns, to);
  }

  template <class Arch, class Operand>
  [[gnu::noinline]] void copy_first(const TensorRef& input, int batch, Operand* to) const {
    const int size = rows * product.run;
    const std::uint8_t* from = input.as<std::uint8_t>() + offset_at(batch, batches, first_strides) * size;
    const std::uint8_t flip = Tiles<Arch>::flip(input.info.type);
    if (!layer.transpose_a) return IntegerSimd<Arch>::convert(from, from + size, to, size, flip);
    for (int k = 0; k < product.run; ++k) {
      for (int row = 0; row < rows; ++row) to[row * product.run + k] = static_cast<Operand>(*from++ ^ flip);
    }
  }

  template <class Arch, class P>
  static void run(P matmul, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch) {
    const Product& product = matmul->product;
    const auto multiply = Tiles<Arch>::select(part<&BatchedProduct::product>(matmul));
    const QuantisedArguments arguments(Quantised{matmul->layer}, call.inputs);
    const Packer<Arch> packer{product, arguments};
    int* starts = reinterpret_cast<int*>(scratch + product.panel_bytes());
    auto* row_sums = reinterpret_cast<std::uint32_t*>(starts + matmul->rows);
    auto* first = reinterpret_cast<typename Tiles<Arch>::Operand*>(row_sums + matmul->rows);
    for (int row = 0; row < matmul->rows; ++row) starts[row] = row * product.run;
    Block block{.header = packed,
                .panel = scratch,
                .activations = first,
                .starts = starts,
                .row_sums = row_sums,
                .rows = matmul->rows,
                .zero_point = Tiles<Arch>::zero_point(call.inputs[3])};
    const std::size_t size = product.result == Result::sums ? sizeof(std::int32_t) : 1;
    const bool by_rows = !matmul->layer.transpose_b;
    for (int unit = begin; unit < end; ++unit) {
      const int batch = unit / product.panels();
      const int panel = unit % product.panels();
      if (unit == begin || panel == 0) {
        matmul->template copy_first<Arch>(call.inputs[0], batch, first);
        Tiles<Arch>::sum_rows(product, block, row_sums);
      }
      const std::int64_t second =
          offset_at(batch, matmul->batches, matmul->second_strides) * product.run * product.columns;
      packer.pack_panel(
          {call.inputs[1].as<std::uint8_t>() + second, by_rows ? 1 : product.run, by_rows ? product.columns : 1}, panel,
          scratch);
      const int column = panel * product.panel_columns();
      block.output = call.output.as<std::byte>() + size * (batch * matmul->rows * product.columns + column);
      block.columns = product.columns - column;
      multiply(product, block);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
