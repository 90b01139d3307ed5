// Attention for a few queries at a time, whose scores stay in the first-level cache.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <type_traits>

#include "ingot/backends/cpu/gemm/multiplier.hpp"
#include "ingot/backends/cpu/gemm/packing.hpp"
#include "ingot/backends/cpu/kernels/attention/single_query.hpp"
#include "ingot/backends/cpu/math/softmax_rows.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/layers/fused_attention.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one block of queries of one head. Scratch holds the head's packed keys and values, and then the
/// block's scaled queries, scores, weights and results. In f32 the weights take the place of the scores. The division
/// of the softmax is left until the results are copied out.
struct AttentionBlocks {
  using Heads = LayerSet<FusedAttention>;

  FusedAttention layer = {};
  Shape mask_strides = {};
  ElementType output_type = ElementType::f32;
  Gemm scores = {};
  Gemm results = {};

  static constexpr bool takes(const Machine& /*machine*/, const Graph& /*graph*/, NodeId /*id*/) { return true; }

  static constexpr AttentionBlocks on(const Instruction& instruction, const FusedAttention& layer) {
    // One tile of a matrix instruction, or else a number that tiles of 3, 4, 6 and 8 rows divide.
    const int rows = instruction.is_matrix() ? std::min(layer.queries, instruction.tile_rows(1))
                                             : divide_up(layer.queries, divide_up(layer.queries, 24));
    const auto gemm = [&](int depth, int columns) {
      const int padded = round_up(columns, instruction.n);
      return Gemm::of(with_best_width({instruction, padded, 1, depth}, rows), rows,
                      round_up(depth, std::max(instruction.n, instruction.k)), {.output_stride = padded});
    };
    return {.layer = layer, .scores = gemm(layer.key_size, layer.keys), .results = gemm(layer.keys, layer.value_size)};
  }

  static constexpr AttentionBlocks of(const Machine& machine, const Graph& graph, NodeId id) {
    const auto layer = graph.as<FusedAttention>(id);
    const auto cycles = [&layer](const Instruction& tried) { return accepts(tried) ? on(tried, layer).cycles() : -1; };
    return for_node(machine.fastest(false, cycles), graph, id);
  }

  constexpr AttentionBlocks resized(const Machine& /*machine*/, const Graph& graph, NodeId id) const {
    return for_node(instruction(), graph, id);
  }

  static constexpr AttentionBlocks for_node(const Instruction& instruction, const Graph& graph, NodeId id) {
    const auto layer = graph.as<FusedAttention>(id);
    AttentionBlocks blocks = on(instruction, layer);
    blocks.output_type = graph[id].info.type;
    if (layer.masked) {
      blocks.mask_strides = broadcast_strides(graph.input_shape(id, layer.arity() - 1), Shape::filled(4, 1));
    }
    return blocks;
  }

  static constexpr bool accepts(const Instruction& instruction) {
    return !instruction.is_integer() && !instruction.widens() && !instruction.pairs;
  }
  constexpr const Instruction& instruction() const { return scores.instruction(); }
  constexpr Narrowing narrowing() const { return {.writes = instruction().is_matrix()}; }

  constexpr int block_queries() const { return scores.tiling.rows; }
  constexpr int blocks() const { return divide_up(layer.queries, block_queries()); }
  /// So few queries, as in a decoder's step, do not repay packing the keys and values.
  constexpr bool reads_in_place() const { return layer.queries <= 2 && instruction().a == ElementType::f32; }
  constexpr int units() const { return layer.batch * layer.heads * blocks(); }
  constexpr std::int64_t cycles() const {
    // A score's exponential takes about a cycle. Packing a vector takes two, and as long again to round it.
    const std::int64_t vectors = std::int64_t{layer.keys} * (layer.key_size + layer.value_size) / instruction().n;
    return units() * (scores.cycles() + results.cycles() + std::int64_t{block_queries()} * (layer.keys + 40)) +
           vectors * layer.batch * layer.heads * (instruction().b == ElementType::f32 ? 2 : 4);
  }

  /// Of a GEMM's A in scratch, and of its C.
  static constexpr std::size_t a_bytes(const Gemm& gemm) {
    return round_up(size_of(gemm.instruction().a) * gemm.tiling.block_rows(gemm.instruction()) * gemm.line.stride, 64);
  }
  static constexpr std::size_t c_bytes(const Gemm& gemm) {
    return sizeof(float) * gemm.tiling.rows * gemm.weights.columns;
  }
  constexpr std::size_t weights_offset() const { return instruction().a == ElementType::f32 ? 0 : c_bytes(scores); }
  constexpr KernelInfo info() const {
    return {"attention", scores.tiling.height, scores.weights.panel_columns(),
            scores.weights.bytes() + results.weights.bytes() + a_bytes(scores) + weights_offset() + a_bytes(results) +
                c_bytes(results)};
  }

  float scale(Inputs inputs) const {
    float product = 1;
    for (int i = 0; i < layer.multipliers + layer.divisors; ++i) {
      const float factor = *inputs[3 + i].as();
      product = i < layer.multipliers ? product * factor : product / factor;
    }
    return product;
  }

  template <InstructionTrait I>
  static void pack_operand(WeightLayout layout, int columns, const Matrix& matrix, std::byte* to) {
    layout.columns = columns;
    pack_panels<I>(layout, matrix, to);
  }

  template <class Arch, class To>
  [[gnu::flatten]] static void copy_scaled(const float* from, int count, float factor, To* to) {
    using S = Simd<Arch>;
    S::for_each_vector(
        count, [=](int i, int lanes) { NarrowFloats<Arch>::store(to + i, S::load(from + i, lanes) * factor, lanes); });
  }

  /// Adds any mask to a query's scores. Those of hidden keys come to minus infinity.
  template <class Arch>
  [[gnu::flatten]] void mask_scores(float* row, KeyRange visible, const float* mask) const {
    using S = Simd<Arch>;
    constexpr float nothing = -std::numeric_limits<float>::infinity();
    const int keys = layer.keys;
    if (visible.begin > 0) std::fill(row, row + visible.begin, nothing);
    if (visible.end < keys) std::fill(row + visible.end, row + keys, nothing);
    if (mask == nullptr) return;
    const bool varies = mask_strides[3] != 0;
    S::for_each_vector(keys, [&](int i, int lanes) {
      S::store(row + i, S::load(row + i) + (varies ? S::load(mask + i, lanes) : BatchOf<Arch>(*mask)));
    });
  }

  /// Fetches one token of the next head. Tokens lie too far apart for hardware prefetchers.
  void fetch_next_head(Inputs inputs, int batch, int head, int query) const {
    for (int index = 0; index < 3; ++index) {
      const HeadLayout& layout = layer.layouts[index];
      const std::ptrdiff_t start = std::ptrdiff_t{layer.start(index, batch, head)} + layout.head_stride +
                                   std::ptrdiff_t{query} * layout.token_stride;
      for (int c = 0; c < layer.key_size; c += line_values) prefetch(inputs[index].as(), start + c);
    }
  }

  template <InstructionTrait I, class P>
  static void run(P attention, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* scratch) {
    using Arch = typename I::Arch;
    using A = typename I::A;
    const FusedAttention& layer = attention->layer;
    const Gemm& scoring = attention->scores;
    const Gemm& mixing = attention->results;
    const int rows = attention->block_queries();
    std::byte* const keys = scratch;
    std::byte* const values = keys + scoring.weights.bytes();
    std::byte* const queries = values + mixing.weights.bytes();
    std::byte* const scores = queries + a_bytes(scoring);
    std::byte* const weights = scores + attention->weights_offset();
    auto* const results = reinterpret_cast<float*>(weights + a_bytes(mixing));
    const Multiplier<I> score(part<&AttentionBlocks::scores>(attention));
    const Multiplier<I> mix(part<&AttentionBlocks::results>(attention));
    Prefetcher unused;
    const float scale = attention->scale(call.inputs);
    const HeadLayout output = layer.output_layout();
    const Shape& mask_strides = attention->mask_strides;
    // The ends of rows must not be NaN. A short last block computes stale rows, which should not be slow denormals.
    std::fill_n(queries, a_bytes(scoring), std::byte{0});
    if constexpr (!std::is_same_v<A, float>) std::fill_n(weights, a_bytes(mixing), std::byte{0});
    for (int unit = begin; unit < end; ++unit) {
      const int first = unit % attention->blocks() * rows;
      const int head = unit / attention->blocks() % layer.heads;
      const int batch = unit / attention->blocks() / layer.heads;
      const auto operand = [&](int index) { return call.inputs[index].as() + layer.start(index, batch, head); };
      const bool in_place = attention->reads_in_place();
      const bool is_new_head = first == 0 && (head % layer.sharers[1] == 0 || head % layer.sharers[2] == 0);
      if (!in_place && (is_new_head || unit == begin)) {
        pack_operand<I>(scoring.weights, layer.keys, {operand(1), 1, layer.layouts[1].token_stride}, keys);
        pack_operand<I>(mixing.weights, layer.value_size, {operand(2), layer.layouts[2].token_stride, 1}, values);
      }
      const int count = std::min(rows, layer.queries - first);
      for (int i = 0; i < count; ++i) {
        copy_scaled<Arch>(operand(0) + (first + i) * layer.layouts[0].token_stride, layer.key_size, scale,
                          reinterpret_cast<A*>(queries) + i * scoring.line.stride);
      }
      if (!in_place) {
        score({.a = queries, .panel = keys, .panels = scoring.weights.panels()}, {reinterpret_cast<float*>(scores)}, 0,
              scoring.tiling.tiles, unused);
      }
      for (int i = 0; in_place && i < count; ++i) {
        score_keys<Arch>(reinterpret_cast<float*>(queries) + i * scoring.line.stride,
                         {operand(1), layer.layouts[1].token_stride, layer.keys, layer.key_size},
                         reinterpret_cast<float*>(scores) + i * scoring.weights.columns);
      }
      float totals[2 * std::max(I::info.m, 16)];
      for (int i = 0; i < count; ++i) {
        const float* mask = layer.masked ? call.inputs.back().as() + batch * mask_strides[0] + head * mask_strides[1] +
                                               (first + i) * mask_strides[2]
                                         : nullptr;
        attention->template mask_scores<Arch>(reinterpret_cast<float*>(scores) + i * scoring.weights.columns,
                                              layer.visible_keys(call.inputs, batch, first + i), mask);
        attention->fetch_next_head(call.inputs, batch, head, first + i);
      }
      exponentiate_rows<Arch, A>({reinterpret_cast<float*>(scores), scoring.weights.columns},
                                 {reinterpret_cast<A*>(weights), mixing.line.stride}, count, layer.keys,
                                 scoring.weights.columns, totals);
      for (int i = 0; layer.zeroes_nan && i < count; ++i) {
        if (!std::isnan(totals[i])) continue;
        std::fill_n(weights + sizeof(A) * i * mixing.line.stride, sizeof(A) * scoring.weights.columns, std::byte{0});
        totals[i] = 1;
      }
      if (!in_place) {
        mix({.a = weights, .panel = values, .panels = mixing.weights.panels()}, {results}, 0, mixing.tiling.tiles,
            unused);
      }
      for (int i = 0; in_place && i < count; ++i) {
        mix_values<Arch>(reinterpret_cast<float*>(weights) + i * mixing.line.stride,
                         {operand(2), layer.layouts[2].token_stride, layer.keys, layer.value_size},
                         results + i * mixing.weights.columns);
      }
      for (int i = 0; i < count; ++i) {
        const float* result = results + i * mixing.weights.columns;
        const int at = output.start(batch, head) + (first + i) * output.token_stride;
        if (I::info.is_matrix() && attention->output_type == ElementType::bf16) {
          copy_scaled<Arch>(result, layer.value_size, 1 / totals[i], call.output.as<Bf16>() + at);
        } else {
          copy_scaled<Arch>(result, layer.value_size, 1 / totals[i], call.output.as() + at);
        }
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
