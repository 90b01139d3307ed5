// The OpenCL C that brings integers to another scale, and reals to integers, exactly as the reference does.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view fixed_point_source = R"cl(
typedef WIDE(long) Longs;
#define WIDEN(value) CONVERT(WIDE(long), value)
#define NARROW(value) CONVERT(WIDE(int), value)

// Bounds are made vectors here and below, since Oclgrind misreads scalar ones.
INLINE Vector bounded(Vector value, int low, int high) { return clamp(value, (Vector)low, (Vector)high); }

// The product of two fractions of 31 bits, with halves rounded up. They are never both -1.
INLINE Vector fraction_product(Vector a, Vector b) { return NARROW((WIDEN(a) * WIDEN(b) + (1 << 30)) >> 31); }

// Divides by 2^bits, for `bits` from 0 to 31, with halves rounded away from zero.
INLINE Vector rounded_shift(Vector value, Vector bits) {
  const Vector mask = ~((Vector)-1 << bits);
  return (value >> bits) + ((value & mask) > (mask >> 1) - (value >> 31) ? (Vector)1 : (Vector)0);
}

// Multiplies by multiplier * 2^(shift - 31).
INLINE Vector times(Vector value, Vector multiplier, Vector shift) {
  const Longs raised = clamp(WIDEN(value) << WIDEN(max(shift, (Vector)0)), (Longs)INT_MIN, (Longs)INT_MAX);
  return rounded_shift(fraction_product(NARROW(raised), multiplier), max(-shift, (Vector)0));
}

// The same for a shift of -1 - bits, where `bits` is at least 1: both roundings are then one addend of the product.
// Where negative results are limited to zero anyway, their halves need not be `signed_ties`.
INLINE Vector times_small(Vector value, Vector multiplier, Vector bits, bool signed_ties) {
  Longs addend = (WIDEN((Vector)1 << (bits - 1)) << 32) + (1 << 30);
  if (signed_ties) addend += WIDEN(value & INT_MIN);
  return NARROW((WIDEN(value) * WIDEN(multiplier) + addend) >> 32) >> bits;
}

// Multiplies in f64 by the factor with these two words, which is at most 512, and rounds halves away from zero. Results
// beyond 512 are cut to it. A device may have no f64, so the product is taken in integers.
INLINE Vector times_double(Vector value, Vector low, Vector high) {
  typedef WIDE(ulong) Wide;
  const Wide size = CONVERT(WIDE(ulong), abs(value));
  const Wide below = size * CONVERT(WIDE(ulong), WIDE(as_uint)(low));
  Wide above = size * CONVERT(WIDE(ulong), (high & 0xFFFFF) | 0x100000) + (below >> 32);
  const Wide half_unit = ((Wide)1 << (64 - clz(above))) >> 22;  // Of the product's 53rd bit.
  above += ((below & 0xFFFFFFFF) + half_unit) >> 32;
  const Wide doubled = above >> CONVERT(WIDE(ulong), min(1042 - (high >> 20), (Vector)63));
  const Vector steps = (CONVERT(WIDE(int), min(doubled, (Wide)1024)) + 1) >> 1;
  return value < 0 ? -steps : steps;
}

// Multiplies in f32 by the factor with these bits, and rounds to even. The limits stand between the product and the
// sum that rounds it, so no compiler can fuse the two.
INLINE Vector times_real(Vector value, Vector factor, float low, float high) {
  const WIDE(float) product = CONVERT(WIDE(float), value) * WIDE(as_float)(factor);
  return WIDE(as_int)(fmin(fmax(product, (WIDE(float))low), (WIDE(float))high) + 0x1.8p23f) - 0x4B400000;
}

INLINE Vector look_up(global const int* table, Vector bytes) {
  int lanes[LANES];
  UNPACK(bytes, lanes);
#pragma unroll
  for (int i = 0; i < LANES; ++i) lanes[i] = table[lanes[i] & 255];
  return PACK(lanes);
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view quantise_source = R"cl(
// Rounds x / scale to f32 and then to a whole number. A device's division may be off by several units in the last
// place, so it only finds the nearest half, and an exact remainder decides on which side of that the quotient lies.
INLINE Vector rounded_quotient(Vector x, Vector scale, bool ties_to_even) {
  WIDE(int) exponent;
  const Vector divisor = frexp(scale, &exponent);
  const Vector dividend = fmin(ldexp(fabs(x), -exponent), (Vector)0x1p17f);
  const Vector below = floor(dividend / divisor);
  const Vector middle = below + 0.5f;
  const Vector remainder = fma(-middle, divisor, dividend);
  // Within half a unit in its last place, the quotient rounds to the middle itself. Below 0.5 the units are halved.
  const Vector slack = WIDE(as_float)(WIDE(as_int)(middle) & 0x7F800000) * 0x1p-24f * divisor;
  const Vector tie = ties_to_even ? rint(middle) : below + 1.0f;
  const Vector least = below == 0.0f ? -0.5f * slack : -slack;
  const Vector whole = remainder > slack ? below + 1.0f : remainder < least ? below : tie;
  return isnan(x) ? (Vector)0.0f : copysign(whole, x);
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
