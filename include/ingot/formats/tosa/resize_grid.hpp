// Where TOSA's RESIZE samples along one axis, and whether a `Resize` layer samples there too.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "ingot/layers/resize.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

/// Output position `i` lies at `(i * step + offset) / unit` in the input.
struct ResizeGrid {
  std::int64_t unit = 1;
  std::int64_t step = 1;
  std::int64_t offset = 0;

  /// How far a position lies past the input position below it, in parts of `unit`.
  std::int64_t rest(int i) const { return ((i * step + offset) % unit + unit) % unit; }

  /// The input position below (`side` 0) or above (`side` 1), kept inside the input.
  int neighbour(int i, int side, int extent) const {
    return static_cast<int>(std::clamp<std::int64_t>((i * step + offset - rest(i)) / unit + side, 0, extent - 1));
  }

  int nearest(int i, int extent) const { return neighbour(i, 2 * rest(i) >= unit ? 1 : 0, extent); }

  /// How far the last output lies past the last input.
  std::int64_t border(int input, int output) const { return (output - 1) * step + offset - (input - 1) * unit; }

  /// For a nearest or linear layer, along axis 1 or 2.
  bool samples_like(const Resize& resize, const Shape& image, int axis) const {
    const double last = image[axis] - 1;
    for (int i = 0; i < (axis == 1 ? resize.size.height : resize.size.width); ++i) {
      const double position = static_cast<double>(i * step + offset) / static_cast<double>(unit);
      const double gap = std::clamp(position, 0.0, last) - std::clamp(resize.source(image, axis, i), 0.0, last);
      const bool agrees = resize.interpolation == Interpolation::nearest
                              ? nearest(i, image[axis]) == resize.nearest_source(image, axis, i)
                              : std::abs(gap) < 1e-6;
      if (!agrees) return false;
    }
    return true;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::tosa
