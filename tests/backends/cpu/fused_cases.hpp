// Seeded cases of the patterns that the CPU back end fuses, or gives a kernel of their own.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "support/random_layers.hpp"

namespace testing::fused {

using namespace ingot;

inline NodeId activate(CaseBuilder& builder, NodeId x) {
  if (builder.one_in(4)) return x;
  return builder.add(Elementwise{builder.among({Op::relu, Op::clamp, Op::hard_swish, Op::silu}), -0.5F, 0.75F}, {x});
}

inline NodeId pointwise(CaseBuilder& builder, NodeId x, int filters) {
  return builder.add(Conv2d{.filters = filters, .bias = !builder.one_in(4)}, x);
}

/// Adds another tensor, which may have fewer channels and be padded.
inline NodeId add_shortcut(CaseBuilder& builder, NodeId x) {
  Shape shape = builder.shape(x);
  const int missing = builder.one_in(2) ? builder.between(0, shape[3] - 1) : 0;
  shape[3] -= missing;
  NodeId other = builder.add(Elementwise{Op::abs}, {builder.add(Softmax{}, {builder.input(shape)})});
  if (missing > 0)
    other = builder.add(Pad{Shape::filled(4, 0), {0, 0, 0, missing}, builder.one_in(6) ? 1.F : 0.F}, {other});
  return builder.one_in(2) ? builder.add(Elementwise{Op::add}, {x, other})
                           : builder.add(Elementwise{Op::add}, {other, x});
}

inline Case separable_blocks(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const auto channels = [&] { return builder.among({3, 8, 10, 16, 21, 40}); };
  const int stride = builder.between(1, 2);
  const auto side = [&] {
    return seed % 3 == 0 ? builder.between(7, 11) : stride * builder.between(20, 23) - builder.between(0, 1);
  };
  NodeId x = builder.input({builder.one_in(4) ? 2 : 1, side(), side(), channels()});
  if (!builder.one_in(3)) x = activate(builder, pointwise(builder, x, channels()));
  const Padding uneven{builder.between(0, 4), builder.between(0, 4), builder.between(0, 4), builder.between(0, 4)};
  const DepthwiseConv2d depthwise{.kernel = builder.among({3, 3, 5, 7}),
                                  .stride = stride,
                                  .padding = builder.among({same, valid, uneven}),
                                  .bias = !builder.one_in(4)};
  const NodeId middle = x = activate(builder, builder.add(depthwise.for_input(builder.shape(x)), x));
  if (!builder.one_in(3)) x = pointwise(builder, x, channels());
  if (builder.one_in(2)) x = add_shortcut(builder, x);
  x = activate(builder, x);
  if (builder.one_in(5)) x = builder.add(DepthwiseConv2d{.kernel = 3, .padding = same}.for_input(builder.shape(x)), x);
  x = builder.add(Pool2d{.kernel = 1}, {x});  // Or the result is the caller's, and overwrites no shortcut.
  return builder.one_in(8) ? builder.finish({x, middle}) : builder.finish({x});
}

inline Case wide_depthwise(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const NodeId x =
      builder.input({builder.between(1, 2), builder.between(1, 9), builder.between(1, 9), builder.between(250, 400)});
  const DepthwiseConv2d layer{.kernel = builder.among({3, 5}), .stride = builder.between(1, 2), .padding = same};
  return builder.finish({activate(builder, add_shortcut(builder, builder.add(layer.for_input(builder.shape(x)), x)))});
}

inline Case dilated_depthwise(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const NodeId x =
      builder.input({builder.between(1, 2), builder.between(1, 19), builder.between(1, 19), builder.between(3, 35)});
  const int reach = builder.between(12, 14);
  const DepthwiseConv2d layer{.kernel = builder.among({3, 5}),
                              .dilation = {builder.between(1, 6), builder.between(2, 6)},
                              .padding = builder.among({same, Padding(reach), Padding(0, 2 * reach, 2 * reach, 1)})};
  return builder.finish({activate(builder, builder.add(layer.for_input(builder.shape(x)), x))});
}

inline Case few_depthwise_taps(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const NodeId x =
      builder.input({builder.between(1, 2), builder.between(1, 6), builder.between(1, 40), builder.between(64, 140)});
  const DepthwiseConv2d layer{.kernel = builder.among<Size2d>({1, 2, {1, 3}, {4, 1}, {1, 5}}),
                              .stride = builder.among<Size2d>({1, 1, 2, {1, 3}}),
                              .dilation = builder.among({1, 2, 4}),
                              .padding = builder.among({same, Padding(12, 16, 0, 0)}),
                              .bias = !builder.one_in(3)};
  NodeId y = builder.add(layer.for_input(builder.shape(x)), x);
  if (builder.one_in(2)) y = add_shortcut(builder, y);
  return builder.finish({activate(builder, y)});
}

inline Case narrow_groups(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const int groups = builder.between(2, 5);
  const int channels = groups << builder.between(1, 4);
  const NodeId x = builder.input({builder.between(1, 2), builder.between(5, 9), builder.between(7, 37), channels});
  const Padding uneven{builder.between(0, 4), builder.between(0, 4), builder.between(0, 4), builder.between(0, 12)};
  const Conv2d layer{.filters = channels,
                     .kernel = 3,
                     .stride = {builder.between(1, 3), builder.between(1, 2)},
                     .dilation = {builder.between(1, 2), 1},
                     .padding = builder.among({same, valid, uneven}),
                     .groups = groups,
                     .bias = !builder.one_in(4)};
  const NodeId y = builder.add(layer, x);
  return builder.finish({activate(builder, builder.one_in(2) ? add_shortcut(builder, y) : y)});
}

inline Case padded_shortcuts(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const NodeId x = builder.input({1, builder.between(1, 13), builder.between(1, 13), builder.among({5, 32})});
  const Conv2d conv{.filters = builder.between(2, 50), .kernel = builder.among({1, 3}), .padding = same};
  return builder.finish({activate(builder, add_shortcut(builder, builder.add(conv, x)))});
}

inline Case small_max_pools(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const NodeId x =
      builder.input({builder.between(1, 2), builder.between(3, 12), builder.between(3, 12), builder.between(16, 40)});
  const Pool2d pool{.kernel = builder.between(2, 3),
                    .stride = builder.between(1, 3),
                    .padding = builder.among({same, valid, Padding(1)}),
                    .ceil_mode = builder.one_in(2)};
  return builder.finish({add_step(builder, builder.add(pool, {x}))});
}

inline Case small_products(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const auto extent = [&] { return seed % 4 == 0 ? 4 : builder.between(1, 16); };
  const int count = builder.among({1, 5, 700});
  const int depth = extent();
  const bool transposed = builder.one_in(4);
  const NodeId a = builder.input(transposed ? Shape{count, depth, extent()} : Shape{count, extent(), depth});
  const NodeId product = builder.add(MatMul{.transpose_a = transposed}, {a, builder.input({count, depth, extent()})});
  return builder.finish({builder.one_in(2) ? product : add_step(builder, product)});
}

/// Dense layers and 1x1 convolutions with very few outputs, over up to several runs of rows.
inline Case narrow_products(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const NodeId x = builder.input({1, builder.between(1, 9), builder.between(1, 45), builder.between(16, 150)});
  const int outputs = builder.between(1, 4);
  const Conv2d windowed{.filters = outputs,
                        .kernel = {builder.between(1, 3), builder.between(2, 5)},
                        .stride = builder.among({1, 1, 2}),
                        .dilation = builder.among({1, 1, 2}),
                        .padding = same,
                        .bias = builder.one_in(2)};
  const int form = builder.between(0, 3);
  NodeId y = form == 0   ? pointwise(builder, x, outputs)
             : form == 1 ? builder.add(Dense{outputs, builder.one_in(2)}, x)
                         : builder.add(windowed, x);
  if (builder.one_in(3)) y = add_shortcut(builder, y);
  return builder.finish({builder.one_in(2) ? activate(builder, y) : add_step(builder, y)});
}

/// Few channels in long lines, of an image or of a signal.
inline Case few_channels(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const bool is_signal = builder.one_in(2);
  const int dilation = is_signal ? builder.among({1, 2, 70, 270}) : builder.between(1, 2);
  const Conv2d conv{.filters = builder.between(1, 5),
                    .kernel = {is_signal ? 1 : builder.between(2, 3), builder.between(is_signal ? 2 : 1, 3)},
                    .dilation = {1, dilation},
                    .padding = builder.among({same, valid, Padding{is_signal ? 0 : 2, 2 * dilation, 1, 0}}),
                    .bias = !builder.one_in(3)};
  const Shape shape{builder.between(1, 2), is_signal ? 1 : builder.between(3, 20),
                    2 * dilation + builder.between(48, is_signal ? 300 : 80), builder.between(1, 7)};
  NodeId y = builder.add(conv, builder.input(shape));
  for (int steps = builder.between(0, 3); steps > 0; --steps) y = add_step(builder, y);
  return builder.finish({y});
}

/// Attention as exporters write it, with its heads cut from one tensor or from three, or given as they are.
inline Case attention(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const int batch = builder.between(1, 2);
  const int heads = builder.between(1, 3);
  const int size = builder.among({1, 7, 16, 20});
  const int keys = builder.among({1, 9, 32, 53});
  const int form = builder.between(0, 2);
  const int queries = form == 0 ? keys : builder.among({1, 24, 25, 61});
  const NodeId joined = builder.input({batch, keys, 3, heads * size});
  const auto scaled = [&](NodeId x) {
    if (builder.one_in(2)) return x;
    return builder.add(Elementwise{builder.among({Op::multiply, Op::divide})}, {x, builder.operand({}, 0.5F, 2)});
  };
  const auto operand = [&](int index, int tokens, const Shape& order) {
    if (form == 2) return builder.input(Transpose{order}.permuted({batch, tokens, heads, size}));
    const NodeId x = form == 0 ? builder.add(slice_along(builder.shape(joined), 2, index, 1), {joined})
                               : builder.input({batch, tokens, heads * size});
    return builder.add(Transpose{order}, {builder.add(Reshape{{batch, tokens, heads, size}}, {x})});
  };
  const bool transposes = builder.one_in(2);
  const NodeId q = scaled(operand(0, queries, {0, 2, 1, 3}));
  const NodeId k = scaled(operand(1, keys, transposes ? Shape{0, 2, 1, 3} : Shape{0, 2, 3, 1}));
  NodeId x = scaled(builder.add(MatMul{.transpose_b = transposes}, {q, k}));
  const bool masked = !builder.one_in(3);
  const NodeId mask = builder.input(builder.among({Shape{batch, 1, 1, keys}, Shape{queries, keys}, Shape{queries, 1}}));
  const bool hides = masked && builder.shape(mask)[-1] > 1;
  if (masked) x = builder.add(Elementwise{Op::add}, {x, mask});
  const int mask_input = builder.graph().inputs.size() - 1;
  const NodeId weights = builder.add(Softmax{}, {x});
  x = builder.add(MatMul{}, {weights, operand(2, keys, {0, 2, 1, 3})});
  x = builder.add(
      Transpose{builder.among({Shape{0, 1, 2, 3}, Shape{0, 2, 1, 3}, Shape{2, 0, 1, 3}, Shape{0, 1, 3, 2}})}, {x});
  Case result = builder.one_in(10) ? builder.finish({x, weights}) : builder.finish({x});
  if (hides) result.inputs[mask_input][1] = -std::numeric_limits<float>::infinity();
  return result;
}

inline Case dilated_transposed_convs(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const auto pair = [&](int low, int high) { return Size2d{builder.between(low, high), builder.between(low, high)}; };
  const Padding uneven{builder.between(0, 6), builder.between(0, 6), builder.between(0, 2), builder.between(0, 2)};
  const TransposedConv2d layer{6,
                               pair(2, 3),
                               pair(1, 2),
                               pair(4, 7),
                               builder.among({same, valid, uneven}),
                               pair(0, 2),
                               builder.between(1, 2),
                               builder.one_in(2)};
  return builder.finish(
      {builder.add(layer, builder.input({builder.between(1, 2), builder.between(5, 8), builder.between(5, 8), 4}))});
}

/// Planes that become pixels, and back.
inline Case edge_transposes(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const NodeId x =
      builder.input({builder.between(1, 2), builder.between(2, 5), builder.between(1, 50), builder.between(1, 50)});
  const Transpose layer{builder.among({Shape{0, 2, 3, 1}, Shape{0, 3, 1, 2}, Shape{0, 2, 1, 3}})};
  return builder.finish({builder.add(layer, {x})});
}

/// An expansion that is deep enough to go in pairs, on a small image.
inline Case deep_expansions(std::uint32_t seed) {
  CaseBuilder builder(seed);
  NodeId x = builder.input({builder.between(1, 2), builder.between(6, 8), 7, builder.between(96, 130)});
  x = activate(builder, pointwise(builder, x, builder.among({192, 203})));
  const DepthwiseConv2d depthwise{.kernel = 3, .stride = builder.between(1, 2), .padding = same};
  return builder.finish({activate(builder, builder.add(depthwise.for_input(builder.shape(x)), x))});
}

inline constexpr std::array<LayerFamily, 14> families{{{"deep expansions", deep_expansions},
                                                       {"separable blocks", separable_blocks},
                                                       {"wide depthwise", wide_depthwise},
                                                       {"dilated depthwise", dilated_depthwise},
                                                       {"few depthwise taps", few_depthwise_taps},
                                                       {"narrow groups", narrow_groups},
                                                       {"padded shortcuts", padded_shortcuts},
                                                       {"small max pools", small_max_pools},
                                                       {"small products", small_products},
                                                       {"narrow products", narrow_products},
                                                       {"few channels", few_channels},
                                                       {"attention", attention},
                                                       {"dilated transposed convs", dilated_transposed_convs},
                                                       {"edge transposes", edge_transposes}}};

}  // namespace testing::fused
