// Chooses the kernel for each node.
#pragma once

#include <algorithm>
#include <variant>

#include "ingot/backend/precision.hpp"
#include "ingot/backends/cpu/kernels/attention/attention.hpp"
#include "ingot/backends/cpu/kernels/conv/direct_conv.hpp"
#include "ingot/backends/cpu/kernels/conv/narrow_groups.hpp"
#include "ingot/backends/cpu/kernels/conv/winograd_conv.hpp"
#include "ingot/backends/cpu/kernels/depthwise/depthwise_conv.hpp"
#include "ingot/backends/cpu/kernels/depthwise/general_depthwise.hpp"
#include "ingot/backends/cpu/kernels/depthwise/separable.hpp"
#include "ingot/backends/cpu/kernels/elementwise/convert.hpp"
#include "ingot/backends/cpu/kernels/elementwise/elementwise.hpp"
#include "ingot/backends/cpu/kernels/elementwise/select.hpp"
#include "ingot/backends/cpu/kernels/matmul/dot_products.hpp"
#include "ingot/backends/cpu/kernels/matmul/matmul.hpp"
#include "ingot/backends/cpu/kernels/matmul/small_gemms.hpp"
#include "ingot/backends/cpu/kernels/movement/movement.hpp"
#include "ingot/backends/cpu/kernels/movement/resize.hpp"
#include "ingot/backends/cpu/kernels/recurrent/recurrence.hpp"
#include "ingot/backends/cpu/kernels/reduce/arg_best.hpp"
#include "ingot/backends/cpu/kernels/reduce/max_pool.hpp"
#include "ingot/backends/cpu/kernels/reduce/normalise.hpp"
#include "ingot/backends/cpu/kernels/reduce/pool.hpp"
#include "ingot/backends/cpu/kernels/reduce/reduce.hpp"
#include "ingot/backends/cpu/kernels/reduce/softmax.hpp"

namespace ingot::inline INGOT_ABI {

/// The third template argument of `Cpu`.
struct CpuOptions {
  /// Use Winograd's method for 3x3 convolutions where it is faster. It rounds about ten times more coarsely than a
  /// direct sum, lets a NaN or an infinity spread to the other outputs of its 4x4 patch, and packs up to four times the
  /// bytes.
  bool winograd = true;
  Precision precision = Precision::f32;
};

namespace detail::cpu {

/// The list of kernels. Each alternative is a problem: a structural value that says all that its kernel needs to know.
///
/// A problem has `info()`, and, but for `Movement`, `units()`, `cycles()` and `run`, which does a range of the units.
/// One that packs weights also has `packed_size()`, `packed_inputs()` and `pack`.
using Problem = std::variant<DirectConv, WinogradConv, DepthwiseConv, SeparableRows, ElementwiseChain, BatchedProduct,
                             AttentionBlocks, SmallGemms, DotProducts, NarrowGroups, GeneralDepthwise,
                             SmallMaxPool, Pool, SoftmaxLines, NormaliseLines, ReduceLines, ResizeRows, RecurrentSteps,
                             Conversion, SelectRows, ArgBest, Movement>;

/// An estimate of a convolution's time. In a network of any size its weights come from main memory on each run.
constexpr std::int64_t cycles_with_weights(const auto& conv) {
  constexpr std::int64_t bytes_per_cycle = 4;
  const auto fetching = static_cast<std::int64_t>(conv.packed_size() * sizeof(float)) / bytes_per_cycle;
  return std::max(conv.cycles(), fetching) + std::min(conv.cycles(), fetching) / 2;
}

/// The side of the fastest Winograd patch, or 0 if the direct sum is faster. The batch has no say, so that packed
/// weights do not depend on it.
constexpr int choose_winograd(Machine machine, ConvShape shape) {
  shape.batch = 1;
  int best = 0;
  std::int64_t least = cycles_with_weights(DirectConv::of(machine, shape, {.output_stride = shape.filters}));
  for (const int side : {2, 4}) {
    const std::int64_t cycles = cycles_with_weights(WinogradConv::of(machine, shape, {}, side));
    if (cycles >= least) continue;
    best = side;
    least = cycles;
  }
  return best;
}

/// Whether dot products beat the tile, directly or with Winograd patches of this `side`.
constexpr bool prefers_dots(Machine machine, ConvShape shape, int side) {
  if (!DotProducts::takes(machine, shape)) return false;
  if (is_pointwise(shape.window)) return DotProducts::is_faster(machine, shape.channels, shape.filters);
  shape.batch = 1;
  return DotProducts::of(machine, shape, {}).cycles() <
         (side > 0 ? WinogradConv::of(machine, shape, {}, side).cycles() : DirectConv::of(machine, shape, {}).cycles());
}

/// The arguments are plain values, so the compiler works this out once for equal layers.
constexpr Problem conv_problem(Machine machine, CpuOptions options, ConvShape shape, Epilogue epilogue) {
  // With many filters for each channel, a product for each group fills its vectors and is the faster.
  const bool is_depthwise =
      shape.groups > 1 && shape.groups == shape.channels && shape.filters / shape.channels < machine.lanes / 2;
  if (is_depthwise && DepthwiseConv::takes(machine, shape)) return DepthwiseConv::of(machine, shape, epilogue);
  if (is_depthwise) return GeneralDepthwise::of(machine, shape, epilogue);
  if (NarrowGroups::takes(machine, shape)) return NarrowGroups{shape, machine.lanes, epilogue};
  const int side = options.winograd && WinogradConv::takes(shape) ? choose_winograd(machine, shape) : 0;
  if (prefers_dots(machine, shape, side)) return DotProducts::of(machine, shape, epilogue);
  if (side > 0) return WinogradConv::of(machine, shape, epilogue, side);
  return DirectConv::of(machine, shape, epilogue);
}

constexpr Problem problem_of(Machine machine, CpuOptions options, const Graph& graph, NodeId id) {
  if (graph.is<Dense>(id) && DotProducts::is_faster(machine, graph.input_shape(id, 0)[-1], graph.shape(id)[-1])) {
    return DotProducts::of_dense(machine, graph, id);
  }
  if (graph.is<Conv2d>(id)) return conv_problem(machine, options, conv_shape(graph, id), epilogue_of(graph, id));
  if (graph.is<Elementwise>(id)) return ElementwiseChain::of(machine, graph, id);
  if (graph.is<MatMul>(id) && SmallGemms::takes(machine, graph, id)) return SmallGemms::of(machine, graph, id);
  if (graph.is<Dense>(id) || graph.is<MatMul>(id)) return BatchedProduct::of(machine, graph, id);
  if (graph.is<SeparableBlock>(id)) {
    return SeparableRows::of(machine, graph.as<SeparableBlock>(id), graph.input_shape(id, 0), epilogue_of(graph, id));
  }
  if (graph.is<FusedAttention>(id)) return AttentionBlocks::of(machine, graph, id);
  if (graph.is<Pool2d>(id) && SmallMaxPool::takes(machine, graph, id)) return SmallMaxPool::of(machine, graph, id);
  if (graph.is<Pool2d>(id)) return Pool::of(machine, graph, id);
  if (graph.is<Softmax>(id)) return SoftmaxLines::of(machine, graph, id);
  if (graph.is<Normalise>(id)) return NormaliseLines::of(machine, graph, id);
  if (graph.is<Reduce>(id)) return ReduceLines::of(machine, graph, id);
  if (graph.is<Resize>(id)) return ResizeRows::of(machine, graph, id);
  if (graph.is<Recurrence>(id)) return RecurrentSteps::of(machine, graph, id);
  if (graph.is<Cast>(id)) return Conversion::of(graph, id);
  if (graph.is<Select>(id)) return SelectRows::of(graph, id);
  if (graph.is<TopIndices>(id)) return ArgBest::of(machine, graph, id);
  return Movement{};
}

constexpr bool applies_epilogue(const Graph& graph, NodeId id) {
  return graph.is<Conv2d>(id) || graph.is<Elementwise>(id) || graph.is<Dense>(id) || graph.is<MatMul>(id) ||
         graph.is<Pool2d>(id) || graph.is<Resize>(id) ||
         (graph.is<Normalise>(id) && NormaliseLines::takes_epilogue(graph, id));
}

constexpr bool reads_operand(const Graph& graph, NodeId head, const Shape& operand) {
  return graph.is<Elementwise>(head) || row_stride_of(operand, graph.shape(head)) >= 0;
}

constexpr const char* refusal(const Graph& graph, NodeId id) {
  const auto unless = [](bool taken, const char* reason) { return taken ? nullptr : reason; };
  if (graph.is<Cast>(id))
    return unless(Conversion::takes(graph, id), "it casts only f16, u8 and i8 to f32, and f32 to f16");
  if (graph.is<TopIndices>(id)) return unless(ArgBest::takes(graph, id), "it finds only the first best of f32 values");
  if (Movement::moves(graph, id)) return Movement::refusal(graph, id);
  if (graph.is<Select>(id) && graph[id].info.type == ElementType::f32) return nullptr;
  if (graph[id].info.type != ElementType::f32 || graph[graph.input(id, 0)].info.type != ElementType::f32) {
    return "it has kernels only for f32";
  }
  if (graph.is<Conv2d>(id)) return unless(graph.has_constant_parameters(id), "the filter and bias must be constant");
  if (graph.is<Normalise>(id)) return unless(NormaliseLines::takes(graph, id), "the axes have too many gaps");
  if (graph.is<Reduce>(id)) return unless(ReduceLines::takes(graph, id), "the axes must be neighbours");
  if (graph.is<Resize>(id)) {
    return unless(ResizeRows::takes(graph.as<Resize>(id)), "it has no cubic, antialiased or cropping kernel");
  }
  if (graph.is<Recurrence>(id)) {
    return unless(RecurrentSteps::takes(graph, id),
                  "it takes only PyTorch's cells, with constant weights and no lengths");
  }
  if (graph.is<BatchNorm>(id) || graph.is<TransposedConv2d>(id))
    return "this layer needs constant weights and the optimizer";
  return unless(applies_epilogue(graph, id) || graph.is<Softmax>(id), "it has no kernel for this layer");
}

}  // namespace detail::cpu
}  // namespace ingot::inline INGOT_ABI
