// Resampling of an image.
#pragma once

#include "ingot/layers/descriptor.hpp"
#include "ingot/layers/window.hpp"

namespace ingot::inline INGOT_ABI {

/// How `Resize` mixes the pixels round a position.
enum class Interpolation { nearest, linear, cubic };

/// Where output position `i` lies in the input. `length` is `input * scale`.
enum class Coordinates {
  half_pixel,            ///< (i + 0.5) / scale - 0.5
  half_pixel_symmetric,  ///< `half_pixel`, centred where `length` is not whole
  pytorch_half_pixel,    ///< `half_pixel`, but 0 if `length` is 1
  half_pixel_unshifted,  ///< (i + 0.5) / scale, as in TensorFlow's nearest neighbour
  align_corners,         ///< i * (input - 1) / (length - 1)
  asymmetric,            ///< i / scale
  crop,                  ///< `align_corners` within a box. Outside the input the output is `outside`.
};

/// Which position is the nearest.
enum class Nearest { half_down, half_up, floor, ceil };

/// What `Resize` may be told about one axis.
struct ResizeAxis {
  float scale = 0;  ///< 0 stands for output / input.
  float begin = 0;  ///< The box of `Coordinates::crop`, as fractions of the input.
  float end = 1;
  float filter_scale = 0;  ///< The scale that sets the width of an antialiasing filter. 0 stands for `scale`.

  constexpr bool operator==(const ResizeAxis&) const = default;
};

/// Input: the image [N, H, W, C]. Taps outside the image take the edge's value.
struct Resize {
  Size2d size = {};  ///< It may hold the codes of open extents.
  Interpolation interpolation = Interpolation::linear;
  Coordinates coordinates = Coordinates::half_pixel;
  Nearest nearest = Nearest::half_down;
  ResizeAxis rows = {};
  ResizeAxis columns = {};
  float cubic_coefficient = -0.75F;
  float outside = 0;
  bool exclude_outside = false;  ///< Taps outside the image count for nothing, and the others for more.
  bool antialias = false;        ///< When shrinking, a linear or cubic filter widens by 1 / scale.

  constexpr const char* kind() const { return "resize"; }
  constexpr int arity() const { return 1; }

  /// The output's extent along axis 1 or 2 before it was made whole.
  constexpr double length(const Shape& image, int axis) const {
    const double scale = (axis == 1 ? rows : columns).scale;
    return scale > 0 ? scale * image[axis] : axis == 1 ? size.height : size.width;
  }

  /// The position in the input, along axis 1 or 2, of output position `i`. It may lie outside the image.
  /// `in_f64` is for an f64 image, whose mixing weights need every digit.
  constexpr double source(const Shape& image, int axis, int i, bool in_f64 = false) const {
    const double input = image[axis];
    const double output = length(image, axis);
    // A stated scale such as 0.6 is only exact to f32, so a quotient rounded to f32 lands on the tie that was meant.
    const auto unscaled = [&](double position) {
      const double exact = position * input / output;
      return (axis == 1 ? rows : columns).scale > 0 && !in_f64 ? double{static_cast<float>(exact)} : exact;
    };
    const double centre = unscaled(i + 0.5);
    switch (coordinates) {
      case Coordinates::half_pixel: return centre - 0.5;
      case Coordinates::half_pixel_symmetric:
        return input / 2 * (1 - (axis == 1 ? size.height : size.width) / output) + (i + 0.5) * input / output - 0.5;
      case Coordinates::pytorch_half_pixel: return output > 1 ? centre - 0.5 : 0;
      case Coordinates::half_pixel_unshifted: return centre;
      case Coordinates::align_corners: return output > 1 ? i * (input - 1) / (output - 1) : 0;
      case Coordinates::asymmetric: return unscaled(i);
      case Coordinates::crop: break;
    }
    const ResizeAxis& box = axis == 1 ? rows : columns;
    return (box.begin + (double{box.end} - box.begin) * (output > 1 ? i / (output - 1) : 0.5)) * (input - 1);
  }

  /// The index in the input that `Interpolation::nearest` reads for output position `i`.
  constexpr int nearest_source(const Shape& image, int axis, int i) const {
    const double position = std::clamp(source(image, axis, i), 0.0, image[axis] - 1.0);
    const int below = static_cast<int>(position);
    const double rest = position - below;
    const bool up[] = {rest > 0.5, rest >= 0.5, false, rest > 0};
    return below + (up[static_cast<int>(nearest)] ? 1 : 0);
  }

  constexpr Inferred infer(InputInfos inputs) const {
    const Shape& image = inputs[0].shape;
    if (image.rank != 4) return "the input must have four axes, [batch, height, width, channels]";
    const Shape result{image.at(0), Extent::of_code(size.height), Extent::of_code(size.width), image.at(3)};
    for (const int axis : {1, 2}) {
      const ResizeAxis& given = axis == 1 ? rows : columns;
      constexpr const char* leaves_none = "the size and any scale must leave at least one row and one column";
      const Amount input = inputs.extent(0, axis);
      const bool has_valid_scales = given.scale >= 0 && given.filter_scale >= 0 &&
                                    double{given.scale} * static_cast<double>(input.least()) <= max_elements;
      if (!has_valid_scales || detail::require_at_least(inputs.amount(result.at(axis)), 1, leaves_none) != nullptr ||
          detail::require_at_least(input, least_input(given.scale), leaves_none) != nullptr) {
        return leaves_none;
      }
      constexpr const char* spans_none = "the filter's scale must leave at least one row and one column";
      if (const char* error = detail::require_at_least(input, least_input(given.filter_scale), spans_none))
        return error;
      const bool is_near_image = given.begin >= -1e3F && given.begin <= 1e3F && given.end >= -1e3F && given.end <= 1e3F;
      if (!is_near_image) {
        return "the box must be given as fractions of the input";
      }
    }
    return result;
  }
  constexpr void visit_extents(auto&& visit) {
    visit(size.height);
    visit(size.width);
  }
  static constexpr void list_fields(auto& fields) {
    fields.add("size", &Resize::size)
        .add("interpolation", &Resize::interpolation)
        .add("coordinates", &Resize::coordinates)
        .add("nearest", &Resize::nearest)
        .add("rows", &Resize::rows)
        .add("columns", &Resize::columns)
        .add("cubic_coefficient", &Resize::cubic_coefficient)
        .add("outside", &Resize::outside)
        .add("exclude_outside", &Resize::exclude_outside)
        .add("antialias", &Resize::antialias);
  }
  constexpr bool operator==(const Resize&) const = default;

 private:
  /// The least extent of which a scale leaves half a pixel.
  static constexpr std::int64_t least_input(double scale) {
    if (scale == 0 || scale >= 0.5) return 1;
    const auto below = static_cast<std::int64_t>(std::min(0.5 / scale, 2.0 * max_elements));
    return static_cast<double>(below) * scale >= 0.5 ? below : below + 1;
  }
};

}  // namespace ingot::inline INGOT_ABI
