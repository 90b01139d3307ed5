// The windows of a deformable convolution: taps that are moved by run-time offsets, and read bilinearly.
#pragma once

#include <cstdint>

#include "ingot/layers/axes.hpp"
#include "ingot/layers/window.hpp"

namespace ingot::inline INGOT_ABI {

/// Inputs: the image [N, H, W, C], the offsets [N, OH, OW, offset_groups × taps × 2] as (y, x) and, with `masked`, a
/// factor for each tap, [N, OH, OW, offset_groups × taps]. Pixels outside the image are 0.
///
/// Gives [N, OH, OW, groups × taps × C / groups], on which a 1x1 convolution of as many groups does the rest.
struct DeformedWindows {
  Size2d kernel = {};
  Size2d stride = {};
  Size2d dilation = {};
  Padding padding = valid;
  int groups = 1;
  int offset_groups = 1;  ///< The runs of channels that have offsets of their own.
  bool masked = false;

  constexpr const char* kind() const { return "deformed_windows"; }
  constexpr int arity() const { return masked ? 3 : 2; }
  constexpr Window window(const Shape& image) const {
    return detail::resolve_window(image, kernel, stride, dilation, padding);
  }
  constexpr int taps() const { return detail::to_extent(std::int64_t{kernel.height} * kernel.width); }

  constexpr Inferred infer(InputInfos inputs) const {
    const Shape& image = inputs[0].shape;
    const Inferred windows = detail::infer_window(image, inputs.pool, kernel, stride, dilation, padding);
    if (windows.error != nullptr) return windows;
    if (groups < 1 || offset_groups < 1 || image[3] % groups != 0 || image[3] % offset_groups != 0) {
      return "the numbers of groups and of offset groups must divide the input channels";
    }
    const auto per_tap = [&](std::int64_t values) {
      return detail::spliced(windows.info.shape, 3, 4, {detail::to_extent(values * taps())});
    };
    const auto check = [&](int input, std::int64_t values, const char* sentence) {
      return detail::require_same_shape(inputs[input].shape, per_tap(values), inputs.pool, sentence);
    };
    if (const char* error = check(1, std::int64_t{2} * offset_groups,
                                  "the offsets must be two for each output pixel, offset group and tap"))
      return error;
    if (const char* error =
            masked ? check(2, offset_groups, "the mask must have one value for each two offsets") : nullptr)
      return error;
    return per_tap(image[3]);
  }
  constexpr std::int64_t flops(InputInfos /*inputs*/, const Shape& output) const { return 8 * output.size(); }
  static constexpr void list_fields(auto& fields) {
    fields.add("kernel", &DeformedWindows::kernel)
        .add("stride", &DeformedWindows::stride)
        .add("dilation", &DeformedWindows::dilation)
        .add("padding", &DeformedWindows::padding)
        .add("groups", &DeformedWindows::groups)
        .add("offset_groups", &DeformedWindows::offset_groups)
        .add("masked", &DeformedWindows::masked);
  }
  constexpr bool operator==(const DeformedWindows&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
