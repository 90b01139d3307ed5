// The typed builder's activations and unary maths.
#pragma once

#include "ingot/builder/tensor.hpp"
#include "ingot/graph/composites/activation.hpp"

namespace ingot::inline INGOT_ABI {

/// `max(x, 0)`.
constexpr auto relu(AnyTensor auto x) { return add_layer<Elementwise{Op::relu}>(*x.graph, {}, x); }

/// `1 / (1 + exp(-x))`.
constexpr auto sigmoid(AnyTensor auto x) { return add_layer<Elementwise{Op::sigmoid}>(*x.graph, {}, x); }

/// The hyperbolic tangent.
constexpr auto tanh(AnyTensor auto x) { return add_layer<Elementwise{Op::tanh}>(*x.graph, {}, x); }

/// `x * sigmoid(x)`, also called swish.
constexpr auto silu(AnyTensor auto x) { return add_layer<Elementwise{Op::silu}>(*x.graph, {}, x); }

/// GELU in its exact form, with `erf`.
constexpr auto gelu(AnyTensor auto x) { return add_layer<Elementwise{Op::gelu}>(*x.graph, {}, x); }

/// GELU's tanh approximation.
constexpr auto gelu_tanh(AnyTensor auto x) { return add_layer<Elementwise{Op::gelu_tanh}>(*x.graph, {}, x); }

/// `x * relu6(x + 3) / 6`.
constexpr auto hard_swish(AnyTensor auto x) { return add_layer<Elementwise{Op::hard_swish}>(*x.graph, {}, x); }

/// `log(1 + exp(x))`.
constexpr auto softplus(AnyTensor auto x) { return add_layer<Elementwise{Op::softplus}>(*x.graph, {}, x); }

/// The magnitude.
constexpr auto abs(AnyTensor auto x) { return add_layer<Elementwise{Op::abs}>(*x.graph, {}, x); }

/// The exponential.
constexpr auto exp(AnyTensor auto x) { return add_layer<Elementwise{Op::exp}>(*x.graph, {}, x); }

/// The natural logarithm.
constexpr auto log(AnyTensor auto x) { return add_layer<Elementwise{Op::log}>(*x.graph, {}, x); }

/// The square root.
constexpr auto sqrt(AnyTensor auto x) { return add_layer<Elementwise{Op::sqrt}>(*x.graph, {}, x); }

/// `1 / sqrt(x)`.
constexpr auto rsqrt(AnyTensor auto x) { return add_layer<Elementwise{Op::rsqrt}>(*x.graph, {}, x); }

/// The negation.
constexpr auto operator-(AnyTensor auto x) { return add_layer<Elementwise{Op::negate}>(*x.graph, {}, x); }

/// `x` limited to [0, 6].
constexpr auto relu6(AnyTensor auto x) { return add_layer<Elementwise{Op::clamp, 0, 6}>(*x.graph, {}, x); }

/// `x` limited to [Low, High].
template <auto Low, auto High>
constexpr auto clamp(AnyTensor auto x) {
  return add_layer<Elementwise{Op::clamp, float(Low), float(High)}>(*x.graph, {}, x);
}

/// `x < 0 ? Slope * x : x`.
template <auto Slope = 0.01F>
constexpr auto leaky_relu(AnyTensor auto x) {
  return add_layer<Elementwise{Op::leaky_relu, float(Slope)}>(*x.graph, {}, x);
}

/// `x < 0 ? Alpha * (exp(x) - 1) : x`.
template <auto Alpha = 1.0F>
constexpr auto elu(AnyTensor auto x) {
  return add_layer<Elementwise{Op::elu, float(Alpha)}>(*x.graph, {}, x);
}

/// `Slope * x + Offset` limited to [0, 1]. The defaults are PyTorch's.
template <auto Slope = 1.0F / 6, auto Offset = 0.5F>
constexpr auto hard_sigmoid(AnyTensor auto x) {
  return add_layer<Elementwise{Op::hard_sigmoid, float(Slope), float(Offset)}>(*x.graph, {}, x);
}

/// The self-normalising ELU, with its standard constants.
constexpr auto selu(AnyTensor auto x) {
  return add_layer<Activation{Curve::selu, 1.6732632F, 1.050701F}>(*x.graph, {}, x);
}

/// `x < 0 ? Alpha * (exp(x / Alpha) - 1) : x`.
template <auto Alpha = 1.0F>
constexpr auto celu(AnyTensor auto x) {
  return add_layer<Activation{Curve::celu, float(Alpha)}>(*x.graph, {}, x);
}

/// `x / (1 + abs(x))`.
constexpr auto softsign(AnyTensor auto x) { return add_layer<Activation{Curve::softsign}>(*x.graph, {}, x); }

/// `x * tanh(softplus(x))`.
constexpr auto mish(AnyTensor auto x) { return add_layer<Activation{Curve::mish}>(*x.graph, {}, x); }

/// `x > Threshold ? x : 0`.
template <auto Threshold = 1.0F>
constexpr auto thresholded_relu(AnyTensor auto x) {
  return add_layer<Activation{Curve::thresholded_relu, float(Threshold)}>(*x.graph, {}, x);
}

/// 0 within `Threshold` of zero, and elsewhere `x` moved towards zero by `Bias`.
template <auto Threshold = 0.5F, auto Bias = 0.0F>
constexpr auto shrink(AnyTensor auto x) {
  return add_layer<Activation{Curve::shrink, float(Threshold), float(Bias)}>(*x.graph, {}, x);
}

}  // namespace ingot::inline INGOT_ABI
