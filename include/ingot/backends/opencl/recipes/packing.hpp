// Rearranges constant weights into the order in which the kernels read them.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "ingot/backends/opencl/legality.hpp"

namespace ingot::detail::opencl {

/// [matrices, panels, packed depth, tile columns], padded with zeros.
inline std::vector<float> pack_panels(const Problem& problem, const Configuration& c, const float* right) {
  const std::size_t floats = packed_floats(problem, c);
  std::vector<float> packed(c.weight_image ? round_up(floats, 4 * weight_image_width) : floats);
  const std::size_t width = c.tile_columns();
  const std::size_t panel_size = width * packed_depth(problem, c);
  const std::size_t depth = problem.depth;
  const std::size_t columns = problem.columns;
  float* panel = packed.data();
  for (int matrix = 0; matrix < problem.right_matrices(); ++matrix, right += depth * columns) {
    for (std::size_t first = 0; first < columns; first += width, panel += panel_size) {
      for (std::size_t k = 0; k < depth; ++k) {
        for (std::size_t column = first; column < std::min(first + width, columns); ++column) {
          panel[k * width + column - first] =
              right[problem.transpose_right ? column * depth + k : k * columns + column];
        }
      }
    }
  }
  return packed;
}

/// [channels, taps] to [taps, channels].
inline std::vector<float> pack_depthwise(const Problem& problem, const float* filter) {
  const std::size_t channels = problem.columns;
  const std::size_t taps = problem.taps();
  std::vector<float> packed(channels * taps);
  for (std::size_t i = 0; i < packed.size(); ++i) packed[i] = filter[i % channels * taps + i / channels];
  return packed;
}

/// [outputs, 3, 3, channels] to Winograd's [6, 6, outputs, channels].
inline std::vector<float> transform_filter(const Problem& problem, const float* filter) {
  const auto expand = [](double a, double b, double c) {
    constexpr double sixth = 1.0 / 6;
    return std::array{
        a / 4, -(a + b + c) * sixth, -(a - b + c) * sixth, (a / 4 + b / 2 + c) * sixth, (a / 4 - b / 2 + c) * sixth, c};
  };
  const std::size_t channels = problem.channels();
  const std::size_t pairs = problem.columns * channels;
  std::vector<float> transformed(36 * pairs);
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    const float* taps = filter + pair / channels * 9 * channels + pair % channels;
    std::array<std::array<double, 6>, 3> rows{};
    for (std::size_t y = 0; y < 3; ++y) {
      rows[y] = expand(taps[3 * y * channels], taps[(3 * y + 1) * channels], taps[(3 * y + 2) * channels]);
    }
    for (std::size_t x = 0; x < 6; ++x) {
      const auto column = expand(rows[0][x], rows[1][x], rows[2][x]);
      for (std::size_t y = 0; y < 6; ++y) transformed[(y * 6 + x) * pairs + pair] = static_cast<float>(column[y]);
    }
  }
  return transformed;
}

}  // namespace ingot::detail::opencl
