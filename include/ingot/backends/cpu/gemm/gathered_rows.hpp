// Copies the window of each output pixel into a row of its own, which is known as im2col.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/gemm/activations.hpp"
#include "ingot/backends/cpu/gemm/conv_shape.hpp"
#include "ingot/backends/cpu/gemm/weight_layout.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Writes the rows of the output pixels from `first` up to `end`, `stride` apart and in the layout's runs. `image`
/// starts at the group's first channel. `P` is a handle on an `ImplicitGemm`.
template <InstructionTrait I, class P>
[[gnu::noinline, gnu::flatten]] void gather_rows(P product, Activations<I> image, int first, int end,
                                                 std::ptrdiff_t stride, typename I::A* to) {
  const ConvShape shape = product->shape;  // Stores could alias the original.
  const WeightLayout& layout = product->gemm.weights;
  const auto& [rows, columns] = shape.window;
  const int channels = shape.channels / shape.groups;
  const int taps = shape.taps_adjoin() ? columns.kernel : 1;  // In a run.
  const int gap = layout.runs > 1 ? round_up(layout.run, I::info.k) - layout.run : 0;
  // What an integer instruction reads beyond a run meets weights of zero, but a real must not be NaN.
  const int tail = I::info.is_integer() ? 0 : layout.padded_depth() - layout.run;
  // As in the first layer of a network. Each run's store overhangs into what is written next.
  const bool has_short_runs = shape.taps_adjoin() && Activations<I>::is_short(taps * channels);
  const std::ptrdiff_t line_step = std::ptrdiff_t{rows.dilation} * columns.input * shape.channels;
  for (int y = first / columns.output, x = first % columns.output; first < end; ++first, to += stride) {
    const int left = columns.position(x, 0);
    const int top = rows.position(y, 0);
    const bool inside =
        left >= 0 && top >= 0 && left + columns.span() <= columns.input && top + rows.span() <= rows.input;
    typename I::A* next = to;
    const bool is_quick = inside && has_short_runs;
    if (is_quick) {
      std::ptrdiff_t start = (std::ptrdiff_t{top} * columns.input + left) * shape.channels;
      for (int i = 0; i < rows.kernel; ++i, start += line_step, next += taps * channels + gap) {
        image.copy_short(start, taps * channels, next);
      }
    }
    for (int i = 0, line = top; !is_quick && i < rows.kernel; ++i, line += rows.dilation) {
      for (int j = 0, column = left; j < columns.kernel; j += taps, column += columns.dilation, next += gap) {
        const std::ptrdiff_t start = (std::ptrdiff_t{line} * columns.input + column) * shape.channels;
        if (inside) [[likely]] {
          next = image.copy(start, taps * channels, next);
          continue;
        }
        const int before = line < 0 || line >= rows.input ? taps : std::clamp(-column, 0, taps);
        const int after = std::clamp(columns.input - column, before, taps);
        next = image.pad(before * channels, next);
        if (after > before) next = image.copy(start + before * channels, (after - before) * channels, next);
        next = image.pad((taps - after) * channels, next);
      }
    }
    if constexpr (!I::info.is_integer() && !I::info.pairs) {
      using Batch = typename Simd<typename I::Arch>::Batch;
      if (tail > 0) NarrowFloats<typename I::Arch>::store(next, Batch(0.F), Batch(0.F), tail);
    }
    if (++x < columns.output) continue;
    x = 0;
    ++y;
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
