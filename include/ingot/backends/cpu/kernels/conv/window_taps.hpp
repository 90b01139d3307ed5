// Clips a window to the image, so that inner loops need not test each tap.
#pragma once

#include <algorithm>

#include "ingot/layers/window.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

struct Taps {
  int begin = 0;
  int end = 0;

  constexpr int count() const { return end - begin; }
};

/// The taps of the window for output `out` whose positions are at least `low` and below `high`.
constexpr Taps taps_within(const WindowAxis& axis, int out, int low, int high) {
  const int start = axis.position(out, 0);
  const auto taps_before = [&](int position) {
    const int distance = std::clamp(position - start, 0, axis.span());
    return axis.dilation == 1 ? distance : divide_up(distance, axis.dilation);
  };
  return {taps_before(low), taps_before(high)};
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
