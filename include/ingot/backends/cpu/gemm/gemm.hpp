// The schedule of one matrix product: where its rows of A are, its tiles and blocks, and what it prefetches.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/epilogue/epilogue.hpp"
#include "ingot/backends/cpu/gemm/tiling.hpp"
#include "ingot/backends/cpu/isa/cache.hpp"
#include "ingot/backends/cpu/isa/machine.hpp"
#include "ingot/backends/cpu/runtime/axes.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// What comes from beyond the cache, and so is fetched while the tiles before it are computed.
enum class Prefetch { nothing, next_panel, callers_choice };

/// What a tile makes of its sums.
enum class GemmResult {
  reals,      ///< They are reals, and go through the epilogue.
  exact,      ///< They are integers, and become bytes by this rounding.
  fast,       ///< Or by this.
  converted,  ///< They are integers, and go through the epilogue as f32.
  sums,       ///< They are integers, and stay so.
};

/// The width of the panels that can be read as streams, which is that of every large layer of reals. Else 0.
constexpr int streamed_vectors(const Instruction& instruction) {
  return instruction.is_integer() || instruction.m > 1 || instruction.joined > 1 ? 0
         : instruction.pairs                                                     ? instruction.max_vectors
         : instruction.registers < 24                                            ? 2
                                                                                 : 4;
}

/// C = A × B. Strides in A count elements of the instruction's type.
struct Gemm {
  WeightLayout weights = {};
  Tiling tiling = {};
  /// The rows of A come in lines of `line.count`, and the lines lie `line_stride` apart. A matrix is one line.
  Loop line = {};
  int line_stride = 0;
  /// Unless 0, only so many rows of each line are in C. A matrix instruction needs rows at even distances, so it
  /// computes on through an image's padding.
  int line_outputs = 0;
  /// Three nested loops walk along one row of A, and each trip of the last is a step.
  Loop outer = {};
  Loop middle = {};
  Loop inner = {};
  std::ptrdiff_t panel_step = 0;  ///< The bytes from one panel of B to the next.
  int b_stride = 0;               ///< Unless 0, B is read in place, and its rows lie this far apart.
  Prefetch prefetch = Prefetch::nothing;
  bool streams_output = false;  ///< The output is too large to be in cache already.
  int output_ahead = 0;         ///< How many elements beyond a tile the output is then prefetched.
  GemmResult result = GemmResult::reals;
  Epilogue epilogue = {};

  /// For a plain matrix A, whose rows lie `stride` apart.
  static constexpr Gemm of(const WeightLayout& weights, int rows, int stride, const Epilogue& epilogue) {
    return {.weights = weights,
            .tiling = Tiling::of(weights, rows),
            .line = {rows, stride},
            .inner = {weights.steps(), weights.instruction.k},
            .panel_step = weights.panel_bytes(),
            .epilogue = epilogue};
  }

  constexpr const Instruction& instruction() const { return weights.instruction; }
  constexpr std::int64_t cycles() const { return cycles_of(weights, tiling); }

  /// How often a tile calls its prefetcher: so often in two steps of a vector instruction's unrolled loop, and on every
  /// step of a matrix instruction for `matrix_step_fetches` lines.
  static constexpr int two_step_fetches(const Instruction& instruction) { return instruction.pairs ? 2 : 1; }
  static constexpr int matrix_step_fetches = 8;
  constexpr std::int64_t tile_fetches() const {
    return std::int64_t{outer.count} * middle.count *
           (instruction().is_matrix() ? inner.count * matrix_step_fetches
                                      : inner.count / 4 * 2 * two_step_fetches(instruction()));
  }
  constexpr std::int64_t fetches() const { return tile_fetches() * tiling.tiles * weights.panels(); }

  /// The error of an f32 sum can grow with its number of steps, and reaches 1e-4 at about 6,000. Longer ones go in
  /// parts. The limit lets a 3x3 convolution of 512 channels through.
  constexpr bool sums_in_parts() const {
    return !instruction().is_integer() && !instruction().is_matrix() && weights.steps() > 4608;
  }

  /// Whether `multiply_streams` takes its whole panels.
  constexpr bool is_streamed() const {
    return prefetch == Prefetch::next_panel && tiling.tiles == 1 &&
           weights.vectors == streamed_vectors(instruction()) && outer.count * middle.count == 1 &&
           inner.stride == instruction().k && b_stride == 0 && !sums_in_parts();
  }

  /// Chooses the blocks and what to prefetch, where each row adds `row_bytes` of A. All of B has `b_bytes`, or 0 if it
  /// is in cache whatever its size.
  constexpr void plan_cache_use(const Machine& machine, std::int64_t row_bytes, std::int64_t b_bytes) {
    const std::int64_t output_bytes = epilogue.output_stride * static_cast<std::int64_t>(size_of(epilogue.output_type));
    const int first_cache = machine.options.caches.first;
    if (instruction().is_matrix()) {
      // It is so fast that even a B which would stay in cache is worth prefetching for its first block.
      if (!machine.exceeds_cache(8 * b_bytes))
        return tiling.choose_blocks(row_bytes + output_bytes / 4, first_cache / 2, 1);
      prefetch = Prefetch::next_panel;
      return tiling.choose_blocks(row_bytes, machine.block_bytes() / 2, 4);
    }
    if (machine.exceeds_cache(2 * b_bytes)) {
      // Each block fetches all of B again, so blocks are as large as the cache allows, and long enough to hide that.
      prefetch = Prefetch::next_panel;
      tiling.choose_blocks(row_bytes, machine.block_bytes(), 16);
    } else {
      // A small block finishes whole rows of the output while their lines are still near.
      tiling.choose_blocks(row_bytes + output_bytes, first_cache / 2, 4);
    }
    // Twice over, as the layer before or after has a tensor like it.
    streams_output = result == GemmResult::reals && machine.exceeds_cache(2 * tiling.rows * output_bytes);
    if (streams_output) prefetch_output_by(tiling.block_tiles * tiling.height);
  }

  /// A deep tile has the time to fetch its own output. A shallow one fetches that of so many rows later.
  constexpr void prefetch_output_by(int rows) {
    if (weights.steps() >= 64) return;
    output_ahead = static_cast<int>(std::min<std::int64_t>(std::int64_t{rows} * epilogue.output_stride, 1 << 30));
  }
};

/// Neighbouring panels of B, and the A and the place in C that they go with.
struct PanelWork {
  const void* a = nullptr;
  std::ptrdiff_t a_origin = 0;  ///< The offset in the whole of A at which `a` points.
  const std::byte* panel = nullptr;
  int panel_index = 0;
  int panels = 1;
  int first_row = 0;  ///< Where the whole product starts in the target.
  int first_column = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
