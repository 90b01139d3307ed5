// Lays an f32 matrix out in panels of f32, bf16 or f16.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "ingot/backends/cpu/gemm/weight_layout.hpp"
#include "ingot/backends/cpu/isa/cache.hpp"
#include "ingot/backends/cpu/isa/narrow_floats.hpp"
#include "ingot/backends/cpu/isa/transpose.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Writes one vector of columns for the depths from `k` on, as many as the instruction interleaves. `depth(i)` gives
/// each.
template <InstructionTrait I>
[[gnu::always_inline]] inline void store_weights(typename I::B* weights, int k, int vector, int vectors,
                                                 const auto& depth) {
  using Narrow = NarrowFloats<typename I::Arch>;
  typename I::B* to = weights + weight_offset<I>(k, vector * I::info.n, vectors);
  if constexpr (I::info.interleave == 4) {
    Narrow::store_fours(to, {depth(0), depth(1), depth(2), depth(3)});
  } else if constexpr (I::info.interleave == 2) {
    Narrow::store_pairs(to, depth(0), depth(1));
  } else {
    Narrow::store(to, depth(0));
  }
}

/// One vector of columns at depth `k`, as f32.
template <InstructionTrait I>
[[gnu::always_inline]] inline auto load_weights(const typename I::B* weights, int k, int vector, int vectors) {
  using Narrow = NarrowFloats<typename I::Arch>;
  constexpr int interleave = I::info.interleave;
  const typename I::B* from = weights + weight_offset<I>(k / interleave * interleave, vector * I::info.n, vectors);
  if constexpr (interleave == 4) {
    const typename I::B column[] = {from[k % 4], from[4 + k % 4], from[8 + k % 4], from[12 + k % 4]};
    return Narrow::load(column);
  } else if constexpr (interleave == 2) {
    return Narrow::load_from_pairs(from, k % 2 != 0);
  } else {
    return Narrow::load(from);
  }
}

/// The rows of B that are packed at a time: few enough to stream, and one cache line of a column.
INGOT_HIDDEN inline constexpr int packed_strip = 16;

/// Copies `count` rows from `start` on, of `columns` columns from `first` on, and fills them up to `width` with zeros.
template <class Arch>
[[gnu::noinline]] void copy_strip(Matrix matrix, int depth, int start, int count, int first, int columns, int width,
                                  float* rows) {
  using S = Simd<Arch>;
  const auto* values = static_cast<const float*>(matrix.values);
  const float* corner = values + first * matrix.column_stride + start * matrix.depth_stride;
  if (matrix.column_stride == 1) {
    for (int k = 0; k < count; ++k) {
      // A few lines from each of many rows is no pattern that hardware prefetchers follow.
      for (int c = 0; c < width; c += line_values) prefetch(corner, (k + packed_strip) * matrix.depth_stride + c);
      for (int c = 0; c < width; c += S::lanes) {
        S::store(rows + k * width + c, S::load(corner + k * matrix.depth_stride + c, columns - c));
      }
    }
    return;
  }
  if (columns < width) std::fill_n(rows, count * width, 0.F);
  // Where the columns adjoin, as in a filter, the strips of a panel fetch the next panel from end to end.
  Prefetcher next_panel(values, std::ptrdiff_t{first + columns} * depth + std::ptrdiff_t{start} * columns,
                        packed_strip);
  for (int c = 0; c < columns; c += packed_strip) {
    const int height = std::min(packed_strip, columns - c);
    for (int i = 0; matrix.column_stride == depth && i < height; ++i) next_panel.fetch();
    transpose(corner + c * matrix.column_stride, matrix.column_stride, rows + c, width, height, count);
  }
}

/// Writes the panels from `begin` up to `end` of a layout that has one run.
template <InstructionTrait I>
[[gnu::noinline]] void pack_panels(const WeightLayout& given, Matrix matrix, int begin, int end, std::byte* to) {
  using Arch = typename I::Arch;
  using S = Simd<Arch>;
  const WeightLayout layout = given;  // Stores could alias the original.
  const int padded_depth = layout.padded_depth();
  const std::ptrdiff_t panel_bytes = layout.panel_bytes();
  const auto pack_strip = [&](int panel, int start) {
    const int first = panel * layout.panel_columns();
    const int columns = std::min(layout.panel_columns(), layout.columns - first);
    const int width = round_up(columns, S::lanes);
    const int count = std::clamp(layout.run - start, 0, packed_strip);
    std::byte* const header = to + (panel - begin) * panel_bytes;
    for (int c = 0; start == 0 && layout.header_bytes > 0 && c < width; c += S::lanes) {
      const auto* bias = static_cast<const float*>(matrix.bias);
      S::store(
          reinterpret_cast<float*>(header) + c,
          bias == nullptr ? typename S::Batch(0.F) : S::load(bias + matrix.first_channel + first + c, columns - c));
    }
    auto* const weights = reinterpret_cast<typename I::B*>(header + layout.header_bytes * width);
    if constexpr (std::is_same_v<typename I::B, float> && I::info.k == 1) {
      copy_strip<Arch>(matrix, layout.run, start, count, first, columns, width,
                       weights + std::ptrdiff_t{start} * width);
    } else {
      float rows[packed_strip * I::info.max_vectors * S::lanes];
      if (count > 0) copy_strip<Arch>(matrix, layout.run, start, count, first, columns, width, rows);
      const auto row = [&](int k, int c) { return k < count ? S::load(rows + k * width + c) : typename S::Batch(0.F); };
      for (int k = 0; k < std::min(packed_strip, padded_depth - start); k += I::info.interleave) {
        for (int c = 0; c < width; c += S::lanes) {
          store_weights<I>(weights, start + k, c / S::lanes, width / S::lanes, [&](int i) { return row(k + i, c); });
        }
      }
    }
  };
  // The outer loop follows the axis along which the source is not dense.
  if (matrix.column_stride == 1) {
    for (int start = 0; start < padded_depth; start += packed_strip) {
      for (int panel = begin; panel < end; ++panel) pack_strip(panel, start);
    }
  } else {
    for (int panel = begin; panel < end; ++panel) {
      for (int start = 0; start < padded_depth; start += packed_strip) pack_strip(panel, start);
    }
  }
}

/// Writes all panels, and returns where they end.
template <InstructionTrait I>
std::byte* pack_panels(const WeightLayout& layout, const Matrix& matrix, std::byte* to) {
  pack_panels<I>(layout, matrix, 0, layout.panels(), to);
  return to + layout.bytes();
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
