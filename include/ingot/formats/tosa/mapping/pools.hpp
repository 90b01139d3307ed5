// The mapping of pooling. TOSA's pools have no dilation, take less padding than their kernel, and never count it.
#pragma once

#include <limits>

#include "ingot/formats/tosa/mapping/products.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

constexpr bool is_plain(const WindowAxis& axis) {
  return axis.dilation == 1 && axis.kernel <= longest_window && axis.before < axis.kernel &&
         needed_after(axis) < axis.kernel;
}

constexpr bool is_plain(const Window& window) { return is_plain(window.rows) && is_plain(window.columns); }

/// Whether the one window is the whole image. A reduction has no limit on its size, as a pool has.
constexpr bool is_whole(const Window& window) {
  const auto covers = [](const WindowAxis& axis) {
    return axis.output == 1 && axis.before == 0 && axis.dilation == 1 && axis.kernel == axis.input;
  };
  return covers(window.rows) && covers(window.columns);
}

inline Term plain_pool(Code code, Term image, Window window, int zero_point = 0) {
  Terms operands{trimmed(image, window, 0)};
  if (code == Code::avg_pool2d) operands.insert(operands.end(), 2, single(image, zero_point));
  const Shape shape{image.shape()[0], window.rows.output, window.columns.output, image.shape()[3]};
  return emit(code, operands, {image.type(), shape}, window_attributes(window, image.type()));
}

/// The largest of each window, as the largest of one strided slice for each tap, along one axis after the other.
inline Term largest_tap(Term image, const Window& window, double lowest) {
  for (const int index : {1, 2}) {
    const WindowAxis& axis = index == 1 ? window.rows : window.columns;
    const Term wide = padded_along(image, index, axis.before, std::max(0, needed_after(axis)), lowest);
    image = strided(wide, index, 0, axis.output, axis.stride);
    for (int tap = 1; tap < axis.kernel; ++tap) {
      image = larger(image, strided(wide, index, tap * axis.dilation, axis.output, axis.stride));
    }
  }
  return image;
}

/// The sum of each window, by a depthwise filter of ones.
inline Term window_sums(Term image, const Window& window, int zero_point = 0) {
  if (is_whole(window)) return reduced(Code::reduce_sum, converted(image, sum_type(image.type())) - zero_point, {1, 2});
  const auto& [rows, columns] = window;
  const int channels = image.shape()[3];
  const Padding padding{rows.before, columns.before, std::max(0, needed_after(rows)),
                        std::max(0, needed_after(columns))};
  const Term ones = filled(image, {image.type(), {channels, rows.kernel, columns.kernel, 1}}, 1);
  return convolution({channels,
                      {rows.kernel, columns.kernel},
                      {rows.stride, columns.stride},
                      {rows.dilation, columns.dilation},
                      padding,
                      channels},
                     {image, ones, zero_bias(ones), zero_point});
}

/// How many taps of the window at the flat position `place` lie in the image.
inline int taps_inside(const Window& window, int place) {
  const auto taps = [&](const WindowAxis& axis, int out) {
    int count = 0;
    for (int tap = 0; tap < axis.kernel; ++tap) {
      const int position = axis.position(out, tap);
      if (position >= 0 && position < axis.input) ++count;
    }
    return count;
  };
  return taps(window.rows, place / window.columns.output) * taps(window.columns, place % window.columns.output);
}

inline int divisor_at(const Window& window, int place) { return std::max(1, taps_inside(window, place)); }

/// Makes the padding part of the image, so that it counts.
inline Term with_own_padding(Term image, Window& window, double value) {
  auto& [rows, columns] = window;
  image = padded(image, {0, rows.before, columns.before, 0}, {0, rows.after, columns.after, 0}, value);
  for (WindowAxis* axis : {&rows, &columns})
    axis->input += std::exchange(axis->before, 0) + std::exchange(axis->after, 0);
  return image;
}

inline Term max_pool(Term image, const Window& window) {
  if (is_plain(window)) return plain_pool(Code::max_pool2d, image, window);
  if (is_whole(window)) return reduced(Code::reduce_max, image, {1, 2});
  if (image.type() == ElementType::f32) return largest_tap(image, window, -std::numeric_limits<double>::infinity());
  return converted(largest_tap(converted(image, ElementType::i32), window, -128), image.type());
}

inline Term map_layer(const Pool2d& pool, const Site& site) {
  Window window = pool.window(site[0].shape());
  if (pool.pooling == Pooling::max) return max_pool(site[0], window);
  const Term image = pool.count_padding ? with_own_padding(site[0], window, 0) : site[0];
  if (is_plain(window)) return plain_pool(Code::avg_pool2d, image, window);
  const TensorInfo by_pixel{ElementType::f32, {1, window.rows.output, window.columns.output, 1}};
  return window_sums(image, window) * constant(image, by_pixel, [&](int i) { return 1.0 / divisor_at(window, i); });
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
