// Dense layers and batched matrix products.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "ingot/backends/cpu/gemm/packing.hpp"
#include "ingot/backends/cpu/gemm/product.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one tile.
struct BatchedProduct {
  /// How the tiles get at B.
  enum class Source {
    packed,    ///< It is constant, and was packed at construction.
    in_place,  ///< It is small or read once, and its rows are whole vectors.
    scratch,   ///< Each run packs it, one group of `block_panels` panels at a time.
  };

  int rows = 1;
  Shape batches = {};
  Shape a_strides = {};  ///< In matrices.
  Shape b_strides = {};
  int b_matrices = 1;
  bool transpose_b = false;
  Source source = Source::packed;
  Product product = {};

  static constexpr BatchedProduct of(Machine machine, const Graph& graph, NodeId id) {
    const bool is_dense = graph.is<Dense>(id);
    const MatMul matmul = is_dense ? MatMul{.transpose_b = true} : graph.as<MatMul>(id);
    const bool has_bias = is_dense && graph.as<Dense>(id).bias;
    const Shape output = graph.shape(id).with_rank(max_rank);
    const Shape a = graph.input_shape(id, 0).with_rank(max_rank);
    const Shape b = graph.input_shape(id, 1).with_rank(max_rank);
    const int depth = matmul.depth(a);
    const int columns = output[-1];

    BatchedProduct batched{
        .rows = output[-2], .batches = output.first(max_rank - 2), .transpose_b = matmul.transpose_b};
    Shape strides[] = {broadcast_strides(a.first(max_rank - 2), batched.batches),
                       broadcast_strides(b.first(max_rank - 2), batched.batches)};
    merge_axes(batched.batches, strides, 1);
    if (strides[1][-1] == 0 && !matmul.transpose_a) {  // Matrices of A that share their B are one taller matrix.
      const int joined = std::exchange(batched.batches[-1], 1);
      batched.rows *= joined;
      for (int axis = 0; axis < batched.batches.rank; ++axis) strides[0][axis] /= joined;
    }
    batched.a_strides = strides[0];
    batched.b_strides = strides[1];
    batched.b_matrices = static_cast<int>(b.size(0, max_rank - 2));

    const bool constant = graph[graph.input(id, 1)].constant && (!has_bias || graph[graph.input(id, 2)].constant);
    const int vectors = choose_vectors(machine, constant ? many_rows : batched.rows, columns, depth);
    Product& product = batched.product;
    product = {.columns = columns,
               .line = {batched.rows, matmul.transpose_a ? 1 : depth},
               .inner = {depth, matmul.transpose_a ? batched.rows : 1},
               .panel_stride = vectors * machine.lanes,
               .has_bias = has_bias,
               .tiling = tiling_with(machine, vectors, batched.rows, columns),
               .epilogue = epilogue_of(graph, id)};
    plan_cache_use(product, depth);
    if (!constant) batched.plan_computed_b();
    return batched;
  }

  constexpr void plan_computed_b() {
    const Tiling& tiling = product.tiling;
    const std::int64_t panel_bytes = product.panel_size() * std::int64_t{sizeof(float)};
    keep_b_in_cache(product, product.depth());
    const bool whole_vectors = !transpose_b && product.columns % (tiling.panel_columns / tiling.tile.vectors) == 0;
    if (whole_vectors && (tiling.tiles == 1 || panel_bytes * tiling.panels <= block_bytes / 8)) {
      source = Source::in_place;
      product.panel_stride = product.columns;
      return;
    }
    source = Source::scratch;
    const auto most = static_cast<int>(std::clamp<std::int64_t>(block_bytes / 2 / panel_bytes, 1, tiling.panels));
    product.block_panels = divide_up(tiling.panels, divide_up(tiling.panels, most));
  }

  constexpr int units() const {
    return static_cast<int>(batches.size()) * product.tiling.panels * product.tiling.tiles;
  }
  constexpr std::int64_t cycles() const { return cycles_of(product.tiling, product.depth()) * batches.size(); }
  constexpr std::size_t packed_size() const {
    return source == Source::packed ? product.panel_size() * product.tiling.panels * b_matrices : 0;
  }

  constexpr KernelInfo info() const {
    return {"matmul", product.tiling.tile.rows, product.tiling.panel_columns,
            source == Source::scratch ? sizeof(float) * product.panel_size() * product.block_panels : 0,
            operand_mask(product.epilogue)};
  }
  constexpr unsigned packed_inputs() const { return source != Source::packed ? 0 : product.has_bias ? 0b110 : 0b10; }

  Matrix matrix(const float* b, std::ptrdiff_t index, const float* bias) const {
    return {b + index * product.depth() * product.columns, transpose_b ? 1 : product.columns,
            transpose_b ? product.depth() : 1, bias};
  }

  template <class Arch>
  void pack(Constants constants, float* to) const {
    const float* bias = product.has_bias ? constants[2].ref().as() : nullptr;
    for (int i = 0; i < b_matrices; ++i) {
      to = pack_panels<Arch>(product, matrix(constants[1].ref().as(), i, bias), 0, product.tiling.panels, to);
    }
  }

  template <class Arch, class P>
  static void run(P batched, const float* packed, const KernelCall& call, int begin, int end, float* scratch) {
    const Product& product = batched->product;
    const Tiling& tiling = product.tiling;
    const Multiplier<Arch, decltype(part<&BatchedProduct::product>(batched))> multiply(
        part<&BatchedProduct::product>(batched));
    const Target target = target_of(product.epilogue, call);
    const int group_panels = product.block_panels;
    const int group_units = tiling.tiles * group_panels;
    const float* in_scratch = nullptr;  // The first column of B that was packed last.
    for (int unit = begin; unit < end;) {
      const int batch = unit / (tiling.panels * tiling.tiles);
      const int within = unit % (tiling.panels * tiling.tiles);
      const int first_panel = within / group_units * group_panels;
      const int end_panel = std::min(first_panel + group_panels, tiling.panels);
      const std::ptrdiff_t b_index = offset_at(batch, batched->batches, batched->b_strides);
      const float* a = call.inputs[0].as() +
                       offset_at(batch, batched->batches, batched->a_strides) * batched->rows * product.depth();

      const float* panels = scratch;
      std::ptrdiff_t panel_step = product.panel_size();
      if (batched->source == Source::packed) {
        panels = packed + b_index * tiling.panels * panel_step;
      } else {
        const Matrix b =
            batched->matrix(call.inputs[1].as(), b_index, product.has_bias ? call.inputs[2].as() : nullptr);
        if (batched->source == Source::in_place) {
          panels = b.values;
          panel_step = tiling.panel_columns;
        } else if (const float* first = b.values + first_panel * b.column_stride; first != in_scratch) {
          pack_panels<Arch>(product, b, first_panel, end_panel, scratch);
          in_scratch = first;
        }
      }

      TileRun run = TileRun::at(tiling, end_panel - first_panel, within % group_units, end - unit);
      do {
        multiply({.a = a,
                  .panel = panels + run.panel * panel_step,
                  .panel_index = first_panel + run.panel,
                  .first_row = batch * batched->rows},
                 target, run.begin, run.end);
        unit += run.end - run.begin;
      } while (run.advance(tiling, end_panel - first_panel, end - unit));
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
