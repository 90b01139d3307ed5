// Seeded runs of float layers that a back end fuses or the memory plan aliases. Each takes and gives four axes.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "support/random_layers.hpp"

namespace testing::patterns {

using namespace ingot;

inline NodeId as_image(CaseBuilder& builder, NodeId x) {
  const Shape shape = builder.shape(x);
  return builder.add(Reshape{shape.rank <= 4 ? shape.with_rank(4) : Shape{-1, shape[-3], shape[-2], shape[-1]}}, {x});
}

/// The start of `x`, so that no axis is longer than in `most`.
inline NodeId cropped(CaseBuilder& builder, NodeId x, const Shape& most) {
  Shape size = builder.shape(x);
  for (int axis = 0; axis < size.rank; ++axis) size[axis] = std::min(size[axis], most[axis]);
  return size == builder.shape(x) ? x : builder.add(Slice{Shape::filled(size.rank, 0), size}, {x});
}

inline NodeId perhaps_step(CaseBuilder& builder, NodeId x) { return builder.one_in(3) ? x : add_step(builder, x); }

inline NodeId perhaps_activation(CaseBuilder& builder, NodeId x) {
  if (builder.one_in(6)) return perhaps_step(builder, x);
  if (builder.one_in(6)) x = builder.add(BatchNorm{}, x);
  return builder.add(Elementwise{builder.among({Op::relu, Op::clamp, Op::hard_swish, Op::silu}), -0.5F, 0.75F}, {x});
}

/// Adds `shortcut`, with zeros after its channels, if it then has the shape of `x`.
inline NodeId add_shortcut(CaseBuilder& builder, NodeId x, NodeId shortcut) {
  const int missing = builder.shape(x)[3] - builder.shape(shortcut)[3];
  if (missing < 0 || builder.shape(x).first(3) != builder.shape(shortcut).first(3)) return x;
  if (missing > 0) shortcut = builder.add(Pad{Shape::filled(4, 0), {0, 0, 0, missing}}, {shortcut});
  const Elementwise join{builder.one_in(8) ? Op::maximum : Op::add};
  return builder.one_in(2) ? builder.add(join, {x, shortcut}) : builder.add(join, {shortcut, x});
}

inline NodeId add_separable_blocks(CaseBuilder& builder, NodeId x) {
  const auto pointwise = [&](NodeId from, int filters) {
    return builder.add(Conv2d{.filters = filters, .bias = !builder.one_in(4)}, from);
  };
  for (int blocks = builder.between(1, 2); blocks > 0; --blocks) {
    NodeId y = builder.one_in(3) ? x : perhaps_activation(builder, pointwise(x, builder.among({8, 16, 21, 40})));
    const int kernel = builder.among({3, 3, 5});
    const bool is_padded_apart = builder.one_in(4);
    if (is_padded_apart) y = builder.add(Pad{{0, kernel / 2, kernel / 2, 0}, {0, kernel / 2, kernel / 2, 0}}, {y});
    const DepthwiseConv2d depthwise{.kernel = kernel,
                                    .stride = builder.among({1, 1, 1, 2}),
                                    .padding = is_padded_apart ? valid : same,
                                    .bias = !builder.one_in(4)};
    y = perhaps_activation(builder, builder.add(depthwise.for_input(builder.shape(y)), y));
    if (!builder.one_in(4)) y = pointwise(y, std::min(builder.shape(x)[3], 40) + builder.among({0, 0, 5}));
    x = perhaps_step(builder, add_shortcut(builder, y, x));
  }
  return x;
}

/// Wide enough for Winograd's method.
inline NodeId add_wide_convs(CaseBuilder& builder, NodeId x) {
  Conv2d conv{.filters = builder.among({16, 19, 32}), .kernel = 3, .padding = same, .bias = builder.one_in(2)};
  x = perhaps_activation(builder, builder.add(conv, cropped(builder, x, {2, 18, 18, 32})));
  conv.filters += builder.among({0, 0, 7});
  return perhaps_step(builder, add_shortcut(builder, builder.add(conv, x), x));
}

/// Attention over the pixels, with heads that are cut from one projection or from three.
inline NodeId add_heads(CaseBuilder& builder, NodeId x) {
  x = builder.add(Elementwise{Op::tanh}, {cropped(builder, x, {2, 6, 7, 32})});
  const int batch = builder.shape(x)[0];
  const int tokens = builder.shape(x)[1] * builder.shape(x)[2];
  const int heads = builder.between(1, 3);
  const int size = builder.among({1, 7, 16});
  x = builder.add(Reshape{{batch, tokens, -1}}, {x});
  const NodeId joined = builder.one_in(2) ? builder.add(Dense{3 * heads * size}, x) : -1;
  const auto scaled = [&](NodeId id) {
    if (builder.one_in(2)) return id;
    const Elementwise scaling{builder.among({Op::multiply, Op::divide})};
    return builder.add(scaling, {id, builder.operand({}, 0.7F, 1.4F)});
  };
  const auto operand = [&](int index, const Shape& order) {
    const NodeId all =
        joined < 0 ? builder.add(Dense{heads * size}, x)
                   : builder.add(slice_along(builder.shape(joined), 2, index * heads * size, heads * size), {joined});
    return builder.add(Transpose{order}, {builder.add(Reshape{{batch, tokens, heads, size}}, {all})});
  };
  const bool transposes = builder.one_in(2);
  const NodeId queries = scaled(operand(0, {0, 2, 1, 3}));
  const NodeId keys = scaled(operand(1, transposes ? Shape{0, 2, 1, 3} : Shape{0, 2, 3, 1}));
  NodeId y = scaled(builder.add(MatMul{.transpose_b = transposes}, {queries, keys}));
  if (builder.one_in(2)) {
    const Shape mask = builder.among({Shape{batch, 1, 1, tokens}, Shape{tokens, 1}, Shape{heads, tokens, tokens}});
    y = builder.add(Elementwise{Op::add}, {y, builder.operand(mask)});
  }
  y = builder.add(MatMul{}, {builder.add(Softmax{}, {y}), operand(2, {0, 2, 1, 3})});
  return perhaps_step(builder, builder.add(random_transpose(builder, 4), {y}));
}

inline NodeId add_recurrence(CaseBuilder& builder, NodeId x) {
  x = cropped(builder, x, {2, 3, 3, builder.among({4, 32})});
  const int batch = builder.shape(x)[2];
  const Recurrence layer{.cell = builder.among({Cell::rnn, Cell::gru, Cell::gru_reset_after, Cell::lstm}),
                         .reverse = builder.one_in(2)};
  const int units = builder.among({1, 5, 16, 19});
  x = builder.add(Reshape{{-1, batch, builder.shape(x)[3]}}, {x});
  std::vector<NodeId> from{builder.add(Dense{layer.gates() * units, !builder.one_in(4)}, x),
                           builder.constant({layer.gates() * units, units}, -0.2F, 0.2F),
                           builder.operand({layer.states(), batch, units})};
  if (layer.has_extra()) from.push_back(builder.constant({units}));
  return builder.graph().add(layer, from);
}

/// Slices and concats along the outermost axis, nested and overlapping, among layers that could work in place.
inline NodeId add_views(CaseBuilder& builder, NodeId x) {
  x = cropped(builder, x, {2, 3, 3, 32});
  std::vector<NodeId> all{builder.add(Reshape{{-1, builder.shape(x)[3]}}, {x})};
  const auto any = [&] { return all[builder.between(0, static_cast<int>(all.size()) - 1)]; };
  const auto part = [&](NodeId id, int rows) {
    const Shape shape = builder.shape(id);
    return builder.add(slice_along(shape, 0, builder.between(0, shape[0] - rows), rows), {id});
  };
  for (int layers = builder.between(3, 10); layers > 0; --layers) {
    const NodeId first = builder.one_in(2) ? all.back() : any();
    const NodeId second = any();
    const int rows = std::min(builder.shape(first)[0], builder.shape(second)[0]);
    switch (builder.between(0, 5)) {
      case 0: all.push_back(part(first, builder.between(1, builder.shape(first)[0]))); break;
      case 1: all.push_back(builder.add(Concat{0}, {first, second})); break;
      case 2: all.push_back(builder.add(Concat{0}, {add_step(builder, first), add_step(builder, second)})); break;
      case 3: all.push_back(builder.add(Elementwise{Op::subtract}, {part(first, rows), part(second, rows)})); break;
      case 4: all.push_back(builder.add(Softmax{builder.between(0, 1)}, {first})); break;
      default: all.push_back(add_step(builder, first));
    }
  }
  return as_image(builder, builder.add(Concat{0}, {all.back(), perhaps_step(builder, any())}));
}

/// The same elements under any number of axes.
inline NodeId add_any_reshape(CaseBuilder& builder, NodeId x) {
  Shape shape = Shape::filled(builder.between(1, max_rank), 1);
  int axis = 0;
  for (int extent : builder.shape(x)) {
    for (int factor = 2; extent > 1; ++factor) {
      for (; extent % factor == 0; extent /= factor) {
        shape[axis] *= factor;
        if (builder.one_in(4)) axis = std::min(axis + 1, shape.rank - 1);
      }
    }
    if (!builder.one_in(4)) axis = std::min(axis + 1, shape.rank - 1);
  }
  return builder.add(Reshape{shape}, {x});
}

inline NodeId add_any_reduce(CaseBuilder& builder, NodeId x) {
  const Shape shape = builder.shape(x);
  Reduce layer{builder.among({Reduction::sum, Reduction::mean, Reduction::max, Reduction::min}), {}, builder.one_in(2)};
  int count = 1;
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (builder.one_in(2)) continue;
    layer.axes.push_back(builder.one_in(3) ? axis - shape.rank : axis);
    count *= shape[axis];
  }
  if (layer.reduction == Reduction::sum && count > 8) layer.reduction = Reduction::mean;  // Values stay near 1.
  return builder.add(layer, {x});
}

/// `x` is one side of a product, or of a sum, whose other side has more axes or longer ones.
inline NodeId add_wider_operand(CaseBuilder& builder, NodeId x) {
  const Shape shape = builder.shape(x);
  Shape other = shape.with_rank(std::min(shape.rank + builder.between(0, 1), max_rank));
  for (int axis = 0; axis < other.rank; ++axis) {
    other[axis] = other[axis] == 1 ? builder.between(1, 2) : builder.among({1, other[axis]});
  }
  if (builder.one_in(4)) return builder.add(Broadcast{other}, {x});
  if (shape.rank < 2 || builder.one_in(2)) return builder.add(Elementwise{Op::subtract}, {builder.operand(other), x});
  const MatMul layer{builder.one_in(3), builder.one_in(2)};
  const int depth = layer.depth(shape);
  other[layer.transpose_b ? -1 : -2] = depth;
  other[layer.transpose_b ? -2 : -1] = builder.among({1, 3, 8});
  const float bound = 1 / std::sqrt(static_cast<float>(depth));
  return builder.add(layer, {x, builder.operand(other, -bound, bound)});
}

inline NodeId add_layer_of_any_rank(CaseBuilder& builder, NodeId x) {
  const Shape shape = builder.shape(x);
  if (shape.rank == 0) return add_wider_operand(builder, x);
  const int axis = builder.between(-shape.rank, shape.rank - 1);
  switch (builder.between(0, 15)) {
    case 0: return add_any_reshape(builder, x);
    case 1: return add_slice(builder, x);
    case 2: return add_pad(builder, x);
    case 3: return add_any_reduce(builder, x);
    case 4: return add_normalise(builder, x);
    case 5: return builder.add(Softmax{axis}, {x});
    case 6: return builder.add(BatchNorm{.axis = axis}, x);
    case 7:
      return builder.add(Concat{axis}, {perhaps_step(builder, x), builder.one_in(2) ? x : builder.operand(shape)});
    case 8: return builder.add(Dense{builder.among({1, 5, 16}), builder.one_in(2)}, x);
    case 9:
    case 10: return add_wider_operand(builder, x);
    case 11:
    case 12:
    case 13: return builder.add(random_transpose(builder, shape.rank), {x});
    default: return add_step(builder, x);
  }
}

/// Layers on tensors of 0 to 6 axes.
inline NodeId add_other_ranks(CaseBuilder& builder, NodeId x) {
  if (builder.one_in(3)) x = builder.add(random_transpose(builder, 4), {x});
  x = add_any_reshape(builder, x);
  for (int layers = builder.between(2, 7); layers > 0 && builder.shape(x).size() < 10000; --layers) {
    x = add_layer_of_any_rank(builder, x);
  }
  return as_image(builder, x);
}

}  // namespace testing::patterns
