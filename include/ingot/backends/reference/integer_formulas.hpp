// Reference elementwise operations on integers: exact, wrapping, and defined for every operand.
#pragma once

#include <cstdint>

#include "ingot/backends/reference/values.hpp"
#include "ingot/layers/elementwise.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

struct Division {
  std::int64_t quotient = 0;
  std::int64_t rest = 0;
};

inline Division divide(std::int64_t x, std::int64_t y, ElementType type, bool round_down) {
  const auto a = static_cast<std::uint64_t>(x);
  const auto b = static_cast<std::uint64_t>(y);
  if (y == 0) return {};
  if (type == ElementType::u64) return {static_cast<std::int64_t>(a / b), static_cast<std::int64_t>(a % b)};
  if (y == -1) return {static_cast<std::int64_t>(0 - a), 0};  // The lowest value over -1 would trap.
  if (round_down && x % y != 0 && (x < 0) != (y < 0)) return {x / y - 1, x % y + y};
  return {x / y, x % y};
}

inline std::int64_t power(std::int64_t base, std::int64_t exponent, ElementType type) {
  if (is_less(exponent, 0, type) && base != 1 && base != -1) return 0;
  std::uint64_t result = 1;
  auto square = static_cast<std::uint64_t>(base);
  for (auto bits = static_cast<std::uint64_t>(exponent); bits != 0; bits >>= 1U, square *= square) {
    if ((bits & 1U) != 0) result *= square;
  }
  return static_cast<std::int64_t>(result);
}

inline std::int64_t integer_formula(const Elementwise& layer, std::int64_t x, std::int64_t y, ElementType type) {
  const auto a = static_cast<std::uint64_t>(x);
  const auto b = static_cast<std::uint64_t>(y);
  const bool negative = is_less(x, 0, type);
  switch (layer.op) {
    case Op::relu: return negative ? 0 : x;
    case Op::clamp: {
      const std::int64_t low = saturate(layer.alpha, type);
      const std::int64_t high = saturate(layer.beta, type);
      return is_less(x, low, type) ? low : is_less(high, x, type) ? high : x;
    }
    case Op::abs: return static_cast<std::int64_t>(negative ? 0 - a : a);
    case Op::negate: return static_cast<std::int64_t>(0 - a);
    case Op::sign: return negative ? -1 : x != 0 ? 1 : 0;
    case Op::add: return static_cast<std::int64_t>(a + b);
    case Op::subtract: return static_cast<std::int64_t>(a - b);
    case Op::multiply: return static_cast<std::int64_t>(a * b);
    case Op::divide: return divide(x, y, type, false).quotient;
    case Op::floor_divide: return divide(x, y, type, true).quotient;
    case Op::remainder: return divide(x, y, type, false).rest;
    case Op::modulo: return divide(x, y, type, true).rest;
    case Op::minimum: return is_less(x, y, type) ? x : y;
    case Op::maximum: return is_less(x, y, type) ? y : x;
    case Op::pow: return power(x, y, type);
    case Op::prelu: return static_cast<std::int64_t>(negative ? a * b : a);
    default: return static_cast<std::int64_t>((a - b) * (a - b));
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
