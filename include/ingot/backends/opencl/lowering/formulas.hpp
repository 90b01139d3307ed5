// Each elementwise operation as an OpenCL C expression over the vectors `a` and `b`.
#pragma once

#include <bit>
#include <cstdint>
#include <string>

#include "ingot/layers/cast.hpp"
#include "ingot/layers/elementwise.hpp"
#include "ingot/layers/logic.hpp"
#include "ingot/layers/quantised.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// By its bits, which is exact, covers infinities and owes nothing to the locale.
inline std::string float_literal(float value) {
  return "as_float(" + std::to_string(std::bit_cast<std::uint32_t>(value)) + "u)";
}

/// Comparisons are used where `fmin`, `fmax` and `clamp` would lose a NaN.
inline std::string formula(const Elementwise& layer) {
  const std::string alpha = float_literal(layer.alpha);
  const std::string beta = float_literal(layer.beta);
  switch (layer.op) {
    case Op::relu: return "a < 0.0f ? (Vector)0.0f : a";
    case Op::clamp: return "limit(a, " + alpha + ", " + beta + ")";
    case Op::leaky_relu: return "a < 0.0f ? " + alpha + " * a : a";
    case Op::elu: return "a < 0.0f ? " + alpha + " * expm1(a) : a";
    case Op::sigmoid: return "1.0f / (1.0f + exp(-a))";
    case Op::tanh: return "tanh(a)";
    case Op::silu: return "a / (1.0f + exp(-a))";
    case Op::gelu: return "gelu(a)";
    case Op::gelu_tanh: return "a / (1.0f + exp(-1.5957691216f * (a + 0.044715f * a * a * a)))";  // tanh as a sigmoid
    case Op::hard_sigmoid: return "limit(" + alpha + " * a + " + beta + ", 0.0f, 1.0f)";
    case Op::hard_swish: return "a * limit(a + 3.0f, 0.0f, 6.0f) * (1.0f / 6.0f)";
    case Op::softplus: return "fmax(a, 0.0f) + log1p(exp(-fabs(a)))";
    case Op::abs: return "fabs(a)";
    case Op::negate: return "-a";
    case Op::exp: return "exp(a)";
    case Op::log: return "log(a)";
    case Op::sqrt: return "sqrt(a)";
    case Op::rsqrt: return "rsqrt(a)";
    case Op::floor: return "floor(a)";
    case Op::ceil: return "ceil(a)";
    case Op::round: return "rint(a)";
    case Op::sign: return "isnan(a) ? a : sign(a)";
    case Op::erf: return "erf(a)";
    case Op::sin: return "sin(a)";
    case Op::cos: return "cos(a)";
    case Op::tan: return "tan(a)";
    case Op::asin: return "asin(a)";
    case Op::acos: return "acos(a)";
    case Op::atan: return "atan(a)";
    case Op::sinh: return "sinh(a)";
    case Op::cosh: return "cosh(a)";
    case Op::asinh: return "asinh(a)";
    case Op::acosh: return "acosh(a)";
    case Op::atanh: return "atanh(a)";
    case Op::add: return "a + b";
    case Op::subtract: return "a - b";
    case Op::multiply: return "a * b";
    case Op::divide: return "quotient(a, b)";
    case Op::minimum: return "(a < b) | isnan(a) ? a : b";
    case Op::maximum: return "(a > b) | isnan(a) ? a : b";
    case Op::pow: return "pow(a, b)";
    case Op::prelu: return "a < 0.0f ? a * b : a";
    case Op::floor_divide: return "floor(quotient(a, b))";
    case Op::modulo:
      return "copysign(((fmod(a, b) != 0.0f) & ((a < 0.0f) != (b < 0.0f))) ? fmod(a, b) + b : fmod(a, b), b)";
    case Op::remainder: return "fmod(a, b)";
    case Op::atan2: return "atan2(a, b)";
    case Op::squared_difference: break;
  }
  return "(a - b) * (a - b)";
}

/// Of `b`. Storing a byte truncates and saturates.
inline std::string formula(const Cast& layer) {
  if (layer.to == ElementType::boolean) return "b != 0.0f ? (Vector)1.0f : (Vector)0.0f";
  return is_byte(layer.to) ? "isnan(b) ? (Vector)0.0f : b" : "b";
}

/// On bool.
inline std::string formula(const Bitwise& layer) {
  constexpr const char* tests[] = {"a == 0.0f", "(a != 0.0f) & (b != 0.0f)", "(a != 0.0f) | (b != 0.0f)",
                                   "(a != 0.0f) ^ (b != 0.0f)"};
  return std::string("(") + tests[static_cast<int>(layer.op)] + ") ? (Vector)1.0f : (Vector)0.0f";
}

inline std::string formula(const Compare& layer) {
  constexpr const char* operators[] = {"==", "!=", "<", "<=", ">", ">="};
  return std::string("a ") + operators[static_cast<int>(layer.relation)] + " b ? (Vector)1 : (Vector)0";
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
