// Seeded cases of the patterns that the optimizer turns into fewer layers.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "support/random_layers.hpp"

namespace testing::rewritten {

using namespace ingot;

/// A sum of convolutions of one image, and perhaps of the image, as RepVGG is trained.
inline Case parallel_branches(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const int channels = builder.among({4, 6, 20});
  const int groups = builder.among({1, 2, channels});
  const int stride = builder.among({1, 1, 2});
  const NodeId x = builder.input({builder.between(1, 2), builder.between(5, 9), builder.between(5, 9), channels});
  const auto branch = [&](bool may_be_image) {
    const Conv2d conv{.filters = channels,
                      .kernel = {builder.among({1, 3, 5}), builder.among({1, 2, 3})},
                      .stride = stride,
                      .dilation = builder.among({1, 1, 1, 2}),
                      .padding = same,
                      .groups = builder.one_in(8) ? 1 : groups,
                      .bias = builder.one_in(2)};
    NodeId y = may_be_image && stride == 1 && builder.one_in(3) ? x : builder.add(conv, x);
    if (builder.one_in(2)) y = builder.add(BatchNorm{}, y);
    if (builder.one_in(2)) {
      const Shape operand = builder.among({Shape{}, Shape{channels}, Shape{builder.shape(y)[2], 1}});
      y = builder.add(Elementwise{builder.among({Op::add, Op::multiply})}, {builder.constant(operand), y});
    }
    return y;
  };
  const NodeId first = branch(false);
  NodeId sum = first;
  for (int others = builder.between(0, 3); others > 0; --others) {
    NodeId terms[] = {sum, branch(true)};
    if (builder.one_in(2)) std::swap(terms[0], terms[1]);
    sum = builder.add(Elementwise{builder.among({Op::add, Op::add, Op::subtract})}, {terms[0], terms[1]});
  }
  return builder.one_in(8) ? builder.finish({sum, first}) : builder.finish({sum});
}

/// Transposes with reshapes between them, whose axes may or may not be cut from the same factors.
inline Case shuffles(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const auto any_shape = [&] {
    Shape shape = Shape::filled(builder.between(2, 6), 1);
    for (const int factor : {2, 2, 2, 2, 2, 2, 3, 5}) shape[builder.between(0, shape.rank - 1)] *= factor;
    return shape;
  };
  const auto shuffle = [&](NodeId x) { return builder.add(random_transpose(builder, builder.shape(x).rank), {x}); };
  NodeId x = shuffle(builder.input(any_shape()));
  for (int more = builder.between(1, 3); more > 0; --more) {
    // Joining two axes and cutting another always leaves common factors.
    const Shape from = builder.shape(x);
    const int cut = from[-1] % 2 == 0 ? 2 : 1;
    const Shape related{from[0], static_cast<int>(from.size(1, from.rank - 1)), cut, from[-1] / cut};
    x = shuffle(builder.add(Reshape{builder.one_in(3) ? any_shape() : related}, {x}));
  }
  return builder.finish({x});
}

inline Case broadcast_operands(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const Shape whole{2, builder.between(1, 5), builder.between(1, 20)};
  const auto operand = [&] {
    const NodeId x = builder.input(builder.among({whole, Shape{whole[2]}, Shape{2, 1, 1}, Shape{whole[1], 1}}));
    return builder.one_in(3) ? x : builder.add(Broadcast{whole}, {x});
  };
  return builder.finish(
      {builder.add(Elementwise{builder.among({Op::subtract, Op::multiply})}, {operand(), operand()})});
}

inline Case steps_after_concat(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const NodeId x = builder.input({1, 5, 6, 4});
  const NodeId first =
      builder.add(Conv2d{.filters = 4, .kernel = 3, .padding = same, .groups = builder.among({1, 4})}, x);
  const NodeId second = builder.one_in(5) ? x : builder.add(Conv2d{.filters = builder.between(1, 9)}, x);
  NodeId y = builder.add(Concat{builder.among({3, -1})}, {first, second});
  if (!builder.one_in(4)) y = builder.add(BatchNorm{.axis = builder.among({-1, -1, 1})}, y);
  return builder.finish({add_step(builder, y)});
}

/// Linear layers in a row, which may be narrow or wide in the middle.
inline Case linear_layers(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const bool is_dense = builder.one_in(2);
  const auto width = [&] { return builder.among({2, 4, 6, 24}); };
  const auto layer = [&](NodeId x, Size2d kernel) {
    if (is_dense) return builder.add(Dense{width(), builder.one_in(2)}, x);
    const Conv2d conv{.filters = width(),
                      .kernel = kernel,
                      .stride = builder.one_in(6) ? 2 : 1,
                      .padding = kernel == 1 && builder.one_in(2) ? builder.among({valid, Padding{1}}) : same,
                      .groups = builder.one_in(8) ? 2 : 1,
                      .bias = builder.one_in(2)};
    return builder.add(conv, x);
  };
  const NodeId first = layer(builder.input({2, 5, 6, width()}), builder.among<Size2d>({1, 3, {1, 2}}));
  NodeId y = builder.one_in(3) ? builder.add(BatchNorm{}, first) : first;
  for (int more = builder.between(1, 3); more > 0; --more) y = layer(y, builder.one_in(8) ? 3 : 1);
  return builder.one_in(8) ? builder.finish({y, first}) : builder.finish({y});
}

inline constexpr std::array<LayerFamily, 5> families{{{"parallel branches", parallel_branches},
                                                      {"linear layers", linear_layers},
                                                      {"shuffles", shuffles},
                                                      {"broadcast operands", broadcast_operands},
                                                      {"steps after a concat", steps_after_concat}}};

}  // namespace testing::rewritten
