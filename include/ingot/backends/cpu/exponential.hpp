// A short exponential, and the normal distribution built on it.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <numbers>

#include "ingot/backends/cpu/simd.hpp"

namespace ingot::detail::cpu {

/// The polynomial with these coefficients, the highest first.
template <class Arch, class Batch>
Batch polynomial(Batch x, float highest, std::same_as<float> auto... lower) {
  Batch sum(highest);
  ((sum = Simd<Arch>::multiply_add(sum, x, Batch(lower))), ...);
  return sum;
}

/// `exp(x)` to 3e-7 relative, in half of xsimd's instructions. It gives 0 below -87.7 and infinity above 88.4, a little
/// early on both sides, which no activation can tell.
template <class Arch, class Batch>
[[gnu::always_inline]] inline Batch quick_exp(Batch x) {
  using S = Simd<Arch>;
  x = S::at_most(S::at_least(x, Batch(-88.F)), Batch(89.F));
  // Adding this rounds x / ln 2 to an integer n, and leaves the biased exponent of 2^n in the low bits.
  const Batch rounder(0x1.8p23F + 127);
  const Batch rounded = S::pinned(S::multiply_add(x, Batch(std::numbers::log2e_v<float>), rounder));
  const Batch n = rounded - rounder;
  constexpr float ln2_high = 0x1.62ep-1F;  // Short enough for its product with n to be exact.
  constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
  const Batch rest = S::multiply_add(n, Batch(-ln2_low), S::multiply_add(n, Batch(-ln2_high), x));
  const auto power = std::bit_cast<Batch>(std::bit_cast<xsimd::batch<std::uint32_t, Arch>>(rounded) << 23);
  // A minimax fit of the relative error on [-ln 2 / 2, ln 2 / 2].
  return power * polynomial<Arch>(rest, 0.00829031453F, 0.0418979294F, 0.166676362F, 0.499991495F, 0.999999707F, 1.F);
}

/// The standard normal distribution function to 3e-7, by Abramowitz and Stegun's approximation 7.1.26 of erf.
template <class Arch, class Batch>
[[gnu::always_inline]] inline Batch normal_distribution(Batch x) {
  const Batch one(1.F);
  const Batch slope(0.3275911F / std::numbers::sqrt2_v<float>);
  const Batch t = Simd<Arch>::divide(one, Simd<Arch>::multiply_add(xsimd::abs(x), slope, one));
  const Batch series =
      polynomial<Arch>(t, 1.061405429F / 2, -1.453152027F / 2, 1.421413741F / 2, -0.284496736F / 2, 0.254829592F / 2);
  const Batch tail = t * series * quick_exp<Arch>(x * x * -0.5F);
  return xsimd::select(x < Batch(0.F), tail, one - tail);
}

}  // namespace ingot::detail::cpu
