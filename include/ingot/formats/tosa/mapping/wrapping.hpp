// Sums of i32 that wrap, as the layers' do. TOSA leaves an overflowing sum unpredictable, but its product wraps.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "ingot/formats/tosa/mapping/arithmetic.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

inline Term bit_and(Term x, double mask) { return pointwise(Code::bitwise_and, {x, scalar(x, mask)}); }
inline Term bit_xor(Term x, Term y) { return pointwise(Code::bitwise_xor, {x, y}); }

/// Operands of opposite signs cannot overflow. Where they agree, one's sign bit is flipped, and then the sum's.
inline Term wrapping_sum(Term x, Term y) {
  const Term flip = bit_and(unary(Code::bitwise_not, bit_xor(x, y)), -0x1p31);
  return bit_xor(bit_xor(x, flip) + y, flip);
}

/// `sums(x)`, which adds up to `count` values. If that can overflow, it goes over a few bits of `x` at a time.
Term wrapping_sums(Term x, const Range& range, std::int64_t count, const auto& sums) {
  if (x.type() != ElementType::i32 || range.reach() * static_cast<double>(count) < 0x1p31) return sums(x);
  const int width = 31 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
  const double mask = std::ldexp(1.0, width) - 1;
  Term total = sums(bit_and(x, mask));
  for (int bit = width; bit < 32; bit += width) {
    const Term piece = bit_and(pointwise(Code::arithmetic_right_shift, {x, scalar(x, bit)}), mask);
    total = wrapping_sum(total, pointwise(Code::logical_left_shift, {sums(piece), scalar(x, bit)}));
  }
  return total;
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
