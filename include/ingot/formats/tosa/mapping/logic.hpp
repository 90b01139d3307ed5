// The mapping of casts, comparisons, logic and select.
#pragma once

#include "ingot/formats/tosa/mapping/elementwise.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

inline Term map_layer(const Cast& cast, const Site& site) {
  const ElementType from = site.infos[0].type;
  if (from == cast.to) return site[0];
  Term x = widened(site, 0);
  if (cast.to == ElementType::boolean) return negation(equal(x, 0));
  if (is_real(cast.to)) return converted(converted(x, ElementType::f32), cast.to);
  if (!is_real(from)) return narrowed(x, cast.to);
  // TOSA's cast saturates too, but rounds to the nearest and is not defined for NaN.
  x = chosen(equal(x, x), truncated(x), scalar(x, 0));
  return converted(x - carry_offset(cast.to), carried_as(cast.to));
}

inline Term map_layer(const Compare& compare, const Site& site) {
  const Term x = widened(site, 0);
  const Term y = widened(site, 1);
  switch (compare.relation) {
    case Relation::equal: return equal(x, y);
    case Relation::not_equal: return negation(equal(x, y));
    case Relation::less: return greater(y, x);
    case Relation::less_equal: return pointwise(Code::greater_equal, {y, x});
    case Relation::greater: return greater(x, y);
    case Relation::greater_equal: break;
  }
  return pointwise(Code::greater_equal, {x, y});
}

/// On i32. TOSA's shifts are only defined for amounts below the width.
inline Term bit_formula(BitOp op, Term x, Term y) {
  switch (op) {
    case BitOp::bit_not: return unary(Code::bitwise_not, x);
    case BitOp::bit_and: return pointwise(Code::bitwise_and, {x, y});
    case BitOp::bit_or: return pointwise(Code::bitwise_or, {x, y});
    case BitOp::bit_xor: return pointwise(Code::bitwise_xor, {x, y});
    default: break;
  }
  const Term all_out = either(is_negative(y), greater(y, 31));
  const Term amount = chosen(all_out, scalar(y, 31), y);
  if (op == BitOp::shift_right) return pointwise(Code::arithmetic_right_shift, {x, amount});
  return chosen(all_out, scalar(x, 0), pointwise(Code::logical_left_shift, {x, amount}));
}

inline Term map_layer(const Bitwise& layer, const Site& site) {
  if (site.output.type != ElementType::boolean) {
    return narrowed(bit_formula(layer.op, widened(site, 0), widened(site, layer.arity() - 1)), site.output.type);
  }
  if (layer.op == BitOp::bit_not) return negation(site[0]);
  return (layer.op == BitOp::bit_and ? both : layer.op == BitOp::bit_or ? either : differ)(site[0], site[1]);
}

inline Term map_layer(const Select& /*select*/, const Site& site) { return pointwise(Code::select, site.inputs); }

}  // namespace ingot::inline INGOT_ABI::detail::tosa
