// The list of all kernels, from which come their fusions, the choice for each node and the reason for each refusal.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/kernels/attention/attention.hpp"
#include "ingot/backends/cpu/kernels/attention/cached_attention.hpp"
#include "ingot/backends/cpu/kernels/blocks/block_gather.hpp"
#include "ingot/backends/cpu/kernels/conv/computed_filter.hpp"
#include "ingot/backends/cpu/kernels/conv/direct_conv.hpp"
#include "ingot/backends/cpu/kernels/conv/integer_winograd.hpp"
#include "ingot/backends/cpu/kernels/conv/line_winograd.hpp"
#include "ingot/backends/cpu/kernels/conv/narrow_conv.hpp"
#include "ingot/backends/cpu/kernels/conv/narrow_groups.hpp"
#include "ingot/backends/cpu/kernels/conv/winograd_conv.hpp"
#include "ingot/backends/cpu/kernels/depthwise/depthwise_conv.hpp"
#include "ingot/backends/cpu/kernels/depthwise/few_taps.hpp"
#include "ingot/backends/cpu/kernels/depthwise/general_depthwise.hpp"
#include "ingot/backends/cpu/kernels/depthwise/integer_depthwise.hpp"
#include "ingot/backends/cpu/kernels/depthwise/integer_sliding.hpp"
#include "ingot/backends/cpu/kernels/depthwise/separable_pattern.hpp"
#include "ingot/backends/cpu/kernels/depthwise/separable_run.hpp"
#include "ingot/backends/cpu/kernels/elementwise/convert.hpp"
#include "ingot/backends/cpu/kernels/elementwise/elementwise.hpp"
#include "ingot/backends/cpu/kernels/elementwise/integer_arithmetic.hpp"
#include "ingot/backends/cpu/kernels/elementwise/integer_conversions.hpp"
#include "ingot/backends/cpu/kernels/elementwise/typed_elementwise.hpp"
#include "ingot/backends/cpu/kernels/indexing/gather_scatter.hpp"
#include "ingot/backends/cpu/kernels/indexing/sequences.hpp"
#include "ingot/backends/cpu/kernels/indexing/suppression.hpp"
#include "ingot/backends/cpu/kernels/indexing/top_indices.hpp"
#include "ingot/backends/cpu/kernels/matmul/dot_products.hpp"
#include "ingot/backends/cpu/kernels/matmul/matmul.hpp"
#include "ingot/backends/cpu/kernels/matmul/small_gemms.hpp"
#include "ingot/backends/cpu/kernels/movement/filtered_resize.hpp"
#include "ingot/backends/cpu/kernels/movement/integer_resize.hpp"
#include "ingot/backends/cpu/kernels/movement/movement.hpp"
#include "ingot/backends/cpu/kernels/movement/resize.hpp"
#include "ingot/backends/cpu/kernels/recurrent/recurrence.hpp"
#include "ingot/backends/cpu/kernels/reduce/arg_best.hpp"
#include "ingot/backends/cpu/kernels/reduce/integer_arg_best.hpp"
#include "ingot/backends/cpu/kernels/reduce/integer_pool.hpp"
#include "ingot/backends/cpu/kernels/reduce/integer_softmax.hpp"
#include "ingot/backends/cpu/kernels/reduce/max_pool.hpp"
#include "ingot/backends/cpu/kernels/reduce/normalise.hpp"
#include "ingot/backends/cpu/kernels/reduce/normalise_rows.hpp"
#include "ingot/backends/cpu/kernels/reduce/pool.hpp"
#include "ingot/backends/cpu/kernels/reduce/reduce.hpp"
#include "ingot/backends/cpu/kernels/reduce/softmax.hpp"
#include "ingot/backends/cpu/kernels/reduce/typed_folds.hpp"
#include "ingot/backends/cpu/kernels/sampling/deformed_taps.hpp"
#include "ingot/backends/cpu/kernels/sampling/roi_align.hpp"
#include "ingot/backends/cpu/kernels/stream/stream_chain.hpp"
#include "ingot/backends/cpu/kernels/stream/stream_steps.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A node gets the first kernel that takes it, so one for a special case stands before the general one of its kind. It
/// is asked only about nodes that the general one takes too.
template <CpuKernel... Ks>
struct KernelList {
  using Problem = OneOf<Ks...>;

  /// Null if a kernel takes the node. The general kernels are asked first, as they answer without a cost model.
  static constexpr const char* refusal(const Machine& machine, const Graph& graph, NodeId id) {
    const std::uint64_t candidates = by_layer[graph[id].layer.index()];
    for (std::uint64_t left = candidates & ~special; left != 0; left &= left - 1) {
      if (entries[std::countr_zero(left)].takes(machine, graph, id)) return nullptr;
    }
    for (std::uint64_t left = candidates; left != 0; left &= left - 1) {
      if (const char* reason = entries[std::countr_zero(left)].refusal(graph, id)) return reason;
    }
    if (graph.is<BatchNorm>(id) || graph.is<TransposedConv2d>(id) || is_quantised<TransposedConv2d>(graph, id)) {
      return "this layer needs constant weights and the optimizer";
    }
    if (graph.is<Quantised>(id) && !has_constant_scales(graph, id))
      return "the scales and zero points must be constant";
    return candidates == 0 || graph.is<Quantised>(id) || is_f32(graph, id) ? "it has no kernel for this layer"
                                                                           : "it has kernels only for f32";
  }

  /// Adds the fused nodes of the kernels that have patterns of their own.
  static constexpr void fuse(const Machine& machine, const Subgraph& subgraph, List<Substitution>& fused) {
    (fuse_with<Ks>(machine, subgraph, fused), ...);
  }

  /// The place in the list of a node's kernel.
  static constexpr int choose(const Machine& machine, const Graph& graph, NodeId id) {
    std::uint64_t left = by_layer[graph[id].layer.index()];
    while ((left & (left - 1)) != 0 && !entries[std::countr_zero(left)].takes(machine, graph, id)) left &= left - 1;
    return std::countr_zero(left);
  }

  /// `visitor(problem)` for a node that is not refused.
  template <class Visitor>
  static constexpr auto visit(const Machine& machine, const Graph& graph, NodeId id, const Visitor& visitor) {
    return Visitors<Visitor>::each[choose(machine, graph, id)](machine, graph, id, visitor);
  }

 private:
  static_assert(sizeof...(Ks) <= 64, "each kernel is a bit of a mask");

  struct Entry {
    bool (*takes)(const Machine&, const Graph&, NodeId) = nullptr;
    const char* (*refusal)(const Graph&, NodeId) = nullptr;
  };

  template <class K>
  static constexpr const char* refusal_of([[maybe_unused]] const Graph& graph, [[maybe_unused]] NodeId id) {
    if constexpr (requires { K::refusal(graph, id); }) return K::refusal(graph, id);
    return nullptr;
  }

  template <class K>
  static constexpr void fuse_with([[maybe_unused]] const Machine& machine, [[maybe_unused]] const Subgraph& subgraph,
                                  [[maybe_unused]] List<Substitution>& fused) {
    if constexpr (requires { K::fuse(machine, subgraph, fused); }) K::fuse(machine, subgraph, fused);
  }

  template <class K, class Visitor>
  static constexpr auto visit_as(const Machine& machine, const Graph& graph, NodeId id, const Visitor& visitor) {
    return visitor(K::of(machine, graph, id));
  }

  INGOT_HIDDEN static constexpr Entry entries[sizeof...(Ks)] = {{&Ks::takes, &refusal_of<Ks>}...};
  template <class Visitor>
  struct Visitors {  // GCC would not hide a member that is a variable template.
    INGOT_HIDDEN static constexpr std::array each{&visit_as<Ks, Visitor>...};
  };

  INGOT_HIDDEN static constexpr std::uint64_t special = [] {
    std::uint64_t mask = 0;
    std::uint64_t bit = 1;
    ((mask |= SpecialKernel<Ks> ? bit : 0, bit <<= 1), ...);
    return mask;
  }();

  /// For each kind of layer, the kernels that have it among their heads.
  INGOT_HIDDEN static constexpr auto by_layer = [] {
    std::array<std::uint64_t, Layer::size> masks{};
    std::uint64_t bit = 1;
    const auto add = [&](const auto& indices) {
      for (const std::size_t index : indices) masks[index] |= bit;
      bit <<= 1;
    };
    (add(Ks::Heads::indices), ...);
    return masks;
  }();
};

/// An alias would spell the list out in every symbol and message.
struct Kernels : KernelList<
                     // Convolution
                     ComputedFilter<GeneralDepthwise>, ComputedFilter<DirectConv>, DepthwiseConv, FewTapsDepthwise,
                     GeneralDepthwise, NarrowGroups, LineWinograd, NarrowConv, DotProducts, WinogradConv,
                     integer::SlidingDepthwise, integer::Depthwise, integer::Winograd, DirectConv, SeparableRows,
                     // Other products
                     SmallGemms, BatchedGemm, AttentionBlocks, RecurrentSteps,
                     // Language models
                     BlockProduct, BlockGather, CacheAttention, AppendedSteps, RotaryHeads,
                     // Elementwise
                     ElementwiseChain, integer::Arithmetic, TypedElementwise, Conversion, integer::QuantiseRuns,
                     integer::DequantiseRuns, integer::LookUp,
                     // Reductions
                     SmallMaxPool, Pool, integer::Pool, SoftmaxLines, integer::SoftmaxLines, NormaliseRows,
                     NormaliseLines, ReduceLines, IntegerFolds, RunningSums, ArgBest, integer::ArgBest,
                     // Indexing and sampling
                     GatherSlices, ScatterSlices, TopLines, Suppression, Sequence, TrueValues, RoiBins, DeformedTaps,
                     // Streams
                     ChainOfStages, TapsOfRing, StepCounter, LatestRuns,
                     // Movement
                     ResizeRows, FilteredResize, integer::ResizeRows, Movement> {};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
