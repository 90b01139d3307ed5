// Cuts a window of more than 3x3 taps into pieces of that size, which Winograd's method takes as further channels.
//
// A 5x5 filter is 4 pieces and a 7x7 one 9, so under F(4, 3) an output takes 9 or 20 products in place of 25 or 49.
// The last piece along an axis ends with the window, and shares any taps with the one before it half and half. Filling
// it up with zeros would turn an infinity into NaN.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/gemm/conv_shape.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

struct WinogradPieces {
  Size2d kernel = 3;
  int channels = 1;
  int stride = 1;  ///< From one piece to the next in the depth: the channels, as whole vectors.

  static constexpr WinogradPieces of(const ConvShape& shape, int lanes) {
    return {{shape.window.rows.kernel, shape.window.columns.kernel}, shape.channels, round_up(shape.channels, lanes)};
  }

  constexpr int count() const { return divide_up(kernel.height, 3) * divide_up(kernel.width, 3); }
  constexpr int depth() const { return (count() - 1) * stride + channels; }

  /// Calls `visit(its first tap, its place in the depth)` for each piece.
  [[gnu::always_inline]] void for_each(const auto& visit) const {
    for (int y = 0, place = 0; y < kernel.height; y += 3) {
      for (int x = 0; x < kernel.width; x += 3, place += stride)
        visit(Size2d{std::min(y, kernel.height - 3), std::min(x, kernel.width - 3)}, place);
    }
  }

  /// Writes one filter of [height, width, channels] as [3, 3, depth].
  void cut(const float* filter, float* to) const {
    std::fill_n(to, 9 * depth(), 0.F);
    for_each([&](Size2d first, int place) {
      for (int tap = 0; tap < 9; ++tap) {
        const int y = first.height + tap / 3;
        const int x = first.width + tap % 3;
        const float part = share(kernel.height, y) * share(kernel.width, x);
        const float* const from = filter + (y * kernel.width + x) * channels;
        for (int c = 0; c < channels; ++c) to[tap * depth() + place + c] = from[c] * part;
      }
    });
  }

 private:
  static constexpr float share(int taps, int tap) {
    return taps % 3 > 0 && tap >= taps - 3 && tap < taps / 3 * 3 ? 0.5F : 1;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
