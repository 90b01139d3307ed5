// The mapping of convolutions, dense layers and matmul. The same functions serve f32, and i8 with sums in i32.
#pragma once

#include <algorithm>

#include "ingot/formats/tosa/mapping/arithmetic.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

/// The operands of a product. Zero points are as carried.
struct Factors {
  Term x;
  Term weight;
  Term bias;
  int x_zero = 0;
  int weight_zero = 0;

  Terms operands() const { return {x, weight, bias, single(x, x_zero), single(weight, weight_zero)}; }
};

constexpr ElementType sum_type(ElementType type) { return is_real(type) ? ElementType::f32 : ElementType::i32; }

/// TOSA's convolutions always have a bias.
inline Term zero_bias(Term weight) { return filled(weight, {sum_type(weight.type()), {weight.shape()[0]}}, 0); }

inline Factors real_factors(const Site& site) {
  return {site[0], site[1], site.inputs.size() > 2 ? site[2] : zero_bias(site[1])};
}

/// The padding after an axis that the last window just reaches. It is negative if the input is longer than that.
constexpr int needed_after(const WindowAxis& axis) {
  return axis.position(axis.output - 1, axis.kernel - 1) + 1 - axis.input;
}

/// TOSA wants the last window to end where the padded image does. This trims the image and the window to that.
inline Term trimmed(Term image, Window& window, double padding_value) {
  for (const int index : {1, 2}) {
    WindowAxis& axis = index == 1 ? window.rows : window.columns;
    if (axis.input + needed_after(axis) < 1) {  // All windows lie in the padding before the image.
      image = padded_along(image, index, axis.before, 0, padding_value);
      axis.input += std::exchange(axis.before, 0);
    }
    axis.after = std::max(0, needed_after(axis));
    axis.input += std::min(0, needed_after(axis));
  }
  const Shape shape = image.shape();
  return sliced(image, {0, 0, 0, 0}, {shape[0], window.rows.input, window.columns.input, shape[3]});
}

inline Attributes window_attributes(const Window& window, ElementType type) {
  const auto& [rows, columns] = window;
  const auto stride = [](const WindowAxis& axis) {
    return axis.output == 1 ? std::min(axis.stride, longest_window) : axis.stride;
  };
  return {.kernel = {rows.kernel, columns.kernel},
          .stride = {stride(rows), stride(columns)},
          .dilation = {rows.dilation, columns.dilation},
          .pad = {rows.before, rows.after, columns.before, columns.after},
          .accumulator = stored_type_of(sum_type(type))};
}

/// TOSA has no groups, so each is a convolution of its own.
Term by_groups(const Factors& all, int groups, const auto& convolve) {
  const int depth = all.weight.shape()[3];
  const int filters = all.weight.shape()[0] / groups;
  Terms results;
  for (int group = 0; group < groups; ++group) {
    results.push_back(
        convolve(Factors{part(all.x, 3, group * depth, depth), part(all.weight, 0, group * filters, filters),
                         part(all.bias, 0, group * filters, filters), all.x_zero, all.weight_zero}));
  }
  return joined(results, 3);
}

inline Term convolution(const Conv2d& conv, Factors factors) {
  const Shape image = factors.x.shape();
  Window window = conv.window(image);
  factors.x = trimmed(factors.x, window, factors.x_zero);
  const auto convolve = [&](Code code, const Factors& given) {
    const Shape shape{image[0], window.rows.output, window.columns.output, given.bias.shape()[0]};
    return emit(code, given.operands(), {given.bias.type(), shape}, window_attributes(window, given.x.type()));
  };
  if (!conv.is_depthwise(image)) {
    return by_groups(factors, conv.groups, [&](const Factors& group) { return convolve(Code::conv2d, group); });
  }
  const Shape by_channel{image[3], conv.filters / image[3], conv.kernel.height, conv.kernel.width};
  factors.weight = transposed(reshaped(factors.weight, by_channel), {2, 3, 0, 1});
  return convolve(Code::depthwise_conv2d, factors);
}

/// Spreads a filter's taps along axis 1 or 2, with `zero` between them.
inline Term dilated(Term filter, int index, const WindowAxis& axis, int zero) {
  if (axis.dilation == 1) return filter;
  Shape shape = filter.shape();
  const auto [outer, taps, inner] = shape.around(index);
  shape[index] = taps * axis.dilation;
  const Term spread = padded_along(reshaped(filter, {outer, taps, 1, inner}), 2, 0, axis.dilation - 1, zero);
  return part(reshaped(spread, shape), index, 0, axis.span());
}

inline Term transposed_convolution(const TransposedConv2d& conv, Factors factors) {
  const Shape image = factors.x.shape();
  const Window window = conv.window(image);
  Attributes attributes{.stride = {conv.stride.height, conv.stride.width},
                        .accumulator = stored_type_of(factors.bias.type())};
  Shape shape{image[0], 0, 0, conv.filters / conv.groups};
  Shape begin{0, 0, 0, 0};
  for (const int index : {1, 2}) {
    const WindowAxis& axis = index == 1 ? window.rows : window.columns;
    factors.weight = dilated(factors.weight, index, axis, factors.weight_zero);
    // TOSA pads the output by a negative amount to crop it, by less than the kernel. A slice crops the rest.
    const int full = (axis.output - 1) * axis.stride + axis.span();
    const int before = std::max(-axis.before, 1 - axis.span());
    const int after = std::max(axis.input + axis.before - full, 1 - axis.span());
    attributes.pad.insert(attributes.pad.end(), {before, after});
    shape[index] = full + before + after;
    begin[index] = axis.before + before;
  }
  const Term whole = by_groups(factors, conv.groups, [&](const Factors& group) {
    return emit(Code::transpose_conv2d, group.operands(), {group.bias.type(), shape}, attributes);
  });
  return sliced(whole, begin, {image[0], window.rows.input, window.columns.input, conv.filters});
}

/// A dense layer is a convolution of images of one pixel.
inline Term dense_product(Factors factors) {
  Shape shape = factors.x.shape();
  const int units = factors.weight.shape()[0];
  const auto [rows, depth, one] = shape.around(-1);
  factors.x = reshaped(factors.x, {rows, 1, 1, depth});
  factors.weight = reshaped(factors.weight, {units, 1, 1, depth});
  shape[-1] = units;
  return reshaped(convolution({.filters = units, .kernel = 1}, factors), shape);
}

/// MATMUL has exactly one batch axis, which does not broadcast.
inline Term matrix_product(const MatMul& layer, Term a, Term b, const Shape& output, int a_zero = 0, int b_zero = 0) {
  const Shape batch = output.first(output.rank - 2);
  const bool shares_b = b.shape().size(0, b.shape().rank - 2) == 1;
  const auto stacked = [&](Term x, bool transpose, bool is_shared) {
    const Shape matrix{x.shape()[-2], x.shape()[-1]};
    if (!is_shared) x = broadcast_to(x, spliced(batch, batch.rank, batch.rank, matrix));
    x = reshaped(x, spliced(matrix, 0, 0, {is_shared ? 1 : static_cast<int>(batch.size())}));
    return transpose ? transposed(x, {0, 2, 1}) : x;
  };
  a = stacked(a, layer.transpose_a, false);
  b = stacked(b, layer.transpose_b, shares_b);
  if (shares_b) a = reshaped(a, {1, static_cast<int>(a.shape().size(0, 2)), a.shape()[2]});
  const TensorInfo result{sum_type(a.type()), {a.shape()[0], a.shape()[1], b.shape()[2]}};
  return reshaped(emit(Code::matmul, {a, b, single(a, a_zero), single(b, b_zero)}, result), output);
}

inline Term map_layer(const Conv2d& conv, const Site& site) { return convolution(conv, real_factors(site)); }
inline Term map_layer(const TransposedConv2d& conv, const Site& site) {
  return transposed_convolution(conv, real_factors(site));
}
inline Term map_layer(const Dense& /*dense*/, const Site& site) { return dense_product(real_factors(site)); }
inline Term map_layer(const MatMul& layer, const Site& site) {
  return matrix_product(layer, site[0], site[1], site.output.shape);
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
