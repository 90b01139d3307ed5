// Rearranges constant weights into the order in which the kernels read them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ingot/backends/opencl/device/api.hpp"
#include "ingot/backends/opencl/kernels/winograd.hpp"
#include "ingot/backends/opencl/lowering/launch.hpp"
#include "ingot/backends/opencl/tuning/legality.hpp"
#include "ingot/tensor/tensor_data.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// The values in a type of kernels/storage.hpp. For an integer type they are whole and within its range.
inline TensorData encode(const std::vector<float>& values, ElementType type) {
  TensorData encoded(TensorInfo{type, list_shape(values.size())});
  const auto fill = [&]<class T>(T* to) {
    std::ranges::transform(values, to, [](float value) { return static_cast<T>(value); });
  };
  const OutputRef to = encoded.output_ref();
  switch (type) {
    case ElementType::f16:
      std::ranges::transform(values, to.as<cl_half>(),
                             [](float value) { return cl_half_from_float(value, CL_HALF_RTE); });
      break;
    case ElementType::i8: fill(to.as<std::int8_t>()); break;
    case ElementType::i16: fill(to.as<std::int16_t>()); break;
    case ElementType::i32: fill(to.as<std::int32_t>()); break;
    default: fill(to.as<float>());
  }
  return encoded;
}

/// Where a weight lies in its panel: by rows; by rows of words for a dot product; or as tensor cores take it.
constexpr std::size_t place_in_panel(const Problem& problem, const Configuration& c, std::size_t k,
                                     std::size_t column) {
  const std::size_t width = c.tile_columns();
  if (c.dot_product) return (k / 4 * width + column) * 4 + k % 4;
  if (!c.tensor_cores) return k * width + column;
  // Of the 8 columns of an instruction, a work item gets two. Its vector takes them from several in a row.
  const std::size_t lanes = product_lanes(problem, c);
  const std::size_t block = column / (4 * lanes) * (lanes / 2) + column % lanes / 2;
  const std::size_t place = column / lanes % 4 * 2 + column % 2;
  if (c.warp_groups) {  // As `left_chunk` lays out a tile, with a row for each column.
    const std::size_t depth = c.k0;
    const std::size_t chunk = k % depth / 8 ^ place * depth / 64;
    return (k / depth * width + block * 8 + place) * depth + chunk * 8 + k % 8;
  }
  const std::size_t in_word = 4 / size_of(problem.type);
  const std::size_t word = k / in_word;
  const std::size_t chunk = (word / 8 * (width / 16) + block / 2) * 32 + place * 4 + word % 4;
  return (chunk * 4 + block % 2 * 2 + word / 4 % 2) * in_word + k % in_word;
}

/// [matrices, panels, packed depth, tile columns], padded with zeros.
inline std::vector<float> pack_panels(const Problem& problem, const Configuration& c, const float* right) {
  const std::size_t floats = packed_floats(problem, c);
  std::vector<float> packed(c.weight_image ? round_up(floats, 4 * weight_image_width) : floats);
  const std::size_t width = c.tile_columns();
  const std::size_t panel_size = width * packed_depth(problem.depth, c).fixed();
  const std::size_t depth = problem.depth;
  const std::size_t columns = problem.columns;
  float* panel = packed.data();
  for (int matrix = 0; matrix < problem.right_matrices(); ++matrix, right += depth * columns) {
    for (std::size_t first = 0; first < columns; first += width, panel += panel_size) {
      for (std::size_t k = 0; k < depth; ++k) {
        for (std::size_t column = first; column < std::min(first + width, columns); ++column) {
          panel[place_in_panel(problem, c, k, column - first)] =
              right[problem.transpose_right ? column * depth + k : k * columns + column];
        }
      }
    }
  }
  return packed;
}

/// [columns, depth] to [depth, columns].
inline std::vector<float> transpose_filter(const Problem& problem, const float* filter) {
  const std::size_t columns = problem.columns;
  const std::size_t depth = problem.depth;
  std::vector<float> packed(columns * depth);
  for (std::size_t i = 0; i < packed.size(); ++i) packed[i] = filter[i % columns * depth + i / columns];
  return packed;
}

/// [channels, height, width] to [height, 3 + span, channels]: words of the four signed bytes from each place on.
inline std::vector<std::int32_t> pack_depthwise_words(const Problem& problem, const float* filter) {
  const std::size_t channels = problem.columns;
  const std::size_t starts = 3 + problem.x.span();
  std::vector<std::int32_t> packed(problem.y.kernel * starts * channels);
  for (std::size_t i = 0; i < channels * problem.taps(); ++i) {
    const std::size_t row = i / problem.x.kernel % problem.y.kernel;
    const std::size_t place = 3 + i % problem.x.kernel * problem.x.dilation;
    const int weight = static_cast<int>(filter[i]) & 255;
    for (std::size_t byte = 0; byte < 4; ++byte)
      packed[(row * starts + place - byte) * channels + i / problem.taps()] |= weight << 8 * byte;
  }
  return packed;
}

/// [outputs, 3, 3, channels] to Winograd's [6, 6, outputs, channels].
inline std::vector<float> transform_filter(const Problem& problem, const float* filter) {
  const auto expand = [](double a, double b, double c) {
    constexpr double inner = winograd_near_point;
    constexpr double outer = winograd_far_point;
    constexpr double inner_scale = 1 / (2 * inner * inner * (inner * inner - outer * outer));
    constexpr double outer_scale = 1 / (2 * outer * outer * (outer * outer - inner * inner));
    const auto at = [&](double point) { return a + (b + c * point) * point; };
    return std::array{a * (1 / (inner * inner * outer * outer)),
                      at(inner) * inner_scale,
                      at(-inner) * inner_scale,
                      at(outer) * outer_scale,
                      at(-outer) * outer_scale,
                      c};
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

/// The largest weight of each input channel of a filter, scaled to lie from 1 to 2^16, so that no product underflows.
inline std::vector<float> channel_gains(const Problem& problem, std::span<const float> filter) {
  std::vector<float> gains(problem.channels());
  for (auto weight = filter.begin(); weight != filter.end();) {
    for (float& gain : gains) gain = std::max(gain, std::abs(*weight++));
  }
  const float largest = std::ranges::max(gains);
  for (float& gain : gains) gain = std::fmax(1.0F, gain / largest * 0x1p16F);
  return gains;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
