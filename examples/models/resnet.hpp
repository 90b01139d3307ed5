// ResNet-18, -34 and -50, with the weight names of timm and torchvision.
#pragma once

#include <array>

#include "ingot/builder/builder.hpp"

namespace models {

/// A convolution that keeps the resolution but for its stride, then batch norm. Its weights are
/// `prefix + "conv" + index` and `prefix + "bn" + index`.
template <int Filters, int Kernel, int Stride = 1>
constexpr auto conv_norm(auto x, const ingot::Name& prefix, int index) {
  constexpr ingot::Conv2d conv{
      .filters = Filters, .kernel = Kernel, .stride = Stride, .padding = Kernel / 2, .bias = false};
  return batch_norm(conv2d<conv>(x, prefix + "conv" + index), prefix + "bn" + index);
}

/// `relu(branch + x)`, where `x` is first projected if its shape is not the branch's.
template <int Stride, class Branch, class X>
constexpr auto add_shortcut(Branch branch, X x, const ingot::Name& prefix) {
  if constexpr (Stride == 1 && Branch::shape == X::shape) {
    return relu(branch + x);
  } else {
    constexpr ingot::Conv2d projection{.filters = Branch::shape[3], .stride = Stride, .bias = false};
    return relu(branch + batch_norm(conv2d<projection>(x, prefix + "downsample.0"), prefix + "downsample.1"));
  }
}

enum class Block { basic, bottleneck };

template <Block Kind, int Width, int Stride>
constexpr auto residual_block(auto x, const ingot::Name& prefix) {
  if constexpr (Kind == Block::basic) {
    auto y = relu(conv_norm<Width, 3, Stride>(x, prefix, 1));
    return add_shortcut<Stride>(conv_norm<Width, 3>(y, prefix, 2), x, prefix);
  } else {
    auto narrowed = relu(conv_norm<Width, 1>(x, prefix, 1));
    auto y = relu(conv_norm<Width, 3, Stride>(narrowed, prefix, 2));
    return add_shortcut<Stride>(conv_norm<4 * Width, 1>(y, prefix, 3), x, prefix);
  }
}

/// Blocks of one width, of which the first has the stride.
template <Block Kind, int Width, int Stride>
constexpr auto resnet_stage(auto x, const ingot::Name& name, int blocks) {
  auto y = residual_block<Kind, Width, Stride>(x, name + ".0.");
  for (int i = 1; i < blocks; ++i) y = residual_block<Kind, Width, 1>(y, name + "." + i + ".");
  return y;
}

/// From "image", [Batch, Resolution, Resolution, 3], to "logits", [Batch, 1000].
template <Block Kind, int Batch, int Resolution>
constexpr void resnet(ingot::Builder& graph, const std::array<int, 4>& blocks) {
  auto image = input<float, ingot::Shape{Batch, Resolution, Resolution, 3}>(graph, "image");
  auto stem = max_pool<{.kernel = 3, .stride = 2, .padding = 1}>(relu(conv_norm<64, 7, 2>(image, "", 1)));
  auto stage1 = resnet_stage<Kind, 64, 1>(stem, "layer1", blocks[0]);
  auto stage2 = resnet_stage<Kind, 128, 2>(stage1, "layer2", blocks[1]);
  auto stage3 = resnet_stage<Kind, 256, 2>(stage2, "layer3", blocks[2]);
  auto stage4 = resnet_stage<Kind, 512, 2>(stage3, "layer4", blocks[3]);
  output(dense<{.units = 1000}>(global_average_pool(stage4), "fc"), "logits");
}

template <int Batch = 1, int Resolution = 224>
constexpr void resnet18(ingot::Builder& graph) {
  resnet<Block::basic, Batch, Resolution>(graph, {2, 2, 2, 2});
}

template <int Batch = 1, int Resolution = 224>
constexpr void resnet34(ingot::Builder& graph) {
  resnet<Block::basic, Batch, Resolution>(graph, {3, 4, 6, 3});
}

template <int Batch = 1, int Resolution = 224>
constexpr void resnet50(ingot::Builder& graph) {
  resnet<Block::bottleneck, Batch, Resolution>(graph, {3, 4, 6, 3});
}

}  // namespace models
