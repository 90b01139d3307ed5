// The OpenCL C for tensors of i32 and i64: their arithmetic, and the kernel that makes them from extents.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view index_arithmetic_source = R"cl(
// Results wrap, so whatever can overflow is done without signs.
INLINE long wrapping_sum(long a, long b) { return as_long(as_ulong(a) + as_ulong(b)); }
INLINE long wrapping_difference(long a, long b) { return as_long(as_ulong(a) - as_ulong(b)); }
INLINE long wrapping_product(long a, long b) { return as_long(as_ulong(a) * as_ulong(b)); }

// Wraps into a type that has so many bits fewer.
INLINE long wrap_signed(long a, int dropped) { return as_long(as_ulong(a) << dropped) >> dropped; }

// A divisor of 0 gives 0. The lowest value over -1 could trap.
INLINE long truncated_quotient(long a, long b) { return b == 0 ? 0 : b == -1 ? wrapping_difference(0, a) : a / b; }
INLINE long truncated_rest(long a, long b) { return b == 0 || b == -1 ? 0 : a % b; }
INLINE bool truncates_upwards(long a, long b) { return truncated_rest(a, b) != 0 && (a ^ b) < 0; }

INLINE long whole_power(long base, long exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  long power = 1;
  for (ulong bits = as_ulong(exponent); bits != 0; bits >>= 1, base = wrapping_product(base, base)) {
    if ((bits & 1) != 0) power = wrapping_product(power, base);
  }
  return power;
}

// OpenCL takes a shift modulo the width, where these shift all bits out.
INLINE long shifted_left(long a, long b) { return as_ulong(b) > 63 ? 0 : as_long(as_ulong(a) << b); }
INLINE long shifted_right(long a, long b) { return a >> (as_ulong(b) > 63 ? 63 : b); }
)cl";

INGOT_HIDDEN inline constexpr std::string_view sequence_source = R"cl(
// Gives COUNT numbers: 0, 1, 2 and so on, or else those of LIST, which starts with the last.
KERNEL sequence(OUTPUT(output) OPERAND_PARAMETERS) {
  const uint place = get_global_id(0);
  if (place >= COUNT) return;
#ifdef LIST
  int list[8];
  vstore8(LIST, 0, list);
  const int number = list[COUNT - 1 - place];
#else
  const int number = place;
#endif
  store_vector(DATA(output) + place, 1, epilogue(number, 0, place, 1 OPERAND_ARGUMENTS));
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
