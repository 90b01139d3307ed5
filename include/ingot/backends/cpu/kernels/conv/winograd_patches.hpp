// Where Winograd's patches lie in the image.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/epilogue/accumulators.hpp"
#include "ingot/backends/cpu/kernels/conv/winograd_plan.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// `M` by `M` outputs, the first of which is at `y` and `x`.
template <int M>
struct Patch {
  static constexpr int span = M + 2;
  using Pixels = const float* [span][span];

  int image = 0;
  int y = 0;
  int x = 0;

  static Patch at(const WinogradPlan& plan, int index) {
    const auto& [rows, columns] = plan.shape.window;
    const int within = index % plan.image_patches();
    return {index / plan.image_patches(), start_of(rows, within / plan.row_patches()),
            start_of(columns, within % plan.row_patches())};
  }

  void advance(const Window& window) {
    x = next_start(window.columns, x);
    if (x < window.columns.output) return;
    const int below = next_start(window.rows, y);
    *this = below < window.rows.output ? Patch{image, below} : Patch{image + 1};
  }

  /// How many of its outputs exist along each axis.
  Size2d outputs(const Window& window) const { return {outputs_from(window.rows, y), outputs_from(window.columns, x)}; }

  /// Calls `visit(pixels, place in the depth)` for each piece of the window. Pixels in the padding are `zeros`.
  [[gnu::always_inline]] void for_each_piece(const Window& window, const WinogradPieces& pieces, const float* images,
                                             const float* zeros, const auto& visit) const {
    pieces.for_each([&](Size2d tap, int place) __attribute__((always_inline)) {
      Pixels pixels;
      find_pixels(window, tap, pieces.channels, images, zeros, pixels);
      visit(pixels, place);
    });
  }

 private:
  [[gnu::always_inline]] void find_pixels(const Window& window, Size2d tap, std::ptrdiff_t channels,
                                          const float* images, const float* zeros, Pixels& pixels) const {
    const auto& [rows, columns] = window;
    const std::ptrdiff_t step = channels * columns.dilation;
    const int left = columns.position(x, tap.width);
    const bool whole_lines = left >= 0 && left + (span - 1) * columns.dilation < columns.input;
    for (int i = 0, line = rows.position(y, tap.height); i < span; ++i, line += rows.dilation) {
      const bool inside = line >= 0 && line < rows.input;
      const std::ptrdiff_t start = ((std::ptrdiff_t{image} * rows.input + line) * columns.input + left) * channels;
      if (inside && whole_lines) {
        INGOT_UNROLL for (int j = 0; j < span; ++j) pixels[i][j] = images + start + j * step;
        continue;
      }
      const unsigned width = inside ? columns.input : 0;
      INGOT_UNROLL for (int j = 0; j < span; ++j) {
        pixels[i][j] = static_cast<unsigned>(left + j * columns.dilation) < width ? images + (start + j * step) : zeros;
      }
    }
  }

  /// The first output of the `index`-th patch along an axis.
  static int start_of(const WindowAxis& axis, int index) {
    return axis.dilation == 1 ? index * M : index * M - index % axis.dilation * (M - 1);
  }
  static int next_start(const WindowAxis& axis, int start) {
    return start + 1 + (axis.dilation == 1 || (start + 1) % axis.dilation == 0 ? (M - 1) * axis.dilation : 0);
  }
  static int outputs_from(const WindowAxis& axis, int start) {
    return axis.dilation == 1 ? part_inside(axis.output, start, M)
                              : std::min(M, divide_up(axis.output - start, axis.dilation));
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
