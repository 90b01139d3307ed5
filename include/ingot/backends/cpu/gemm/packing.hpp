// Lays the second operand of a product out in panels.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/gemm/product.hpp"
#include "ingot/backends/cpu/isa/transpose.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A [depth, columns] matrix, one of whose strides is 1, and a bias for each column or null.
struct Matrix {
  const float* values = nullptr;
  std::ptrdiff_t depth_stride = 0;
  std::ptrdiff_t column_stride = 0;
  const float* bias = nullptr;
};

/// Writes the panels from `begin` up to `end`, the last of which is filled up to whole vectors with zeros. Returns
/// where they end.
template <class Arch>
[[gnu::noinline]] float* pack_panels(const Product& product, const Matrix& b, int begin, int end, float* to) {
  using S = Simd<Arch>;
  constexpr int strip = 16;  // Rows of B at a time: few enough to stream, and one cache line of a column.
  const int depth = product.depth();
  const std::ptrdiff_t size = product.panel_size();
  const Matrix matrix = b;  // Stores could alias the original.
  const auto pack_strip = [&](int panel, int start) {
    const int first = panel * product.tiling.panel_columns;
    const int columns = std::min(product.tiling.panel_columns, product.columns - first);
    const int width = round_up(columns, S::lanes);
    const int count = std::min(strip, depth - start);
    float* rows = to + (panel - begin) * size + std::ptrdiff_t{start + (product.has_bias ? 1 : 0)} * width;
    const float* corner = matrix.values + first * matrix.column_stride + start * matrix.depth_stride;
    const auto copy_row = [&](const float* from, float* row) {
      for (int c = 0; c < width; c += S::lanes) S::store(row + c, S::load(from + c, columns - c));
    };
    if (start == 0 && product.has_bias) copy_row(matrix.bias + first, rows - width);
    if (matrix.column_stride == 1) {
      for (int k = 0; k < count; ++k) {
        // A few lines from each of many rows is no pattern that hardware prefetchers follow.
        for (int c = 0; c < width; c += line_values) prefetch(corner, (k + strip) * matrix.depth_stride + c);
        copy_row(corner + k * matrix.depth_stride, rows + k * width);
      }
      return;
    }
    if (columns < width) std::fill_n(rows, count * width, 0.F);
    // Where the columns adjoin, as in a filter, the strips of a panel fetch the next panel from end to end.
    Prefetcher next_panel(matrix.values, std::ptrdiff_t{first + columns} * depth + std::ptrdiff_t{start} * columns,
                          strip);
    for (int c = 0; c < columns; c += strip) {
      const int height = std::min(strip, columns - c);
      for (int i = 0; matrix.column_stride == depth && i < height; ++i) next_panel.fetch();
      transpose(corner + c * matrix.column_stride, matrix.column_stride, rows + c, width, height, count);
    }
  };
  // The outer loop follows the axis along which the source is not dense.
  if (matrix.column_stride == 1) {
    for (int start = 0; start < depth; start += strip) {
      for (int panel = begin; panel < end; ++panel) pack_strip(panel, start);
    }
  } else {
    for (int panel = begin; panel < end; ++panel) {
      for (int start = 0; start < depth; start += strip) pack_strip(panel, start);
    }
  }
  return to + (end - begin) * size;
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
