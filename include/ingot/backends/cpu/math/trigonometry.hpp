// Sine, cosine and arc tangent on vectors, to 3e-7 relative at any magnitude.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "ingot/backends/cpu/isa/integer_vectors.hpp"
#include "ingot/backends/cpu/math/exponential.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// `function` on each pair of lanes.
template <class Arch, class Batch>
[[gnu::noinline]] Batch by_lane(Batch x, Batch y, float (*function)(float, float)) {
  using S = Simd<Arch>;
  float first[S::lanes];
  float second[S::lanes];
  S::store(first, x);
  S::store(second, y);
  for (int i = 0; i < S::lanes; ++i) first[i] = function(first[i], second[i]);
  return S::load(first);
}

/// `x` with its sign changed where `sign` is negative.
template <class Batch>
[[gnu::always_inline]] inline Batch times_sign(Batch x, Batch sign) {
  return x ^ (sign & Batch(-0.F));
}

/// The nearest whole number, or of two the even one. From 2^23 on there are no others.
template <class Batch>
[[gnu::always_inline]] inline Batch nearest_whole(Batch x) {
  const Batch size = simd::abs(x);
  const Batch rounder(0x1p23F);
  return simd::select(size < rounder, times_sign(size + rounder - rounder, x), x);
}

/// The sine, or the cosine. Multiples of pi are taken away in f64, as the phase of an oscillator reaches millions.
/// Lanes beyond 2^26 go to the C library.
template <class Arch, bool Cosine, class Batch>
[[gnu::always_inline]] inline Batch sine(Batch x) {
  using S = Simd<Arch>;
  using Floats = typename integer::Vectors<sizeof(Batch)>::Floats;
  using Doubles = typename integer::Vectors<2 * sizeof(Batch)>::Doubles;
  using Ints = typename integer::Vectors<sizeof(Batch)>::Ints;
  using Words = typename integer::Vectors<sizeof(Batch)>::Words;
  constexpr double rounder = 0x1.8p52;
  constexpr double pi_high = 0x1.921fb5p1;  // Short enough for its product with the turns to be exact.
  constexpr double pi_low = 0x1.110b4611a6263p-25;
  constexpr double shift = Cosine ? 0.5 : 0;
  const Batch size = simd::abs(x);
  const auto is_moderate = size <= Batch(0x1p26F);
  const Batch moderate = simd::select(is_moderate, size, Batch(0.F));
  const Doubles angle = __builtin_convertvector(__builtin_bit_cast(Floats, moderate.data), Doubles);
  const Doubles whole = angle * std::numbers::inv_pi + shift + rounder - rounder;
  const Doubles turns = whole - shift;
  using Register = typename Batch::register_type;
  const Batch rest =
      __builtin_bit_cast(Register, __builtin_convertvector(angle - turns * pi_high - turns * pi_low, Floats));
  const Batch odd = __builtin_bit_cast(Register, __builtin_bit_cast(Words, __builtin_convertvector(whole, Ints)) << 31);
  const Batch square = rest * rest;
  // A minimax fit of the relative error on [-pi / 2, pi / 2].
  const Batch series = polynomial<Arch>(square, 2.60576144e-06F, -0.000198095947F, 0.00833306614F, -0.166666595F);
  Batch result = S::multiply_add(series, square * rest, rest);
  result = S::at_most(S::at_least(result, Batch(-1.F)), Batch(1.F)) ^ odd;
  if (!Cosine) result = times_sign(result, x);
  if (simd::all(is_moderate)) [[likely]]
    return result;
  return simd::select(is_moderate, result,
                      by_lane<Arch>(x, x, [](float a, float) { return Cosine ? std::cos(a) : std::sin(a); }));
}

/// The angle of a point with no negative coordinate, of which one at least is finite and one is not zero.
template <class Arch, class Batch>
[[gnu::always_inline]] inline Batch first_quadrant_angle(Batch y, Batch x) {
  using S = Simd<Arch>;
  const auto is_steep = y > x;
  const Batch ratio = S::divide(simd::select(is_steep, x, y), simd::select(is_steep, y, x));
  const Batch square = ratio * ratio;
  // A minimax fit of the relative error on [0, 1].
  const Batch series = polynomial<Arch>(square, 0.00291932518F, -0.0163628627F, 0.0432042959F, -0.0755163204F,
                                        0.1066576F, -0.142110007F, 0.199937671F, -0.333331525F);
  const Batch angle = S::multiply_add(series, square * ratio, ratio);
  return simd::select(is_steep, Batch(std::numbers::pi_v<float> / 2) - angle, angle);
}

template <class Arch, class Batch>
Batch arc_tangent(Batch x) {
  return times_sign(first_quadrant_angle<Arch>(simd::abs(x), Batch(1.F)), x);
}

/// As `std::atan2`.
template <class Arch, class Batch>
Batch arc_tangent(Batch y, Batch x) {
  const Batch one(1.F);
  const Batch height = simd::abs(y);
  const Batch width = simd::abs(x);
  // Two zeros or two infinities have no ratio.
  const auto is_diagonal = height == width;
  const Batch flat = simd::select(height > Batch(0.F), one, height);
  const Batch angle =
      first_quadrant_angle<Arch>(simd::select(is_diagonal, flat, height), simd::select(is_diagonal, one, width));
  const auto is_left = times_sign(one, x) < Batch(0.F);
  return times_sign(simd::select(is_left, Batch(std::numbers::pi_v<float>) - angle, angle), y);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
