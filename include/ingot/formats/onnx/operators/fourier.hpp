// ONNX's Fourier transforms and their window functions.
#pragma once

#include <algorithm>
#include <numbers>
#include <numeric>

#include "ingot/formats/import/fourier.hpp"
#include "ingot/formats/onnx/operators/common.hpp"

namespace ingot::inline INGOT_ABI::detail::onnx {

inline NodeId discrete_fourier_transform(Call& call) {
  ModelBuilder& model = call.model;
  const Shape shape = call.shape(0);
  const int axis = checked_axis(call.opset < 20 ? call.integer("axis", 1)
                                : call.has(2)   ? call.integer_at(2, "axis")
                                                : -2,
                                shape.rank);
  if (axis == shape.rank - 1 || shape.has_size(0)) fail("the axis must be one of the signal's, which cannot be empty");
  const bool inverse = call.flag("inverse");
  const bool is_onesided = call.flag("onesided");
  const bool gives_reals = inverse && is_onesided;
  const Amount given = model.extent(call.input(0), axis);
  const Amount length = call.has(1) ? call.amount_at(1, "dft_length") : gives_reals ? 2 * (given - 1) : given;
  const shorthand::Transform transform{.length = length,
                                       .taken = smaller(given, gives_reals ? length / 2 + 1 : length),
                                       .bins = is_onesided && !inverse ? length / 2 + 1 : length,
                                       .parts_in = model.extent(call.input(0), -1),
                                       .parts_out = gives_reals ? 1 : 2,
                                       .inverse = inverse};
  return fourier_transform(model, call.input(0), axis, transform);
}

/// The frames [batch, count, length, parts] of a signal [batch, samples, parts], gathered in the longest runs that they
/// share.
inline NodeId frames_of(ModelBuilder& model, NodeId signal, const Amount& length, const Amount& step) {
  const Shape shape = model.shape(signal);
  const Amount samples = model.extent(signal, 1);
  model.require_at_least(step, 1, "the step must be at least 1");
  model.require_at_least(samples, length, "the signal must hold a frame");
  const Amount run = length.is_open() || step.is_open() ? 1 : std::gcd(length.fixed(), step.fixed());
  const Amount count = (samples - length) / step + 1;
  signal = model.reshape(part(model, signal, 1, 0, samples / run * run),
                         {shape.at(0), samples / run, run * model.extent(signal, 2)});
  const NodeId starts = multiplied(model, positions_along(model, count, 0, 2), smaller(step / run, samples));
  const NodeId places = apply(model, Op::add, starts, positions_along(model, length / run, 0, 1));
  return model.reshape(model.add(Gather{1}, {signal, places}), {shape.at(0), count, length, shape.at(2)});
}

/// For short frames it is a strided convolution, whose filters hold the window.
inline NodeId short_time_fourier_transform(Call& call) {
  ModelBuilder& model = call.model;
  const Shape shape = call.shape(0);
  if (shape.rank < 2 || shape.rank > 3) fail("the signal must be [batch, length, 1 or 2]");
  const Amount parts = model.count(call.input(0), 2, shape.rank);
  const Amount samples = model.extent(call.input(0), 1);
  const Amount length = call.has(2)   ? model.count(call.input(2))
                        : call.has(3) ? call.amount_at(3, "frame_length")
                                      : samples;
  const Amount step = call.amount_at(1, "frame_step");
  const Amount bins = call.flag("onesided", true) ? length / 2 + 1 : length;
  const shorthand::Transform transform{length, length, bins, parts};
  if (call.has(2)) {
    model.require_shape(call.input(2), {call.has(3) ? call.amount_at(3, "frame_length") : length},
                        "the window must be as long as a frame");
  }
  const auto windowed = [&](NodeId x) {
    return call.has(2) ? apply(model, Op::multiply, x, along_axis(model, call.input(2), 2, 4)) : x;
  };
  const NodeId signal = model.reshape(call.input(0), {shape.at(0), samples, parts});
  if (is_factored(transform))
    return fourier_transform(model, windowed(frames_of(model, signal, length, step)), 2, transform);
  const NodeId filter = windowed(fourier_matrix(model, transform, model.type(signal)));
  NodeId y = absent;
  if (length.is_open() || step.is_open() || parts.is_open()) {
    const NodeId frames = frames_of(model, signal, length, step);
    y = model.add(MatMul{.transpose_b = true},
                  {model.reshape(frames, {shape.at(0), model.extent(frames, 1), length * parts}),
                   model.reshape(filter, {2 * bins, length * parts})});
  } else {
    const Conv1d layer{.filters = Extent(2 * bins), .kernel = Extent(length), .stride = Extent(step), .bias = false};
    y = model.add(layer, {signal, model.reshape(filter, {2 * bins, length, parts})});
  }
  return model.reshape(y, {shape.at(0), model.extent(y, 1), bins, 2});
}

/// The window `mean - first * cos(angle) + second * cos(2 * angle)`.
inline NodeId cosine_window(Call& call, double mean, double first, double second) {
  ModelBuilder& model = call.model;
  const Amount size = call.amount_at(0, "size");
  const Amount period = call.flag("periodic", true) ? size : size - 1;
  model.require_at_least(period, 1, "the window is too short");
  const NodeId angles = scaled(model, model.add(Iota{size, ElementType::f64}, {}), 2 * std::numbers::pi, period);
  const NodeId waves =
      apply(model, Op::subtract, scaled(model, apply(model, Op::cos, scaled(model, angles, 2)), second),
            scaled(model, apply(model, Op::cos, angles), first));
  return call.halves.converted(apply(model, Op::add, waves, number(model, mean, waves)),
                               element_type_from(call.integer("output_datatype", 1)));
}

inline NodeId hann_window(Call& call) { return cosine_window(call, 0.5, 0.5, 0); }
inline NodeId hamming_window(Call& call) {
  if (call.opset < 29) return cosine_window(call, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(call, call.real("alpha", 0.54F), call.real("beta", 0.46F), 0);
}
inline NodeId blackman_window(Call& call) { return cosine_window(call, 0.42, 0.5, 0.08); }

}  // namespace ingot::inline INGOT_ABI::detail::onnx
