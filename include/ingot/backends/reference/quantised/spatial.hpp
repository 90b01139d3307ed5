// Reference 8-bit pooling, resizing and padding.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "ingot/backends/reference/movement.hpp"
#include "ingot/backends/reference/quantised/steps.hpp"
#include "ingot/backends/reference/windows.hpp"
#include "ingot/layers/quantisation/resize.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

/// Sets each output to `stored(pixel, at)`, where `at(y, x)` is a stored input of the same image and channel.
inline void fill_pixels(const QuantisedCall& call, const auto& stored) {
  const Shape& image = call.inputs[0].shape();
  const Shape& shape = call.output.shape();
  for (int i = 0; i < shape.size(); ++i) {
    const int place = i / shape[3];
    const Pixel pixel{place / shape[2] / shape[1], place / shape[2] % shape[1], place % shape[2]};
    const auto at = [&](int y, int x) {
      return call.stored(0, ((pixel.batch * image[1] + y) * image[2] + x) * image[3] + i % shape[3]);
    };
    call.store_steps(i, stored(pixel, at) - call.zero_point);
  }
}

inline void evaluate(const Pool2d& pool, const QuantisedCall& call) {
  const Window window = pool.window(call.inputs[0].shape());
  const int zero = call.arguments.zero_point(0);
  const bool divides = call.layer.rounding == Rounding::exact && call.arguments.keeps_quantisation();
  fill_pixels(call, [&](Pixel pixel, const auto& at) -> std::int64_t {
    int largest = -128;
    std::int64_t sum = 0;
    int count = 0;
    for (int tap = 0; tap < window.rows.kernel * window.columns.kernel; ++tap) {
      const int y = window.rows.position(pixel.row, tap / window.columns.kernel);
      const int x = window.columns.position(pixel.column, tap % window.columns.kernel);
      if (y >= window.rows.input + window.rows.after || x >= window.columns.input + window.columns.after) continue;
      const bool inside = y >= 0 && y < window.rows.input && x >= 0 && x < window.columns.input;
      if (!inside && !pool.count_padding) continue;
      ++count;
      sum += inside ? at(y, x) : zero;
      if (inside) largest = std::max(largest, at(y, x));
    }
    if (pool.pooling == Pooling::max) return largest;
    if (count == 0) return call.zero_point;
    if (divides) return (sum + (sum > 0 ? count : -count) / 2) / count;
    const auto steps = static_cast<std::int32_t>(sum - std::int64_t{zero} * count);
    return call.zero_point + QuantisedCall::in_f32(steps, call.arguments.mean(count).fast);
  });
}

inline void evaluate(const Resize& resize, const QuantisedCall& call) {
  const Shape& image = call.inputs[0].shape();
  fill_pixels(call, [&](Pixel pixel, const auto& at) -> int {
    if (resize.interpolation == Interpolation::nearest) {
      return at(resize.nearest_source(image, 1, pixel.row), resize.nearest_source(image, 2, pixel.column));
    }
    const auto mixed = [&](auto taps, auto whole, auto product) {
      const auto rows = taps(resize.coordinates, image[1], resize.size.height, pixel.row);
      const auto columns = taps(resize.coordinates, image[2], resize.size.width, pixel.column);
      return product(at(rows.first, columns.first), whole - rows.weight, whole - columns.weight) +
             product(at(rows.second, columns.first), rows.weight, whole - columns.weight) +
             product(at(rows.first, columns.second), whole - rows.weight, columns.weight) +
             product(at(rows.second, columns.second), rows.weight, columns.weight);
    };
    if (call.output.info.type == ElementType::i8) {
      return rounded_shift(mixed(fixed_taps, 1024, [](int value, int y, int x) { return value * y * x; }), 20);
    }
    const auto product = [](int value, float y, float x) { return unfused(static_cast<float>(value) * y * x); };
    const float raised = mixed(real_taps, 1.0F, product) + 0.5F;
    return static_cast<int>(raised);
  });
}

inline void evaluate(Pad pad, const QuantisedCall& call) {
  pad.value = static_cast<float>(call.arguments.stored(pad.value));
  evaluate(pad, call.inputs, call.output);
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
