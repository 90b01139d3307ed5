// A short exponential, and the normal distribution, interleaved over several vectors.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numbers>

#include "ingot/backends/cpu/isa/integer_vectors.hpp"
#include "ingot/backends/cpu/isa/simd.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Vectors whose instructions are interleaved. A long chain for one vector after another fills the core's scheduler
/// with waiting instructions, and runs at a third of the speed.
template <class Arch, std::size_t N>
using Interleaved = std::array<BatchOf<Arch>, N>;

/// `function` on the first vector of each argument, then on the second, and so on.
template <class Arch, std::size_t N>
[[gnu::always_inline]] inline Interleaved<Arch, N> each(auto function, const Interleaved<Arch, N>& first,
                                                        const auto&... rest) {
  Interleaved<Arch, N> result;
  INGOT_UNROLL for (std::size_t i = 0; i < N; ++i) result[i] = Simd<Arch>::pinned(function(first[i], rest[i]...));
  return result;
}

/// The polynomial with these coefficients, the highest first.
template <class Arch, std::size_t N>
[[gnu::always_inline]] inline Interleaved<Arch, N> polynomial(const Interleaved<Arch, N>& x, float highest,
                                                              std::same_as<float> auto... lower) {
  using Batch = BatchOf<Arch>;
  Interleaved<Arch, N> sum;
  INGOT_UNROLL for (std::size_t i = 0; i < N; ++i) sum[i] = Batch(highest);
  const float coefficients[] = {lower...};
  INGOT_UNROLL for (std::size_t i = 0; i < sizeof...(lower); ++i) {
    const Batch next(coefficients[i]);
    sum = each([next](Batch so_far, Batch at) { return Simd<Arch>::multiply_add(so_far, at, next); }, sum, x);
  }
  return sum;
}

template <class Arch>
BatchOf<Arch> polynomial(BatchOf<Arch> x, float highest, std::same_as<float> auto... lower) {
  BatchOf<Arch> sum(highest);
  ((sum = Simd<Arch>::multiply_add(sum, x, BatchOf<Arch>(lower))), ...);
  return sum;
}

/// 2^n, given its biased exponent in the low bits.
template <class Arch>
[[gnu::always_inline]] inline BatchOf<Arch> power_of_two(BatchOf<Arch> biased) {
  using Words = typename integer::Vectors<sizeof biased>::Words;
  return integer::as<BatchOf<Arch>>(integer::as<Words>(biased) << 23);
}

/// `exp(x)` to 3e-7 relative, in half of xsimd's instructions. It gives 0 below -87.7 and infinity above 88.4, a little
/// early on both sides, which no activation can tell.
template <class Arch, std::size_t N>
[[gnu::always_inline]] inline Interleaved<Arch, N> quick_exp(const Interleaved<Arch, N>& x) {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  // Adding this rounds x / ln 2 to an integer n, and leaves the biased exponent of 2^n in the low bits.
  constexpr float rounder = 0x1.8p23F + 127;
  constexpr float ln2_high = 0x1.62ep-1F;  // Short enough for its product with n to be exact.
  constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
  const auto limited = each([](Batch a) { return S::at_most(S::at_least(a, Batch(-88.F)), Batch(89.F)); }, x);
  const auto rounded =
      each([](Batch a) { return S::multiply_add(a, Batch(std::numbers::log2e_v<float>), Batch(rounder)); }, limited);
  const auto rest = each(
      [](Batch a, Batch shifted) {
        const Batch n = shifted - Batch(rounder);
        return S::multiply_add(n, Batch(-ln2_low), S::multiply_add(n, Batch(-ln2_high), a));
      },
      limited, rounded);
  // A minimax fit of the relative error on [-ln 2 / 2, ln 2 / 2].
  const auto series = polynomial(rest, 0.00829031453F, 0.0418979294F, 0.166676362F, 0.499991495F, 0.999999707F, 1.F);
  return each([](Batch fraction, Batch shifted) { return fraction * power_of_two<Arch>(shifted); }, series, rounded);
}

template <class Arch>
[[gnu::always_inline]] inline BatchOf<Arch> quick_exp(BatchOf<Arch> x) {
  return quick_exp(Interleaved<Arch, 1>{x})[0];
}

/// The standard normal distribution function to 3e-7, and its tail to 1e-9 plus 1e-4 of its value. The tail is
/// `(1 + q)^-16 / 2`, the form of Abramowitz and Stegun's approximation 7.1.28, with a minimax fit of the polynomial q.
/// Squaring apart from the 1 keeps the digits of a small q.
template <class Arch, std::size_t N>
[[gnu::always_inline]] inline Interleaved<Arch, N> normal_distribution(const Interleaved<Arch, N>& x) {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  const auto size = each([](Batch a) { return simd::abs(a); }, x);
  auto q = polynomial(size, 1.06515263e-6F, -4.31268541e-6F, 8.19231885e-5F, -1.47782075e-5F, 0.00331815065F,
                      0.0211274476F, 0.0498687758F);
  q = each([](Batch a, Batch b) { return a * b; }, q, size);
  INGOT_UNROLL for (int i = 0; i < 4; ++i) q = each([](Batch a) { return S::multiply_add(a, a, a + a); }, q);
  const auto tail = each([](Batch a) { return S::divide(Batch(0.5F), a + Batch(1.F)); }, q);
  return each([](Batch a, Batch beyond) { return simd::select(a < Batch(0.F), beyond, Batch(1.F) - beyond); }, x, tail);
}

template <class Arch>
[[gnu::always_inline]] inline BatchOf<Arch> normal_distribution(BatchOf<Arch> x) {
  return normal_distribution(Interleaved<Arch, 1>{x})[0];
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
