// Packs a layer's second operand for an instruction on reals or on integers.
#pragma once

#include <cstddef>

#include "ingot/backends/cpu/gemm/balance_weights.hpp"
#include "ingot/backends/cpu/gemm/implicit_gemm.hpp"
#include "ingot/backends/cpu/gemm/integer_packing.hpp"
#include "ingot/backends/cpu/gemm/packing.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

template <InstructionTrait I>
class OperandPacker {
 public:
  OperandPacker(const Gemm& gemm, const Layer& /*layer*/, const auto& /*inputs*/) : layout_(gemm.weights) {}

  static void pack_prefix(int /*channels*/, std::byte* /*to*/) {}

  /// Writes the panels from `begin` up to `end`.
  void pack(const Matrix& matrix, int begin, int end, std::byte* to) const {
    pack_panels<I>(layout_, matrix, begin, end, to);
  }

 private:
  const WeightLayout& layout_;
};

template <InstructionTrait I>
  requires(I::info.is_integer())
class OperandPacker<I> {
 public:
  /// `inputs` are the layer's, as constants or as the tensors of a run.
  OperandPacker(const Gemm& gemm, const Layer& layer, const auto& inputs)
      : arguments_(layer.as<Quantised>(), inputs),
        packer_{gemm.weights, arguments_, gemm.result == GemmResult::exact ? Rounding::exact : Rounding::fast} {}

  void pack_prefix(int channels, std::byte* to) const { packer_.pack_prefix(channels, to); }

  void pack(const Matrix& matrix, int begin, int end, std::byte* to) const {
    for (; begin < end; ++begin, to += packer_.layout.panel_bytes()) packer_.pack_panel(matrix, begin, to);
  }

 private:
  QuantisedArguments arguments_;
  integer::Packer<I> packer_;
};

/// What a node's GEMM makes of its sums.
constexpr GemmResult result_of(const Graph& graph, NodeId id) {
  if (!graph.is<Quantised>(id)) return GemmResult::reals;
  if (graph[id].info.type == ElementType::f32) return GemmResult::converted;
  if (graph[id].info.type == ElementType::i32) return GemmResult::sums;
  return graph.as<Quantised>(id).rounding == Rounding::exact ? GemmResult::exact : GemmResult::fast;
}

/// Which input of a node is the zero point of its activations. It may arrive at run time. Reals have none, and get 0.
constexpr int zero_point_input_of(const Graph& graph, NodeId id) {
  return graph.is<Quantised>(id) ? graph.as<Quantised>(id).zero_point_input(0) : 0;
}

/// The inputs of a product that are packed, where all of them but the activations and their zero point are constant.
constexpr unsigned packed_inputs_of(bool has_bias, int zero_point_input) {
  if (zero_point_input == 0) return has_bias ? 0b110 : 0b10;
  return integer::inputs_from(1, zero_point_input + 5) & ~(1U << zero_point_input);
}

/// Whether all those are constant.
constexpr bool has_constant_weights(const Graph& graph, NodeId id, bool has_bias) {
  const unsigned packed = packed_inputs_of(has_bias, zero_point_input_of(graph, id));
  for (int i = 1; packed >> i != 0; ++i) {
    if (has_bit(packed, i) && !graph[graph.input(id, i)].constant) return false;
  }
  return true;
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
