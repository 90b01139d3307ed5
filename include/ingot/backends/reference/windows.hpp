// Reference convolution and pooling.
#pragma once

#include <cmath>
#include <limits>

#include "ingot/backends/reference/sums.hpp"
#include "ingot/layers/conv2d.hpp"
#include "ingot/layers/pool2d.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

struct Pixel {
  int batch = 0;
  int row = 0;
  int column = 0;
};

/// Calls `visit(pixel, channels)` for each pixel of an NHWC output.
template <class T>
void for_each_pixel(const OutputRef& output, const auto& visit) {
  const Shape& shape = output.shape();
  T* channels = output.as<T>();
  for (int batch = 0; batch < shape[0]; ++batch) {
    for (int row = 0; row < shape[1]; ++row) {
      for (int column = 0; column < shape[2]; ++column, channels += shape[3])
        visit(Pixel{batch, row, column}, channels);
    }
  }
}

/// Where a pixel's channels start in an NHWC image.
template <class T>
const T* channels_at(const TensorRef& image, Pixel pixel) {
  const Shape& shape = image.shape();
  return image.as<T>() + ((pixel.batch * shape[1] + pixel.row) * shape[2] + pixel.column) * shape[3];
}

/// The input position that an output position reads through a tap, or -1 in the padding.
inline int window_source(const WindowAxis& axis, int position, int tap) {
  const int source = axis.position(position, tap);
  return source >= 0 && source < axis.input ? source : -1;
}

/// A convolution or its transpose, which differ only in `source`.
template <class T>
void sum_windows(Inputs inputs, const OutputRef& output, const Window& window, int groups,
                 int (*source)(const WindowAxis& axis, int position, int tap)) {
  const Shape& filter = inputs[1].shape();  // [O, KH, KW, I / groups]
  const int filters = filter[0] / groups;
  const int depth = filter[3];
  const std::int64_t pitch = filter.size(1, 4);
  for_each_pixel<T>(output, [&](Pixel pixel, T* channels) {
    for (int group = 0; group < groups; ++group) {
      const T* bias = inputs.size() > 2 ? inputs[2].as<T>() + group * filters : nullptr;
      fill_sums(channels + group * filters, bias, filters, [&](std::span<double> sums, int first) {
        const T* weights = inputs[1].as<T>() + (group * filters + first) * pitch;
        for (int i = 0; i < filter[1]; ++i) {
          const int y = source(window.rows, pixel.row, i);
          for (int j = 0; j < filter[2]; ++j, weights += depth) {
            const int x = source(window.columns, pixel.column, j);
            if (y < 0 || x < 0) continue;
            add_products<T>(sums, {channels_at<T>(inputs[0], {pixel.batch, y, x}) + group * depth}, {weights}, pitch,
                            depth);
          }
        }
      });
    }
  });
}

template <class T>
void compute(const Conv2d& conv, Inputs inputs, const OutputRef& output) {
  sum_windows<T>(inputs, output, conv.window(inputs[0].shape()), conv.groups, window_source);
}

template <class T>
double pooled(const Pool2d& pool, const TensorRef& image, const Window& window, Pixel pixel, int channel) {
  const auto& [rows, columns] = window;
  double largest = -std::numeric_limits<double>::infinity();
  double sum = 0;
  int count = 0;
  for (int i = 0; i < rows.kernel; ++i) {
    for (int j = 0; j < columns.kernel; ++j) {
      const int y = rows.position(pixel.row, i);
      const int x = columns.position(pixel.column, j);
      if (y >= rows.input + rows.after || x >= columns.input + columns.after) continue;
      const bool inside = y >= 0 && y < rows.input && x >= 0 && x < columns.input;
      if (inside || pool.count_padding) ++count;
      if (!inside) continue;
      const double value = channels_at<T>(image, {pixel.batch, y, x})[channel];
      sum += value;
      if (value > largest || std::isnan(value)) largest = value;
    }
  }
  if (pool.pooling == Pooling::max) return largest;
  return count > 0 ? sum / count : 0.0;
}

template <class T>
void compute(const Pool2d& pool, Inputs inputs, const OutputRef& output) {
  const Window window = pool.window(inputs[0].shape());
  for_each_pixel<T>(output, [&](Pixel pixel, T* channels) {
    for (int i = 0; i < output.shape()[3]; ++i)
      channels[i] = static_cast<T>(pooled<T>(pool, inputs[0], window, pixel, i));
  });
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
