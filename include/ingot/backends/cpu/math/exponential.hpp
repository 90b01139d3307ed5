// A short exponential, interleaved over several vectors.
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

/// `exp(sign * x)` with an error that may grow to 1e-7 of `x`, as if that had been rounded once more. A sigmoid or a
/// softmax cannot tell. AVX-512 then takes a fraction apart from its power of two, and joins them, in an instruction
/// each.
template <int Sign = 1, class Arch, std::size_t N>
[[gnu::always_inline]] inline Interleaved<Arch, N> rough_exp(const Interleaved<Arch, N>& x) {
  using Batch = BatchOf<Arch>;
#if defined(__AVX512DQ__)
  if constexpr (Simd<Arch>::lanes == 16) {
    const auto exponent = each([](Batch a) { return a * (Sign * std::numbers::log2e_v<float>); }, x);
    const auto fraction = each(
        [](Batch a) -> Batch { return _mm512_maskz_reduce_ps(0xFFFF, a, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC); },
        exponent);
    const auto series = polynomial(fraction, 0.0018671445F, 0.009017F, 0.055799935F, 0.24016444F, 0.6931513F, 1.F);
    // A denormal result would be slow on Intel's cores.
    return each(
        [](Batch a, Batch power) -> Batch {
          return _mm512_maskz_scalef_ps(_mm512_cmp_ps_mask(power, Batch(-126.F), _CMP_NLT_UQ), a, power);
        },
        series, exponent);
  }
#endif
  if constexpr (Sign < 0) return quick_exp(each([](Batch a) { return -a; }, x));
  return quick_exp(x);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
