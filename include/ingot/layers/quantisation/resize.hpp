// Where an 8-bit linear resize reads. As in TFLite, i8 mixes in fixed point and u8 in f32.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "ingot/layers/quantisation/fixed_point.hpp"
#include "ingot/layers/resize.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The two input positions that an output position mixes along one axis, and the weight of the second.
template <class Weight>
struct LinearTaps {
  int first = 0;
  int second = 0;
  Weight weight = 0;
};

/// For i8, with weights in 1,024ths. The weighted sum is divided by 2^20, with halves rounded away from zero.
inline LinearTaps<int> fixed_taps(Coordinates coordinates, int input, int output, int position) {
  const int corner = coordinates == Coordinates::align_corners && output > 1 ? 1 : 0;
  const std::int64_t step = (std::int64_t{1024} * (input - corner) + (output - corner) / 2) / (output - corner);
  const std::int64_t at = position * step + (coordinates == Coordinates::half_pixel ? step / 2 - 512 : 0);
  const auto inside = [input](std::int64_t index) {
    return static_cast<int>(std::clamp<std::int64_t>(index, 0, input - 1));
  };
  const int first = inside(at / 1024);
  const int second = inside((at + 1023) / 1024);
  return {first, second, first == second ? 0 : static_cast<int>(at % 1024)};
}

/// For u8. Each of the four terms is `(value * row weight) * column weight`. They are added with the row changing
/// fastest, then a half is added and the fraction dropped. Every step rounds to f32.
inline LinearTaps<float> real_taps(Coordinates coordinates, int input, int output, int position) {
  const int corner = coordinates == Coordinates::align_corners && output > 1 ? 1 : 0;
  const float step = static_cast<float>(input - corner) / static_cast<float>(output - corner);
  const float centre = coordinates == Coordinates::half_pixel ? 0.5F : 0;
  const float at = unfused((static_cast<float>(position) + centre) * step) - centre;
  const int first = std::clamp(static_cast<int>(std::floor(at)), 0, input - 1);
  return {first, std::clamp(static_cast<int>(std::ceil(at)), 0, input - 1), at - static_cast<float>(first)};
}

}  // namespace ingot::inline INGOT_ABI::detail
