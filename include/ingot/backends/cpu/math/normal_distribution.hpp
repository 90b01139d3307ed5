// The standard normal distribution function, for GELU. It is good to 3e-7, and its tail to 1e-9 plus 1e-4 of its value.
#pragma once

#include <cstddef>

#include "ingot/backends/cpu/math/exponential.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The share beyond each `size`, as `(1 + q)^-16 / 2`. That is the form of Abramowitz and Stegun's
/// approximation 7.1.28, with a minimax fit of the polynomial q. Squaring apart from the 1 keeps the digits of a small
/// q.
template <class Arch, std::size_t N>
[[gnu::always_inline]] inline Interleaved<Arch, N> normal_tail(const Interleaved<Arch, N>& size) {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  auto q = polynomial(size, 1.06515263e-6F, -4.31268541e-6F, 8.19231885e-5F, -1.47782075e-5F, 0.00331815065F,
                      0.0211274476F, 0.0498687758F);
  q = each([](Batch a, Batch b) { return a * b; }, q, size);
  INGOT_UNROLL for (int i = 0; i < 4; ++i) q = each([](Batch a) { return S::multiply_add(a, a, a + a); }, q);
  return each([](Batch a) { return S::divide(Batch(0.5F), a + Batch(1.F)); }, q);
}

#if defined(__AVX512F__)
/// Fits of the tail round each multiple of 1 / 2.4, as polynomials in the distance from it in such steps. Each row has
/// one coefficient for all steps, the highest first. From 6.04 on the tail is 0.
alignas(64) INGOT_HIDDEN inline constexpr float normal_tail_steps[6][16] = {
    {-1.2160622e-4F, -7.5592594e-5F, 1.9697662e-5F, 7.441735e-5F, 6.165522e-5F, 2.0211079e-5F, -8.119944e-6F,
     -1.4327705e-5F, -9.651634e-6F, -4.3232117e-6F, -1.4390271e-6F, -3.72071e-7F, -7.646085e-8F, -1.2661005e-8F,
     -1.704591e-9F},
    {-2.7314616e-6F, -5.3548353e-4F, -6.74781e-4F, -4.1103593e-4F, -4.853885e-5F, 1.5724375e-4F, 1.7784708e-4F,
     1.1448991e-4F, 5.2749103e-5F, 1.8629758e-5F, 5.2026057e-6F, 1.1686158e-6F, 2.13377e-7F, 3.1894608e-8F,
     3.922389e-9F},
    {4.8105745e-3F, 3.6442028e-3F, 1.0385906e-3F, -1.2385717e-3F, -2.1321033e-3F, -1.8341442e-3F, -1.1094975e-3F,
     -5.132635e-4F, -1.8800811e-4F, -5.5525223e-5F, -1.3364216e-5F, -2.639687e-6F, -4.299235e-7F, -5.7936443e-8F,
     -6.476581e-9F},
    {-9.938226e-8F, 1.32291e-2F, 2.0392422e-2F, 1.9818587e-2F, 1.4392159e-2F, 8.236622e-3F, 3.8039794e-3F,
     1.4357609e-3F, 4.462256e-4F, 1.14752875e-4F, 2.4498835e-5F, 4.3523205e-6F, 6.445253e-7F, 7.966514e-8F,
     8.227004e-9F},
    {-1.6622594e-1F, -1.5240516e-1F, -1.1746328e-1F, -7.610379e-2F, -4.144881e-2F, -1.8976646e-2F, -7.3034577e-3F,
     -2.3628667e-3F, -6.4261624e-4F, -1.4691499e-4F, -2.8234661e-5F, -4.561436e-6F, -6.1947463e-7F, -7.072112e-8F,
     -6.787023e-9F},
    {5e-1F, 3.3846113e-1F, 2.0232838e-1F, 1.0564978e-1F, 4.779035e-2F, 1.8610422e-2F, 6.209664e-3F, 1.7689684e-3F,
     4.2906083e-4F, 8.8417626e-5F, 1.5454441e-5F, 2.2881527e-6F, 2.8666204e-7F, 3.036214e-8F, 2.716833e-9F}};

/// AVX-512 looks a coefficient up with one instruction, and so needs no division and half of the time.
template <class Arch, std::size_t N>
  requires(Simd<Arch>::lanes == 16)
[[gnu::always_inline]] inline Interleaved<Arch, N> normal_tail(const Interleaved<Arch, N>& size) {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  constexpr float rounder = 0x1.8p23F;  // Adding this leaves the nearest integer in the low bits.
  const auto limited = each([](Batch a) { return S::at_most(a, Batch(6.25F)); }, size);
  const auto steps = each([](Batch a) { return S::multiply_add(a, Batch(2.4F), Batch(rounder)); }, limited);
  const auto distance =
      each([](Batch a, Batch step) { return S::multiply_add(a, Batch(2.4F), Batch(rounder) - step); }, limited, steps);
  const auto coefficient = [](int i, Batch step) -> Batch {
    return _mm512_maskz_permutexvar_ps(0xFFFF, _mm512_castps_si512(step), S::load(normal_tail_steps[i]));
  };
  auto sum = each([&](Batch step) { return coefficient(0, step); }, steps);
  INGOT_UNROLL for (int i = 1; i < 6; ++i) {
    sum = each([&](Batch so_far, Batch at, Batch step) { return S::multiply_add(so_far, at, coefficient(i, step)); },
               sum, distance, steps);
  }
  return sum;
}
#endif

template <class Arch, std::size_t N>
[[gnu::always_inline]] inline Interleaved<Arch, N> normal_distribution(const Interleaved<Arch, N>& x) {
  using Batch = BatchOf<Arch>;
  const auto tail = normal_tail(each([](Batch a) { return simd::abs(a); }, x));
  return each([](Batch a, Batch beyond) { return simd::select(a < Batch(0.F), beyond, Batch(1.F) - beyond); }, x, tail);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
