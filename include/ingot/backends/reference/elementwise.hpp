// Reference elementwise operations.
#pragma once

#include <cmath>
#include <numbers>

#include "ingot/layers/elementwise.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::detail::reference {

/// NaN stays NaN.
inline double limit(double x, double low, double high) { return x < low ? low : x > high ? high : x; }

inline double formula(const Elementwise& layer, double x, double y) {
  const double alpha = layer.alpha;
  const double beta = layer.beta;
  switch (layer.op) {
    case Op::relu: return x < 0 ? 0 : x;
    case Op::clamp: return limit(x, alpha, beta);
    case Op::leaky_relu: return x < 0 ? alpha * x : x;
    case Op::elu: return x < 0 ? alpha * std::expm1(x) : x;
    case Op::sigmoid: return 1 / (1 + std::exp(-x));
    case Op::tanh: return std::tanh(x);
    case Op::silu: return x / (1 + std::exp(-x));
    case Op::gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Op::gelu_tanh: return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case Op::hard_sigmoid: return limit(alpha * x + beta, 0, 1);
    case Op::hard_swish: return x * limit(x + 3, 0, 6) / 6;
    case Op::softplus: return x > 0 ? x + std::log1p(std::exp(-x)) : std::log1p(std::exp(x));
    case Op::abs: return std::abs(x);
    case Op::negate: return -x;
    case Op::exp: return std::exp(x);
    case Op::log: return std::log(x);
    case Op::sqrt: return std::sqrt(x);
    case Op::rsqrt: return 1 / std::sqrt(x);
    case Op::add: return x + y;
    case Op::subtract: return x - y;
    case Op::multiply: return x * y;
    case Op::divide: return x / y;
    case Op::minimum: return x < y || std::isnan(x) ? x : y;
    case Op::maximum: return x > y || std::isnan(x) ? x : y;
    case Op::pow: return std::pow(x, y);
    case Op::prelu: return x < 0 ? x * y : x;
    case Op::squared_difference: break;
  }
  return (x - y) * (x - y);
}

inline void evaluate(const Elementwise& layer, Inputs inputs, const OutputRef& output) {
  const Shape& shape = output.shape();
  const TensorRef& first = inputs.front();
  const TensorRef& second = inputs.back();
  const Shape first_strides = broadcast_strides(first.shape(), shape);
  const Shape second_strides = broadcast_strides(second.shape(), shape);
  for (std::int64_t i = 0, size = shape.size(); i < size; ++i) {
    output.as()[i] = static_cast<float>(formula(layer, first.as()[offset_at(i, shape, first_strides)],
                                                second.as()[offset_at(i, shape, second_strides)]));
  }
}

}  // namespace ingot::detail::reference
