// A convolution as a GEMM whose rows of A are its windows. A dense layer or a matmul is one with a window of one pixel.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ingot/backend/narrowing.hpp"
#include "ingot/backends/cpu/gemm/balance.hpp"
#include "ingot/backends/cpu/gemm/conv_shape.hpp"
#include "ingot/backends/cpu/gemm/filled_rows.hpp"
#include "ingot/backends/cpu/gemm/gemm.hpp"
#include "ingot/backends/cpu/gemm/integer_packing.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// How the tiles get at A. All but the first are made in scratch, a block at a time and in the instruction's type.
enum class RowSource {
  in_place,
  band,        ///< The lines of the image that the block reads, with their padding. The tiles then meet no edge.
  gathered,    ///< A row for each window, where a step would straddle runs or rows must lie at even distances.
  transposed,  ///< The same for a matrix whose rows are columns.
};

/// The schedule for one image and one group.
struct ImplicitGemm {
  ConvShape shape = {};
  RowSource source = RowSource::in_place;
  Gemm gemm = {};
  std::int64_t copied = 0;        ///< The most elements of A in scratch.
  bool overwrites_input = false;  ///< One thread has each block in scratch before it writes over that.
  /// Finding its blocks would be a good part of its time, or of its code. So a fixed one has a blocking loop of its
  /// own.
  bool is_small = false;
  FilledRows filled = {};

  /// A core loads about 8 bytes a cycle from memory, and multiplies them by so many rows in that time.
  static constexpr int few_rows = 16;

  /// Whether an instruction can take a layer. A matrix instruction holds 32 rows in scratch, and sums in one part.
  static constexpr bool suits(const Instruction& instruction, const ConvShape& shape) {
    if (instruction.pairs) return balance::suits(shape.depth());
    return !instruction.is_matrix() || shape.depth() <= 1 << 16;
  }

  /// It depends on no extent of the image. `rows` is for a B that is not constant.
  static constexpr WeightLayout layout_for(const Instruction& instruction, const ConvShape& shape,
                                           int rows = many_rows) {
    WeightLayout layout{instruction, shape.filters / shape.groups, 1, shape.depth(),
                        instruction.is_integer() ? integer::column_header_bytes
                        : instruction.pairs      ? balance::header_bytes
                        : shape.has_bias         ? int{sizeof(float)}
                                                 : 0};
    // Integer runs can be read in a band with a step that overhangs, unless that wastes more than a gather would cost.
    const int run = shape.depth() / shape.runs();
    const std::int64_t padded = std::int64_t{shape.runs()} * divide_up(run, instruction.k);
    if (instruction.is_integer() && run % instruction.k != 0 &&
        (!instruction.is_matrix() || 2 * padded <= 3 * layout.steps())) {
      layout.runs = shape.runs();
      layout.run = run;
    }
    return with_best_width(layout, rows);
  }

  /// `b_bytes` is as for `Gemm::plan_cache_use`.
  static constexpr ImplicitGemm schedule(const Machine& machine, const WeightLayout& layout, ConvShape shape,
                                         GemmResult result, const Epilogue& epilogue, std::int64_t b_bytes) {
    if (is_pointwise(shape.window)) shape = as_one_line(shape);
    ImplicitGemm made{shape, source_for(layout, shape), Gemm::of(layout, shape.pixels(), row_stride(layout), epilogue)};
    Gemm& gemm = made.gemm;
    gemm.result = result;
    const auto& [rows, columns] = shape.window;
    const bool gathers = made.source == RowSource::gathered;
    if (!gathers) made.walk_windows();
    const std::int64_t read =
        gathers ? gemm.line.stride : std::int64_t{std::min(rows.stride, rows.kernel)} * columns.stride * shape.channels;
    gemm.plan_cache_use(machine, read * static_cast<std::int64_t>(size_of(layout.instruction.a)), b_bytes);
    // Where B stays in cache, the next block's rows are what is far.
    const std::int64_t input_bytes = std::int64_t{shape.image_size()} * (result == GemmResult::reals ? 4 : 1);
    const bool reads_all = rows.stride <= rows.kernel && rows.dilation == 1 && gemm.line_outputs == 0;
    if (gemm.prefetch == Prefetch::nothing && reads_all && shape.groups == 1 &&
        machine.exceeds_cache(2 * input_bytes)) {
      gemm.prefetch = Prefetch::callers_choice;
    }
    if (made.source != RowSource::in_place) made.copied = gathers ? made.gathered_size() : made.band_size();
    made.overwrites_input = machine.options.saves_memory && made.source != RowSource::in_place &&
                            is_pointwise(shape.window) && shape.groups == 1 && shape.filters == shape.channels;
    made.is_small = machine.options.saves_memory || made.cycles() < 16000;
    return made;
  }

  /// The schedule for constant weights.
  static constexpr ImplicitGemm schedule(const Machine& machine, const WeightLayout& layout, const ConvShape& shape,
                                         GemmResult result, const Epilogue& epilogue) {
    return schedule(machine, layout, shape, result, epilogue, layout.bytes() * shape.groups);
  }

  /// The layout on the instruction that is fastest for a typical shape. Pairs need a constant B, and more rows than
  /// wait for it.
  static constexpr WeightLayout fastest_layout(const Machine& machine, ConvShape typical, GemmResult result,
                                               bool is_constant, int rows = many_rows) {
    typical.batch = 1;
    const int pixels = typical.pixels();
    const bool may_pair = is_constant && pixels > few_rows;
    if (is_pointwise(typical.window)) typical.window = {.columns = {.input = rows, .output = rows}};
    const Instruction instruction = machine.fastest(result != GemmResult::reals, [&](const Instruction& tried) {
      if (!suits(tried, typical) || (tried.pairs && !may_pair)) return std::int64_t{-1};
      return schedule(machine, layout_for(tried, typical, rows), typical, result, {.output_stride = typical.filters})
          .cycles();
    });
    WeightLayout layout = layout_for(instruction, typical, rows);
    // One tile of rows only waits for large weights, and those come fastest as streams.
    if (const int vectors = streamed_vectors(instruction);
        is_constant && vectors > 0 && pixels <= instruction.tile_rows(vectors) && layout.panels() > vectors &&
        machine.exceeds_cache(2 * layout.bytes())) {
      layout.vectors = vectors;
    }
    return layout;
  }

  /// For a matrix A that is stored as [depth, rows].
  constexpr void transpose_a() {
    if (gemm.prefetch == Prefetch::callers_choice) gemm.prefetch = Prefetch::nothing;
    if (source == RowSource::in_place) {
      gemm.line.stride = 1;
      gemm.inner.stride = gemm.tiling.rows;
      return;
    }
    source = RowSource::transposed;
    gemm.line.stride = row_stride(gemm.weights);
    copied = gathered_size();
  }

  /// Whether it waits for its f32 weights. Such a GEMM is one block.
  constexpr bool is_bound_by_weights() const {
    return gemm.instruction().b == ElementType::f32 && gemm.prefetch == Prefetch::next_panel &&
           gemm.tiling.rows * shape.batch <= few_rows && !gemm.instruction().pairs;
  }

  /// The same GEMM on an instruction that widens 16-bit weights. It needs no more scratch.
  constexpr void narrow_weights(const Instruction& widening) {
    gemm.weights.instruction = widening;
    gemm.panel_step = gemm.weights.panel_bytes();
    gemm.tiling = Tiling::of(gemm.weights, gemm.tiling.rows);
  }

  /// Without an instruction for bf16, that precision still spares such a GEMM half of its wait.
  constexpr void narrow_weights_if_asked(const Machine& machine) {
    if (machine.options.precision != Precision::bf16 || !is_bound_by_weights()) return;
    narrow_weights(*machine.widening(ElementType::bf16));
  }

  /// Whether a band of the rows up to `end` would be a plain copy, with no tile or step that overhangs the image.
  constexpr bool band_is_image(int end) const {
    const Instruction& instruction = gemm.instruction();
    return source == RowSource::band && is_pointwise(shape.window) && gemm.weights.run % instruction.k == 0 &&
           round_up(end, instruction.m) <= gemm.tiling.rows;
  }

  constexpr Narrowing narrowing() const {
    if (!gemm.instruction().is_matrix() || gemm.instruction().is_integer()) return {};
    return {true, 1U | narrow_operand_mask(gemm.epilogue)};
  }

  /// Threads that share a block all read its rows, and those that share a panel its weights. Where blocks are large,
  /// this halves them while that lessens what each thread must fetch.
  constexpr int block_tiles_for(int workers) const {
    const Tiling& tiling = gemm.tiling;
    if (workers == 1 || is_small || gemm.prefetch != Prefetch::next_panel) return tiling.block_tiles;
    const std::int64_t a_bytes = shape.image_size() * static_cast<std::int64_t>(size_of(gemm.instruction().a));
    const auto fetched = [&](int blocks) { return a_bytes / blocks + gemm.weights.bytes() * blocks / workers; };
    int blocks = 1;
    while (2 * blocks * shape.batch <= workers && 4 * blocks <= tiling.tiles && fetched(2 * blocks) < fetched(blocks)) {
      blocks *= 2;
    }
    return std::min(tiling.block_tiles, divide_up(tiling.tiles, blocks));
  }

  constexpr int units() const { return gemm.tiling.tiles * shape.groups * gemm.weights.panels(); }
  constexpr std::int64_t cycles() const {
    if (gemm.instruction().pairs) {
      const std::int64_t gathering = is_pointwise(shape.window) ? 0 : gemm.line.stride / 8 + 8 * shape.runs();
      return (gemm.cycles() + (balance::cycles_for_rows(gemm.weights, 1) + gathering) * shape.pixels()) * shape.groups;
    }
    // A copy stores half a cache line in a cycle, and starting a run of a gathered row takes about 4.
    const auto bytes = static_cast<std::int64_t>(size_of(gemm.instruction().a));
    const std::int64_t copying = source == RowSource::in_place || gemm.instruction().a == ElementType::f32 ? 0
                                 : source == RowSource::band ? shape.image_size() * bytes / 32
                                                             : (gemm.line.stride * bytes / 32 + 4 * shape.runs()) *
                                                                   shape.pixels() * shape.groups;
    return gemm.cycles() * shape.groups + copying;
  }

  /// Scratch starts with the sums of a block's rows, for integers.
  constexpr std::size_t row_sum_bytes() const {
    if (size_of(gemm.instruction().b) != 1) return 0;
    return round_up(sizeof(std::uint32_t) * gemm.tiling.block_rows(gemm.instruction()), line_bytes);
  }
  constexpr std::size_t scratch_bytes() const {
    if (copied == 0) return 0;
    const std::size_t overhang = gemm.instruction().k > 1 ? line_bytes : 0;
    return row_sum_bytes() + round_up(copied * size_of(gemm.instruction().a) + overhang, line_bytes);
  }
  /// What stands before the panels.
  constexpr std::size_t prefix_bytes() const {
    if (gemm.instruction().pairs) return balance::prefix_bytes(gemm.weights);
    return gemm.instruction().is_integer() ? integer::prefix_bytes(gemm.weights) : 0;
  }
  constexpr KernelInfo info(const char* name) const {
    return {name, gemm.tiling.height, gemm.weights.panel_columns(), scratch_bytes(), operand_mask(gemm.epilogue)};
  }

 private:
  /// Rows of a matrix register that lie an even number of cache lines apart would compete for a few sets.
  static constexpr int row_stride(const WeightLayout& layout) {
    if (layout.instruction.pairs) return balance::row_stride(layout);
    return (layout.instruction.is_matrix() ? layout.steps() | 1 : layout.steps()) * layout.instruction.k;
  }

  static constexpr RowSource source_for(const WeightLayout& layout, const ConvShape& shape) {
    const Instruction& instruction = layout.instruction;
    const auto& [rows, columns] = shape.window;
    if (instruction.pairs) return RowSource::gathered;
    if (instruction.a == ElementType::f32) {
      const bool pads = shape.may_read_padding || rows.reads_padding() || columns.reads_padding();
      return pads ? RowSource::band : RowSource::in_place;
    }
    const int run = shape.depth() / shape.runs();
    if (run % instruction.k != 0 && (!instruction.is_integer() || layout.runs != shape.runs())) {
      return RowSource::gathered;
    }
    if (instruction.n == 1 && shape.channels / shape.groups % 2 != 0) return RowSource::gathered;  // To align its rows.
    if (columns.stride > columns.span()) return RowSource::gathered;  // A band would copy what no window reads.
    if (!instruction.is_matrix()) return RowSource::band;
    // A gather spreads long rows over the cache's sets, which was measured to repay it beyond 16 panels.
    if (is_pointwise(shape.window)) {
      return layout.steps() >= 8 && layout.panels() > 16 ? RowSource::gathered : RowSource::band;
    }
    // Computing on through the padding is cheaper than a gather while that adds a third at most.
    const bool is_flat = rows.stride == 1 && columns.stride == 1 &&
                         3 * std::int64_t{shape.padded_width()} <= 4 * std::int64_t{columns.output};
    return rows.output == 1 || is_flat ? RowSource::band : RowSource::gathered;
  }

  constexpr int pitch() const {
    return (source == RowSource::band ? shape.padded_width() : shape.window.columns.input) * shape.channels;
  }

  constexpr void walk_windows() {
    const auto& [rows, columns] = shape.window;
    gemm.line = {columns.output, columns.stride * shape.channels};
    gemm.line_stride = rows.output > 1 ? rows.stride * pitch() : 0;
    gemm.outer = {rows.kernel, rows.kernel > 1 ? rows.dilation * pitch() : 0};
    gemm.middle = {shape.taps_adjoin() ? 1 : columns.kernel, columns.dilation * shape.channels};
    gemm.inner.count = gemm.weights.steps() / shape.runs();
    if (!gemm.instruction().is_matrix() || rows.output == 1) return;
    gemm.line.count = shape.padded_width();
    gemm.line_outputs = columns.output;
    gemm.tiling = Tiling::of(gemm.weights, (rows.output - 1) * gemm.line.count + columns.output);
  }

  constexpr std::int64_t gathered_size() const {
    return std::int64_t{gemm.tiling.block_rows(gemm.instruction())} * gemm.line.stride;
  }

  constexpr std::int64_t band_size() const {
    const auto& [rows, columns] = shape.window;
    const int pixels = gemm.tiling.block_rows(gemm.instruction());
    const int spanned = divide_up(pixels - 1, gemm.line.count) + 1;
    // The rows that overhang a matrix instruction's last tile read on beyond the image.
    const int lines = gemm.line_outputs > 0 ? spanned + 1 : std::min(spanned, rows.output);
    const std::int64_t last_row =
        lines > 1 ? pitch() : (std::int64_t{pixels - 1} * columns.stride + columns.span()) * shape.channels;
    return ((lines - 1) * rows.stride + rows.span() - 1) * std::int64_t{pitch()} + last_row;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
