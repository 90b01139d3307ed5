// A small residual network for Fashion-MNIST. examples/fashion_mnist/train.py trains it.
#pragma once

#include "ingot/builder/builder.hpp"
#include "models/resnet.hpp"

namespace models {

/// From "image", [1, 28, 28, 1] with values in [0, 1], to the "probabilities" of ten kinds of garment.
constexpr void fashion_net(ingot::Builder& graph) {
  auto image = input<float, ingot::Shape{1, 28, 28, 1}>(graph, "image");
  auto stem = relu(conv_norm<16, 3>(image, "", 1));
  auto features = residual_block<Block::basic, 64, 2>(residual_block<Block::basic, 32, 2>(stem, "layer1."), "layer2.");
  output(softmax(dense<{.units = 10}>(global_average_pool(features), "fc")), "probabilities");
}

}  // namespace models
