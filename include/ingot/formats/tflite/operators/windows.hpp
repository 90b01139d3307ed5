// TFLite's convolutions and pools.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "ingot/formats/tflite/operators/products.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

inline Padding padding_option(Call& call) {
  if (call.choice("padding") > 1) fail("padding " + std::to_string(call.choice("padding")) + " is not implemented");
  return call.choice("padding") == 0 ? same : valid;
}

inline Size2d stride_option(Call& call) { return {call.option("stride_h"), call.option("stride_w")}; }

inline Size2d dilation_option(Call& call) {
  return {call.option("dilation_h_factor", 1), call.option("dilation_w_factor", 1)};
}

/// Adds a layer on input `image`, a weight made of input 1 and, if the operator has it, input `bias`.
inline NodeId add_product(Call& call, const auto& layer, int image, NodeId weight, int bias) {
  if (!call.has_input(bias)) return call.add(layer, {call.input(image), weight});
  return call.add(layer, {call.input(image), weight, call.bias(bias, image, 1)});
}

/// `filter` is [O, KH, KW, I / groups].
inline Nodes convolve(Call& call, NodeId filter) {
  const Shape shape = call.model.shape(filter);
  const Conv2d conv{.filters = shape[0],
                    .kernel = {shape[1], shape[2]},
                    .stride = stride_option(call),
                    .dilation = dilation_option(call),
                    .padding = padding_option(call),
                    .groups = call.shape(0, 4)[3] / std::max(shape[3], 1),
                    .bias = call.has_input(2)};
  return {call.activated(add_product(call, conv, 0, filter, 2))};
}

inline Nodes conv2d(Call& call) {
  call.ignore({"quantized_bias_type"});
  fix_channels(call, 0, call.shape(1, 4)[3]);
  return convolve(call, call.input(1));
}

inline Nodes depthwise_conv2d(Call& call) {
  if (call.shape(1, 4)[0] != 1) fail("the filter must be [1, height, width, channels]");
  // With a multiplier of 0, it follows from the shapes.
  fix_channels(call, 0, call.shape(1)[3] / std::max(call.option("depth_multiplier"), 1));
  return convolve(call, call.model.transpose(call.input(1), {3, 1, 2, 0}));
}

/// One axis of a transposed convolution: a window, and the part of its result that the operator gives.
struct TransposedAxis {
  DepthWindow window = {};
  Amount begin = 0;
  Amount size = 0;
};

/// Padding is that of the convolution from the output to the input. What that would not read is added at the end.
/// Where either amount depends on the run, the window gives all that can be asked for, and a slice follows.
inline TransposedAxis transposed_axis(const Amount& input, const Amount& output, int kernel, int stride, int dilation,
                                      bool is_same) {
  if (std::min({kernel, stride, dilation}) < 1) fail("the kernel, stride and dilation must be at least 1");
  const std::int64_t span = (kernel - std::int64_t{1}) * dilation + 1;
  const Amount forward = (quotient_up(output, stride) - 1) * stride + span;
  const Amount before = is_same ? larger((forward - output) / 2, 0) : 0;
  const Amount after = (input - 1) * stride + span - before - output;
  if (before.is_open() || after.is_open()) return {{kernel, stride, dilation, {}, stride - 1}, before, output};
  const Padding1d padding{to_extent(before.fixed()), to_extent(after.fixed())};
  return {{kernel, stride, dilation, padding, to_extent(-after.fixed())}, 0, output};
}

inline NodeId cropped(Call& call, NodeId y, std::span<const TransposedAxis> axes) {
  for (int i = 0; i < std::ssize(axes); ++i) y = shorthand::part(call.model, y, i + 1, axes[i].begin, axes[i].size);
  return y;
}

inline TransposedConv2d transposed_conv(const DepthWindow& rows, const DepthWindow& columns, int filters, bool bias) {
  return {.filters = filters,
          .kernel = {rows.kernel, columns.kernel},
          .stride = {rows.stride, columns.stride},
          .dilation = {rows.dilation, columns.dilation},
          .padding = {rows.padding.before, columns.padding.before, rows.padding.after, columns.padding.after},
          .output_padding = {rows.output_padding, columns.output_padding},
          .bias = bias};
}

inline Nodes transposed_conv2d(Call& call) {
  call.ignore({"quantized_bias_type"});
  const Amounts output = call.amounts(0);
  const Shape filter = call.shape(1, 4);
  call.shape(2, 4);
  fix_channels(call, 2, filter[3]);
  if (output.size() != 4) fail("the output's shape must have four axes");
  const auto axis = [&](int at, int stride) {
    return transposed_axis(call.extent(2, at), output[at], filter[at], stride, 1, padding_option(call) == same);
  };
  const TransposedAxis axes[] = {axis(1, call.option("stride_h")), axis(2, call.option("stride_w"))};
  const auto conv = transposed_conv(axes[0].window, axes[1].window, filter[0], call.has_input(3));
  return {call.activated(cropped(call, add_product(call, conv, 2, call.input(1), 3), axes))};
}

/// MediaPipe's operator. Its options are three integers: the padding (1 same, 2 valid), then the strides, width first.
inline Nodes transposed_conv2d_bias(Call& call) {
  std::int32_t options[4] = {};  // Later files add an activation.
  const std::string_view stored = call.custom_options();
  if (stored.size() < 3 * sizeof(std::int32_t)) fail("its options are too short");
  std::memcpy(options, stored.data(), std::min(stored.size(), sizeof options));
  if ((options[0] != 1 && options[0] != 2) || options[3] != 0) fail("its padding or activation is not implemented");
  call.shape(0, 4);
  const Shape filter = call.shape(1, 4);
  fix_channels(call, 0, filter[3]);
  const bool is_same = options[0] == 1;
  const auto axis = [&](int at, int stride) {
    const Amount input = call.extent(0, at);
    const bool is_declared = call.output().extents.size() == 4 && !may_change(call.output(), at) &&
                             !may_change(call.tensor(), at) && call.tensor().extents.size() == 4 &&
                             input == call.tensor().extents[at];
    const Amount output =
        is_declared ? call.output().extents[at] : (input - 1) * stride + (is_same ? stride : filter[at]);
    return transposed_axis(input, output, filter[at], stride, 1, is_same);
  };
  const TransposedAxis axes[] = {axis(1, options[2]), axis(2, options[1])};
  const auto conv = transposed_conv(axes[0].window, axes[1].window, filter[0], call.has_input(2));
  return {cropped(call, add_product(call, conv, 0, call.input(1), 2), axes)};
}

inline Nodes conv3d(Call& call) {
  const Shape filter = call.shape(1, 5);  // [KD, KH, KW, I, O]
  fix_channels(call, 0, filter[3]);
  const Conv3d conv{{.filters = filter[4],
                     .kernel = {filter[1], filter[2]},
                     .stride = stride_option(call),
                     .dilation = dilation_option(call),
                     .padding = padding_option(call),
                     .bias = call.has_input(2)},
                    {filter[0], call.option("stride_d"), call.option("dilation_d_factor", 1), padding_option(call)}};
  const NodeId weight = call.model.transpose(call.input(1), {4, 0, 1, 2, 3});
  return {call.activated(add_product(call, conv, 0, weight, 2))};
}

inline Nodes transposed_conv3d(Call& call) {
  const Amounts output = call.amounts(0);
  const Shape filter = call.shape(1, 5);  // [KD, KH, KW, O, I]
  call.shape(2, 5);
  fix_channels(call, 2, filter[4]);
  if (output.size() != 5) fail("the output's shape must have five axes");
  const auto axis = [&](int at, const std::string& letter) {
    return transposed_axis(call.extent(2, at), output[at], filter[at - 1], call.option("stride_" + letter),
                           call.option("dilation_" + letter + "_factor", 1), padding_option(call) == same);
  };
  const TransposedAxis axes[] = {axis(1, "d"), axis(2, "h"), axis(3, "w")};
  const TransposedConv3d conv{transposed_conv(axes[1].window, axes[2].window, filter[3], call.has_input(3)),
                              axes[0].window};
  const NodeId weight = call.model.transpose(call.input(1), {3, 0, 1, 2, 4});
  return {call.activated(cropped(call, add_product(call, conv, 2, weight, 3), axes))};
}

inline Pool2d pool_options(Call& call) {
  return {.kernel = {call.option("filter_height"), call.option("filter_width")},
          .stride = stride_option(call),
          .padding = padding_option(call)};
}

template <Pooling P>
Nodes pool(Call& call) {
  return {call.activated(call.add(pool_options(call).as(P), {call.input()}))};
}

inline Nodes l2_pool(Call& call) {
  return {call.activated(call.add(LpPool2d{pool_options(call), 2, true}, {call.input()}))};
}

INGOT_HIDDEN inline constexpr Operator window_operators[] = {
    {"AVERAGE_POOL_2D", pool<Pooling::average>, "average_pool", Tables::pool_2d},
    {"CONV_2D", conv2d, "conv2d", Tables::conv_2d},
    {"CONV_3D", conv3d, "conv3d", Tables::conv_3d},
    {"CONV_3D_TRANSPOSE", transposed_conv3d, "transposed_conv3d", Tables::conv_3d},
    {"Convolution2DTransposeBias", transposed_conv2d_bias, "transposed_conv2d"},
    {"DEPTHWISE_CONV_2D", depthwise_conv2d, "conv2d", Tables::depthwise_conv_2d},
    {"L2_POOL_2D", l2_pool, "lp_pool", Tables::pool_2d},
    {"MAX_POOL_2D", pool<Pooling::max>, "max_pool", Tables::pool_2d},
    {"TRANSPOSE_CONV", transposed_conv2d, "transposed_conv2d", Tables::transpose_conv},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
