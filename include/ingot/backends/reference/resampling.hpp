// Reference resize and transposed convolution.
#pragma once

#include <algorithm>
#include <cmath>

#include "ingot/backends/reference/windows.hpp"
#include "ingot/layers/resize.hpp"
#include "ingot/layers/transposed_conv2d.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

/// The input positions that one output position mixes along one axis.
class ResizeTaps {
 public:
  ResizeTaps(const Resize& resize, const Shape& image, int axis, int position)
      : resize_(resize), extent_(image[axis]), centre_(resize.source(image, axis, position)) {
    is_outside_ = resize.coordinates == Coordinates::crop && (centre_ < 0 || centre_ > extent_ - 1);
    if (resize.interpolation == Interpolation::nearest) centre_ = resize.nearest_source(image, axis, position);
    if (resize.interpolation == Interpolation::cubic) reach_ = 2;
    if (resize.antialias && resize.interpolation != Interpolation::nearest) {
      scale_ = std::min(1.0, resize.length(image, axis) / extent_);
    }
  }

  bool is_outside() const { return is_outside_; }
  std::int64_t first() const { return static_cast<std::int64_t>(std::floor(centre_ - reach_ / scale_)) + 1; }
  std::int64_t last() const { return static_cast<std::int64_t>(std::ceil(centre_ + reach_ / scale_)) - 1; }
  int index(std::int64_t tap) const { return static_cast<int>(std::clamp<std::int64_t>(tap, 0, extent_ - 1)); }

  double weight(std::int64_t tap) const {
    if (resize_.exclude_outside && tap != index(tap)) return 0;
    const double d = std::abs(static_cast<double>(tap) - centre_) * scale_;
    const double a = resize_.cubic_coefficient;
    if (resize_.interpolation != Interpolation::cubic) return 1 - d;
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
  }

 private:
  const Resize& resize_;
  int extent_;
  double centre_;
  double reach_ = 1;
  double scale_ = 1;
  bool is_outside_ = false;
};

inline void evaluate(const Resize& resize, Inputs inputs, const OutputRef& output) {
  const Shape& image = inputs[0].shape();
  fill_image(output, [&](Pixel pixel, int channel) -> double {
    const ResizeTaps rows(resize, image, 1, pixel.row);
    const ResizeTaps columns(resize, image, 2, pixel.column);
    if (rows.is_outside() || columns.is_outside()) return resize.outside;
    double sum = 0;
    double total = 0;
    for (std::int64_t y = rows.first(); y <= rows.last(); ++y) {
      for (std::int64_t x = columns.first(); x <= columns.last(); ++x) {
        const double weight = rows.weight(y) * columns.weight(x);
        const int at = (pixel.batch * image[1] + rows.index(y)) * image[2] + columns.index(x);
        sum += weight * inputs[0].as()[at * image[3] + channel];
        total += weight;
      }
    }
    return sum / total;
  });
}

/// The position in a transposed convolution's input that reaches `position` through a tap, or -1.
inline int transposed_source(const WindowAxis& axis, int position, int tap) {
  const int distance = position + axis.before - tap * axis.dilation;
  return distance >= 0 && distance % axis.stride == 0 && distance / axis.stride < axis.output ? distance / axis.stride
                                                                                              : -1;
}

inline void evaluate(const TransposedConv2d& conv, Inputs inputs, const OutputRef& output) {
  const Shape& image = inputs[0].shape();
  const Window window = conv.window(image);
  const int depth = inputs[1].shape()[3];
  fill_image(output, [&](Pixel pixel, int filter) {
    const float* group = inputs[0].as() + filter / (conv.filters / conv.groups) * depth;
    const float* weights = inputs[1].as() + filter * inputs[1].shape().size(1, 4);  // [KH, KW, I / groups]
    double sum = conv.bias ? inputs[2].as()[filter] : 0.0;
    for (int i = 0; i < conv.kernel.height; ++i) {
      for (int j = 0; j < conv.kernel.width; ++j, weights += depth) {
        const int y = transposed_source(window.rows, pixel.row, i);
        const int x = transposed_source(window.columns, pixel.column, j);
        if (y < 0 || x < 0) continue;
        sum += dot({group + ((pixel.batch * image[1] + y) * image[2] + x) * image[3]}, {weights}, depth);
      }
    }
    return sum;
  });
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
