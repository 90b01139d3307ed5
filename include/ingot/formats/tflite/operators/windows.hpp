// TFLite's convolutions, pools, resizes and matrix products.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "ingot/formats/tflite/call.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

inline Padding padding_option(Call& call) {
  if (call.choice(0) > 1) fail("padding " + std::to_string(call.choice(0)) + " is not implemented");
  return call.choice(0) == 0 ? same : valid;
}

/// Options give the width first.
inline Size2d size_option(Call& call, int width_field, int unset = 0) {
  return {call.option(width_field + 1, unset), call.option(width_field, unset)};
}

/// Adds a layer on input `image`, a weight made of input 1 and, if the operator has it, input `bias`.
inline NodeId add_product(Call& call, const auto& layer, int image, NodeId weight, int bias) {
  if (!call.has_input(bias)) return call.add(layer, {call.input(image), weight});
  return call.add(layer, {call.input(image), weight, call.bias(bias, image, 1)});
}

/// `filter` is [O, KH, KW, I / groups].
inline Nodes convolve(Call& call, NodeId filter, int activation_field) {
  const Shape shape = call.model.shape(filter);
  const Conv2d conv{.filters = shape[0],
                    .kernel = {shape[1], shape[2]},
                    .stride = size_option(call, 1),
                    .dilation = size_option(call, activation_field + 1, 1),
                    .padding = padding_option(call),
                    .groups = call.shape(0, 4)[3] / std::max(shape[3], 1),
                    .bias = call.has_input(2)};
  return {call.activated(add_product(call, conv, 0, filter, 2), activation_field)};
}

inline Nodes conv2d(Call& call) {
  call.ignore({6});  // The type of an integer bias.
  call.shape(1, 4);
  return convolve(call, call.input(1), 3);
}

inline Nodes depthwise_conv2d(Call& call) {
  call.ignore({3});  // The multiplier follows from the shapes.
  if (call.shape(1, 4)[0] != 1) fail("the filter must be [1, height, width, channels]");
  return convolve(call, call.model.transpose(call.input(1), {3, 1, 2, 0}), 4);
}

/// Padding is that of the convolution from the output to the input. What that would not read is added at the end.
inline DepthWindow transposed_axis(int input, int output, int kernel, int stride, int dilation, bool is_same) {
  if (std::min({kernel, stride, dilation}) < 1) fail("the kernel, stride and dilation must be at least 1");
  const std::int64_t span = (kernel - std::int64_t{1}) * dilation + 1;
  const std::int64_t full = (input - std::int64_t{1}) * stride + span;
  const std::int64_t forward = (divide_up<std::int64_t>(output, stride) - 1) * stride + span;
  const int before = is_same ? to_extent((forward - output) / 2) : 0;
  return {kernel, stride, dilation, {before, to_extent(full - before - output)}, to_extent(output + before - full)};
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
  call.ignore({4});  // The type of an integer bias.
  const Shape output = call.list(0);
  const Shape filter = call.shape(1, 4);
  const Shape image = call.shape(2, 4);
  if (output.rank != 4) fail("the output's shape must have four axes");
  const auto axis = [&](int at, int stride) {
    return transposed_axis(image[at], output[at], filter[at], stride, 1, padding_option(call) == same);
  };
  const auto conv = transposed_conv(axis(1, call.option(2)), axis(2, call.option(1)), filter[0], call.has_input(3));
  return {call.activated(add_product(call, conv, 2, call.input(1), 3), 3)};
}

/// MediaPipe's operator. Its options are three integers: the padding (1 same, 2 valid), then the strides, width first.
inline Nodes transposed_conv2d_bias(Call& call) {
  std::int32_t options[4] = {};  // Later files add an activation.
  const std::string_view stored = call.custom_options();
  if (stored.size() < 3 * sizeof(std::int32_t)) fail("its options are too short");
  std::memcpy(options, stored.data(), std::min(stored.size(), sizeof options));
  if ((options[0] != 1 && options[0] != 2) || options[3] != 0) fail("its padding or activation is not implemented");
  const Shape image = call.shape(0, 4);
  const Shape filter = call.shape(1, 4);
  const Shape declared = to_shape(call.output().extents);
  const bool is_same = options[0] == 1;
  const auto axis = [&](int at, int stride) {
    const int usual = to_extent((image[at] - std::int64_t{1}) * stride + (is_same ? stride : filter[at]));
    return transposed_axis(image[at], declared.rank == 4 ? declared[at] : usual, filter[at], stride, 1, is_same);
  };
  const auto conv = transposed_conv(axis(1, options[2]), axis(2, options[1]), filter[0], call.has_input(2));
  return {add_product(call, conv, 0, call.input(1), 2)};
}

inline Nodes conv3d(Call& call) {
  const Shape filter = call.shape(1, 5);  // [KD, KH, KW, I, O]
  const Conv3d conv{{.filters = filter[4],
                     .kernel = {filter[1], filter[2]},
                     .stride = size_option(call, 2),
                     .dilation = size_option(call, 6, 1),
                     .padding = padding_option(call),
                     .bias = call.has_input(2)},
                    {filter[0], call.option(1), call.option(5, 1), padding_option(call)}};
  const NodeId weight = call.model.transpose(call.input(1), {4, 0, 1, 2, 3});
  return {call.activated(add_product(call, conv, 0, weight, 2), 4)};
}

inline Nodes transposed_conv3d(Call& call) {
  const Shape output = call.list(0);
  const Shape filter = call.shape(1, 5);  // [KD, KH, KW, O, I]
  const Shape volume = call.shape(2, 5);
  if (output.rank != 5) fail("the output's shape must have five axes");
  const auto axis = [&](int at, int field) {
    return transposed_axis(volume[at], output[at], filter[at - 1], call.option(field), call.option(field + 4, 1),
                           padding_option(call) == same);
  };
  const TransposedConv3d conv{transposed_conv(axis(2, 3), axis(3, 2), filter[3], call.has_input(3)), axis(1, 1)};
  const NodeId weight = call.model.transpose(call.input(1), {3, 0, 1, 2, 4});
  return {call.activated(add_product(call, conv, 2, weight, 3), 4)};
}

inline Pool2d pool_options(Call& call) {
  return {.kernel = size_option(call, 3), .stride = size_option(call, 1), .padding = padding_option(call)};
}

template <Pooling P>
Nodes pool(Call& call) {
  return {call.activated(call.add(pool_options(call).as(P), {call.input()}), 5)};
}

inline Nodes l2_pool(Call& call) {
  return {call.activated(call.add(LpPool2d{pool_options(call), 2, true}, {call.input()}), 5)};
}

/// The rows or columns that TFLite picks. It multiplies in f32, and so falls short of some whole positions.
inline std::vector<std::int64_t> nearest_positions(int input, int output, bool align_corners, bool half_pixel) {
  constexpr int longest = 1 << 20;
  require_at_most(output, longest, "rows or columns after a resize");
  const int corner = align_corners && output > 1 ? 1 : 0;
  const float scale = static_cast<float>(input - corner) / static_cast<float>(output - corner);
  std::vector<std::int64_t> positions(output);
  for (int i = 0; i < output; ++i) {
    const float position = (static_cast<float>(i) + (half_pixel ? 0.5F : 0)) * scale;
    positions[i] = std::min(static_cast<int>(align_corners ? std::round(position) : position), input - 1);
  }
  return positions;
}

/// `layer`, or two gathers where TFLite picks other pixels than it does.
inline NodeId resize_nearest(Call& call, const Resize& layer, bool align_corners, bool half_pixel) {
  const NodeId resized = call.add(layer, {call.input()});
  NodeId gathered = call.input();
  bool agrees = true;
  for (const int axis : {1, 2}) {
    const int size = call.model.shape(resized)[axis];
    const std::vector<std::int64_t> positions = nearest_positions(call.shape()[axis], size, align_corners, half_pixel);
    for (int i = 0; i < size; ++i) agrees = agrees && positions[i] == layer.nearest_source(call.shape(), axis, i);
    gathered = call.add(Gather{axis}, {gathered, call.constant({size}, positions)});
  }
  return agrees ? resized : gathered;
}

template <Interpolation I>
Nodes resize(Call& call) {
  constexpr bool is_nearest = I == Interpolation::nearest;
  const Shape size = call.list(1);
  const bool align_corners = call.flag(is_nearest ? 0 : 2);
  const bool half_pixel = call.flag(is_nearest ? 1 : 3);
  if (size.rank != 2) fail("the size must be a height and a width");
  if (align_corners && half_pixel && !is_nearest) fail("align_corners and half_pixel_centers cannot both be set");
  const Coordinates centred = is_nearest ? Coordinates::half_pixel_unshifted : Coordinates::half_pixel;
  Resize layer{{size[0], size[1]},
               I,
               align_corners ? Coordinates::align_corners
               : half_pixel  ? centred
                             : Coordinates::asymmetric};
  if (!is_nearest) return {call.add(layer, {call.input()})};
  layer.nearest = align_corners ? Nearest::half_up : Nearest::floor;
  return {resize_nearest(call, layer, align_corners, half_pixel)};
}

inline Nodes fully_connected(Call& call) {
  call.ignore({3, 4});  // How activations and the bias would be quantised.
  if (call.choice(1) != 0) fail("shuffled weights are not implemented");
  const Shape weight = call.shape(1, 2);
  const NodeId x = call.flag(2) || call.shape() == Shape{call.shape()[0], weight[1]}
                       ? call.input()
                       : call.model.reshape(call.input(), {-1, weight[1]});
  if (!call.has_input(2)) return {call.activated(call.add(Dense{weight[0], false}, {x, call.input(1)}), 0)};
  return {call.activated(
      call.add(Dense{weight[0]}, {x, call.input(1), call.model.reshape(call.bias(2, 0, 1), {weight[0]})}), 0)};
}

inline Nodes batch_matmul(Call& call) {
  call.ignore({2});  // How activations would be quantised.
  const MatMul layer{call.flag(0), call.flag(1)};
  if (known_type(call.output()) != ElementType::i32) return {call.add(layer, {call.input(0), call.input(1)})};
  // Into i32 it gives the plain sums of the stored integers, whatever their scales and zero points.
  const NodeId a = call.stored(0);
  const NodeId b = call.stored(1);
  const auto [one, zero] = plain_sums(call.model);
  return {call.add(Quantised{layer}, {a, b, one, call.filled({}, 0, a), one, call.filled({}, 0, b), one, zero})};
}

INGOT_HIDDEN inline constexpr Operator window_operators[] = {
    {"AVERAGE_POOL_2D", pool<Pooling::average>, "average_pool", 5},
    {"BATCH_MATMUL", batch_matmul, "matmul", 101},
    {"CONV_2D", conv2d, "conv2d", 1},
    {"CONV_3D", conv3d, "conv3d", 106},
    {"CONV_3D_TRANSPOSE", transposed_conv3d, "transposed_conv3d", 106},
    {"Convolution2DTransposeBias", transposed_conv2d_bias, "transposed_conv2d"},
    {"DEPTHWISE_CONV_2D", depthwise_conv2d, "conv2d", 2},
    {"FULLY_CONNECTED", fully_connected, "dense", 8},
    {"L2_POOL_2D", l2_pool, "lp_pool", 5},
    {"MAX_POOL_2D", pool<Pooling::max>, "max_pool", 5},
    {"RESIZE_BILINEAR", resize<Interpolation::linear>, "resize", 15},
    {"RESIZE_NEAREST_NEIGHBOR", resize<Interpolation::nearest>, "resize", 74},
    {"TRANSPOSE_CONV", transposed_conv2d, "transposed_conv2d", 49},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
