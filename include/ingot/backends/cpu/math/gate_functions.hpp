// The tanh and sigmoid of recurrent cells, where each step waits for the last and so latency counts.
#pragma once

#include "ingot/backends/cpu/isa/simd.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A minimax ratio of polynomials for tanh on [-9, 9], to 4e-7 relative. NaN passes through.
template <class Arch>
class GateFunctions {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;

 public:
  /// A value whose division is put off, so that a product of several takes only one.
  struct Ratio {
    Batch above;
    Batch below;

    [[gnu::always_inline]] Ratio operator*(const Ratio& other) const {
      return {above * other.above, below * other.below};
    }
    [[gnu::always_inline]] Batch value() const { return S::divide_quickly(above, below); }
  };

  [[gnu::always_inline]] static Ratio tanh(Batch x) {
    x = S::at_most(S::at_least(x, Batch(-9.F)), Batch(9.F));
    const Batch square = x * x;
    Batch above(numerator[0]);
    Batch below(denominator[0]);
    INGOT_UNROLL for (int i = 1; i < 4; ++i) {
      above = S::multiply_add(above, square, Batch(numerator[i]));
      below = S::multiply_add(below, square, Batch(denominator[i]));
    }
    return {S::multiply_add(above, square * x, x), S::multiply_add(below, square, Batch(1.F))};
  }

  /// The sigmoid of `2 * half`, to 3e-7 absolute, which suits a gate but not a probability.
  [[gnu::always_inline]] static Ratio sigmoid(Batch half) {
    const auto [above, below] = tanh(half);
    return {above + below, below + below};
  }

 private:
  /// Of the square, the highest first, and without the last, which is 1.
  INGOT_HIDDEN static constexpr float numerator[] = {1.34198226e-8F, 2.06612622e-5F, 3.49899614e-3F, 0.133839801F};
  INGOT_HIDDEN static constexpr float denominator[] = {7.80472931e-7F, 3.29103845e-4F, 2.58902069e-2F, 0.46717301F};
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
