// 2-D transposed convolution.
#pragma once

#include "ingot/layers/descriptor.hpp"
#include "ingot/layers/window.hpp"

namespace ingot::inline INGOT_ABI {

/// Inputs: the image [N, H, W, I], the filter [O, KH, KW, I / groups] and, with `bias`, the bias [O].
///
/// Input row `i` adds, through tap `k`, to output row `i * stride + k * dilation - padding.top`. So padding crops the
/// output, and `same` leaves `input * stride` rows.
struct TransposedConv2d {
  int filters = 0;
  Size2d kernel = {};
  Size2d stride = {};
  Size2d dilation = {};
  Padding padding = valid;
  Size2d output_padding = 0;  ///< Rows and columns added at the end.
  int groups = 1;
  bool bias = true;

  constexpr const char* kind() const { return "transposed_conv2d"; }
  constexpr int arity() const { return 1; }

  /// The window of the convolution that this transposes: its `input` is this layer's output, and its `output` the
  /// image.
  constexpr Window window(const Shape& image) const {
    return {resolved({0, image[1], kernel.height, stride.height, dilation.height, padding.top, padding.bottom},
                     output_padding.height),
            resolved({0, image[2], kernel.width, stride.width, dilation.width, padding.left, padding.right},
                     output_padding.width)};
  }

  /// The same for an image of one pixel. Each row more adds a stride to its `input`, which may start below 1.
  constexpr Window of_one_pixel() const { return window({1, 1, 1, 1}); }

  constexpr Parameters parameters(const Shape& image) const {
    return {
        bias ? 2 : 1,
        {{".weight", {filters, kernel.height, kernel.width, image[3] / groups}, true, groups}, {".bias", {filters}}}};
  }

  constexpr Inferred infer(InputInfos inputs) const {
    const Shape& image = inputs[0].shape;
    if (const char* error = detail::infer_window(image, inputs.pool, kernel, stride, dilation, same).error)
      return error;
    if (std::min({padding.top, padding.left, padding.bottom, padding.right, output_padding.height,
                  output_padding.width}) < 0) {
      return "padding cannot be negative";
    }
    if (const char* error = detail::check_groups(image.at(3), filters, groups)) return error;
    const Window first = of_one_pixel();
    const Amount rows = (inputs.extent(0, 1) - 1) * stride.height + first.rows.input;
    const Amount columns = (inputs.extent(0, 2) - 1) * stride.width + first.columns.input;
    for (const Amount& extent : {rows, columns}) {
      if (const char* error = detail::require_at_least(extent, 1, "the padding must leave some of the output"))
        return error;
    }
    return Shape{image.at(0), rows, columns, filters};
  }

  constexpr std::int64_t flops(InputInfos inputs, const Shape& /*output*/) const {
    return 2 * inputs[0].shape.size(0, 3) * inputs[1].shape.size();
  }
  static constexpr void list_fields(auto& fields) {
    fields.add("filters", &TransposedConv2d::filters)
        .add("kernel", &TransposedConv2d::kernel)
        .add("stride", &TransposedConv2d::stride)
        .add("dilation", &TransposedConv2d::dilation)
        .add("padding", &TransposedConv2d::padding)
        .add("output_padding", &TransposedConv2d::output_padding)
        .add("groups", &TransposedConv2d::groups)
        .add("bias", &TransposedConv2d::bias);
  }
  constexpr bool operator==(const TransposedConv2d&) const = default;

 private:
  constexpr WindowAxis resolved(WindowAxis axis, int extra) const {
    axis.dilation = detail::effective_dilation(axis);
    if (padding.keeps_size) {
      axis.before = std::max(0, axis.span() - axis.stride) / 2;
      axis.after = axis.span() - axis.stride - axis.before;
    }
    const std::int64_t full = (axis.output - std::int64_t{1}) * axis.stride + axis.span() + extra;
    axis.input = Extent(Amount(full - axis.before - axis.after));
    return axis;
  }
};

}  // namespace ingot::inline INGOT_ABI
