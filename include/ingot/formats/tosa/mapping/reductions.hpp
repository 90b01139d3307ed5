// The mapping of reductions, and of the normalisations that are built on them.
#pragma once

#include "ingot/formats/tosa/mapping/elementwise.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

inline Term mean_of(Term x, const Axes& axes) {
  const Term sum = reduced(Code::reduce_sum, x, axes);
  return sum * (static_cast<double>(sum.shape().size()) / static_cast<double>(x.shape().size()));
}

/// Rounded towards zero. Where the sum may not fit, the values' quotients by the count and their rests are summed
/// apart.
inline Term integer_mean(Term x, const Range& range, const Axes& axes, int count) {
  const auto sum = [&](Term terms) { return reduced(Code::reduce_sum, terms, axes); };
  const auto share = [&](Term whole) { return pointwise(Code::intdiv, {whole, scalar(whole, count)}); };
  if (range.reach() * count < 0x1p31) return share(sum(x));
  if (std::int64_t{count} * count >= std::int64_t{1} << 31) fail("the sum of so many integers may not fit 32 bits");
  const Term shares = share(x);
  const Term rests = sum(x - shares * count);
  const Term carried = share(rests);
  const Term mean = sum(shares) + carried;
  const Term rest = rests - carried * count;
  const auto one_if = [](Term a, Term b) { return converted(both(a, b), ElementType::i32); };
  return mean - one_if(greater(mean, 0), is_negative(rest)) + one_if(is_negative(mean), greater(rest, 0));
}

INGOT_HIDDEN inline constexpr const char* no_integer_product = "TOSA has no product of integers";

constexpr const char* limitation(const Reduce& reduce, InputInfos inputs) {
  return reduce.reduction == Reduction::product && is_integer(inputs[0].type) ? no_integer_product : nullptr;
}

inline Term map_layer(const Reduce& reduce, const Site& site) {
  const auto& [type, shape] = site.output;
  const bool is_max = reduce.reduction == Reduction::max;
  if (is_max || reduce.reduction == Reduction::min) {
    const Code logical = is_max ? Code::reduce_any : Code::reduce_all;
    const Code ordering = is_max ? Code::reduce_max : Code::reduce_min;
    return reshaped(reduced(type == ElementType::boolean ? logical : ordering, site[0], reduce.axes), shape);
  }
  const Term x = widened(site, 0);
  const int count = static_cast<int>(x.shape().size() / shape.size());
  const Code code = reduce.reduction == Reduction::sum ? Code::reduce_sum : Code::reduce_product;
  const auto whole = [&](Term terms) { return reduced(code, terms, reduce.axes); };
  const Term result = reduce.reduction != Reduction::mean ? wrapping_sums(x, site.ranges[0], count, whole)
                      : is_real(type)                     ? mean_of(x, reduce.axes)
                                                          : integer_mean(x, site.ranges[0], reduce.axes, count);
  return reshaped(narrowed(result, type), shape);
}

constexpr const char* limitation(const TopIndices& layer, InputInfos inputs) {
  if (layer.count > 1) return "TOSA cannot sort, so only the one best index can be found";
  return is_integer(inputs[0].type) && size_of(inputs[0].type) > 2 ? "TOSA has no ARGMAX of wide integers" : nullptr;
}

inline Term map_layer(const TopIndices& layer, const Site& site) {
  const Shape shape = site[0].shape();
  const int axis = shape.axis(layer.axis);
  Term x = converted(site[0], size_of(site[0].type()) == 1 ? ElementType::i8 : ElementType::f32);
  if (layer.smallest) x = x.type() == ElementType::i8 ? unary(Code::bitwise_not, x) : -x;
  if (layer.prefer_last) x = reversed(x, axis);
  const Term index = emit(Code::argmax, {x}, {ElementType::i32, reduced_shape(shape, {axis}, false)}, {.axis = axis});
  return reshaped(layer.prefer_last ? shape[axis] - 1 - index : index, site.output.shape);
}

/// Each step adds the sums so far, moved twice as far as the last time.
inline Term map_layer(const CumulativeSum& layer, const Site& site) {
  const int extent = site.output.shape[layer.axis];
  const auto moved = [&](Term x, int by) {
    const Term longer = padded_along(x, layer.axis, layer.reverse ? 0 : by, layer.reverse ? by : 0);
    return part(longer, layer.axis, layer.reverse ? by : 0, extent);
  };
  Term sums = moved(widened(site, 0), layer.exclusive ? 1 : 0);
  for (int by = 1; by < extent; by *= 2) {
    const Term earlier = moved(sums, by);
    sums = site.may_wrap ? wrapping_sum(sums, earlier) : sums + earlier;
  }
  return narrowed(sums, site.output.type);
}

inline Term map_layer(const Softmax& softmax, const Site& site) {
  const Term shifted = site[0] - reduced(Code::reduce_max, site[0], {softmax.axis});
  const Term powers = unary(Code::exp, shifted);
  const Term sum = reduced(Code::reduce_sum, powers, {softmax.axis});
  return softmax.log ? shifted - unary(Code::log, sum) : powers / sum;
}

inline Term map_layer(const Normalise& layer, const Site& site) {
  Term x = site[0];
  if (layer.statistic == Statistic::l2) {
    return x / larger(square_root(reduced(Code::reduce_sum, x * x, layer.axes)), scalar(x, layer.epsilon));
  }
  if (layer.statistic == Statistic::mean_variance) x = x - mean_of(x, layer.axes);
  return x * unary(Code::rsqrt, mean_of(x * x, layer.axes) + layer.epsilon);
}

inline Term map_layer(const BatchNorm& norm, const Site& site) {
  Shape line = Shape::filled(site.output.shape.rank, 1);
  line[norm.axis] = site.output.shape[norm.axis];
  const auto parameter = [&](int index) { return reshaped(site[index], line); };
  const Term scale = parameter(1) * unary(Code::rsqrt, parameter(4) + norm.epsilon);
  return (site[0] - parameter(3)) * scale + parameter(2);
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
