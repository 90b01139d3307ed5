// Each elementwise operation on i32 and i64 as an OpenCL C expression over the longs `a` and `b`.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "ingot/layers/cast.hpp"
#include "ingot/layers/elementwise.hpp"
#include "ingot/layers/logic.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// The value wrapped into an integer type.
inline std::string wrapped(const std::string& value, ElementType type) {
  if (type == ElementType::i64) return value;
  if (type == ElementType::u8) return "(" + value + ") & 255";
  return "wrap_signed(" + value + ", " + std::to_string(64 - 8 * size_of(type)) + ")";
}

/// A real as `Cast` makes it an i32 or an i64.
inline std::string saturated_literal(double value, ElementType type) {
  constexpr double end = 0x1p63;
  if (std::isnan(value)) return "0L";
  if (type == ElementType::i32) value = std::clamp(value, -0x1p31, 0x1p31 - 1);
  if (value >= end) return "LONG_MAX";
  return value <= -end ? "LONG_MIN" : std::to_string(static_cast<std::int64_t>(value)) + "L";
}

inline std::string unwrapped_formula(const Elementwise& layer, ElementType type) {
  switch (layer.op) {
    case Op::relu: return "max(a, 0L)";
    case Op::clamp:
      return "limit(a, " + saturated_literal(layer.alpha, type) + ", " + saturated_literal(layer.beta, type) + ")";
    case Op::abs: return "as_long(abs(a))";
    case Op::negate: return "wrapping_difference(0, a)";
    case Op::sign: return "limit(a, -1, 1)";
    case Op::add: return "wrapping_sum(a, b)";
    case Op::subtract: return "wrapping_difference(a, b)";
    case Op::multiply: return "wrapping_product(a, b)";
    case Op::divide: return "truncated_quotient(a, b)";
    case Op::floor_divide: return "truncated_quotient(a, b) - truncates_upwards(a, b)";
    case Op::remainder: return "truncated_rest(a, b)";
    case Op::modulo: return "truncated_rest(a, b) + (truncates_upwards(a, b) ? b : 0)";
    case Op::minimum: return "min(a, b)";
    case Op::maximum: return "max(a, b)";
    case Op::pow: return "whole_power(a, b)";
    case Op::prelu: return "a < 0 ? wrapping_product(a, b) : a";
    default: return "wrapping_product(wrapping_difference(a, b), wrapping_difference(a, b))";
  }
}

inline std::string index_formula(const Elementwise& layer, ElementType type) {
  return wrapped(unwrapped_formula(layer, type), type);
}

inline std::string index_formula(const Bitwise& layer, ElementType type) {
  constexpr const char* formulas[] = {"~a", "a & b", "a | b", "a ^ b", "shifted_left(a, b)", "shifted_right(a, b)"};
  return wrapped(formulas[static_cast<int>(layer.op)], type);
}

/// Of `b`. Loading a real has truncated and saturated it to a long.
inline std::string index_formula(const Cast& layer, ElementType from) {
  if (layer.to == ElementType::boolean) return "b != 0";
  return from == ElementType::f32 && layer.to == ElementType::i32 ? "limit(b, INT_MIN, INT_MAX)"
                                                                  : wrapped("b", layer.to);
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
