// The mapping of 8-bit products, pools, reductions, resizing and padding, and the choice among all 8-bit layers.
#pragma once

#include <array>
#include <numeric>
#include <optional>
#include <vector>

#include "ingot/formats/tosa/mapping/movement.hpp"
#include "ingot/formats/tosa/mapping/pools.hpp"
#include "ingot/formats/tosa/mapping/quantised_softmax.hpp"
#include "ingot/formats/tosa/mapping/reductions.hpp"
#include "ingot/formats/tosa/mapping/resize.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

/// The most that a sum of `depth` products can be, without any bias. Weights that are known by channel bound it
/// closely.
inline double reach_of_sums(const QuantisedSite& at, std::int64_t depth) {
  const double rough = at.reach(0) * at.reach(1) * static_cast<double>(depth);
  const TensorData& weights = at.site.constants[1];
  if (rough < small_reach || !weights || at.layer.is<MatMul>()) return rough;
  const TensorRef values = weights.ref();
  std::int64_t most = 0;
  for (std::int64_t first = 0; first < weights.shape().size(); first += depth) {
    std::int64_t total = 0;
    for (std::int64_t i = first; i < first + depth; ++i) {
      total += std::abs(reference::load_integer(values, i) - at.arguments.zero_point(1));
    }
    most = std::max(most, total);
  }
  return at.reach(0) * static_cast<double>(most);
}

/// `multiply(factors)` gives the sums. A converter gives a dead channel a bias as large as i32 can hold.
Term quantised_product(const QuantisedSite& at, const auto& multiply) {
  const Site& site = at.site;
  const int channels = site.output.shape[-1];
  const std::int64_t depth =
      at.layer.is<MatMul>() ? int{at.layer.as<MatMul>().depth(site[0].shape())} : site[1].shape().size() / channels;
  const TensorInfo by_channel{ElementType::i32, {channels}};
  // TOSA has one zero point for all weights. Where a channel's is another, the sum of its inputs makes up for it.
  const Term gaps = constant(site[0], by_channel, [&](int channel) { return at.zero(1) - at.zero(1, channel); });
  const double widest_gap = Range::of(gaps.values()).reach();
  const double products = reach_of_sums(at, depth) + widest_gap * at.reach(0) * static_cast<double>(depth);
  if (products >= 0x1p31) fail("a sum of its " + std::to_string(depth) + " products may not fit 32 bits");
  const double reach = products + (at.layer.has_bias() ? site.ranges[2].reach() : 0);
  const bool may_wrap = reach >= 0x1p31;

  const Term no_bias = filled(site[0], by_channel, 0);
  const Term bias = at.layer.has_bias() ? site[2] : no_bias;
  Term sums = multiply(Factors{site[0], site[1], may_wrap ? no_bias : bias, at.zero(0), at.zero(1)});
  if (widest_gap > 0) {
    sums = sums + gaps * multiply(Factors{site[0], filled(sums, site[1].info(), 1), no_bias, at.zero(0)});
  }
  if (may_wrap) sums = wrapping_sum(sums, bias);
  if (site.output.type == ElementType::i32) return sums;
  std::vector<FixedScale> scales(site.infos[at.layer.scale_input(1)].size());
  for (int channel = 0; FixedScale & scale : scales) scale = at.scale_of(at.arguments.product(channel++));
  return at.stored(sums, scales, at.rounding(), reach);
}

inline Term map_quantised(const Conv2d& conv, const QuantisedSite& at) {
  return quantised_product(at, [&](const Factors& factors) { return convolution(conv, factors); });
}
inline Term map_quantised(const TransposedConv2d& conv, const QuantisedSite& at) {
  return quantised_product(at, [&](const Factors& factors) { return transposed_convolution(conv, factors); });
}
inline Term map_quantised(const Dense& /*dense*/, const QuantisedSite& at) {
  return quantised_product(at, dense_product);
}
inline Term map_quantised(const MatMul& layer, const QuantisedSite& at) {
  return quantised_product(at, [&](const Factors& factors) {
    return matrix_product(layer, factors.x, factors.weight, at.site.output.shape, factors.x_zero, factors.weight_zero);
  });
}

/// An average whose divisor may differ from pixel to pixel. With `divides` it rounds stored values, and else steps.
inline Term average_by_sums(const QuantisedSite& at, Term image, const Window& window, bool divides) {
  const Shape& shape = at.site.output.shape;
  const int pixels = shape[1] * shape[2];
  std::vector<FixedScale> scales;
  for (int i = 0; i < pixels; ++i) {
    const int count = divisor_at(window, i);
    scales.push_back(divides ? reciprocal_scale(count) : FixedScale::of(at.arguments.mean(count).fast));
  }
  const bool is_uniform = !window.rows.reads_padding() && !window.columns.reads_padding();
  const int origin = divides ? at.carried(0) : at.zero(0);
  const auto divide = [&](Term sums) {
    return rescaled(within_reach(sums, scales),
                    {.scales = scales, .to = ElementType::i8, .output_zero = divides ? origin : at.output_zero()});
  };
  const Term sums = window_sums(image, window, origin);
  if (is_uniform) {
    scales.resize(1);
    return divide(sums);
  }
  const Term by_pixel = divide(transposed(reshaped(sums, {shape[0], pixels, shape[3]}), {0, 2, 1}));
  const Term means = reshaped(transposed(by_pixel, {0, 2, 1}), shape);
  if (is_plain(window)) return means;
  const Term is_empty = constant(means, {ElementType::boolean, {1, shape[1], shape[2], 1}},
                                 [&](int i) { return taps_inside(window, i) == 0 ? 1 : 0; });
  return chosen(is_empty, scalar(means, at.output_zero()), means);
}

inline Term map_quantised(const Pool2d& pool, const QuantisedSite& at) {
  Window window = pool.window(at.site[0].shape());
  if (pool.pooling == Pooling::max) return at.bounded(max_pool(at.site[0], window));
  if (255.0 * window.rows.kernel * window.columns.kernel > small_reach) fail("the sum of a window may not fit 31 bits");
  const Term image = pool.count_padding ? with_own_padding(at.site[0], window, at.zero(0)) : at.site[0];
  const bool divides = at.is_exact() && at.arguments.keeps_quantisation();
  if (divides && is_plain(window)) return at.bounded(plain_pool(Code::avg_pool2d, image, window, at.carried(0)));
  return at.bounded(average_by_sums(at, image, window, divides));
}

inline Term map_quantised(const Reduce& reduce, const QuantisedSite& at) {
  const Shape& shape = at.site.output.shape;
  const auto terms = static_cast<int>(at.site[0].shape().size() / shape.size());
  const Term sums = wrapping_sums(at.steps(0), {-255, 255}, terms,
                                  [&](Term steps) { return reduced(Code::reduce_sum, steps, reduce.axes); });
  const Rescaling factor = at.arguments.mean(reduce.reduction == Reduction::mean ? terms : 1);
  return reshaped(at.stored(sums, {at.scale_of(factor)}, at.rounding(), 255.0 * terms), shape);
}

/// The 8-bit linear resize's taps, in 1,024ths. Those of u8 are rounded to that.
inline LinearTaps<int> linear_taps(const Resize& resize, const Site& site, int axis, int i) {
  const int input = site[0].shape()[axis];
  const int output = site.output.shape[axis];
  if (site.output.type == ElementType::i8) return fixed_taps(resize.coordinates, input, output, i);
  const auto [first, second, weight] = real_taps(resize.coordinates, input, output, i);
  return {first, second, first == second ? 0 : static_cast<int>(std::lround(weight * 1024))};
}

/// The grid of `find_grid`, if it has the very weights of `linear_taps`.
inline std::optional<ResizeGrid> find_fixed_grid(const Resize& resize, const Site& site, int axis) {
  const std::optional<ResizeGrid> grid = find_grid(resize, site[0].shape(), axis);
  for (int i = 0; grid && site.output.type == ElementType::i8 && i < site.output.shape[axis]; ++i) {
    const int extent = site[0].shape()[axis];
    const LinearTaps<int> taps = linear_taps(resize, site, axis, i);
    const int below = grid->neighbour(i, 0, extent);
    const std::int64_t place = below * grid->unit + (grid->neighbour(i, 1, extent) - below) * grid->rest(i);
    if (place * 1024 != (std::int64_t{1024} * taps.first + taps.weight) * grid->unit) return {};
  }
  return grid;
}

inline Term mixed_along(const Resize& resize, const Site& site, Term x, int axis) {
  Shape line{1, 1, 1, 1};
  line[axis] = site.output.shape[axis];
  std::vector<int> positions[2];
  for (int i = 0; i < line[axis]; ++i) {
    positions[0].push_back(linear_taps(resize, site, axis, i).first);
    positions[1].push_back(linear_taps(resize, site, axis, i).second);
  }
  const Term first = taken(x, axis, positions[0]);
  const Term weights =
      constant(x, {ElementType::i32, line}, [&](int i) { return linear_taps(resize, site, axis, i).weight; });
  return first * 1024 + (taken(x, axis, positions[1]) - first) * weights;
}

inline Term map_quantised(const Resize& resize, const QuantisedSite& at) {
  const Site& site = at.site;
  if (resize.interpolation == Interpolation::nearest) return map_layer(resize, site);
  const std::optional<ResizeGrid> rows = find_fixed_grid(resize, site, 1);
  const std::optional<ResizeGrid> columns = find_fixed_grid(resize, site, 2);
  const bool is_native = rows && columns;
  const std::int64_t whole = is_native ? rows->unit * columns->unit : 1 << 20;
  const Term sums =
      is_native ? resized(site[0], {*rows, *columns}, site.output.shape, ResizeMode::bilinear)
                : mixed_along(resize, site, mixed_along(resize, site, converted(site[0], ElementType::i32), 1), 2);
  return rescaled(sums + static_cast<double>(whole * carry_offset(site.output.type)),
                  {.scales = {reciprocal_scale(whole)}, .to = ElementType::i8, .output_zero = at.carried(0)});
}

inline Term map_quantised(Pad pad, const QuantisedSite& at) {
  pad.value = static_cast<float>(at.arguments.stored(pad.value));
  return map_layer(pad, at.site);
}

/// In f32, so it may be a step off.
inline Term map_quantised(const Normalise& layer, const QuantisedSite& at) {
  const Term x = converted(at.steps(0), ElementType::f32);
  const Term squares = larger(reduced(Code::reduce_sum, x * x, layer.axes), scalar(x, 1));
  return at.stored(nearest_steps(x * unary(Code::rsqrt, squares) * (1.0 / at.arguments.output_scale()), Ties::away));
}

inline Term map_quantised(const RunningProduct& /*layer*/, const QuantisedSite& /*at*/) { fail(no_integer_product); }

constexpr const char* limitation(const Quantised& layer, InputInfos inputs) {
  if (layer.is<RunningProduct>()) return no_integer_product;
  const bool is_long = layer.is<Softmax>() && inputs[0].shape[layer.as<Softmax>().axis] > longest_quantised_softmax;
  return is_long ? "the total of an 8-bit softmax of over 4,095 values may not fit TOSA's i32" : nullptr;
}

inline Term map_layer(const Quantised& layer, const Site& site) {
  const QuantisedSite at{layer, site};
  return layer.layer.visit([&](const auto& inner) { return map_quantised(inner, at); });
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
