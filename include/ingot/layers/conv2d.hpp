// 2-D convolution, grouped and depthwise included.
#pragma once

#include "ingot/layers/descriptor.hpp"
#include "ingot/layers/window.hpp"

namespace ingot::inline INGOT_ABI {

/// Inputs: the image [N, H, W, I], the filter [O, KH, KW, I / groups] and, with `bias`, the bias [O].
struct Conv2d {
  int filters = 0;
  Size2d kernel = {};
  Size2d stride = {};
  Size2d dilation = {};
  Padding padding = valid;
  int groups = 1;
  bool bias = true;

  constexpr const char* kind() const { return "conv2d"; }
  constexpr int arity() const { return 1; }
  constexpr Window window(const Shape& image) const {
    return detail::resolve_window(image, kernel, stride, dilation, padding);
  }
  /// Whether each of several input channels is a group of its own.
  constexpr bool is_depthwise(const Shape& image) const { return groups > 1 && groups == image[3]; }

  constexpr Parameters parameters(const Shape& image) const {
    return {bias ? 2 : 1,
            {{".weight", {filters, kernel.height, kernel.width, image[3] / groups}, true}, {".bias", {filters}}}};
  }

  constexpr Inferred infer(InputInfos inputs) const {
    const Shape& image = inputs[0].shape;
    Inferred result = detail::infer_window(image, inputs.pool, kernel, stride, dilation, padding);
    if (result.error != nullptr) return result;
    if (const char* error = detail::check_groups(image.at(3), filters, groups)) return error;
    result.info.shape[3] = filters;
    return result;
  }

  constexpr std::int64_t flops(InputInfos inputs, const Shape& output) const {
    return 2 * output.size() * inputs[1].shape.size(1, 4);
  }
  static constexpr void list_fields(auto& fields) {
    fields.add("filters", &Conv2d::filters)
        .add("kernel", &Conv2d::kernel)
        .add("stride", &Conv2d::stride)
        .add("dilation", &Conv2d::dilation)
        .add("padding", &Conv2d::padding)
        .add("groups", &Conv2d::groups)
        .add("bias", &Conv2d::bias);
  }
  constexpr bool operator==(const Conv2d&) const = default;
};

/// A convolution with `multiplier` filters for each input channel. It is recorded as a grouped `Conv2d`.
struct DepthwiseConv2d {
  int multiplier = 1;
  Size2d kernel = {};
  Size2d stride = {};
  Size2d dilation = {};
  Padding padding = valid;
  bool bias = true;

  constexpr Conv2d for_input(const Shape& image) const {
    const int channels = image.rank == 4 && !image.at(3).is_open() ? image[3] : 1;
    return {detail::to_extent(std::int64_t{channels} * multiplier), kernel, stride, dilation, padding, channels, bias};
  }
};

}  // namespace ingot::inline INGOT_ABI
