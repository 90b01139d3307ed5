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
  int panel_stride = 0;     ///< Between two rows of a panel.
  bool has_bias = false;    ///< A panel starts with one more row, the bias.
  bool prefetches = false;  ///< B comes from beyond the cache, so each panel's tiles fetch the next between them.
  Tiling tiling = {};
  Epilogue epilogue = {};

  constexpr int depth() const { return outer.count * middle.count * inner.count; }
  /// The values in a packed panel.
  constexpr std::ptrdiff_t panel_size() const {
    return std::ptrdiff_t{depth() + (has_bias ? 1 : 0)} * tiling.panel_columns;
  }
};

/// Chooses the blocks and whether to prefetch, for `products` products that all read `read` values for each row.
constexpr void plan_cache_use(Product& product, std::int64_t read, int products = 1) {
  const std::int64_t b_bytes = product.panel_size() * product.tiling.panels * products * std::int64_t{sizeof(float)};
  product.prefetches = b_bytes > block_bytes / 2;
  if (product.prefetches) {
    // Each block fetches all of B again, so blocks are as large as the cache allows.
    choose_blocks(product.tiling, read * std::int64_t{sizeof(float)}, block_bytes);
  } else {
    // B stays in cache. A small block finishes whole rows of the output while their lines are still near.
    choose_blocks(product.tiling, (read + product.epilogue.output_stride) * std::int64_t{sizeof(float)},
                  block_bytes / 16);
  }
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

/// The part of the next panel that is yet to be fetched.
struct Prefetcher {
  std::uintptr_t address = 0;  // An integer, as it runs past the last panel.
  std::uintptr_t step = 0;

  void fetch() {
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
    address += step;
  }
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
      Accumulators<Arch, Rows, Vectors> sums = multiply(product, a, work.panel, ahead);
      sums.finish(part<&Product::epilogue>(product), target,
                  {work.first_row + row, work.first_column + column, Rows, columns});
    }
    prefetcher = ahead;
  }

 private:
  using Sums = Accumulators<Arch, Rows, Vectors>;

  static void accumulate(Sums& sums, const float* const (&a)[Rows], std::ptrdiff_t at, const float* b) {
    Batch weights[Vectors];
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) weights[v] = S::load(b + v * S::lanes);
    INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
      const Batch value(a[r][at]);
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) sums.at[r][v] = S::multiply_add(value, weights[v], sums.at[r][v]);
    }
  }

  template <class P>
  static Sums multiply(P product, const float* const (&a)[Rows], const float* b, Prefetcher& ahead) {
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
            if (u % 2 == 0 && (!P::is_fixed || product->prefetches)) ahead.fetch();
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
    Prefetcher prefetcher{reinterpret_cast<std::uintptr_t>(work.panel)};
    if (product_->prefetches) {
      prefetcher.address += product_->panel_size() * sizeof(float);
      prefetcher.step = divide_up(2 * tiling.panel_columns * int{sizeof(float)}, end - begin);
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
