// The cost model that cuts a matrix product into register tiles and cache blocks.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "ingot/backends/cpu/isa/cache.hpp"
#include "ingot/backends/cpu/isa/simd.hpp"
#include "ingot/tensor/shape.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

struct Tile {
  int rows = 1;
  int vectors = 1;

  constexpr bool operator==(const Tile&) const = default;
};

inline constexpr int max_tile_vectors = 4;

/// The accumulators leave room for one row of B and one value of A. Each row of A needs a general register too.
constexpr int max_tile_rows(Machine machine, int vectors) {
  return std::min(8, (machine.registers - vectors - 1) / vectors);
}

/// Every tile that fits the registers.
template <Machine M>
inline constexpr auto all_tiles = [] {
  constexpr int count = [] {
    int total = 0;
    for (int vectors = 1; vectors <= max_tile_vectors; ++vectors) total += max_tile_rows(M, vectors);
    return total;
  }();
  std::array<Tile, count> tiles{};
  for (int vectors = 1, next = 0; vectors <= max_tile_vectors; ++vectors) {
    for (int rows = 1; rows <= max_tile_rows(M, vectors); ++rows) tiles[next++] = {rows, vectors};
  }
  return tiles;
}();

/// Tiles that cover a product exactly: first `tall` of `tile.rows` rows, then others of one row fewer. No tile is
/// nearly empty, and no row is computed twice.
struct Tiling {
  Tile tile = {};
  int tiles = 1;
  int tall = 1;
  int panel_columns = 1;
  int panels = 1;
  int last_vectors = 1;  ///< The last panel is no wider than it needs to be.
  int block_tiles = 1;   ///< The tiles whose rows of A stay in cache while the panels of B pass.

  constexpr int first_row(int index) const { return index * (tile.rows - 1) + std::min(index, tall); }
  constexpr int blocks() const { return divide_up(tiles, block_tiles); }
  constexpr int block_begin(int block) const { return block * block_tiles; }
  constexpr int block_end(int block) const { return std::min(tiles, (block + 1) * block_tiles); }
};

/// Walks the tiles of `panels` panels in the order of their work: block by block, and within a block panel by panel. So
/// threads can share them evenly, however few blocks and panels there are.
struct TileRun {
  int block = 0;
  int panel = 0;
  int begin = 0;  ///< Tiles.
  int end = 0;

  /// The run in one panel and block that starts with the `index`-th tile of the walk, and has at most `most`.
  static constexpr TileRun at(const Tiling& tiling, int panels, int index, int most) {
    const int block = index / (tiling.block_tiles * panels);
    const int within = index - tiling.block_begin(block) * panels;
    const int tiles = tiling.block_end(block) - tiling.block_begin(block);
    const int begin = tiling.block_begin(block) + within % tiles;
    return {block, within / tiles, begin, std::min(tiling.block_end(block), begin + most)};
  }

  /// Moves on to the next panel of the block, unless there is none or nothing is left to do.
  constexpr bool advance(const Tiling& tiling, int panels, int most) {
    begin = tiling.block_begin(block);
    end = std::min(tiling.block_end(block), begin + most);
    return ++panel < panels && most > 0;
  }
};

constexpr Tiling tiling_with(Machine machine, int vectors, int rows, int columns) {
  const int tiles = divide_up(rows, max_tile_rows(machine, vectors));
  const int height = divide_up(rows, tiles);
  const int width = vectors * machine.lanes;
  const int panels = divide_up(columns, width);
  const int last_vectors = divide_up(columns, machine.lanes) - (panels - 1) * vectors;
  return {{height, vectors}, tiles, rows - tiles * (height - 1), width, panels, last_vectors, tiles};
}

/// An estimate for a core with two FMA units and two load ports.
constexpr std::int64_t cycles_of(const Tiling& tiling, int depth) {
  const auto tenths = [&](int rows, int vectors) {
    const int products = rows * vectors;
    const int loads = rows + vectors;
    const int traffic = rows + 3 * vectors;  // B often comes from beyond the first-level cache.
    return std::int64_t{depth} * (5 * std::max(products, loads) + traffic) + 15 * products + 100;
  };
  const auto panel = [&](int vectors) {
    const int height = tiling.tile.rows;
    return tiling.tall * tenths(height, vectors) + (tiling.tiles - tiling.tall) * tenths(height - 1, vectors);
  };
  return ((tiling.panels - 1) * panel(tiling.tile.vectors) + panel(tiling.last_vectors)) / 10;
}

/// A number of rows that stands for any large one.
inline constexpr int many_rows = 840;

/// The cheapest width of a panel in vectors. Callers keep the batch out of `rows`, so that packed weights do not
/// depend on it.
constexpr int choose_vectors(Machine machine, int rows, int columns, int depth) {
  int best = 1;
  std::int64_t least = 0;
  for (int vectors = 1; vectors <= std::min(max_tile_vectors, divide_up(columns, machine.lanes)); ++vectors) {
    const std::int64_t cycles = cycles_of(tiling_with(machine, vectors, rows, columns), depth);
    if (vectors > 1 && cycles >= least) continue;
    best = vectors;
    least = cycles;
  }
  return best;
}

/// Cuts the tiles into equal blocks of about `bytes`, where each row takes `row_bytes`, but of up to `least` tiles
/// anyway.
constexpr void choose_blocks(Tiling& tiling, std::int64_t row_bytes, std::int64_t bytes, int least) {
  const auto most = static_cast<int>(std::clamp<std::int64_t>(bytes / (row_bytes * tiling.tile.rows), least, 256));
  tiling.block_tiles = divide_up(tiling.tiles, divide_up(tiling.tiles, most));
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
