#include "support/random_layers.hpp"

#include <algorithm>
#include <utility>

namespace testing {

using namespace ingot;

bool every_window_has_data(const WindowAxis& axis) {
  for (int out = 0; out < axis.output; ++out) {
    bool found = false;
    for (int tap = 0; tap < axis.kernel; ++tap)
      found = found || (axis.position(out, tap) >= 0 && axis.position(out, tap) < axis.input);
    if (!found) return false;
  }
  return true;
}

namespace {

int channels(Random& random) { return random.among({1, 2, 3, 4, 5, 7, 8, 13, 16, 17, 24, 31, 32, 48, 67}); }
int extent(Random& random) { return random.among({1, 2, 3, 5, 7, 8, 11, 13, 16, 19}); }

Shape image(Random& random, int depth) { return {random.among({1, 1, 2, 3}), extent(random), extent(random), depth}; }

Shape any_shape(Random& random, int least_rank) {
  Shape shape = Shape::filled(random.between(least_rank, max_rank), 1);
  for (int axis = 0; axis < shape.rank; ++axis) {
    shape[axis] = axis == shape.rank - 1 ? channels(random)
                  : shape.rank <= 3      ? extent(random)
                                         : random.among({1, 2, 3, 5});
  }
  return shape;
}

/// The shape with some axes set to 1, and perhaps its leading axes left out.
Shape broadcastable(Random& random, const Shape& shape) {
  const int form = random.between(0, 3);
  if (form == 0 || shape.rank == 0) return shape;
  if (form == 1) return {shape[-1]};
  Shape result;
  for (int axis = form == 2 ? 0 : random.between(0, shape.rank); axis < shape.rank; ++axis) {
    result.push_back(random.one_in(2) ? 1 : shape[axis]);
  }
  return result;
}

/// Draws the window of a conv or pool until it fits the image.
template <class L>
L with_window(Random& random, L layer, const Shape& input) {
  const auto pair = [&](std::initializer_list<int> choices) {
    const int first = random.among(choices);
    return Size2d{first, random.one_in(4) ? random.among(choices) : first};
  };
  do {
    layer.kernel = pair({1, 1, 2, 3, 3, 3, 5, 7});
    layer.stride = pair({1, 1, 1, 2, 2, 3});
    layer.dilation = pair({1, 1, 1, 1, 2, 3});
    const Padding uneven{random.between(0, 3), random.between(0, 3), random.between(0, 3), random.between(0, 3)};
    layer.padding = random.among({same, valid, Padding{1}, uneven});
  } while (detail::infer_window(input, nullptr, layer.kernel, layer.stride, layer.dilation, layer.padding).error !=
           nullptr);
  return layer;
}

Case finish_with_steps(CaseBuilder& builder, NodeId x) {
  for (int steps = builder.among({0, 0, 1, 2, 3, 5}); steps > 0; --steps) x = add_step(builder, x);
  return builder.finish({x});
}

template <NodeId (*Add)(CaseBuilder&, NodeId)>
Case on_image(std::uint32_t seed) {
  CaseBuilder builder(seed);
  return finish_with_steps(builder, Add(builder, builder.input(image(builder, channels(builder)))));
}

template <NodeId (*Add)(CaseBuilder&, NodeId)>
Case on_any_shape(std::uint32_t seed) {
  CaseBuilder builder(seed);
  return builder.finish({Add(builder, builder.input(any_shape(builder, 1)))});
}

/// The shapes on which faster algorithms than a direct sum pay.
Case conv_3x3(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const Shape shape{builder.between(1, 2), builder.between(3, 30), builder.between(3, 30),
                    builder.among({8, 16, 19, 32, 64})};
  const Conv2d conv{.filters = builder.among({8, 16, 23, 32, 48}),
                    .kernel = 3,
                    .padding = builder.among({same, same, valid, Padding{0, 2, 1, 0}}),
                    .bias = !builder.one_in(3)};
  return finish_with_steps(builder, builder.add(conv, builder.input(shape)));
}

Case dense(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const NodeId x = builder.input(any_shape(builder, 1));
  return finish_with_steps(builder, builder.add(Dense{channels(builder), !builder.one_in(3)}, x));
}

Case matmul(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const MatMul layer{builder.one_in(2), builder.one_in(2)};
  Shape batches = Shape::filled(builder.between(0, 4), 1);
  for (int axis = 0; axis < batches.rank; ++axis) batches[axis] = builder.among({1, 2, 3});
  const auto matrices = [&](int rows, int columns, bool transposed) {
    Shape shape = broadcastable(builder, batches);
    shape.push_back(transposed ? columns : rows);
    shape.push_back(transposed ? rows : columns);
    return shape;
  };
  const int depth = channels(builder);
  const int constant_side = builder.between(0, 2);
  const Shape a = matrices(channels(builder), depth, layer.transpose_a);
  const Shape b = matrices(depth, channels(builder), layer.transpose_b);
  return finish_with_steps(builder, builder.add(layer, {constant_side == 0 ? builder.constant(a) : builder.input(a),
                                                        constant_side == 1 ? builder.constant(b, -0.3F, 0.3F)
                                                                           : builder.input(b, -0.3F, 0.3F)}));
}

/// Each operation in turn, on the whole of its domain.
Case elementwise(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const Elementwise layer{static_cast<Op>(seed % ingot::detail::op_count), builder.real(-1, 0.5F),
                          builder.real(0.5F, 2)};
  const bool positive = layer.op == Op::log || layer.op == Op::sqrt || layer.op == Op::rsqrt || layer.op == Op::pow;
  const Shape shape = any_shape(builder, 0);
  const bool within_one = layer.op == Op::asin || layer.op == Op::acos || layer.op == Op::atanh || layer.op == Op::tan;
  const float high = within_one ? 0.95F : 5;
  const float low = layer.op == Op::acosh ? 1 : positive ? 0.1F : -high;
  const NodeId x = builder.input(is_binary(layer.op) ? broadcastable(builder, shape) : shape, low, high);
  if (!is_binary(layer.op)) return builder.finish({builder.add(layer, {x})});
  const NodeId y = builder.operand(broadcastable(builder, shape),
                                   layer.op == Op::divide || layer.op == Op::floor_divide ? 0.5F : -2, 2);
  return builder.finish({builder.add(layer, {x, y})});
}

NodeId add_chain(CaseBuilder& builder, NodeId x) {
  for (int steps = builder.between(2, 7); steps > 0; --steps) x = add_step(builder, x);
  return x;
}

NodeId add_global_pool(CaseBuilder& builder, NodeId x) {
  return builder.add(global_pool(builder.among({Pooling::max, Pooling::average}), builder.shape(x)), {x});
}

int any_axis(CaseBuilder& builder, NodeId x) {
  return builder.between(-builder.shape(x).rank, builder.shape(x).rank - 1);
}

NodeId add_batch_norm(CaseBuilder& builder, NodeId x) { return builder.add(BatchNorm{1e-3F, any_axis(builder, x)}, x); }

NodeId add_softmax(CaseBuilder& builder, NodeId x) {
  const NodeId scale = builder.add(Fill{{}, builder.among({1.F, 10.F, 200.F})}, {});
  return builder.add(Softmax{any_axis(builder, x), builder.one_in(3)},
                     {builder.add(Elementwise{Op::multiply}, {x, scale})});
}

NodeId add_transpose(CaseBuilder& builder, NodeId x) {
  return builder.add(random_transpose(builder, builder.shape(x).rank), {x});
}

NodeId add_concat(CaseBuilder& builder, NodeId x) {
  const int axis = any_axis(builder, x);
  std::vector<NodeId> parts{builder.add(Elementwise{Op::negate}, {x})};
  for (int more = builder.between(0, 3); more > 0; --more) {
    Shape shape = builder.shape(x);
    shape[axis] = extent(builder);
    parts.push_back(builder.one_in(3) ? builder.operand(shape)
                                      : builder.add(Elementwise{Op::abs}, {builder.input(shape)}));
  }
  return builder.graph().add(Concat{axis}, parts);
}

NodeId add_broadcast(CaseBuilder& builder, NodeId x) {
  const Shape shape = builder.shape(x);
  return builder.add(Broadcast{shape}, {builder.input(broadcastable(builder, shape))});
}

template <NodeId (*Add)(CaseBuilder&, NodeId)>
Case on_any_shape_with_steps(std::uint32_t seed) {
  CaseBuilder builder(seed);
  return finish_with_steps(builder, Add(builder, builder.input(any_shape(builder, 1))));
}

Case recurrence(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const Recurrence layer{.cell = builder.among({Cell::rnn, Cell::gru_reset_after, Cell::lstm}),
                         .reverse = builder.one_in(2),
                         .cell_limit = seed % 2 == 0 ? 0 : 0.4F};
  const int units = channels(builder);
  const int batch = builder.one_in(4) ? builder.between(4, 19) : builder.between(1, 3);
  std::vector<NodeId> from{builder.input({builder.between(1, 5), batch, layer.gates() * units}),
                           builder.constant({layer.gates() * units, units}, -0.2F, 0.2F),
                           builder.operand({layer.states(), batch, units})};
  if (layer.has_extra()) from.push_back(builder.constant({units}));
  return builder.finish({builder.graph().add(layer, from)});
}

/// Some neighbouring axes.
Axes run_of_axes(Random& random, int rank) {
  const int first = random.between(0, rank - 1);
  return axis_range(first, random.one_in(2) ? rank : random.between(first + 1, rank));
}

constexpr LayerFamily families[] = {
    {"transposed conv2d", on_image<add_transposed_conv>},
    {"resize", on_image<add_resize>},
    {"reduce", on_any_shape<add_reduce>},
    {"normalise", on_any_shape_with_steps<add_normalise>},
    {"broadcast", on_any_shape<add_broadcast>},
    {"recurrence", recurrence},
    {"conv2d", on_image<add_conv>},
    {"conv2d 3x3", conv_3x3},
    {"depthwise", on_image<add_depthwise>},
    {"pool", on_image<add_pool>},
    {"global pool", on_image<add_global_pool>},
    {"dense", dense},
    {"matmul", matmul},
    {"elementwise", elementwise},
    {"elementwise chain", on_any_shape<add_chain>},
    {"batch norm", on_any_shape<add_batch_norm>},
    {"softmax", on_any_shape<add_softmax>},
    {"pad", on_any_shape<add_pad>},
    {"slice", on_any_shape<add_slice>},
    {"transpose", on_any_shape<add_transpose>},
    {"concat", on_any_shape<add_concat>},
};

}  // namespace

std::span<const LayerFamily> layer_families() { return families; }

NodeId add_conv(CaseBuilder& builder, NodeId x) {
  const Shape input = builder.shape(x);
  int groups = builder.one_in(3) ? builder.between(1, 8) : 1;
  while (input[3] % groups != 0) --groups;
  const Conv2d conv{
      .filters = groups * std::max(1, channels(builder) / groups), .groups = groups, .bias = !builder.one_in(3)};
  return builder.add(with_window(builder, conv, input), x);
}

NodeId add_depthwise(CaseBuilder& builder, NodeId x) {
  const Shape input = builder.shape(x);
  const DepthwiseConv2d conv{.multiplier = builder.among({1, 1, 1, 1, 2, 3, 8}), .bias = !builder.one_in(3)};
  return builder.add(with_window(builder, conv.for_input(input), input), x);
}

NodeId add_pool(CaseBuilder& builder, NodeId x) {
  const Shape input = builder.shape(x);
  const Pool2d options{.ceil_mode = builder.one_in(3),
                       .count_padding = builder.one_in(2),
                       .pooling = builder.among({Pooling::max, Pooling::average})};
  for (;;) {
    const Pool2d pool = with_window(builder, options, input);
    const Window window = pool.window(input);
    if (pool.pooling == Pooling::average ||
        (every_window_has_data(window.rows) && every_window_has_data(window.columns))) {
      return builder.add(pool, {x});
    }
  }
}

NodeId add_step(CaseBuilder& builder, NodeId x) {
  const Op op = builder.among({Op::relu, Op::relu, Op::clamp, Op::leaky_relu, Op::sigmoid, Op::tanh, Op::silu, Op::gelu,
                               Op::hard_swish, Op::abs, Op::add, Op::add, Op::add, Op::subtract, Op::multiply,
                               Op::multiply, Op::maximum, Op::prelu});
  if (!is_binary(op)) return builder.add(Elementwise{op, -0.3F, 0.8F}, {x});
  const NodeId other = builder.operand(broadcastable(builder, builder.shape(x)));
  return builder.one_in(2) ? builder.add(Elementwise{op}, {x, other}) : builder.add(Elementwise{op}, {other, x});
}

NodeId add_pad(CaseBuilder& builder, NodeId x) {
  const int rank = builder.shape(x).rank;
  const bool image_only = rank == 4 && !builder.one_in(4);
  Pad pad{.value = builder.among({0.F, 0.F, -1.5F})};
  constexpr PadMode others[] = {PadMode::reflect, PadMode::symmetric, PadMode::edge};
  if (builder.one_in(3)) pad.mode = others[builder.between(0, 2)];
  for (int axis = 0; axis < rank; ++axis) {
    const int most = pad.mode == PadMode::constant ? 2 : std::min(2, builder.shape(x)[axis] - 1);
    const bool padded = image_only ? axis == 1 || axis == 2 : builder.one_in(2);
    pad.before.push_back(padded ? builder.between(0, most) : 0);
    pad.after.push_back(padded ? builder.between(0, most) : 0);
  }
  return builder.add(pad, {x});
}

NodeId add_slice(CaseBuilder& builder, NodeId x) {
  Slice slice;
  for (const int size : builder.shape(x)) {
    const bool whole = !builder.one_in(3);
    slice.begin.push_back(whole ? 0 : builder.between(0, size - 1));
    slice.step.push_back(whole ? 1 : builder.among({1, 1, 1, 2, 3, -1, -2}));
    slice.size.push_back(slice.step[-1] == 1 && !whole ? builder.between(1, size - slice.begin[-1]) : -1);
  }
  return builder.add(slice, {x});
}

NodeId add_transposed_conv(CaseBuilder& builder, NodeId x) {
  const TensorInfo input = builder.graph()[x].info;
  int groups = builder.one_in(3) ? builder.between(1, 8) : 1;
  while (input.shape[3] % groups != 0) --groups;
  const auto pair = [&](int low, int high) { return Size2d{builder.between(low, high), builder.between(low, high)}; };
  for (;;) {
    const Padding uneven{builder.between(0, 4), builder.between(0, 4), builder.between(0, 4), builder.between(0, 4)};
    const TransposedConv2d layer{groups * builder.among({1, 3, 8}),
                                 pair(1, 4),
                                 pair(1, 3),
                                 builder.one_in(4) ? pair(1, 3) : 1,
                                 builder.among({same, valid, uneven}),
                                 builder.one_in(3) ? pair(0, 2) : 0,
                                 groups,
                                 builder.one_in(2)};
    if (detail::infer_before_parameters(layer, {&input, 1}).error == nullptr) return builder.add(layer, x);
  }
}

NodeId add_resize(CaseBuilder& builder, NodeId x) {
  return builder.add(Resize{{extent(builder), extent(builder)},
                            builder.among({Interpolation::nearest, Interpolation::linear}),
                            builder.among({Coordinates::half_pixel, Coordinates::pytorch_half_pixel,
                                           Coordinates::align_corners, Coordinates::asymmetric}),
                            builder.among({Nearest::half_down, Nearest::half_up, Nearest::floor, Nearest::ceil})},
                     {x});
}

NodeId add_reduce(CaseBuilder& builder, NodeId x) {
  const Reduction reduction =
      builder.among({Reduction::sum, Reduction::mean, Reduction::max, Reduction::min, Reduction::product});
  return builder.add(Reduce{reduction, run_of_axes(builder, builder.shape(x).rank), builder.one_in(2)}, {x});
}

NodeId add_normalise(CaseBuilder& builder, NodeId x) {
  const int rank = builder.shape(x).rank;
  const Axes axes = rank == 4 && builder.one_in(2) ? Axes{1, 3} : run_of_axes(builder, rank);
  return builder.add(Normalise{builder.among({Statistic::mean_variance, Statistic::rms, Statistic::l2}), axes, 0.1F},
                     {x});
}

Transpose random_transpose(Random& random, int rank) {
  Transpose transpose;
  for (int axis = 0; axis < rank; ++axis) {
    transpose.permutation.push_back(axis);
    std::swap(transpose.permutation[axis], transpose.permutation[random.between(0, axis)]);
  }
  return transpose;
}

}  // namespace testing
