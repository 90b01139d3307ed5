// The register-tiled matrix product under convolution, Winograd, dense and matmul.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/epilogue/accumulators.hpp"
#include "ingot/backends/cpu/gemm/tiling.hpp"
#include "ingot/backends/cpu/runtime/axes.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// What comes from beyond the cache, and so is fetched while the tiles before it are computed.
enum class Prefetch { nothing, next_panel, next_rows, callers_choice };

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
  int panel_stride = 0;   ///< Between two rows of a panel: its width, unless B is read in place.
  bool has_bias = false;  ///< A panel starts with one more row, the bias.
  Prefetch prefetch = Prefetch::nothing;
  bool streams_output = false;  ///< The output is too large to be in cache already.
  int block_panels = 1;         ///< The panels that pass over one block of rows before the next block starts.
  Tiling tiling = {};
  Epilogue epilogue = {};

  constexpr int depth() const { return outer.count * middle.count * inner.count; }
  constexpr int fetches() const {
    return tiling.panels * tiling.tiles * outer.count * middle.count * (inner.count / 4 * 2);
  }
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
  static constexpr int copies = Rows * Vectors <= 2 ? 4 : Rows * Vectors <= 6 ? 2 : 1;

 public:
  /// Computes `tiles` tiles, the first of which starts at `row`.
  template <class P>
  [[gnu::noinline, gnu::flatten]] static void run(P product, const PanelWork& work, const Target& target, int row,
                                                  int tiles, Prefetcher& prefetcher) {
    const int within = work.panel_index * product->tiling.panel_columns;
    const int column = work.first_column + within;
    const int last_lanes =
        product->columns % S::lanes == 0 ? S::lanes : product->columns - within - (Vectors - 1) * S::lanes;
    const bool one_line = product->line_stride == 0;
    const std::ptrdiff_t stride = product->line.stride;
    int left = one_line ? 0 : product->line.count - row % product->line.count;  // The rows up to the end of the line.
    const float* next =
        work.a +
        ((one_line ? row * stride
                   : row / product->line.count * product->line_stride + (product->line.count - left) * stride) -
         work.a_origin);
    const Walk walk = walk_of<P::is_fixed>(*product);
    Prefetcher ahead = prefetcher;
    for (row += work.first_row; tiles > 0; --tiles, row += Rows) {
      const float* a[Rows];
      if (one_line || left > Rows) {
        INGOT_UNROLL for (int r = 0; r < Rows; ++r, next += stride) a[r] = next;
        left -= Rows;
      } else {
        INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
          a[r] = next;
          next += stride;
          if (--left > 0) continue;
          left = product->line.count;
          next += product->line_stride - left * stride;
        }
      }
      if (product->streams_output) prefetch_output(*product, target, row, column);
      Sums sums = multiply(product, walk, a, work.panel, ahead);
      sums.store_whole_tile(part<&Product::epilogue>(product), target, row, column, last_lanes);
    }
    prefetcher = ahead;
  }

 private:
  using Sums = Accumulators<Arch, Rows, Vectors>;
  static constexpr int width = Vectors * S::lanes;

  /// How each run of the inner loop is split. Constant strides spare the unrolled loop a tenth of its instructions, so
  /// with run-time extents it takes only the usual ones.
  struct Walk {
    std::ptrdiff_t b_stride = 0;
    std::ptrdiff_t unrolled_steps = 0;
    int single_steps = 0;
    bool has_runs = false;  // The two outer loops have more than one trip between them.
  };

  template <bool IsFixed>
  [[gnu::always_inline]] static Walk walk_of(const Product& product) {
    const int b_stride = product.panel_stride == product.tiling.panel_columns ? width : product.panel_stride;
    const int whole = IsFixed || (product.inner.stride == 1 && b_stride == width) ? product.inner.count & -unrolled : 0;
    return {b_stride, whole, product.inner.count - whole, product.outer.count * product.middle.count > 1};
  }

  /// Fetches the lines that the epilogue will touch. A shallow tile ends too soon for that, so it fetches the next
  /// block's.
  [[gnu::always_inline]] static void prefetch_output(const Product& product, const Target& target, int row,
                                                     int column) {
    const std::ptrdiff_t stride = product.epilogue.output_stride;
    const std::ptrdiff_t corner =
        (row + (product.depth() < 64 ? product.tiling.block_tiles * Rows : 0)) * stride + column;
    const bool residual = product.epilogue.count > 0 && product.epilogue.steps[0].row_stride == stride;
    INGOT_UNROLL for (int c = 0; c < width; c += line_values) {
      Prefetcher lines(target.output, corner + c, stride);
      INGOT_UNROLL for (int r = 0; r < Rows; ++r) lines.fetch();
      if (!residual) continue;
      lines = Prefetcher(target.operands[0], corner + c, stride);
      INGOT_UNROLL for (int r = 0; r < Rows; ++r) lines.fetch();
    }
  }

  [[gnu::always_inline]] static void accumulate(Sums& sums, const float* const (&a)[Rows], std::ptrdiff_t at,
                                                const float* b) {
    Batch weights[Vectors];
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) weights[v] = S::pinned(S::load(b + v * S::lanes));
    INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
      const Batch value(a[r][at]);
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) S::accumulate(sums.at[r][v], value, weights[v]);
    }
  }

  template <class P>
  [[gnu::always_inline]] static Sums multiply(P product, const Walk& walk, const float* const (&a)[Rows],
                                              const float* b, Prefetcher& ahead) {
    const std::ptrdiff_t a_stride = P::is_fixed ? product->inner.stride : 1;
    const std::ptrdiff_t b_stride = P::is_fixed ? walk.b_stride : width;
    Sums sums[copies];
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Batch bias = product->has_bias ? S::load(b + v * S::lanes) : Batch(0.F);
      INGOT_UNROLL for (int i = 0; i < copies * Rows; ++i) sums[i / Rows].at[i % Rows][v] =
          i < Rows ? bias : Batch(0.F);
    }
    if (product->has_bias) b += width;
    std::ptrdiff_t start = 0;
    for (int line = 0, run = 0;;) {
      std::ptrdiff_t at = start;
      const std::ptrdiff_t end = start + walk.unrolled_steps * a_stride;
      _Pragma("GCC unroll 1") for (; at != end; at += unrolled * a_stride, b += unrolled * b_stride) {
        INGOT_UNROLL for (int u = 0; u < unrolled; ++u) {
          if (u % 2 == 0 && (!P::is_fixed || product->prefetch != Prefetch::nothing)) ahead.fetch();
          accumulate(sums[u % copies], a, at + u * a_stride, b + u * b_stride);
        }
        if constexpr (!P::is_fixed) keep_counting(b);
      }
      _Pragma("GCC unroll 1") for (int k = walk.single_steps; k > 0;
                                   --k, at += product->inner.stride, b += walk.b_stride) {
        accumulate(sums[0], a, at, b);
        if constexpr (!P::is_fixed) keep_counting(b);
        if constexpr (!P::is_fixed) keep_counting(at);
      }
      if (!walk.has_runs) break;
      if (++run == product->middle.count) {
        if (++line == product->outer.count) break;
        run = 0;
      }
      start = line * product->outer.stride + run * product->middle.stride;
    }
    INGOT_UNROLL for (int copy = 1; copy < copies; ++copy) {
      INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
        sums[0].at[i / Vectors][i % Vectors] += sums[copy].at[i / Vectors][i % Vectors];
      }
    }
    return sums[0];
  }
};

template <bool Short, bool InLastPanel>
constexpr Tile tile_of(const Product& product) {
  const Tiling& tiling = product.tiling;
  return {tiling.tile.rows - (Short && tiling.tall < tiling.tiles ? 1 : 0),
          InLastPanel || tiling.panels == 1 ? tiling.last_vectors : tiling.tile.vectors};
}

/// A product with its tile kernels chosen.
template <class Arch, class P>
class Multiplier {
 public:
  explicit Multiplier(P product)
      : product_(product),
        tall_{kernel<tile_of<false, false>>(product), kernel<tile_of<false, true>>(product)},
        short_{kernel<tile_of<true, false>>(product), kernel<tile_of<true, true>>(product)} {}

  /// Computes the tiles from `begin` up to `end` of one panel.
  void operator()(const PanelWork& work, const Target& target, int begin, int end) const {
    const Tiling& tiling = product_->tiling;
    Prefetcher prefetcher(work.panel);
    if (product_->prefetch == Prefetch::next_panel) {
      prefetcher = Prefetcher(work.panel, product_->panel_size(), divide_up(2 * tiling.panel_columns, end - begin));
    } else if (product_->prefetch == Prefetch::next_rows) {
      const std::ptrdiff_t share =
          divide_up(tiling.block_tiles * tiling.tile.rows * product_->line.stride, product_->block_panels);
      prefetcher = Prefetcher(work.a,
                              std::ptrdiff_t{tiling.first_row(end)} * product_->line.stride +
                                  work.panel_index % product_->block_panels * share,
                              divide_up(2 * tiling.tile.rows, product_->block_panels));
    }
    (*this)(work, target, begin, end, prefetcher);
  }

  /// The same with the caller's prefetcher, which fetches `fetches()` times in all the tiles of a product.
  void operator()(const PanelWork& work, const Target& target, int begin, int end, Prefetcher& prefetcher) const {
    const Tiling& tiling = product_->tiling;
    const int middle = std::clamp(tiling.tall, begin, end);
    const int last = work.panel_index + 1 == tiling.panels ? 1 : 0;
    if (middle > begin) tall_[last](product_, work, target, tiling.first_row(begin), middle - begin, prefetcher);
    if (end > middle) short_[last](product_, work, target, tiling.first_row(middle), end - middle, prefetcher);
  }

 private:
  using Function = void (*)(P, const PanelWork&, const Target&, int, int, Prefetcher&);

  template <auto Choice>
  static Function kernel(P product) {
    return select_kernel<Choice, all_tiles<Simd<Arch>::machine>>(
        product, []<Tile T>() -> Function { return &TileMultiplier<Arch, T.rows, T.vectors>::template run<P>; });
  }

  P product_;
  Function tall_[2];  // For any panel but the last, and for that.
  Function short_[2];
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
