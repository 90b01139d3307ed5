// Each elementwise operation on one vector.
#pragma once

#include <cmath>

#include "ingot/backends/cpu/exponential.hpp"
#include "ingot/layers/elementwise.hpp"

namespace ingot::detail::cpu {

/// Whether an operation takes so many instructions that it is better looped over a tile than unrolled.
constexpr bool is_lengthy(Op op) {
  return op == Op::elu || op == Op::sigmoid || op == Op::tanh || op == Op::silu || op == Op::gelu ||
         op == Op::gelu_tanh || op == Op::softplus || op == Op::exp || op == Op::log || op == Op::pow ||
         (op >= Op::round && op <= Op::atanh) || (op >= Op::modulo && op <= Op::atan2);
}

template <class Arch, class Batch>
Batch by_lane(Batch x, Batch y, float (*function)(float, float)) {
  using S = Simd<Arch>;
  float first[S::lanes];
  float second[S::lanes];
  S::store(first, x);
  S::store(second, y);
  for (int i = 0; i < S::lanes; ++i) first[i] = function(first[i], second[i]);
  return S::load(first);
}

template <class Arch, Op O, class Batch = xsimd::batch<float, Arch>>
[[gnu::always_inline]] inline Batch formula(Batch x, [[maybe_unused]] Batch y, [[maybe_unused]] float alpha,
                                            [[maybe_unused]] float beta) {
  using S = Simd<Arch>;
  [[maybe_unused]] const Batch zero(0.F);
  [[maybe_unused]] const Batch one(1.F);
  if constexpr (O == Op::relu) return S::at_least(x, zero);
  if constexpr (O == Op::clamp) return S::at_most(S::at_least(x, Batch(alpha)), Batch(beta));
  if constexpr (O == Op::leaky_relu) return xsimd::select(x < zero, x * alpha, x);
  if constexpr (O == Op::elu) return xsimd::select(x < zero, xsimd::expm1(x) * alpha, x);
  if constexpr (O == Op::sigmoid) return S::divide(one, one + quick_exp<Arch>(-x));
  if constexpr (O == Op::tanh) return xsimd::tanh(x);
  if constexpr (O == Op::silu) return S::divide(x, one + quick_exp<Arch>(-x));
  if constexpr (O == Op::gelu) return x * normal_distribution<Arch>(x);
  if constexpr (O == Op::gelu_tanh) {
    constexpr float scale = -1.5957691216F;  // -2 * sqrt(2 / pi), as (1 + tanh(z)) / 2 is sigmoid(2 * z).
    return S::divide(x, one + quick_exp<Arch>(x * S::multiply_add(x * x, Batch(scale * 0.044715F), Batch(scale))));
  }
  if constexpr (O == Op::hard_sigmoid) {
    return S::at_most(S::at_least(S::multiply_add(x, Batch(alpha), Batch(beta)), zero), one);
  }
  if constexpr (O == Op::hard_swish) return x * formula<Arch, Op::hard_sigmoid>(x, y, 1.F / 6, 0.5F);
  if constexpr (O == Op::softplus) return S::at_least(x, zero) + xsimd::log1p(xsimd::exp(-xsimd::abs(x)));
  if constexpr (O == Op::abs) return xsimd::abs(x);
  if constexpr (O == Op::negate) return -x;
  if constexpr (O == Op::exp) {  // Squaring reaches both ends of the range, which xsimd's and the short one miss.
    const Batch root = quick_exp<Arch>(x * 0.5F);
    return root * root;
  }
#if defined(__AVX512BW__) && !defined(__OPTIMIZE__)  // There xsimd 8's logarithm does not compile with GCC.
  if constexpr (O == Op::log) return by_lane<Arch>(x, y, [](float a, float) { return std::log(a); });
#else
  if constexpr (O == Op::log) return xsimd::log(x);
#endif
  if constexpr (O == Op::sqrt) return S::square_root(x);
  if constexpr (O == Op::rsqrt) return S::divide(one, S::square_root(x));
  if constexpr (O == Op::add) return x + y;
  if constexpr (O == Op::subtract) return x - y;
  if constexpr (O == Op::multiply) return x * y;
  if constexpr (O == Op::divide) return S::divide(x, y);
  if constexpr (O == Op::minimum) return S::minimum(x, y);
  if constexpr (O == Op::maximum) return S::maximum(x, y);
  // By lane, since xsimd's power loses digits and differs at zero and for negative bases, and the rest are rare.
  if constexpr (O == Op::pow) return by_lane<Arch>(x, y, [](float a, float b) { return std::pow(a, b); });
  if constexpr (O == Op::sin) return by_lane<Arch>(x, y, [](float a, float) { return std::sin(a); });
  if constexpr (O == Op::cos) return by_lane<Arch>(x, y, [](float a, float) { return std::cos(a); });
  if constexpr (O == Op::tan) return by_lane<Arch>(x, y, [](float a, float) { return std::tan(a); });
  if constexpr (O == Op::asin) return by_lane<Arch>(x, y, [](float a, float) { return std::asin(a); });
  if constexpr (O == Op::acos) return by_lane<Arch>(x, y, [](float a, float) { return std::acos(a); });
  if constexpr (O == Op::atan) return by_lane<Arch>(x, y, [](float a, float) { return std::atan(a); });
  if constexpr (O == Op::sinh) return by_lane<Arch>(x, y, [](float a, float) { return std::sinh(a); });
  if constexpr (O == Op::cosh) return by_lane<Arch>(x, y, [](float a, float) { return std::cosh(a); });
  if constexpr (O == Op::asinh) return by_lane<Arch>(x, y, [](float a, float) { return std::asinh(a); });
  if constexpr (O == Op::acosh) return by_lane<Arch>(x, y, [](float a, float) { return std::acosh(a); });
  if constexpr (O == Op::atanh) return by_lane<Arch>(x, y, [](float a, float) { return std::atanh(a); });
  if constexpr (O == Op::round) return by_lane<Arch>(x, y, [](float a, float) { return std::nearbyint(a); });
  if constexpr (O == Op::atan2) return by_lane<Arch>(x, y, [](float a, float b) { return std::atan2(a, b); });
  if constexpr (O == Op::remainder) return by_lane<Arch>(x, y, [](float a, float b) { return std::fmod(a, b); });
  if constexpr (O == Op::modulo) {
    return by_lane<Arch>(x, y, [](float a, float b) {
      const float rest = std::fmod(a, b);
      return rest != 0 && (a < 0) != (b < 0) ? rest + b : rest;
    });
  }
  if constexpr (O == Op::floor) return xsimd::floor(x);
  if constexpr (O == Op::ceil) return xsimd::ceil(x);
  if constexpr (O == Op::floor_divide) return xsimd::floor(S::divide(x, y));
  if constexpr (O == Op::sign) return xsimd::select(x < zero, -one, xsimd::select(x > zero, one, x));
  if constexpr (O == Op::erf) return xsimd::erf(x);
  if constexpr (O == Op::prelu) return xsimd::select(x < zero, x * y, x);
  if constexpr (O == Op::squared_difference) return (x - y) * (x - y);
}

}  // namespace ingot::detail::cpu
