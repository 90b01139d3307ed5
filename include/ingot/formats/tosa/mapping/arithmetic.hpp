// TOSA's elementwise operators and reductions, with operands brought to one rank.
#pragma once

#include <cstdint>
#include <vector>

#include "ingot/formats/tosa/mapping/moves.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

inline Term unary(Code code, Term x) { return emit(code, {x}, x.info()); }

/// An operator whose operands broadcast. Its result has the type of the last.
inline Term pointwise(Code code, Terms operands, const Attributes& attributes = {}, const Terms& more = {}) {
  TensorInfo result{operands.back().type(), {}};
  for (const Term operand : operands) result.shape = broadcast(result.shape, operand.shape());
  for (Term& operand : operands) operand = with_rank(operand, result.shape.rank);
  if (code == Code::equal || code == Code::greater || code == Code::greater_equal) result.type = ElementType::boolean;
  operands.insert(operands.end(), more.begin(), more.end());
  return emit(code, operands, result, attributes);
}

/// For i32, the product over 2^shift, with halves rounded up.
inline Term product(Term x, Term y, int shift) {
  return pointwise(Code::mul, {x, y}, {}, {filled(x, {ElementType::i8, {1}}, shift)});
}

inline Term operator+(Term x, Term y) { return pointwise(Code::add, {x, y}); }
inline Term operator-(Term x, Term y) { return pointwise(Code::sub, {x, y}); }
inline Term operator*(Term x, Term y) { return product(x, y, 0); }
inline Term operator/(Term x, Term y) { return x * unary(Code::reciprocal, y); }
inline Term operator-(Term x) { return emit(Code::negate, {x, single(x), single(x)}, x.info()); }
inline Term operator+(Term x, double y) { return y == 0 ? x : x + scalar(x, y); }
inline Term operator-(Term x, double y) { return x + -y; }
inline Term operator-(double x, Term y) { return scalar(y, x) - y; }
inline Term operator*(Term x, double y) { return y == 1 ? x : x * scalar(x, y); }

inline Term equal(Term x, Term y) { return pointwise(Code::equal, {x, y}); }
inline Term equal(Term x, double y) { return equal(x, scalar(x, y)); }
inline Term greater(Term x, Term y) { return pointwise(Code::greater, {x, y}); }
inline Term greater(Term x, double y) { return greater(x, scalar(x, y)); }
inline Term is_negative(Term x) { return greater(scalar(x, 0), x); }
inline Term both(Term x, Term y) { return pointwise(Code::logical_and, {x, y}); }
inline Term either(Term x, Term y) { return pointwise(Code::logical_or, {x, y}); }
inline Term differ(Term x, Term y) { return pointwise(Code::logical_xor, {x, y}); }
inline Term negation(Term x) { return unary(Code::logical_not, x); }
inline Term chosen(Term condition, Term x, Term y) { return pointwise(Code::select, {condition, x, y}); }

inline Term larger(Term x, Term y) { return pointwise(Code::maximum, {x, y}); }
inline Term smaller(Term x, Term y) { return pointwise(Code::minimum, {x, y}); }
inline Term magnitude(Term x) { return unary(Code::abs, x); }

/// Bounds beyond an integer type's range saturate.
inline Term clamped(Term x, double low, double high) {
  if (x.type() == ElementType::i32) return smaller(larger(x, scalar(x, low)), scalar(x, high));
  const auto bytes_of = [&](double bound) {
    std::vector<std::uint8_t> bytes(8, 0);  // Arm's tools expect the padding.
    reference::store_real({{x.type(), {}}, bytes.data()}, 0, bound);
    return bytes;
  };
  return emit(Code::clamp, {x}, x.info(), {.low = bytes_of(low), .high = bytes_of(high)});
}

/// The axes stay, with extent 1.
inline Term reduced(Code code, Term x, const Axes& axes) {
  for (const int given : axes) {
    Shape shape = x.shape();
    if (shape[given] == 1) continue;
    shape[given] = 1;
    x = emit(code, {x}, {x.type(), shape}, {.axis = shape.axis(given)});
  }
  return x;
}

/// TOSA computes in f32 and i32. This gives the true values of a carried tensor in one of those.
inline Term widened(Term x, ElementType type) {
  return is_real(type) ? converted(x, ElementType::f32) : converted(x, ElementType::i32) + carry_offset(type);
}

/// The way back, on which integers wrap.
inline Term narrowed(Term x, ElementType type) {
  // Flipping the byte's top bit takes the offset away, and cannot overflow.
  if (carry_offset(type) != 0) x = pointwise(Code::bitwise_xor, {x, scalar(x, carry_offset(type))});
  return converted(x, carried_as(type));
}

inline Term widened(const Site& site, int index) { return widened(site[index], site.infos[index].type); }

}  // namespace ingot::inline INGOT_ABI::detail::tosa
