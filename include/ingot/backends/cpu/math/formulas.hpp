// Each elementwise operation on one vector.
#pragma once

#include <cmath>
#include <cstddef>
#include <limits>

#include "ingot/backends/cpu/math/normal_distribution.hpp"
#include "ingot/backends/cpu/math/trigonometry.hpp"
#include "ingot/layers/elementwise.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Whether an operation is transcendental, or goes lane by lane. Those are looped over a tile, and not unrolled.
constexpr bool is_transcendental(Op op) {
  return op == Op::elu || op == Op::sigmoid || op == Op::tanh || op == Op::silu || op == Op::gelu ||
         op == Op::gelu_tanh || op == Op::softplus || op == Op::exp || op == Op::log || op == Op::pow ||
         (op >= Op::erf && op <= Op::atanh) || (op >= Op::modulo && op <= Op::atan2);
}

/// Whether an operation has a form that interleaves several vectors.
constexpr bool has_interleaved_form(Op op) {
  return op == Op::sigmoid || op == Op::silu || op == Op::gelu || op == Op::gelu_tanh || op == Op::exp;
}

template <Op O, class Arch, std::size_t N>
[[gnu::always_inline]] inline Interleaved<Arch, N> interleaved_formula(const Interleaved<Arch, N>& x) {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  if constexpr (O == Op::gelu) {
    return each([](Batch a, Batch share) { return a * share; }, x, normal_distribution(x));
  } else if constexpr (O == Op::exp) {  // Squaring reaches both ends of the range, which the short one misses.
    return each([](Batch root) { return root * root; }, quick_exp(each([](Batch a) { return a * 0.5F; }, x)));
  } else {
    const auto argument = [](Batch a) {
      constexpr float scale = 1.5957691216F;  // 2 * sqrt(2 / pi), as (1 + tanh(z)) / 2 is sigmoid(2 * z).
      return O == Op::gelu_tanh ? a * S::multiply_add(a * a, Batch(scale * 0.044715F), Batch(scale)) : a;
    };
    return each([](Batch a, Batch power) { return S::divide(O == Op::sigmoid ? Batch(1.F) : a, power + Batch(1.F)); },
                x, rough_exp<-1>(each(argument, x)));
  }
}

template <class Arch, class Batch>
Batch logarithm(Batch x) {
#if defined(__AVX512BW__) && !defined(__OPTIMIZE__)  // There xsimd 8's logarithm does not compile with GCC.
  return by_lane<Arch>(x, x, [](float a, float) { return std::log(a); });
#else
  return simd::log(x);
#endif
}

/// `x` to the power `y`, to 2e-6 relative. Squares, cubes, square roots and moderate results of fractional exponents
/// take whole vectors. The other lanes go to the C library, so that whole powers of whole numbers stay exact.
template <class Arch, class Batch>
Batch power(Batch x, Batch y) {
  auto done = (y == Batch(2.F)) | (y == Batch(3.F));
  Batch result = x * x * simd::select(y == Batch(3.F), x, Batch(1.F));
  if (simd::all(done)) return result;
  const Batch exponent = y * logarithm<Arch>(x);
  const Batch root = simd::select(y == Batch(0.5F), Simd<Arch>::square_root(x), quick_exp<Arch>(exponent));
  result = simd::select(done, result, root);
  done = done |
         ((x >= Batch(std::numeric_limits<float>::min())) & (simd::abs(exponent) <= Batch(8.F)) & (simd::floor(y) < y));
  if (simd::all(done)) return result;
  return simd::select(done, result, by_lane<Arch>(x, y, [](float a, float b) { return std::pow(a, b); }));
}

template <class Arch, Op O, class Batch = BatchOf<Arch>>
[[gnu::always_inline]] inline Batch formula(Batch x, [[maybe_unused]] Batch y, [[maybe_unused]] float alpha,
                                            [[maybe_unused]] float beta) {
  using S = Simd<Arch>;
  [[maybe_unused]] const Batch zero(0.F);
  [[maybe_unused]] const Batch one(1.F);
  if constexpr (O == Op::relu) return S::at_least(x, zero);
  if constexpr (O == Op::clamp) return S::at_most(S::at_least(x, Batch(alpha)), Batch(beta));
  if constexpr (O == Op::leaky_relu) return simd::select(x < zero, x * alpha, x);
  if constexpr (O == Op::elu) return simd::select(x < zero, simd::expm1(x) * alpha, x);
  if constexpr (has_interleaved_form(O)) return interleaved_formula<O>(Interleaved<Arch, 1>{x})[0];
  if constexpr (O == Op::tanh) return simd::tanh(x);
  if constexpr (O == Op::hard_sigmoid) {
    return S::at_most(S::at_least(S::multiply_add(x, Batch(alpha), Batch(beta)), zero), one);
  }
  if constexpr (O == Op::hard_swish) return x * formula<Arch, Op::hard_sigmoid>(x, y, 1.F / 6, 0.5F);
  if constexpr (O == Op::softplus) return S::at_least(x, zero) + simd::log1p(simd::exp(-simd::abs(x)));
  if constexpr (O == Op::abs) return simd::abs(x);
  if constexpr (O == Op::negate) return -x;
  if constexpr (O == Op::log) return logarithm<Arch>(x);
  if constexpr (O == Op::sqrt) return S::square_root(x);
  if constexpr (O == Op::rsqrt) return S::divide(one, S::square_root(x));
  if constexpr (O == Op::add) return x + y;
  if constexpr (O == Op::subtract) return x - y;
  if constexpr (O == Op::multiply) return x * y;
  if constexpr (O == Op::divide) return S::divide(x, y);
  if constexpr (O == Op::minimum) return S::minimum(x, y);
  if constexpr (O == Op::maximum) return S::maximum(x, y);
  if constexpr (O == Op::pow) return power<Arch>(x, y);
  if constexpr (O == Op::sin) return sine<Arch, false>(x);
  if constexpr (O == Op::cos) return sine<Arch, true>(x);
  if constexpr (O == Op::tan) return S::divide(sine<Arch, false>(x), sine<Arch, true>(x));
  if constexpr (O == Op::atan) return arc_tangent<Arch>(x);
  if constexpr (O == Op::atan2) return arc_tangent<Arch>(x, y);
  if constexpr (O == Op::round) return nearest_whole(x);
  // By lane, since these are rare.
  if constexpr (O == Op::asin) return by_lane<Arch>(x, y, [](float a, float) { return std::asin(a); });
  if constexpr (O == Op::acos) return by_lane<Arch>(x, y, [](float a, float) { return std::acos(a); });
  if constexpr (O == Op::sinh) return by_lane<Arch>(x, y, [](float a, float) { return std::sinh(a); });
  if constexpr (O == Op::cosh) return by_lane<Arch>(x, y, [](float a, float) { return std::cosh(a); });
  if constexpr (O == Op::asinh) return by_lane<Arch>(x, y, [](float a, float) { return std::asinh(a); });
  if constexpr (O == Op::acosh) return by_lane<Arch>(x, y, [](float a, float) { return std::acosh(a); });
  if constexpr (O == Op::atanh) return by_lane<Arch>(x, y, [](float a, float) { return std::atanh(a); });
  if constexpr (O == Op::remainder) return by_lane<Arch>(x, y, [](float a, float b) { return std::fmod(a, b); });
  if constexpr (O == Op::modulo) {
    return by_lane<Arch>(x, y, [](float a, float b) {
      const float rest = std::fmod(a, b);
      return rest == 0 ? std::copysign(0.F, b) : (a < 0) != (b < 0) ? rest + b : rest;
    });
  }
  if constexpr (O == Op::floor) return simd::floor(x);
  if constexpr (O == Op::ceil) return simd::ceil(x);
  if constexpr (O == Op::floor_divide) return simd::floor(S::divide(x, y));
  if constexpr (O == Op::sign) return simd::select(x < zero, -one, simd::select(x > zero, one, x));
  if constexpr (O == Op::erf) return simd::erf(x);
  if constexpr (O == Op::prelu) return simd::select(x < zero, x * y, x);
  if constexpr (O == Op::squared_difference) return (x - y) * (x - y);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
