// Pooling of boxes in an image to one size, by bilinear samples.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "ingot/layers/gather.hpp"
#include "ingot/layers/pool2d.hpp"

namespace ingot::inline INGOT_ABI {

/// Inputs: f32 images [N, H, W, C], f32 boxes [R, 4] as (x, y, x, y), and for each box the index of its image, [R].
///
/// Gives [R, size.height, size.width, C]. A box is cut into bins, and each bin pools an even grid of samples. A sample
/// more than a pixel outside the image is 0, and a box that is not finite gives NaN. As in ONNX, `max` takes the
/// largest of the four weighted pixels of each sample. An index out of range gives `Status::invalid_data`.
struct RoiAlign {
  Size2d size = {};
  float scale = 1;         ///< From the boxes' coordinates to pixels.
  int samples = 0;         ///< Along each side of a bin. 0 stands for the length of that side, rounded up.
  bool half_pixel = true;  ///< A pixel's centre is at a half. Without it, a box is at least one pixel wide and high.
  Pooling pooling = Pooling::average;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "roi_align"; }
  constexpr int arity() const { return 3; }
  constexpr Inferred infer(InputInfos inputs) const {
    if (const char* error = detail::check_f32(inputs.first(2))) return error;
    if (!is_integer(inputs[2].type)) return detail::not_indices;
    const Shape& boxes = inputs[1].shape;
    if (inputs[0].shape.rank != 4) return "the images must have four axes, [batch, height, width, channels]";
    constexpr const char* unfit = "the boxes must be [boxes, 4] and their indices [boxes]";
    if (inputs[2].shape.rank != 1) return unfit;
    if (const char* error = detail::require_same_shape(boxes, {inputs[2].shape.at(0), 4}, inputs.pool, unfit))
      return error;
    for (const int axis : {1, 2}) {
      if (const char* error = detail::require_at_least(inputs.extent(0, axis), 1, detail::empty_image)) return error;
    }
    if (size.height < 1 || size.width < 1) return "there must be at least one bin";
    if (samples < 0 || samples > 1024) return "the number of samples must be from 0 to 1024";
    return Shape{boxes.at(0), size.height, size.width, inputs[0].shape.at(3)};
  }
  constexpr std::int64_t flops(InputInfos /*inputs*/, const Shape& output) const {
    return 8 * output.size() * (samples > 0 ? samples * samples : 4);
  }
  static constexpr void list_fields(auto& fields) {
    fields.add("size", &RoiAlign::size)
        .add("scale", &RoiAlign::scale)
        .add("samples", &RoiAlign::samples)
        .add("half_pixel", &RoiAlign::half_pixel)
        .add("pooling", &RoiAlign::pooling);
  }
  constexpr bool operator==(const RoiAlign&) const = default;

  /// The samples of one bin along one axis.
  struct Samples {
    double all = 0;    ///< How many there are. It is NaN for a box that is not finite.
    int inside = 0;    ///< How many of them are not 0 for lying outside. So a huge box takes no longer than the image.
    double first = 0;  ///< The position in pixels of the first of those.
    double step = 0;
  };

  /// `axis` is 1 for rows and 2 for columns. The box is scaled in f32, as the number of samples hangs on its rounding.
  Samples samples_of(const float* box, const Shape& images, int axis, int bin) const {
    const auto scaled = [this](float x) { return static_cast<float>(double{x} * scale) - (half_pixel ? 0.5F : 0); };
    const float start = scaled(box[2 - axis]);
    const float length = scaled(box[4 - axis]) - start;
    if (!std::isfinite(length)) return {.all = std::nan("")};
    const float side =
        (half_pixel ? length : std::max(length, 1.F)) / static_cast<float>(axis == 1 ? size.height : size.width);
    const double all = samples > 0 ? samples : std::max(std::ceil(double{side}), 0.0);
    if (all == 0 || images[axis] == 0) return {};
    const double step = std::abs(side) / all;
    const double lowest = start + double{side} * (side < 0 ? bin + 1 : bin) + step / 2;
    if (step == 0) return {all, lowest >= -1 && lowest <= images[axis] ? static_cast<int>(all) : 0, lowest};
    const double begin = std::max(std::ceil((-1 - lowest) / step), 0.0);
    const double end = std::min(std::floor((images[axis] - lowest) / step) + 1, all);
    const double most = samples > 0 ? all : 2.0 * images[axis] + 3;
    return {all, static_cast<int>(std::clamp(end - begin, 0.0, std::min(most, 2e9))), lowest + begin * step, step};
  }
};

}  // namespace ingot::inline INGOT_ABI
