// Copies the part of an image that some outputs of a window read, with its padding.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/gemm/activations.hpp"
#include "ingot/backends/cpu/gemm/conv_shape.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Rows of the padded image, of which only the values that will be read are written.
template <InstructionTrait I>
struct PaddedBand {
  const ConvShape& shape;
  Activations<I> image;
  typename I::A* values;
  std::ptrdiff_t origin;  ///< The offset in the whole padded image at which `values` points.

  /// For the output pixels from `first` to `last`. The band may start at the first pixel's window if they are in one
  /// line.
  [[gnu::noinline]] void copy(int first, int last) const {
    const int width = shape.window.columns.output;
    const int top = first / width;
    const int bottom = last / width;
    if (top == bottom) return copy_windows(top, top, first % width, last % width);
    if (2 * (last - first) >= width) return copy_windows(top, bottom, 0, width - 1);
    copy_windows(top, top, first % width, width - 1);
    copy_windows(bottom, bottom, 0, last % width);
  }

 private:
  /// Calls `work(begin, end)` for the positions that the outputs from `first` to `last` read. A wide dilation has gaps.
  static void for_each_run(const WindowAxis& axis, int first, int last, const auto& work) {
    const int joined = (last - first + 1) * axis.stride >= axis.dilation ? axis.kernel : 1;
    for (int tap = 0; tap < axis.kernel; tap += joined) {
      work(axis.position(first, tap), axis.position(last, tap + joined - 1) + 1);
    }
  }

  void copy_windows(int top, int bottom, int left, int right) const {
    for_each_run(shape.window.rows, top, bottom, [&](int first_row, int end_row) {
      for_each_run(shape.window.columns, left, right, [&](int begin, int end) {
        for (int y = first_row; y < end_row; ++y) copy_run(y, begin, end);
      });
    });
  }

  void copy_run(int y, int begin, int end) const {
    const auto& [rows, columns] = shape.window;
    const int channels = shape.channels;
    const int first = y < 0 || y >= rows.input ? end : std::clamp(0, begin, end);
    const int last = std::clamp(columns.input, first, end);
    const Activations<I> from = image;  // Stores could alias the original.
    typename I::A* to =
        values +
        ((std::ptrdiff_t{y + rows.before} * shape.padded_width() + begin + columns.before) * channels - origin);
    const std::ptrdiff_t start = (std::ptrdiff_t{y} * columns.input + first) * channels;
    to = from.pad(std::ptrdiff_t{first - begin} * channels, to);
    if (last > first) to = from.copy(start, (last - first) * channels, to);
    from.pad(std::ptrdiff_t{end - last} * channels, to);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
