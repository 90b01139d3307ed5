// The mapping of elementwise operations. Most that TOSA lacks are formulas over those that it has.
#pragma once

#include <limits>
#include <numbers>
#include <optional>

#include "ingot/formats/tosa/mapping/wrapping.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

INGOT_HIDDEN inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// POW is not defined for every operand, and this is.
inline Term square_root(Term x) { return unary(Code::reciprocal, unary(Code::rsqrt, x)); }

/// exp(x) - 1 and log(1 + x), without the loss of digits near 0.
inline Term exp_less_one(Term x) { return unary(Code::tanh, x * 0.5) * (unary(Code::exp, x) + 1); }
inline Term log_of_one_plus(Term x) {
  const Term sum = x + 1;
  return chosen(equal(sum, 1), x, unary(Code::log, sum) * (x / (sum - 1)));
}

inline Term with_sign_of(Term source, Term x) { return chosen(is_negative(source), -x, x); }
inline Term truncated(Term x) { return chosen(is_negative(x), unary(Code::ceil, x), unary(Code::floor, x)); }
inline Term is_odd(Term whole) { return equal(whole - unary(Code::floor, whole * 0.5) * 2, 1); }

inline Term rounded_to_even(Term x) {
  const Term below = unary(Code::floor, x);
  const Term rest = x - below;
  return chosen(either(greater(rest, 0.5), both(equal(rest, 0.5), is_odd(below))), below + 1, below);
}

/// The angle of a point on the unit circle. Adding sin(angle - guess) cubes a guess's error, so from within a right
/// angle four steps give every digit.
inline Term angle_of(Term sine, Term cosine) {
  Term angle = chosen(is_negative(cosine), with_sign_of(sine, scalar(sine, std::numbers::pi)) - sine, sine);
  for (int step = 1; step < 4; ++step) {
    angle = angle + (sine * unary(Code::cos, angle) - cosine * unary(Code::sin, angle));
  }
  return angle;
}

inline Term arc_tangent(Term rise, Term run) {
  constexpr double huge = 1e37;
  rise = clamped(rise, -huge, huge);
  run = clamped(run, -huge, huge);
  const Term longest = larger(magnitude(rise), magnitude(run));
  const Term shrink = unary(Code::reciprocal, longest);
  const Term y = rise * shrink;
  const Term x = run * shrink;
  const Term scale = unary(Code::rsqrt, x * x + y * y);
  return chosen(equal(longest, 0), longest, angle_of(y * scale, x * scale));
}

inline Term area_sine(Term x) {
  const Term size = magnitude(x);
  const Term square = x * x;
  const Term moderate = log_of_one_plus(size + square / (square_root(square + 1) + 1));
  return with_sign_of(x, chosen(greater(size, 1e9), unary(Code::log, size) + std::numbers::ln2, moderate));
}

inline Term power(Term x, Term y) {
  if (const TensorData exponent = y.values(); exponent && exponent.info().size() == 1) {
    const Term base = with_rank(x, std::max(x.shape().rank, y.shape().rank));
    if (exponent.values()[0] == 2) return base * base;
    if (exponent.values()[0] == 3) return base * base * base;
  }
  const Term size = unary(Code::exp, y * unary(Code::log, magnitude(x)));
  const Term of_negative =
      chosen(equal(y, unary(Code::floor, y)), chosen(is_odd(y), -size, size), scalar(x, std::nan("")));
  return chosen(either(equal(y, 0), equal(x, 1)), scalar(x, 1), chosen(is_negative(x), of_negative, size));
}

/// floor(x / y). A product with the reciprocal can fall on the wrong side of a whole number, which the rest shows.
inline Term floored_quotient(Term x, Term y) {
  const Term guess = unary(Code::floor, x / y);
  const Term rest = with_sign_of(y, x - guess * y);
  return chosen(is_negative(rest), guess - 1,
                chosen(pointwise(Code::greater_equal, {rest, magnitude(y)}), guess + 1, guess));
}

inline Term real_modulo(Term x, Term y) { return with_sign_of(y, magnitude(x - floored_quotient(x, y) * y)); }

/// INTDIV is not defined for a divisor of 0, for which the layers give 0, nor for the lowest value over -1. Both
/// become products.
inline Term integer_division(Op op, Term x, Term y) {
  const Term is_factor = either(equal(y, 0), equal(y, -1));
  const Term divisor = chosen(is_factor, scalar(y, 1), y);
  const Term dividend = x * chosen(is_factor, y, scalar(y, 1));
  const Term quotient = pointwise(Code::intdiv, {dividend, divisor});
  if (op == Op::divide) return quotient;
  const Term rest = dividend - quotient * divisor;
  if (op == Op::remainder) return rest;
  const Term is_above = both(negation(equal(rest, 0)), differ(is_negative(x), is_negative(y)));
  const Term step = converted(is_above, ElementType::i32);
  return op == Op::modulo ? rest + step * divisor : quotient - step;
}

/// On f32 or i32.
inline Term formula(const Elementwise& layer, Term x, Term y) {
  const bool is_whole = x.type() == ElementType::i32;
  switch (layer.op) {
    case Op::relu: return is_whole ? larger(x, scalar(x, 0)) : clamped(x, 0, infinity);
    case Op::clamp: return clamped(x, layer.alpha, layer.beta);
    case Op::leaky_relu: return chosen(is_negative(x), x * layer.alpha, x);
    case Op::elu: return chosen(is_negative(x), exp_less_one(x) * layer.alpha, x);
    case Op::sigmoid: return unary(Code::sigmoid, x);
    case Op::tanh: return unary(Code::tanh, x);
    case Op::silu: return x * unary(Code::sigmoid, x);
    case Op::gelu: return x * 0.5 * (unary(Code::erf, x * (1 / std::numbers::sqrt2)) + 1);
    case Op::gelu_tanh: return x * unary(Code::sigmoid, x * (x * x * 0.044715 + 1) * std::sqrt(8 / std::numbers::pi));
    case Op::hard_sigmoid: return clamped(x * layer.alpha + layer.beta, 0, 1);
    case Op::hard_swish: return x * clamped(x * (1.0 / 6) + 0.5, 0, 1);
    case Op::softplus: return clamped(x, 0, infinity) + log_of_one_plus(unary(Code::exp, -magnitude(x)));
    case Op::abs: return magnitude(x);
    case Op::negate: return -x;
    case Op::exp: return unary(Code::exp, x);
    case Op::log: return unary(Code::log, x);
    case Op::sqrt: return square_root(x);
    case Op::rsqrt: return unary(Code::rsqrt, x);
    case Op::floor: return unary(Code::floor, x);
    case Op::ceil: return unary(Code::ceil, x);
    case Op::round: return rounded_to_even(x);
    case Op::sign: return chosen(is_negative(x), scalar(x, -1), chosen(greater(x, 0), scalar(x, 1), x));
    case Op::erf: return unary(Code::erf, x);
    case Op::sin: return unary(Code::sin, x);
    case Op::cos: return unary(Code::cos, x);
    case Op::tan: return unary(Code::sin, x) / unary(Code::cos, x);
    case Op::asin: return angle_of(x, square_root((1 - x) * (x + 1)));
    case Op::acos: return angle_of(square_root((1 - x) * (x + 1)), x);
    case Op::atan: return arc_tangent(x, scalar(x, 1));
    case Op::sinh: return (exp_less_one(x) - exp_less_one(-x)) * 0.5;
    case Op::cosh: return (unary(Code::exp, x) + unary(Code::exp, -x)) * 0.5;
    case Op::asinh: return area_sine(x);
    case Op::acosh: return area_sine(square_root(x - 1) * square_root(x + 1));
    case Op::atanh: return (log_of_one_plus(x) - log_of_one_plus(-x)) * 0.5;
    case Op::add: return x + y;
    case Op::subtract: return x - y;
    case Op::multiply: return x * y;
    case Op::divide: return is_whole ? integer_division(layer.op, x, y) : x / y;
    case Op::minimum: return smaller(x, y);
    case Op::maximum: return larger(x, y);
    case Op::pow: return power(x, y);
    case Op::prelu: return chosen(is_negative(x), x * y, x);
    case Op::floor_divide: return is_whole ? integer_division(layer.op, x, y) : floored_quotient(x, y);
    case Op::modulo: return is_whole ? integer_division(layer.op, x, y) : real_modulo(x, y);
    case Op::remainder:
      return is_whole ? integer_division(layer.op, x, y) : with_sign_of(x, real_modulo(magnitude(x), magnitude(y)));
    case Op::atan2: return arc_tangent(x, y);
    case Op::squared_difference: break;
  }
  const Term difference = x - y;
  return difference * difference;
}

/// For the operations on i32 whose plain formula has a sum that can overflow.
inline std::optional<Term> wrapping_formula(Op op, Term x, Term y) {
  if (op == Op::add) return wrapping_sum(x, y);
  if (op == Op::negate) return x * -1;
  if (op == Op::abs) return chosen(is_negative(x), x * -1, x);
  if (op != Op::subtract && op != Op::squared_difference) return std::nullopt;
  const Term difference = wrapping_sum(x, y * -1);
  return op == Op::subtract ? difference : difference * difference;
}

constexpr const char* limitation(const Elementwise& layer, InputInfos inputs) {
  return layer.op == Op::pow && is_integer(inputs[0].type) ? "TOSA has no power of integers" : nullptr;
}

inline Term map_layer(const Elementwise& layer, const Site& site) {
  const ElementType type = site.output.type;
  if (layer.op == Op::clamp && size_of(type) == 1) {
    const auto carried = [&](double bound) { return reference::saturate(bound, type) - carry_offset(type); };
    return clamped(site[0], static_cast<double>(carried(layer.alpha)), static_cast<double>(carried(layer.beta)));
  }
  const Term x = widened(site, 0);
  const Term y = is_binary(layer.op) ? widened(site, 1) : x;
  const std::optional<Term> wrapped = site.may_wrap ? wrapping_formula(layer.op, x, y) : std::nullopt;
  return narrowed(wrapped ? *wrapped : formula(layer, x, y), type);
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
