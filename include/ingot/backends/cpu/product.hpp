// The register-tiled matrix product under convolution, Winograd, dense and matmul.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/finish.hpp"
#include "ingot/backends/cpu/tiling.hpp"

namespace ingot::detail::cpu {

/// A loop over `count` items that lie `stride` values apart.
struct Loop {
  int count = 1;
  int stride = 0;
};

/// What comes from beyond the cache, and so is fetched while the tiles before it are computed.
enum class Prefetch { nothing, next_panel, next_rows };

/// C = A × B, where A is read in place from an image or a matrix, and B is cut into panels of one tile's width.
struct Product {
  int columns = 1;
  /// The rows of A come in lines of `line.count`, and the lines lie `line_stride` apart. A matrix is one line.
  Loop line = {};
  int line_stride = 0;
  /// Three nested loops walk along one row of A.
  Loop outer = {};
  Loop middle = {};
  Loop inner = {};
  int panel_stride = 0;   ///< Between two rows of a panel.
  bool has_bias = false;  ///< A panel starts with one more row, the bias.
  Prefetch prefetch = Prefetch::nothing;
  bool streams_output = false;  ///< The output is too large to be in cache already.
  int block_panels = 1;         ///< The panels that pass over one block of rows before the next block starts.
  Tiling tiling = {};
  Epilogue epilogue = {};

  constexpr int depth() const { return outer.count * middle.count * inner.count; }
  /// The values in a packed panel.
  constexpr std::ptrdiff_t panel_size() const {
    return std::ptrdiff_t{depth() + (has_bias ? 1 : 0)} * tiling.panel_columns;
  }
};

/// Plans for a B that stays in cache. A small block finishes whole rows of the output while their lines are still near.
constexpr void keep_b_in_cache(Product& product, std::int64_t read) {
  const std::int64_t rows = product.tiling.first_row(product.tiling.tiles);
  const bool dense_rows = product.line_stride == 0 && product.line.stride == product.depth();
  product.prefetch = dense_rows && exceeds_cache(2 * rows * read) ? Prefetch::next_rows : Prefetch::nothing;
  choose_blocks(product.tiling, (read + product.epilogue.output_stride) * std::int64_t{sizeof(float)}, block_bytes / 16,
                4);
}

/// Chooses the blocks and what to prefetch, for `products` products that all read `read` values for each row.
constexpr void plan_cache_use(Product& product, std::int64_t read, int products = 1) {
  Tiling& tiling = product.tiling;
  product.block_panels = tiling.panels;
  product.streams_output =
      exceeds_cache(2 * std::int64_t{tiling.first_row(tiling.tiles)} * product.epilogue.output_stride);
  if (!exceeds_cache(2 * product.panel_size() * tiling.panels * products)) return keep_b_in_cache(product, read);
  // Each block fetches all of B again, so blocks are as large as the cache allows.
  product.prefetch = Prefetch::next_panel;
  choose_blocks(tiling, read * std::int64_t{sizeof(float)}, block_bytes, 16);
}

/// Some tiles of one panel.
struct PanelWork {
  const float* a = nullptr;
  int a_origin = 0;  ///< The offset in the whole of A at which `a` points.
  const float* panel = nullptr;
  int panel_index = 0;
  int first_row = 0;  ///< Where the whole product starts in the target.
  int first_column = 0;
};

template <class Arch, int Rows, int Vectors>
class TileMultiplier {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  static constexpr int unrolled = 4;
  /// Eight independent sums hide the latency of two FMA units, so a small tile deals its depth out to several copies.
  static constexpr int copies = Rows * Vectors <= 2 ? 4 : Rows * Vectors <= 4 ? 2 : 1;

 public:
  /// Computes `tiles` tiles, the first of which starts at `row`.
  template <class P>
  [[gnu::noinline, gnu::flatten]] static void run(P product, const PanelWork& work, const Target& target, int row,
                                                  int tiles, Prefetcher& prefetcher) {
    const int column = work.panel_index * Vectors * S::lanes;
    const int columns = part_inside(product->columns, column, Vectors * S::lanes);
    const Loop line = product->line;
    const bool one_line = product->line_stride == 0;
    int x = one_line ? row : row % line.count;
    std::ptrdiff_t offset = (one_line ? 0 : row / line.count * product->line_stride) + x * line.stride - work.a_origin;
    Prefetcher ahead = prefetcher;
    for (; tiles > 0; --tiles, row += Rows) {
      const float* a[Rows];
      INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
        a[r] = work.a + offset;
        offset += line.stride;
        if (!one_line && ++x == line.count) {
          x = 0;
          offset += product->line_stride - std::ptrdiff_t{line.count} * line.stride;
        }
      }
      prefetch_output(*product, target, work.first_row + row, work.first_column + column);
      Accumulators<Arch, Rows, Vectors> sums = multiply(product, a, work.panel, ahead);
      sums.finish(part<&Product::epilogue>(product), target,
                  {work.first_row + row, work.first_column + column, Rows, columns});
    }
    prefetcher = ahead;
  }

 private:
  using Sums = Accumulators<Arch, Rows, Vectors>;

  /// Fetches the lines that the epilogue will touch. A shallow tile ends too soon for that, so it fetches the next
  /// block's.
  [[gnu::always_inline]] static void prefetch_output(const Product& product, const Target& target, int row,
                                                     int column) {
    if (!product.streams_output) return;
    const std::ptrdiff_t stride = product.epilogue.output_stride;
    const std::ptrdiff_t corner =
        (row + (product.depth() < 64 ? product.tiling.block_tiles * Rows : 0)) * stride + column;
    const bool residual = product.epilogue.count > 0 && product.epilogue.steps[0].row_stride == stride;
    INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
      INGOT_UNROLL for (int c = 0; c < Vectors * S::lanes; c += line_values) {
        prefetch(target.output, corner + r * stride + c);
        if (residual) prefetch(target.operands[0], corner + r * stride + c);
      }
    }
  }

  [[gnu::always_inline]] static void accumulate(Sums& sums, const float* const (&a)[Rows], std::ptrdiff_t at,
                                                const float* b) {
    Batch weights[Vectors];
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) weights[v] = S::pinned(S::load(b + v * S::lanes));
    INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
      const Batch value(a[r][at]);
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) sums.at[r][v] =
          S::pinned(S::multiply_add(value, weights[v], sums.at[r][v]));
    }
  }

  template <class P>
  [[gnu::always_inline]] static Sums multiply(P product, const float* const (&a)[Rows], const float* b,
                                              Prefetcher& ahead) {
    const auto [outer, middle, inner] = std::array{product->outer, product->middle, product->inner};
    const std::ptrdiff_t b_stride = product->panel_stride;
    Sums sums[copies];
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Batch bias = product->has_bias ? S::load(b + v * S::lanes) : Batch(0.F);
      INGOT_UNROLL for (int i = 0; i < copies * Rows; ++i) sums[i / Rows].at[i % Rows][v] =
          i < Rows ? bias : Batch(0.F);
    }
    if (product->has_bias) b += b_stride;
    for (int i = 0; i < outer.count; ++i) {
      for (int j = 0; j < middle.count; ++j) {
        std::ptrdiff_t at = i * outer.stride + j * middle.stride;
        _Pragma("GCC unroll 1") for (int k = inner.count / unrolled; k > 0; --k) {
          INGOT_UNROLL for (int u = 0; u < unrolled; ++u, at += inner.stride, b += b_stride) {
            if (u % 2 == 0 && (!P::is_fixed || product->prefetch != Prefetch::nothing)) ahead.fetch();
            accumulate(sums[u % copies], a, at, b);
          }
        }
        _Pragma("GCC unroll 1") for (int k = inner.count % unrolled; k > 0; --k, at += inner.stride, b += b_stride) {
          accumulate(sums[0], a, at, b);
        }
      }
    }
    INGOT_UNROLL for (int copy = 1; copy < copies; ++copy) {
      INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
        sums[0].at[i / Vectors][i % Vectors] += sums[copy].at[i / Vectors][i % Vectors];
      }
    }
    return sums[0];
  }
};

constexpr Tile tall_tile(const Product& product) { return product.tiling.tile; }
constexpr Tile short_tile(const Product& product) {
  const Tiling& tiling = product.tiling;
  return {tiling.tile.rows - (tiling.tall < tiling.tiles ? 1 : 0), tiling.tile.vectors};
}

/// A product with its tile kernels chosen.
template <class Arch, class P>
class Multiplier {
 public:
  explicit Multiplier(P product)
      : product_(product), tall_(kernel<tall_tile>(product)), short_(kernel<short_tile>(product)) {}

  /// Computes the tiles from `begin` up to `end` of one panel.
  void operator()(const PanelWork& work, const Target& target, int begin, int end) const {
    const Tiling& tiling = product_->tiling;
    Prefetcher prefetcher{work.panel};
    if (product_->prefetch == Prefetch::next_panel) {
      prefetcher = {work.panel, product_->panel_size(), divide_up(2 * tiling.panel_columns, end - begin)};
    } else if (product_->prefetch == Prefetch::next_rows) {
      const std::ptrdiff_t share =
          divide_up(tiling.block_tiles * tiling.tile.rows * product_->line.stride, product_->block_panels);
      prefetcher = {work.a,
                    std::ptrdiff_t{tiling.first_row(end)} * product_->line.stride +
                        work.panel_index % product_->block_panels * share,
                    divide_up(2 * tiling.tile.rows, product_->block_panels)};
    }
    const int middle = std::clamp(tiling.tall, begin, end);
    if (middle > begin) tall_(product_, work, target, tiling.first_row(begin), middle - begin, prefetcher);
    if (end > middle) short_(product_, work, target, tiling.first_row(middle), end - middle, prefetcher);
  }

 private:
  using Function = void (*)(P, const PanelWork&, const Target&, int, int, Prefetcher&);

  template <auto Choice>
  static Function kernel(P product) {
    return select_kernel<Choice, all_tiles<Simd<Arch>::machine>>(
        product, []<Tile T>() -> Function { return &TileMultiplier<Arch, T.rows, T.vectors>::template run<P>; });
  }

  P product_;
  Function tall_;
  Function short_;
};

}  // namespace ingot::detail::cpu
