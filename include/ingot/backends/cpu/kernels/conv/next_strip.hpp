// Prefetching for kernels that take one vector from each pixel of a strip, which hardware prefetchers follow badly.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/gemm/conv_shape.hpp"
#include "ingot/backends/cpu/isa/cache.hpp"
#include "ingot/backends/cpu/isa/simd.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The output of the strip after the one at `row` and `x`, and those of its inputs that no strip has read yet. Rows
/// count through the batch.
template <int Pixels, int Lanes>
class NextStrip {
 public:
  [[gnu::always_inline]] NextStrip(const ConvShape& shape, const float* image, const float* output, int row, int x)
      : inputs_{newest(shape, image, row, x, 1), newest(shape, image, row, x, 2)},
        output_(output, (std::ptrdiff_t{row} * shape.window.columns.output + x + Pixels) * shape.filters, line_values),
        is_strided_(shape.window.columns.stride > 1),
        is_needed_(is_worth_prefetching(shape.image_size())) {}

  /// Fetches the share of one vector of channels.
  [[gnu::always_inline]] void fetch() {
    if (!is_needed_) return;
    INGOT_UNROLL for (int i = 0; i < lines; ++i) {
      output_.fetch();
      inputs_[0].fetch();
    }
    if (!is_strided_) return;
    INGOT_UNROLL for (int i = 0; i < 3 * lines; ++i) inputs_[i < lines ? 0 : 1].fetch();
  }

 private:
  static constexpr int lines = divide_up(Pixels * Lanes, line_values);

  /// In the window's last row but `back - 1`.
  static Prefetcher newest(const ConvShape& shape, const float* image, int row, int x, int back) {
    const auto& [rows, columns] = shape.window;
    const std::ptrdiff_t y = rows.position(row % rows.output, std::max(rows.kernel - back, 0));
    const std::ptrdiff_t last = columns.position(x, columns.kernel - 1) + std::ptrdiff_t{Pixels - 1} * columns.stride;
    return Prefetcher(image, (y * columns.input + last + 1) * shape.channels, line_values);
  }

  Prefetcher inputs_[2];
  Prefetcher output_;
  bool is_strided_;
  bool is_needed_;
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
