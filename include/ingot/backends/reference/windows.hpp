// Reference convolution and pooling.
#pragma once

#include <cmath>
#include <limits>

#include "ingot/backends/reference/dot.hpp"
#include "ingot/layers/conv2d.hpp"
#include "ingot/layers/pool2d.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

struct Pixel {
  int batch = 0;
  int row = 0;
  int column = 0;
};

/// Sets each element of an NHWC output to `value(pixel, channel)`.
inline void fill_image(const OutputRef& output, const auto& value) {
  const Shape& shape = output.shape();
  float* out = output.as();
  for (int batch = 0; batch < shape[0]; ++batch) {
    for (int row = 0; row < shape[1]; ++row) {
      for (int column = 0; column < shape[2]; ++column) {
        for (int channel = 0; channel < shape[3]; ++channel) {
          *out++ = static_cast<float>(value(Pixel{batch, row, column}, channel));
        }
      }
    }
  }
}

/// Calls `visit(tap, channels)` for each tap of a pixel's window that is in the image or its padding. `channels` is
/// null in the padding.
inline void for_each_tap(const TensorRef& image, const Window& window, Pixel pixel, const auto& visit) {
  const auto& [rows, columns] = window;
  for (int i = 0; i < rows.kernel; ++i) {
    for (int j = 0; j < columns.kernel; ++j) {
      const int y = rows.position(pixel.row, i);
      const int x = columns.position(pixel.column, j);
      if (y >= rows.input + rows.after || x >= columns.input + columns.after) continue;
      const bool inside = y >= 0 && y < rows.input && x >= 0 && x < columns.input;
      visit(i * columns.kernel + j,
            inside ? image.as() + ((pixel.batch * rows.input + y) * columns.input + x) * image.shape()[3] : nullptr);
    }
  }
}

inline void evaluate(const Conv2d& conv, Inputs inputs, const OutputRef& output) {
  const Window window = conv.window(inputs[0].shape());
  const int depth = inputs[1].shape()[3];
  fill_image(output, [&](Pixel pixel, int filter) {
    const int group = filter / (conv.filters / conv.groups);
    const float* weights = inputs[1].as() + filter * inputs[1].shape().size(1, 4);  // [KH, KW, I / groups]
    double sum = conv.bias ? inputs[2].as()[filter] : 0.0;
    for_each_tap(inputs[0], window, pixel, [&](int tap, const float* channels) {
      if (channels != nullptr) sum += dot({channels + group * depth}, {weights + tap * depth}, depth);
    });
    return sum;
  });
}

inline void evaluate(const Pool2d& pool, Inputs inputs, const OutputRef& output) {
  const Window window = pool.window(inputs[0].shape());
  fill_image(output, [&](Pixel pixel, int channel) {
    double largest = -std::numeric_limits<double>::infinity();
    double sum = 0;
    int count = 0;
    for_each_tap(inputs[0], window, pixel, [&](int /*tap*/, const float* channels) {
      if (channels != nullptr || pool.count_padding) ++count;
      if (channels == nullptr) return;
      const double value = channels[channel];
      sum += value;
      if (value > largest || std::isnan(value)) largest = value;
    });
    if (pool.pooling == Pooling::max) return largest;
    return count > 0 ? sum / count : 0.0;
  });
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
