// MobileNetV2 of width 1, with torchvision's weight names. Load PyTorch's weights with FilterLayout::oihw.
#pragma once

#include "ingot/builder/builder.hpp"

namespace models {

template <int Filters, int Kernel, int Stride = 1, int Groups = 1>
constexpr auto conv_norm_relu6(auto x, const ingot::Name& name) {
  constexpr ingot::Conv2d conv{
      .filters = Filters, .kernel = Kernel, .stride = Stride, .padding = Kernel / 2, .groups = Groups, .bias = false};
  return relu6(batch_norm(conv2d<conv>(x, name + ".0"), name + ".1"));
}

/// Expands the channels, filters each on its own, and projects them to `Filters`.
template <int Expansion, int Filters, int Stride, class X>
constexpr auto inverted_residual(X x, int index) {
  constexpr int hidden = Expansion * X::shape[3];
  const ingot::Name prefix = ingot::Name("features.") + index + ".conv.";
  // Without an expansion the block has one part fewer, and the numbers in the later names shift.
  constexpr int first = Expansion == 1 ? 0 : 1;
  const auto expanded = [&] {
    if constexpr (Expansion == 1) {
      return x;
    } else {
      return conv_norm_relu6<hidden, 1>(x, prefix + 0);
    }
  }();
  auto filtered = conv_norm_relu6<hidden, 3, Stride, hidden>(expanded, prefix + first);
  auto y =
      batch_norm(conv2d<{.filters = Filters, .bias = false}>(filtered, prefix + (first + 1)), prefix + (first + 2));
  if constexpr (Stride == 1 && Filters == X::shape[3]) {
    return y + x;
  } else {
    return y;
  }
}

/// The blocks numbered `first` to `last`, of which the first has the stride.
template <int Filters, int Stride>
constexpr auto mobilenet_stage(auto x, int first, int last) {
  auto y = inverted_residual<6, Filters, Stride>(x, first);
  for (int index = first + 1; index <= last; ++index) y = inverted_residual<6, Filters, 1>(y, index);
  return y;
}

/// From "image", [Batch, Resolution, Resolution, 3], to "logits", [Batch, 1000].
template <int Batch = 1, int Resolution = 224>
constexpr void mobilenet_v2(ingot::Builder& graph) {
  auto image = input<float, ingot::Shape{Batch, Resolution, Resolution, 3}>(graph, "image");
  auto stage1 = inverted_residual<1, 16, 1>(conv_norm_relu6<32, 3, 2>(image, "features.0"), 1);
  auto stage2 = mobilenet_stage<24, 2>(stage1, 2, 3);
  auto stage3 = mobilenet_stage<32, 2>(stage2, 4, 6);
  auto stage4 = mobilenet_stage<64, 2>(stage3, 7, 10);
  auto stage5 = mobilenet_stage<96, 1>(stage4, 11, 13);
  auto stage6 = mobilenet_stage<160, 2>(stage5, 14, 16);
  auto features = conv_norm_relu6<1280, 1>(inverted_residual<6, 320, 1>(stage6, 17), "features.18");
  output(dense<{.units = 1000}>(global_average_pool(features), "classifier.1"), "logits");
}

}  // namespace models
