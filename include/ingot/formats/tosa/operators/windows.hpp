// TOSA's convolutions, matmul and pools. On integers a product gives its plain sums, which a RESCALE may then join.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "ingot/formats/tosa/operators/rescale.hpp"
#include "ingot/graph/composites/convolutions.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

inline Size2d size_of_pair(const std::vector<std::int32_t>& numbers, const std::string& what) {
  const std::vector<int> pair = Call::checked(numbers, 2, what);
  return {pair[0], pair[1]};
}

inline Padding padding_of(const Call& call) {
  const std::vector<int> amounts = Call::checked(call.attributes.pad, 4, "the padding");
  return {amounts[0], amounts[2], amounts[1], amounts[3]};
}

/// The sums of products of two integer tensors of 8 or 16 bits: i32, or i64 where the first has 16 bits.
inline Imported integer_sums(const Quantised::Inner& layer, Imported x, int x_zero, Imported weight, int weight_zero,
                             std::optional<Imported> bias = {}) {
  if (x.type() == ElementType::i16 || weight.type() == ElementType::i16) {
    if (x_zero != 0 || (weight.type() == ElementType::i16 && weight_zero != 0)) fail("a zero point of i16 must be 0");
    const bool splits_x = x.type() == ElementType::i16;
    const Imported wide = splits_x ? x : weight;
    const auto with = [&](Imported byte) {
      return integer_sums(layer, splits_x ? byte : x, 0, splits_x ? weight : byte, weight_zero).cast(ElementType::i64);
    };
    const Imported high = with((wide >> wide.scalar(8)).cast(ElementType::i8));
    const Imported sums = high * high.scalar(256) + with(wide.cast(ElementType::u8));
    return bias ? sums + bias->cast(ElementType::i64) : sums;
  }
  Quantised product{layer};
  product.layer.modify([&](auto& inner) {
    if constexpr (requires { inner.bias; }) inner.bias = bias.has_value();
  });
  std::vector<NodeId> inputs{x.id, weight.id};
  if (bias) inputs.push_back(bias->id);
  const NodeId one = x.filled({}, 1).id;
  inputs.insert(inputs.end(), {one, x.scalar(x_zero).id, one, weight.scalar(weight_zero).id});
  return quantised(x, product, inputs, ElementType::i32, 0);
}

inline Imported bias_of(const Call& call, int filters) {
  const Imported bias = call.of_rank(2, 1);
  return bias.shape()[0] == 1 && filters > 1 ? bias.then(Broadcast{{filters}}) : bias;
}

template <class L>
Imported convolved(const Call& call, const L& layer, Imported x, Imported filter) {
  const int x_zero = call.zero_point(3, x.type());
  const int filter_zero = call.zero_point(4, filter.type());
  const Imported bias = bias_of(call, layer.filters);
  return is_real(x.type()) ? x.then(layer, filter, bias) : integer_sums(layer, x, x_zero, filter, filter_zero, bias);
}

inline Imported convolved_by(const Call& call, Imported filter, int groups) {
  const Shape shape = filter.shape();
  const Conv2d conv{shape[0],
                    {shape[1], shape[2]},
                    size_of_pair(call.attributes.stride, "the stride"),
                    size_of_pair(call.attributes.dilation, "the dilation"),
                    padding_of(call),
                    groups};
  return convolved(call, conv, call[0], filter);
}

inline Imported import_conv2d(const Call& call) { return convolved_by(call, call.of_rank(1, 4), 1); }

inline Imported import_depthwise_conv2d(const Call& call) {
  const Shape shape = call.of_rank(1, 4).shape();  // [KH, KW, C, M]
  return convolved_by(call, call[1].then(Transpose{{2, 3, 0, 1}}).reshaped({-1, shape[0], shape[1], 1}), shape[2]);
}

inline Imported import_conv3d(const Call& call) {
  const Shape shape = call.of_rank(1, 5).shape();
  if (!is_real(call[0].type())) fail("only reals are supported");
  const std::vector<int> pad = Call::checked(call.attributes.pad, 6, "the padding");
  const std::vector<int> stride = Call::checked(call.attributes.stride, 3, "the stride");
  const std::vector<int> dilation = Call::checked(call.attributes.dilation, 3, "the dilation");
  const Conv2d planar{shape[0],
                      {shape[2], shape[3]},
                      {stride[1], stride[2]},
                      {dilation[1], dilation[2]},
                      {pad[2], pad[4], pad[3], pad[5]}};
  return call[0].then(Conv3d{planar, {shape[1], stride[0], dilation[0], {pad[0], pad[1]}}}, call[1],
                      bias_of(call, shape[0]));
}

/// TOSA's padding widens the output, where the layer's crops it. Room before the output comes from zeros before the
/// input.
inline Imported import_transpose_conv2d(const Call& call) {
  Imported x = call.of_rank(0, 4);
  const Shape shape = call.of_rank(1, 4).shape();
  const Size2d stride = size_of_pair(call.attributes.stride, "the stride");
  if (std::min(stride.height, stride.width) < 1) fail("the stride must be at least 1");
  const auto [top, left, bottom, right, keeps_size] = padding_of(call);
  const int rows = divide_up(std::max(top, 0), stride.height);
  const int columns = divide_up(std::max(left, 0), stride.width);
  if (rows + columns > 0)
    x = x.then(Pad{{0, rows, columns, 0}, {0, 0, 0, 0}, static_cast<float>(call.zero_point(3, x.type()))});
  const TransposedConv2d conv{
      .filters = shape[0],
      .kernel = {shape[1], shape[2]},
      .stride = stride,
      .padding = {rows * stride.height - top, columns * stride.width - left, std::max(-bottom, 0), std::max(-right, 0)},
      .output_padding = {std::max(bottom, 0), std::max(right, 0)}};
  return convolved(call, conv, x, call[1]);
}

inline Imported import_matmul(const Call& call) {
  const Imported a = call[0];
  const Imported b = call[1];
  const int a_zero = call.zero_point(2, a.type());
  const int b_zero = call.zero_point(3, b.type());
  return is_real(a.type()) ? a.then(MatMul{}, b) : integer_sums(MatMul{}, a, a_zero, b, b_zero);
}

inline Pool2d pool_of(const Call& call, Pooling pooling) {
  const Pool2d pool{.kernel = size_of_pair(call.attributes.kernel, "the kernel"),
                    .stride = size_of_pair(call.attributes.stride, "the stride"),
                    .padding = padding_of(call),
                    .pooling = pooling};
  const auto& [top, left, bottom, right, keeps_size] = pool.padding;
  if (std::max(top, bottom) >= pool.kernel.height || std::max(left, right) >= pool.kernel.width) {
    fail("the padding must be less than the kernel");
  }
  return pool;
}

/// On bytes that stand for themselves.
inline Imported pooled_bytes(const Pool2d& pool, Imported x) {
  return quantised(x, {pool}, {x.id, x.filled({}, 1).id, x.scalar(0).id}, x.type(), 0);
}

inline Imported import_max_pool2d(const Call& call) {
  const Pool2d pool = pool_of(call, Pooling::max);
  if (call[0].type() == ElementType::i8) return pooled_bytes(pool, call[0]);
  return best_number(call, -unbounded, [&](Imported x) { return x.cast(ElementType::f32).then(pool).cast(x.type()); });
}

inline Imported import_avg_pool2d(const Call& call) {
  const Pool2d pool = pool_of(call, Pooling::average);
  const Imported x = call.of_rank(0, 4);
  const int input_zero = call.zero_point(1, x.type());
  const int output_zero = call.zero_point(2, x.type());
  if (is_real(x.type())) return x.then(pool);
  const auto flipped = [](Imported bytes, ElementType to) {
    return by_value(bytes, [&](Imported values) { return (values.cast(ElementType::i32) + 128).cast(to); });
  };
  if (x.type() == ElementType::i8 && input_zero == output_zero) {
    if (input_zero == 0) return pooled_bytes(pool, x);
    if (input_zero == -128) return flipped(pooled_bytes(pool, flipped(x, ElementType::u8)), ElementType::i8);
  }
  const auto sums = [&](Imported image, int zero_point) {
    const int channels = image.shape()[3];
    const Imported ones = x.filled({ElementType::i8, {channels, pool.kernel.height, pool.kernel.width, 1}}, 1);
    const Conv2d conv{channels, pool.kernel, pool.stride, 1, pool.padding, channels};
    return integer_sums(conv, image, zero_point, ones, 0).cast(ElementType::i64);
  };
  // TOSA divides by a multiplier a little above 2^(30 + bits) / count, where 2^bits is the count rounded up.
  const Imported count = sums(x.filled({ElementType::i8, {1, x.shape()[1], x.shape()[2], 1}}, 1), 0);
  Imported bits = count.scalar(0);
  for (std::int64_t power = 1; power < std::int64_t{pool.kernel.height} * pool.kernel.width; power *= 2) {
    bits = bits + count.holds(Relation::greater, count.scalar(static_cast<double>(power))).cast(ElementType::i64);
  }
  const Imported multiplier = (count.scalar(0x1p30 + 1) << bits).then(Elementwise{Op::divide}, count);
  return saturated_to(scaled(sums(x, input_zero), multiplier, bits + 30, false) + output_zero, x.type());
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
