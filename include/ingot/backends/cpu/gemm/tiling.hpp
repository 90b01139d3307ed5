// The cost model that cuts a GEMM into register tiles.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ingot/backends/cpu/gemm/weight_layout.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

struct Tile {
  int rows = 1;
  int vectors = 1;

  constexpr bool operator==(const Tile&) const = default;
};

/// Tiles that cover the rows of a GEMM: first `tall` of `height` rows, then short ones. Where an instruction has every
/// height, those have one row fewer, so that no tile is nearly empty. A matrix instruction's last tile overhangs.
struct Tiling {
  int rows = 1;
  int height = 1;
  int short_height = 1;
  int tiles = 1;
  int tall = 1;
  int block_tiles = 1;  ///< The tiles whose rows of A stay in cache while the panels of B pass.

  static constexpr Tiling of(const WeightLayout& layout, int rows) {
    const int most = layout.instruction.tile_rows(layout.vectors);
    const int least_tiles = divide_up(rows, most);
    if (layout.instruction.is_matrix()) return {rows, most, most, least_tiles, least_tiles, least_tiles};
    if (layout.instruction.every_height) {
      const int height = divide_up(rows, least_tiles);
      // Seven rows are as fast as eight, and one height is half the kernels to compile.
      if (height == 8 && rows % 8 != 0 && rows % 7 == 0) return {rows, 7, 6, rows / 7, rows / 7, rows / 7};
      return {rows, height, height - 1, least_tiles, rows - least_tiles * (height - 1), least_tiles};
    }
    const int tiles = rows / most + rows % most;
    return {rows, most, 1, tiles, rows / most, tiles};
  }

  constexpr int first_row(int tile) const {
    return std::min(rows, tile * short_height + std::min(tile, tall) * (height - short_height));
  }
  /// The most rows of A that one block reads.
  constexpr int block_rows(const Instruction& instruction) const {
    return std::min(block_tiles * height, instruction.is_matrix() ? round_up(rows, instruction.m) : rows);
  }

  /// Cuts the tiles into equal blocks of about `bytes`, where each row takes `row_bytes`, but of up to `least` tiles
  /// anyway. More than 256 tiles would make too few blocks to share between threads.
  constexpr void choose_blocks(std::int64_t row_bytes, std::int64_t bytes, int least) {
    const auto most = static_cast<int>(std::clamp<std::int64_t>(bytes / (row_bytes * height), least, 256));
    block_tiles = divide_up(tiles, divide_up(tiles, most));
  }
};

/// An estimate, in tenths of a cycle, for one tile on a core with two load ports.
constexpr std::int64_t tenths_of(const Instruction& instruction, int rows, int vectors, std::int64_t steps) {
  if (instruction.is_matrix()) {
    // A register takes 16 cycles to fill from the second-level cache, and the epilogue of a block of sums about 50.
    // The epilogue runs beside the next tile's multiplies.
    const int blocks = divide_up(rows, instruction.m);
    const int step = std::max(instruction.tenths * blocks * vectors, 160 * (blocks + vectors)) + 160;
    return std::max<std::int64_t>(steps * step, 500 * blocks * vectors) + 1000;
  }
  const int products = rows * vectors;
  if (instruction.lane_steps > 1) {
    // Loads hide behind the multiplies on a large core, and take half a cycle on a small one. Four cycles lie between
    // two multiplies into one sum. Halves are widened now and then.
    const int held = divide_up(vectors, instruction.joined);
    const int step =
        std::max(instruction.tenths * rows * held, 20) + 3 * held + divide_up(3 * rows, instruction.lane_steps);
    return steps * step + (instruction.joined > 1 ? (steps / 64 + 1) * 12 * products : 0) + 15 * products + 100;
  }
  const int loads = rows + vectors;
  if (instruction.pairs) {
    return steps * (std::max({instruction.tenths * products, 15 * loads, 80}) + 3 * (rows + 3 * vectors)) +
           30 * products + 150;
  }
  if (instruction.n == 1) return steps * (instruction.tenths * products + 15 * loads) + 150 * products + 100;
  const int traffic = rows + 3 * vectors;  // B often comes from beyond the first-level cache.
  return steps * (std::max(instruction.tenths * products, 5 * loads) + traffic) + 15 * products + 100;
}

constexpr std::int64_t cycles_of(const WeightLayout& layout, const Tiling& tiling) {
  const auto panel = [&](int vectors) {
    return tiling.tall * tenths_of(layout.instruction, std::min(tiling.height, tiling.rows), vectors, layout.steps()) +
           (tiling.tiles - tiling.tall) * tenths_of(layout.instruction, tiling.short_height, vectors, layout.steps());
  };
  return ((layout.panels() - 1) * panel(layout.vectors) + panel(layout.last_vectors())) / 10;
}

/// A number of rows that stands for any large one. Every height up to 8 divides it.
INGOT_HIDDEN inline constexpr int many_rows = 840;

/// The layout with the cheapest width of a panel. Constant weights leave `rows` alone, so that they are packed alike
/// for every batch and image.
constexpr WeightLayout with_best_width(WeightLayout layout, int rows = many_rows) {
  WeightLayout best = layout;
  std::int64_t least = 0;
  const int most = std::min(layout.instruction.max_vectors, divide_up(layout.columns, layout.instruction.n));
  for (layout.vectors = 1; layout.vectors <= most; ++layout.vectors) {
    const std::int64_t cycles = cycles_of(layout, Tiling::of(layout, rows));
    if (layout.vectors > 1 && cycles >= least) continue;
    best = layout;
    least = cycles;
  }
  return best;
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
