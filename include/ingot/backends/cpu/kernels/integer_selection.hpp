// Chooses the kernel for each node that computes on 8-bit integers.
#pragma once

#include <variant>

#include "ingot/backends/cpu/kernels/conv/integer_conv.hpp"
#include "ingot/backends/cpu/kernels/conv/integer_winograd.hpp"
#include "ingot/backends/cpu/kernels/depthwise/integer_depthwise.hpp"
#include "ingot/backends/cpu/kernels/depthwise/integer_sliding.hpp"
#include "ingot/backends/cpu/kernels/elementwise/integer_arithmetic.hpp"
#include "ingot/backends/cpu/kernels/elementwise/integer_conversions.hpp"
#include "ingot/backends/cpu/kernels/matmul/integer_matmul.hpp"
#include "ingot/backends/cpu/kernels/movement/integer_resize.hpp"
#include "ingot/backends/cpu/kernels/reduce/integer_arg_best.hpp"
#include "ingot/backends/cpu/kernels/reduce/integer_pool.hpp"
#include "ingot/backends/cpu/kernels/reduce/integer_softmax.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// The list of kernels. They are problems as the float ones are, but their memory is bytes and `pack` takes the layer.
using Problem = std::variant<Conv, Winograd, Depthwise, SlidingDepthwise, BatchedProduct, Arithmetic, Pool, ResizeRows,
                             SoftmaxLines, QuantiseRuns, DequantiseRuns, LookUp, ArgBest>;

/// Whether a node is for these kernels to take or refuse. Those that only move bytes share the float ones.
constexpr bool concerns(const Graph& graph, NodeId id) {
  if (graph.is<Quantised>(id)) return !is_quantised<Pad>(graph, id);
  const ElementType input = graph[graph.input(id, 0)].info.type;
  if (input == ElementType::f32) return graph.is<Quantise>(id);
  return graph.is<Dequantise>(id) || is_lookup(graph, id) || (graph.is<TopIndices>(id) && is_byte(input)) ||
         (graph.is<Cast>(id) && input == ElementType::i32 && graph[id].info.type == ElementType::f32);
}

constexpr const char* refusal(const Graph& graph, NodeId id) {
  const auto unless = [](bool taken, const char* reason) { return taken ? nullptr : reason; };
  if (graph.is<TopIndices>(id)) return unless(ArgBest::takes(graph, id), "it finds only the first best value");
  if (graph.is<Quantise>(id) || graph.is<Dequantise>(id)) {
    return unless(is_byte(graph[graph.input(id, 2)].info.type) && graph.input_shape(id, 1).size() == 1 &&
                      graph.input_shape(id, 2).size() == 1,
                  "it converts only 8-bit tensors that have one scale");
  }
  if (!graph.is<Quantised>(id)) return nullptr;
  const auto layer = graph.as<Quantised>(id);
  if (layer.is_product() && Conv::takes(graph, id)) return nullptr;
  for (int i = layer.first_parameter(); i < graph[id].inputs.count; ++i) {
    if (!graph[graph.input(id, i)].constant) return "the scales and zero points must be constant";
  }
  if (layer.is_product()) return unless(layer.is<MatMul>(), "this layer needs constant weights and the optimizer");
  if (layer.is<Pool2d>()) return unless(Pool::takes(graph, id), "an average may have at most 32,768 values");
  if (layer.is<Reduce>()) return unless(Pool::takes(graph, id), "the axes must be neighbours");
  if (layer.is<Softmax>()) return unless(!layer.as<Softmax>().log, "it has no 8-bit log-softmax");
  return unless(
      layer.is<Resize>() || (layer.is<Elementwise>() && Arithmetic::takes(graph, id)),
      "on 8 bits it adds, subtracts and multiplies, and the optimizer makes tables of functions of one tensor");
}

constexpr Problem problem_of(Machine machine, const Graph& graph, NodeId id) {
  const Runs runs{static_cast<int>(graph.shape(id).size())};
  if (graph.is<Quantise>(id)) return QuantiseRuns{runs, graph.as<Quantise>(id).ties};
  if (graph.is<Gather>(id)) return LookUp{runs};
  if (graph.is<TopIndices>(id)) return ArgBest::of(graph, id);
  if (!graph.is<Quantised>(id)) return DequantiseRuns{runs, graph.is<Cast>(id)};
  const auto layer = graph.as<Quantised>(id);
  if (Depthwise::takes(graph, id)) {
    const Depthwise general = Depthwise::of(machine, graph, id);
    if (SlidingDepthwise::is_faster(machine, general)) return SlidingDepthwise::of(machine, general);
    return general;
  }
  if (layer.is_product() && Conv::takes(graph, id)) {
    const Conv direct = Conv::of(machine, graph, id);
    if (Winograd::is_faster(direct)) return Winograd::of(direct);
    return direct;
  }
  if (layer.is<MatMul>()) return BatchedProduct::of(machine, graph, id);
  if (layer.is<Elementwise>()) return Arithmetic::of(graph, id);
  if (layer.is<Resize>()) return ResizeRows::of(graph, id);
  if (layer.is<Softmax>()) return SoftmaxLines::of(graph, id);
  return Pool::of(graph, id);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
