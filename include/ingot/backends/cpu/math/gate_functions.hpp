// The tanh and sigmoid of recurrent cells, where each step waits for the last and so latency counts.
#pragma once

#include <cstddef>
#include <numbers>

#include "ingot/backends/cpu/math/exponential.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// What the argument of a gate's sigmoid must have been multiplied by.
INGOT_HIDDEN inline constexpr float sigmoid_scale = -std::numbers::log2e_v<float>;

/// Minimax ratios of polynomials, on `N` vectors at once. NaN passes through.
template <class Arch, std::size_t N = 1>
class GateFunctions {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;

 public:
  using Values = Interleaved<Arch, N>;

  /// Values whose division is put off, so that a product of several takes only one.
  struct Ratio {
    Values above;
    Values below;

    [[gnu::always_inline]] Ratio operator*(const Ratio& other) const {
      return {product(above, other.above), product(below, other.below)};
    }
    [[gnu::always_inline]] Values value() const {
      return each([](Batch a, Batch b) { return S::divide_quickly(a, b); }, above, below);
    }
  };

  /// To 4e-7 relative.
  [[gnu::always_inline]] static Ratio tanh(const Values& unlimited) {
    Values x = limited(unlimited, 9);
    Values square = product(x, x);
    return {product(x, polynomial(square, 1.34198226e-8F, 2.06612622e-5F, 3.49899614e-3F, 0.133839801F, 1.F)),
            polynomial(square, 7.80472931e-7F, 3.29103845e-4F, 2.58902069e-2F, 0.46717301F, 1.F)};
  }

  /// `1 / (1 + 2^scaled)`, to 2e-7 absolute and no less than 1e-12, which suits a gate but not a probability. The power
  /// is a whole one times `2^f ≈ (q + f (f + p)) / (q + f (f - p))`. Half of that is additions, which on many cores
  /// leave the multipliers free.
  [[gnu::always_inline]] static Ratio sigmoid(const Values& scaled) {
    constexpr float p = 8.67783941F;
    constexpr float q = 25.0391083F;
    constexpr float rounder = 0x1.8p23F + 127;  // As in `quick_exp`.
    Values x = limited(scaled, 40);
    Values rounded = each([](Batch a) { return a + Batch(rounder); }, x);
    Values f = each([](Batch a, Batch whole) { return a - (whole - Batch(rounder)); }, x, rounded);
    Values above = each([](Batch a) { return S::multiply_add(a + Batch(p), a, Batch(q)); }, f);
    Values below = each([](Batch a) { return S::multiply_add(a - Batch(p), a, Batch(q)); }, f);
    return {below, each([](Batch a, Batch whole, Batch b) { return S::multiply_add(a, power_of_two<Arch>(whole), b); },
                        above, rounded, below)};
  }

  /// The same, but exactly 0 where a double would be, so that a closed gate times infinity is NaN.
  [[gnu::always_inline]] static Batch closing_sigmoid(Batch scaled) {
    return simd::select(scaled > Batch(1024.F), Batch(0.F), sigmoid({scaled}).value()[0]);
  }

 private:
  [[gnu::always_inline]] static Values limited(const Values& x, float limit) {
    return each([limit](Batch a) { return S::at_most(S::at_least(a, Batch(-limit)), Batch(limit)); }, x);
  }
  [[gnu::always_inline]] static Values product(const Values& x, const Values& y) {
    return each([](Batch a, Batch b) { return a * b; }, x, y);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
