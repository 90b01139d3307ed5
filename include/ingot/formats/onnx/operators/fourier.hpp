// ONNX's Fourier transforms, as products with constant matrices, and their window functions.
#pragma once

#include <algorithm>
#include <numbers>
#include <string>
#include <vector>

#include "ingot/formats/onnx/operators/common.hpp"

namespace ingot::detail::onnx {

/// A transform's matrix grows with the square of its length.
inline constexpr int longest_transform = 4096;

struct Transform {
  int length = 1;
  int taken = 1;     ///< How many positions of the input it reads.
  int bins = 1;      ///< How many it gives.
  int parts_in = 1;  ///< 1 for real numbers, 2 for complex ones.
  int parts_out = 2;
  bool inverse = false;
};

/// The transform without its scale, as f32 [bins, parts out, taken, parts in].
inline NodeId fourier_matrix(ModelBuilder& model, const Transform& transform) {
  const int length = transform.length;
  if (length < 1 || length > longest_transform) {
    fail("the length of a transform must be from 1 to " + std::to_string(longest_transform));
  }
  if (transform.parts_in != 1 && transform.parts_in != 2) fail("the last axis must hold one or two parts of a number");
  // Every entry is a cosine, since an imaginary part is a quarter turn. Angles are in 4 * length steps to the turn.
  const NodeId steps = model.add(Iota{4 * length, ElementType::f64}, {});
  const NodeId cosines = apply(model, Op::cos, scaled(model, steps, std::numbers::pi / (2 * length)));
  const NodeId phases = apply(model, Op::multiply, positions_along(model, transform.bins, 0, 4),
                              scaled(model, positions_along(model, transform.taken, 2, 4), transform.inverse ? 4 : -4));
  const NodeId quarters = apply(model, Op::subtract, positions_along(model, transform.parts_in, 3, 4),
                                positions_along(model, transform.parts_out, 1, 4));
  const NodeId angles = apply(model, Op::add, phases, scaled(model, quarters, length));
  return model.add(Gather{}, {cast(model, cosines, ElementType::f32),
                              apply(model, Op::modulo, angles, number(model, 4 * length, angles))});
}

/// How often each of the first bins of a real signal's spectrum stands in the whole of it, as [taken, 1].
inline NodeId mirrored_bins(ModelBuilder& model, const Transform& transform) {
  std::vector<float> counts(transform.taken, 2);
  counts.front() = 1;
  if (2 * (transform.taken - 1) == transform.length) counts.back() = 1;
  return model.constant(TensorData(Shape{transform.taken, 1}, counts));
}

inline NodeId discrete_fourier_transform(Call& call) {
  ModelBuilder& model = call.model;
  const Shape shape = call.shape(0);
  const int axis = checked_axis(call.opset < 20 ? call.integer("axis", 1)
                                : call.has(2)   ? call.integer_at(2, "axis")
                                                : -2,
                                shape.rank);
  if (axis == shape.rank - 1 || shape.size() == 0) fail("the axis must be one of the signal's, which cannot be empty");
  const bool inverse = call.flag("inverse");
  const bool is_onesided = call.flag("onesided");
  const bool gives_reals = inverse && is_onesided;
  const int length = to_int(call.has(1)   ? call.integer_at(1, "dft_length")
                            : gives_reals ? 2 * (shape[axis] - std::int64_t{1})
                                          : shape[axis]);
  const Transform transform{.length = length,
                            .taken = std::min(shape[axis], gives_reals ? length / 2 + 1 : length),
                            .bins = is_onesided && !inverse ? length / 2 + 1 : length,
                            .parts_in = shape[-1],
                            .parts_out = gives_reals ? 1 : 2,
                            .inverse = inverse};
  NodeId matrix = fourier_matrix(model, transform);
  if (inverse) matrix = scaled(model, matrix, 1.0 / length);
  if (gives_reals) matrix = apply(model, Op::multiply, matrix, mirrored_bins(model, transform));

  const int outer = shape.around(axis).outer;
  const int depth = transform.taken * transform.parts_in;
  NodeId x =
      model.reshape(part(model, call.input(0), axis, 0, transform.taken), {outer, transform.taken, -1, shape[-1]});
  x = model.reshape(model.transpose(x, {0, 2, 1, 3}), {-1, depth});
  NodeId y = model.add(MatMul{.transpose_b = true}, {x, model.reshape(matrix, {-1, depth})});
  y = model.transpose(model.reshape(y, {outer, -1, transform.bins, transform.parts_out}), {0, 2, 1, 3});
  Shape result = shape;
  result[axis] = transform.bins;
  result[-1] = transform.parts_out;
  return model.reshape(y, result);
}

/// A strided convolution, whose filters hold the window.
inline NodeId short_time_fourier_transform(Call& call) {
  ModelBuilder& model = call.model;
  const Shape shape = call.shape(0);
  if (shape.rank < 2 || shape.rank > 3) fail("the signal must be [batch, length, 1 or 2]");
  const int parts = shape.rank == 2 ? 1 : shape[2];
  const int length = to_int(call.has(3)   ? call.integer_at(3, "frame_length")
                            : call.has(2) ? call.shape(2).size()
                                          : shape[1]);
  const int bins = call.flag("onesided", true) ? length / 2 + 1 : length;
  NodeId filter = fourier_matrix(model, {length, length, bins, parts});
  if (call.has(2)) {
    if (call.shape(2) != Shape{length}) fail("the window must be as long as a frame");
    filter = apply(model, Op::multiply, filter, along_axis(model, cast(model, call.input(2), ElementType::f32), 2, 4));
  }
  const Conv1d layer{
      .filters = 2 * bins, .kernel = length, .stride = to_int(call.integer_at(1, "frame_step")), .bias = false};
  const NodeId y = model.add(layer, {model.reshape(call.input(0), {shape[0], shape[1], parts}),
                                     model.reshape(filter, {2 * bins, length, parts})});
  return model.reshape(y, {shape[0], -1, bins, 2});
}

/// The window `mean - first * cos(angle) + second * cos(2 * angle)`.
inline NodeId cosine_window(Call& call, double mean, double first, double second) {
  ModelBuilder& model = call.model;
  const int size = to_int(call.integer_at(0, "size"));
  const int period = call.flag("periodic", true) ? size : size - 1;
  if (period < 1) fail("the window is too short");
  const NodeId angles = scaled(model, model.add(Iota{size, ElementType::f64}, {}), 2 * std::numbers::pi / period);
  const NodeId waves =
      apply(model, Op::subtract, scaled(model, apply(model, Op::cos, scaled(model, angles, 2)), second),
            scaled(model, apply(model, Op::cos, angles), first));
  return cast(model, apply(model, Op::add, waves, number(model, mean, waves)),
              computed_as(element_type_from(call.integer("output_datatype", 1))));
}

inline NodeId hann_window(Call& call) { return cosine_window(call, 0.5, 0.5, 0); }
inline NodeId hamming_window(Call& call) {
  if (call.opset < 29) return cosine_window(call, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(call, call.real("alpha", 0.54F), call.real("beta", 0.46F), 0);
}
inline NodeId blackman_window(Call& call) { return cosine_window(call, 0.42, 0.5, 0.08); }

}  // namespace ingot::detail::onnx
