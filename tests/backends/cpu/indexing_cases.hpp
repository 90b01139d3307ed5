// Seeded cases of the layers that index, rank and sample, and of 1-D convolutions. Integers are cast from and to reals.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "ingot/graph/composites.hpp"
#include "support/random_layers.hpp"

namespace testing::indexing {

using namespace ingot;

inline Shape small_shape(Random& random, int least_rank = 1) {
  Shape shape;
  for (int left = random.between(least_rank, 3); left > 0; --left) shape.push_back(random.among({1, 2, 4, 7, 19}));
  return shape;
}

inline NodeId values(CaseBuilder& builder, const Shape& shape, ElementType type) {
  const NodeId x = builder.input(shape, -100, 100);
  return type == ElementType::f32 ? x : builder.add(Cast{type}, {x});
}

/// They count from both ends of an axis.
inline NodeId indices(CaseBuilder& builder, const Shape& shape, int extent) {
  const auto end = static_cast<float>(extent);
  return builder.add(Cast{builder.among({ElementType::i32, ElementType::i64})},
                     {builder.input(shape, -end - 0.9F, end - 0.1F)});
}

inline ElementType any_size(Random& random) {
  return random.among({ElementType::f32, ElementType::i64, ElementType::u8, ElementType::f16});
}

inline Case finish_as_reals(CaseBuilder& builder, NodeId x) {
  return builder.finish({builder.graph()[x].info.type == ElementType::f32 ? x : builder.add(Cast{}, {x})});
}

inline Case gather(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const Shape shape = small_shape(builder);
  const int axis = builder.between(0, shape.rank - 1);
  const int batch_axes = builder.between(0, axis);
  Shape places = shape.first(batch_axes);
  for (const int extent : small_shape(builder, 0)) places.push_back(extent);
  const NodeId x = values(builder, shape, any_size(builder));
  return finish_as_reals(builder, builder.add(Gather{axis, batch_axes}, {x, indices(builder, places, shape[axis])}));
}

/// A gather, or the scatter that writes where it reads.
inline Case gather_or_scatter(CaseBuilder& builder, const Shape& shape, NodeId places, const Layer& gather,
                              auto scatter) {
  const ElementType type = any_size(builder);
  const NodeId x = values(builder, shape, type);
  const NodeId gathered = builder.add(gather, {x, places});
  if (builder.one_in(3)) return finish_as_reals(builder, gathered);
  if (type == ElementType::f32) scatter.combine = static_cast<Combine>(builder.between(0, 4));
  const NodeId updates = type == ElementType::f32 ? builder.input(builder.shape(gathered))
                                                  : values(builder, builder.shape(gathered), type);
  return finish_as_reals(builder, builder.add(scatter, {x, places, updates}));
}

inline Case by_elements(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const Shape shape = small_shape(builder);
  const bool whole_slices = builder.one_in(3);
  const int axis = whole_slices ? 0 : builder.between(-shape.rank, shape.rank - 1);
  Shape places = whole_slices ? Shape::filled(shape.rank, 1) : shape;
  for (int i = 0; i < shape.rank; ++i) places[i] = builder.between(1, places[i]);
  places[axis] = builder.between(1, 9);
  NodeId given = indices(builder, places, shape[axis]);
  if (whole_slices) {
    Shape slices = shape;
    slices[0] = places[0];
    given = builder.add(Broadcast{slices}, {given});
  }
  return gather_or_scatter(builder, shape, given, GatherElements{axis}, ScatterElements{axis});
}

inline Case by_rows(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const Shape shape = small_shape(builder);
  const int batch_axes = builder.one_in(3) ? builder.between(0, shape.rank - 1) : 0;
  Shape places = shape.first(batch_axes);
  if (!builder.one_in(4)) places.push_back(builder.between(1, 20));
  places.push_back(1);
  const ElementType type = builder.among({ElementType::i32, ElementType::i64});
  std::vector<NodeId> columns;
  for (int axis = batch_axes, last = builder.between(batch_axes, shape.rank - 1); axis <= last; ++axis) {
    const auto end = static_cast<float>(shape[axis]);
    columns.push_back(builder.add(Cast{type}, {builder.input(places, -end - 0.9F, end - 0.1F)}));
  }
  const NodeId given = builder.graph().add(Concat{-1}, columns);
  if (batch_axes == 0) return gather_or_scatter(builder, shape, given, GatherNd{}, ScatterNd{});
  return finish_as_reals(builder, builder.add(GatherNd{batch_axes}, {builder.input(shape), given}));
}

/// Rounding makes ties, and the square root NaN.
inline Case top_indices(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const int extent = builder.among({1, 5, 33, 700, 3001});
  NodeId x = builder.input({builder.between(1, 2), extent, builder.among({1, 1, 3})}, -2, builder.among({2.F, 900.F}));
  if (builder.one_in(2)) x = builder.add(Elementwise{Op::round}, {x});
  if (builder.one_in(4)) x = builder.add(Elementwise{Op::sqrt}, {x});
  if (builder.one_in(4)) x = builder.add(Cast{ElementType::i32}, {x});
  const int count = builder.among({1, extent, builder.between(1, extent), builder.between(1, extent / 9 + 1)});
  return finish_as_reals(builder, builder.add(TopIndices{count, 1, builder.one_in(2), builder.one_in(3)}, {x}));
}

/// Whole coordinates put many overlaps exactly at the threshold.
inline Case suppression(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const int batch = builder.between(1, 2);
  const int count = builder.among({1, 17, 100, 900});
  const auto whole = [&](const Shape& shape, float low, float high) {
    return builder.add(Elementwise{Op::round}, {builder.input(shape, low, high)});
  };
  NonMaxSuppression layer{builder.among({1, 5, 40, 300, 1000}), builder.among({0.F, 0.25F, 0.5F, 1.F}),
                          builder.among({-30.F, 0.F, 19.F}), builder.one_in(2)};
  NodeId boxes = whole({batch, count, 4}, -1, builder.among({4.F, 30.F}));
  if (builder.one_in(2)) boxes = builder.add(Elementwise{Op::add}, {boxes, whole({count, 1}, -300, 300)});
  std::vector<NodeId> from{boxes, whole({batch, builder.between(1, 3), count}, -20, 20)};
  layer.reads_thresholds = builder.one_in(3);
  if (layer.reads_thresholds) from.insert(from.end(), {builder.input({}, -0.1F, 1), builder.input({}, -20, 20)});
  return finish_as_reals(builder, builder.graph().add(layer, from));
}

inline Case folds(std::uint32_t seed) {
  CaseBuilder builder(seed);
  Shape shape = small_shape(builder);
  shape[-1] = builder.among({1, 3, 70});
  const int axis = builder.between(0, shape.rank - 1);
  const ElementType integer = builder.among({ElementType::i32, ElementType::i64});
  if (builder.one_in(2)) {
    const NodeId x = values(builder, shape, builder.among({ElementType::f32, integer}));
    return finish_as_reals(builder, builder.add(CumulativeSum{axis, builder.one_in(2), builder.one_in(2)}, {x}));
  }
  const Reduction reduction = builder.among({Reduction::sum, Reduction::max, Reduction::min, Reduction::product});
  NodeId x = values(builder, shape, integer);
  if ((reduction == Reduction::max || reduction == Reduction::min) && builder.one_in(2)) {
    x = builder.add(Compare{Relation::less}, {x, values(builder, {}, integer)});
  }
  return finish_as_reals(builder, builder.add(Reduce{reduction, {axis}}, {x}));
}

inline Case moved(std::uint32_t seed) {
  CaseBuilder builder(seed);
  NodeId x = values(builder, small_shape(builder), any_size(builder));
  const int rank = builder.shape(x).rank;
  x = builder.add(random_transpose(builder, rank), {x});
  x = builder.add(
      Pad{Shape::filled(rank, 1), Shape::filled(rank, 2), 0, builder.among({PadMode::constant, PadMode::edge})}, {x});
  return finish_as_reals(builder, add_slice(builder, builder.add(Concat{builder.between(0, rank - 1)}, {x, x})));
}

/// The boxes may be inverted, and reach far outside the image.
inline Case roi_align(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const Shape images{builder.between(1, 3), builder.between(1, 12), builder.between(1, 12),
                     builder.among({1, 19, 133})};
  const int boxes = builder.between(1, 9);
  const RoiAlign layer{{builder.between(1, 3), builder.between(1, 4)},
                       builder.among({1.F, 0.25F, 0.3F}),
                       builder.among({0, 0, 1, 2, 5}),
                       builder.one_in(2),
                       builder.among({Pooling::average, Pooling::max})};
  return builder.finish({builder.add(
      layer, {builder.input(images), builder.input({boxes, 4}, -6, 24), indices(builder, {boxes}, images[0])})});
}

inline Case deform_conv(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const Shape image{builder.between(1, 2), builder.between(5, 9), builder.between(5, 9), builder.among({6, 42})};
  const DeformConv layer{{builder.between(1, 2), builder.between(1, 2)},
                         {builder.between(1, 2), builder.between(1, 2)},
                         builder.among({same, valid, Padding{0, 2, 1, 0}}),
                         builder.between(1, 3),
                         builder.between(1, 3),
                         builder.one_in(2),
                         builder.one_in(2)};
  const Shape filter{12, builder.between(1, 3), builder.between(1, 3), image[3] / layer.groups};
  const Window window = layer.windows(filter).window(image);
  const auto by_tap = [&](int count) {
    return builder.input({image[0], window.rows.output, window.columns.output, count * filter[1] * filter[2]}, -3, 3);
  };
  std::vector<NodeId> from{builder.input(image), builder.constant(filter), by_tap(2 * layer.offset_groups)};
  if (layer.bias) from.push_back(builder.constant({12}));
  if (layer.masked) from.push_back(by_tap(layer.offset_groups));
  return builder.finish({builder.graph().add(layer, from)});
}

/// As in a vocoder: a leaky ReLU, the convolution and a shortcut.
inline Case long_convolution(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const int channels = builder.among({32, 45, 70});
  const Conv2d layer{.filters = builder.among({channels, channels, 16, 83}),
                     .kernel = {1, 2 + static_cast<int>(seed % 13)},
                     .dilation = builder.among({1, 1, 2, 5}),
                     .padding = builder.among({same, same, valid, Padding{0, 9, 0, 0}}),
                     .bias = !builder.one_in(3)};
  const NodeId x = builder.input({builder.between(1, 2), builder.among({1, 1, 2}), builder.between(70, 260), channels});
  NodeId y = builder.add(layer, builder.one_in(2) ? builder.add(Elementwise{Op::leaky_relu, 0.1F}, {x}) : x);
  if (builder.shape(y) == builder.shape(x)) y = builder.add(Elementwise{Op::add}, {x, y});
  if (seed % 5 == 0) y = builder.add(DepthwiseConv2d{.kernel = 3, .padding = same}.for_input(builder.shape(y)), y);
  for (int steps = builder.among({0, 1, 4}); steps > 0; --steps) y = add_step(builder, y);
  return builder.finish({y});
}

inline Case weighted_rows(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const int width = builder.among({8, 19, 300});
  const int count = builder.between(1, 40);
  const NodeId table = builder.input({2, 9, width});
  const auto term = [&] {
    const NodeId rows = builder.add(Gather{1, 1}, {table, indices(builder, {2, count}, 9)});
    return builder.add(Elementwise{Op::multiply}, {rows, builder.input({2, count, 1})});
  };
  return builder.finish({add_step(builder, builder.add(Elementwise{Op::add}, {term(), term()}))});
}

inline Case filtered_resize(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const auto box = [&] { return ResizeAxis{.begin = builder.real(-0.2F, 0.4F), .end = builder.real(0.6F, 1.2F)}; };
  const Resize layer{.size = {builder.between(1, 20), builder.between(1, 20)},
                     .interpolation = builder.among(
                         {Interpolation::nearest, Interpolation::linear, Interpolation::cubic, Interpolation::cubic}),
                     .coordinates = builder.among({Coordinates::half_pixel, Coordinates::align_corners,
                                                   Coordinates::asymmetric, Coordinates::crop}),
                     .rows = box(),
                     .columns = box(),
                     .cubic_coefficient = builder.among({-0.75F, -0.5F}),
                     .outside = 3,
                     .exclude_outside = builder.one_in(3),
                     .antialias = builder.one_in(2)};
  const Shape image{builder.between(1, 2), builder.between(1, 30), builder.between(1, 30), builder.among({1, 3, 21})};
  const NodeId y = builder.add(layer, {builder.input(image)});
  Case result = builder.finish({builder.one_in(2) ? add_step(builder, y) : y});
  if (builder.one_in(4)) result.inputs[0][result.inputs[0].size() / 2] = std::numeric_limits<float>::quiet_NaN();
  return result;
}

inline Case computed_filter(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const int channels = builder.among({2, 6, 34});
  const int groups = builder.among({1, 2, channels});
  const Conv2d layer{.filters = groups * builder.among({1, 2, 19}),
                     .kernel = {builder.between(1, 3), builder.between(1, 5)},
                     .stride = builder.between(1, 2),
                     .padding = builder.among({same, valid}),
                     .groups = groups};
  NodeId x = builder.input({builder.between(1, 2), builder.between(3, 18), builder.between(5, 18), channels});
  if (builder.one_in(2)) x = builder.add(Conv2d{.filters = channels}, x);
  const NodeId filter = builder.operand({layer.filters, layer.kernel.height, layer.kernel.width, channels / groups});
  const NodeId y = builder.add(layer, {x, filter, builder.input({layer.filters})});
  return builder.finish({builder.one_in(2) ? add_step(builder, y) : y});
}

inline constexpr LayerFamily families[] = {
    {"weighted rows", weighted_rows},
    {"filtered resize", filtered_resize},
    {"computed filter", computed_filter},
    {"gather", gather},
    {"by elements", by_elements},
    {"by rows", by_rows},
    {"top indices", top_indices},
    {"suppression", suppression},
    {"folds", folds},
    {"moved", moved},
    {"roi align", roi_align},
    {"deform conv", deform_conv},
    {"long convolution", long_convolution},
};

}  // namespace testing::indexing
