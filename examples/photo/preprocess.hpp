// Turns an image into a network's input as timm does: resize, crop the centre and normalise.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "photo/image.hpp"

namespace photo {

/// The cubic convolution kernel with a = -1/2.
inline double bicubic(double distance) {
  const double x = std::abs(distance);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

/// Scales the width to `scaled_width` and keeps the middle `kept` columns. The result is transposed, so a second call
/// does the other axis.
///
/// timm resizes with Pillow, so this rounds as Pillow does: weights to 22 bits, and pixels to 8 after each axis.
inline Image resize_and_transpose(const Image& image, std::int64_t scaled_width, int kept) {
  constexpr int weight_bits = 22;
  const double scale = image.width / static_cast<double>(scaled_width);
  const double blur = std::max(scale, 1.0);
  const double cropped = std::nearbyint(static_cast<double>(scaled_width - kept) / 2);
  Image result{kept, image.height};
  for (int column = 0; column < kept; ++column) {
    const double centre = (cropped + column + 0.5) * scale;
    const int first = std::max(static_cast<int>(std::lround(centre - 2 * blur)), 0);
    const int taps = std::min(static_cast<int>(std::lround(centre + 2 * blur)), image.width) - first;
    std::vector<double> weights(taps);
    for (int tap = 0; tap < taps; ++tap) weights[tap] = bicubic((first + tap - centre + 0.5) / blur);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights)
      weight = std::ldexp(std::round(std::ldexp(weight / total, weight_bits)), -weight_bits);

    for (int row = 0; row < image.height; ++row) {
      for (int channel = 0; channel < Image::channels; ++channel) {
        double sum = 0.5;
        for (int tap = 0; tap < taps; ++tap)
          sum += weights[tap] * image.values[image.offset(row, first + tap) + channel];
        result.values[result.offset(column, row) + channel] = static_cast<std::uint8_t>(std::clamp(sum, 0.0, 255.0));
      }
    }
  }
  return result;
}

/// The input, [resolution, resolution, 3], of a network trained on ImageNet. The crop covers `crop_fraction` of the
/// image's shorter side.
inline std::vector<float> preprocess(const Image& image, int resolution, double crop_fraction) {
  const auto scaled = [&](std::int64_t side) {
    return side * static_cast<int>(resolution / crop_fraction) / std::min(image.height, image.width);
  };
  const Image crop = resize_and_transpose(resize_and_transpose(image, scaled(image.width), resolution),
                                          scaled(image.height), resolution);
  constexpr float mean[] = {0.485F, 0.456F, 0.406F};
  constexpr float deviation[] = {0.229F, 0.224F, 0.225F};
  std::vector<float> input(crop.values.size());
  for (std::size_t i = 0; i < input.size(); ++i) {
    input[i] = (static_cast<float>(crop.values[i]) / 255 - mean[i % Image::channels]) / deviation[i % Image::channels];
  }
  return input;
}

}  // namespace photo
