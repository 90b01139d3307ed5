// Reference elementwise operations.
#pragma once

#include <cmath>
#include <functional>
#include <numbers>

#include "ingot/backends/reference/integer_formulas.hpp"
#include "ingot/backends/reference/rows.hpp"
#include "ingot/backends/reference/values.hpp"
#include "ingot/layers/elementwise.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

/// NaN stays NaN.
inline double limit(double x, double low, double high) { return x < low ? low : x > high ? high : x; }

/// The result has the sign of `y`, even if it is zero.
inline double modulo(double x, double y) {
  const double rest = std::fmod(x, y);
  return rest == 0 ? std::copysign(0.0, y) : (x < 0) != (y < 0) ? rest + y : rest;
}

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
    case Op::floor: return std::floor(x);
    case Op::ceil: return std::ceil(x);
    case Op::round: return std::nearbyint(x);
    case Op::sign: return x < 0 ? -1 : x > 0 ? 1 : x;
    case Op::erf: return std::erf(x);
    case Op::sin: return std::sin(x);
    case Op::cos: return std::cos(x);
    case Op::tan: return std::tan(x);
    case Op::asin: return std::asin(x);
    case Op::acos: return std::acos(x);
    case Op::atan: return std::atan(x);
    case Op::sinh: return std::sinh(x);
    case Op::cosh: return std::cosh(x);
    case Op::asinh: return std::asinh(x);
    case Op::acosh: return std::acosh(x);
    case Op::atanh: return std::atanh(x);
    case Op::add: return x + y;
    case Op::subtract: return x - y;
    case Op::multiply: return x * y;
    case Op::divide: return x / y;
    case Op::minimum: return x < y || std::isnan(x) ? x : y;
    case Op::maximum: return x > y || std::isnan(x) ? x : y;
    case Op::pow: return std::pow(x, y);
    case Op::prelu: return x < 0 ? x * y : x;
    case Op::floor_divide: return std::floor(x / y);
    case Op::modulo: return modulo(x, y);
    case Op::remainder: return std::fmod(x, y);
    case Op::atan2: return std::atan2(x, y);
    case Op::squared_difference: break;
  }
  return (x - y) * (x - y);
}

/// Sets `output[at]` to the operation on `x[i]` and `y[j]`.
inline void apply(const Elementwise& layer, const TensorRef& x, std::int64_t i, const TensorRef& y, std::int64_t j,
                  const OutputRef& output, std::int64_t at) {
  if (layer.op == Op::floor_divide && output.info.type == ElementType::f32) {
    output.as()[at] = std::floor(x.as()[i] / y.as()[j]);  // The quotient's rounding is part of the definition.
  } else if (is_real(output.info.type)) {
    store_real(output, at, formula(layer, load_real(x, i), load_real(y, j)));
  } else {
    store_integer(output, at, integer_formula(layer, load_integer(x, i), load_integer(y, j), output.info.type));
  }
}

inline void evaluate(const Elementwise& layer, Inputs inputs, const OutputRef& output) {
  const TensorRef& x = inputs.front();
  const TensorRef& y = inputs.back();
  // Folding weights is mostly these four. They round once, so in f32 they give the same as by way of double.
  const auto in_f32 = [&](auto operation) {
    for_each_element(inputs, output.shape(),
                     [=, a = x.as(), b = y.as(), out = output.as()](auto at, auto i, auto j, auto) {
                       out[at] = operation(a[i], b[j]);
                     });
  };
  if (output.info.type == ElementType::f32) {
    if (layer.op == Op::add) return in_f32(std::plus());
    if (layer.op == Op::subtract) return in_f32(std::minus());
    if (layer.op == Op::multiply) return in_f32(std::multiplies());
    if (layer.op == Op::divide) return in_f32(std::divides());
  }
  for_each_element(inputs, output.shape(),
                   [&](auto at, auto i, auto j, auto) { apply(layer, x, i, y, j, output, at); });
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
