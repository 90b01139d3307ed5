// Lays the second operand of a product out in panels.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/product.hpp"

namespace ingot::detail::cpu {

/// A [depth, columns] matrix with any strides, and a bias for each column or null.
struct Matrix {
  const float* values = nullptr;
  std::ptrdiff_t depth_stride = 0;
  std::ptrdiff_t column_stride = 0;
  const float* bias = nullptr;
};

/// Writes the panels from `begin` up to `end`, the last of which is filled up with zeros. Returns where they end.
template <class Arch>
[[gnu::noinline]] float* pack_panels(const Product& product, const Matrix& b, int begin, int end, float* to) {
  using S = Simd<Arch>;
  const int width = product.tiling.panel_columns;
  const int depth = product.depth();
  for (int panel = begin; panel < end; ++panel) {
    const int first = panel * width;
    const int columns = std::min(width, product.columns - first);
    const auto copy_row = [&](const float* row) {
      for (int c = 0; c < width; c += S::lanes, to += S::lanes) S::store(to, S::load(row + first + c, columns - c));
    };
    if (product.has_bias) copy_row(b.bias);
    if (b.column_stride == 1) {
      for (int k = 0; k < depth; ++k) copy_row(b.values + k * b.depth_stride);
      continue;
    }
    constexpr int strip = 16;  // One cache line of each column at a time.
    for (int start = 0; start < depth; start += strip) {
      const int count = std::min(strip, depth - start);
      if (columns < width) std::fill_n(to, count * width, 0.F);
      for (int c = 0; c < columns; ++c) {
        const float* from = b.values + (first + c) * b.column_stride + start * b.depth_stride;
        _Pragma("GCC unroll 4") for (int k = 0; k < count; ++k) to[k * width + c] = from[k * b.depth_stride];
      }
      to += count * width;
    }
  }
  return to;
}

}  // namespace ingot::detail::cpu
