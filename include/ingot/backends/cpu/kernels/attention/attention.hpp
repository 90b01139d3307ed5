// Attention for a few queries at a time, whose scores stay in the first-level cache.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <limits>

#include "ingot/backends/cpu/gemm/packing.hpp"
#include "ingot/backends/cpu/kernels/reduce/lines.hpp"
#include "ingot/layers/fused_attention.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one block of queries of one head. Scratch holds the head's packed keys and values, and then the
/// block's scaled queries, scores and results. The division of the softmax is left until the results are copied out.
struct AttentionBlocks {
  static constexpr int most_queries = 24;

  FusedAttention layer = {};
  Shape mask_strides = {};
  int block_queries = 1;
  Product scores = {};
  Product results = {};

  static constexpr AttentionBlocks of(Machine machine, const Graph& graph, NodeId id) {
    const auto layer = graph.as<FusedAttention>(id);
    const int rows = divide_up(layer.queries, divide_up(layer.queries, most_queries));
    const auto product = [&](int depth, int stride, int columns) {
      const int padded = round_up(columns, machine.lanes);
      const int vectors = choose_vectors(machine, rows, padded, depth);
      return Product{.columns = padded,
                     .line = {rows, stride},
                     .inner = {depth, 1},
                     .panel_stride = vectors * machine.lanes,
                     .tiling = tiling_with(machine, vectors, rows, padded),
                     .epilogue = {.output_stride = padded}};
    };
    AttentionBlocks blocks{layer,
                           {},
                           rows,
                           product(layer.key_size, round_up(layer.key_size, machine.lanes), layer.keys),
                           product(layer.keys, round_up(layer.keys, machine.lanes), layer.value_size)};
    if (layer.masked) {
      blocks.mask_strides = broadcast_strides(graph.input_shape(id, layer.arity() - 1), Shape::filled(4, 1));
    }
    return blocks;
  }

  static constexpr std::ptrdiff_t panels_size(const Product& product) {
    return product.panel_size() * product.tiling.panels;
  }

  constexpr int blocks() const { return divide_up(layer.queries, block_queries); }
  constexpr int units() const { return layer.batch * layer.heads * blocks(); }
  constexpr std::int64_t cycles() const {
    return units() * (cycles_of(scores.tiling, scores.depth()) + cycles_of(results.tiling, results.depth()) +
                      std::int64_t{block_queries} * (layer.keys + 40));
  }
  constexpr KernelInfo info() const {
    const std::ptrdiff_t row = std::ptrdiff_t{scores.line.stride} + scores.columns + results.columns;
    return {"attention", scores.tiling.tile.rows, scores.tiling.panel_columns,
            sizeof(float) * (panels_size(scores) + panels_size(results) + block_queries * row)};
  }

  float scale(Inputs inputs) const {
    float product = 1;
    for (int i = 0; i < layer.multipliers + layer.divisors; ++i) {
      const float factor = *inputs[3 + i].as();
      product = i < layer.multipliers ? product * factor : product / factor;
    }
    return product;
  }

  template <class Arch>
  static void pack_operand(Product product, int columns, const Matrix& matrix, float* to) {
    product.columns = columns;
    pack_panels<Arch>(product, matrix, 0, product.tiling.panels, to);
  }

  template <class Arch>
  [[gnu::flatten]] static void copy_scaled(const float* from, int count, float factor, float* to) {
    using S = Simd<Arch>;
    S::for_each_vector(count, [=](int i, int lanes) { S::store(to + i, S::load(from + i, lanes) * factor, lanes); });
  }

  /// Adds any mask to a query's scores, and takes their largest value off them. The padding comes to minus infinity.
  template <class Arch>
  [[gnu::flatten]] void shift(float* row, const float* mask) const {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    const int keys = layer.keys;
    const bool varies = mask_strides[3] != 0;
    const Batch nothing(-std::numeric_limits<float>::infinity());
    Batch largest = nothing;
    S::for_each_vector(keys, [&](int i, int lanes) {
      Batch value = S::load(row + i);
      if (mask != nullptr) value += varies ? S::load(mask + i, lanes) : Batch(*mask);
      if (lanes < S::lanes) value = xsimd::select(S::lane_numbers() < Batch(static_cast<float>(lanes)), value, nothing);
      S::store(row + i, value);
      largest = S::at_least(value, largest);
    });
    const Batch top(S::reduce(largest, [](float a, float b) { return std::max(a, b); }));
    for (int i = 0; i < keys; i += S::lanes) S::store(row + i, S::load(row + i) - top);
  }

  /// Takes the exponentials of whole vectors. All the block's rows go as one run, however short each is.
  template <class Arch>
  [[gnu::noinline, gnu::flatten]] static void weigh(float* values, int count) {
    using S = Simd<Arch>;
    int i = 0;
    for (; i + 4 * S::lanes <= count; i += 4 * S::lanes) {
      Interleaved<Arch, 4> group;
      INGOT_UNROLL for (int v = 0; v < 4; ++v) group[v] = S::load(values + i + v * S::lanes);
      const auto powers = quick_exp(group);
      INGOT_UNROLL for (int v = 0; v < 4; ++v) S::store(values + i + v * S::lanes, powers[v]);
    }
    for (; i < count; i += S::lanes) S::store(values + i, quick_exp<Arch>(S::load(values + i)));
  }

  /// Fetches one token of the next head. Tokens lie too far apart for hardware prefetchers.
  void fetch_next_head(Inputs inputs, int batch, int head, int query) const {
    for (int index = 0; index < 3; ++index) {
      const HeadLayout& layout = layer.layouts[index];
      const std::ptrdiff_t start =
          std::ptrdiff_t{layout.start(batch, head)} + layout.head_stride + std::ptrdiff_t{query} * layout.token_stride;
      for (int c = 0; c < layer.key_size; c += line_values) prefetch(inputs[index].as(), start + c);
    }
  }

  template <class Arch, class P>
  static void run(P attention, const float* /*packed*/, const KernelCall& call, int begin, int end, float* scratch) {
    const FusedAttention& layer = attention->layer;
    const int rows = attention->block_queries;
    const int query_stride = attention->scores.line.stride;
    float* const keys = scratch;
    float* const values = keys + panels_size(attention->scores);
    float* const queries = values + panels_size(attention->results);
    float* const scores = queries + rows * query_stride;
    float* const results = scores + rows * attention->scores.columns;
    const auto multiplier = [](auto product) {
      return [product, multiply = Multiplier<Arch, decltype(product)>(product)](const float* a, const float* b,
                                                                                float* to) {
        for (int panel = 0; panel < product->tiling.panels; ++panel) {
          multiply({.a = a, .panel = b + panel * product->panel_size(), .panel_index = panel}, {to}, 0,
                   product->tiling.tiles);
        }
      };
    };
    const auto score = multiplier(part<&AttentionBlocks::scores>(attention));
    const auto mix = multiplier(part<&AttentionBlocks::results>(attention));
    const float scale = attention->scale(call.inputs);
    const HeadLayout output = layer.output_layout();
    const Shape& mask_strides = attention->mask_strides;
    // A short last block computes stale rows and drops them, but they should not be slow denormal numbers.
    std::fill_n(queries, rows * query_stride, 0.F);
    for (int unit = begin; unit < end; ++unit) {
      const int first = unit % attention->blocks() * rows;
      const int head = unit / attention->blocks() % layer.heads;
      const int batch = unit / attention->blocks() / layer.heads;
      const auto operand = [&](int index) { return call.inputs[index].as() + layer.layouts[index].start(batch, head); };
      if (first == 0 || unit == begin) {
        pack_operand<Arch>(attention->scores, layer.keys, {operand(1), 1, layer.layouts[1].token_stride}, keys);
        pack_operand<Arch>(attention->results, layer.value_size, {operand(2), layer.layouts[2].token_stride, 1},
                           values);
      }
      const int count = std::min(rows, layer.queries - first);
      for (int i = 0; i < count; ++i) {
        copy_scaled<Arch>(operand(0) + (first + i) * layer.layouts[0].token_stride, layer.key_size, scale,
                          queries + i * query_stride);
      }
      score(queries, keys, scores);
      for (int i = 0; i < count; ++i) {
        const float* mask = layer.masked ? call.inputs.back().as() + batch * mask_strides[0] + head * mask_strides[1] +
                                               (first + i) * mask_strides[2]
                                         : nullptr;
        attention->template shift<Arch>(scores + i * attention->scores.columns, mask);
        attention->fetch_next_head(call.inputs, batch, head, first + i);
      }
      weigh<Arch>(scores, count * attention->scores.columns);
      mix(scores, values, results);
      for (int i = 0; i < count; ++i) {
        const int columns = attention->scores.columns;
        const float total = fold_row<Arch, Op::add>(scores + i * columns, columns, 0, std::identity());
        copy_scaled<Arch>(results + i * attention->results.columns, layer.value_size, 1 / total,
                          call.output.as() + output.start(batch, head) + (first + i) * output.token_stride);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
