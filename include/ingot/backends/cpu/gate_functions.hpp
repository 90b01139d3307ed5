// The tanh and sigmoid of recurrent cells, where each step waits for the last and so latency counts.
#pragma once

#include "ingot/backends/cpu/barriers.hpp"
#include "ingot/backends/cpu/simd.hpp"

namespace ingot::detail::cpu {

/// A minimax ratio of polynomials for tanh on [-9, 9], to 4e-7 relative. NaN passes through.
template <class Arch>
class GateFunctions {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;

 public:
  [[gnu::always_inline]] static Batch tanh(Batch x) {
    const Table& table = *opaque(&constants);
    const auto at = [&](int row) __attribute__((always_inline)) { return S::load(table.rows[row]); };
    x = S::at_most(S::at_least(x, at(0)), at(1));
    const Batch square = x * x;
    Batch above = at(2);
    Batch below = at(3);
    INGOT_UNROLL for (int row = 4; row < 10; row += 2) {
      above = S::multiply_add(above, square, at(row));
      below = S::multiply_add(below, square, at(row + 1));
    }
    return S::divide_quickly(S::multiply_add(above, square * x, x), S::multiply_add(below, square, at(10)));
  }

  /// To 3e-7 absolute, which suits a gate but not a probability.
  [[gnu::always_inline]] static Batch sigmoid(Batch x) {
    const Batch half(0.5F);
    return S::multiply_add(tanh(x * half), half, half);
  }

 private:
  /// Whole vectors, which instructions read in place: beside a panel's sums no registers are left for them.
  struct alignas(64) Table {
    float rows[11][S::lanes] = {};
  };

  /// The bounds, then the coefficients of the numerator and the denominator in turn, the highest first.
  static constexpr Table constants = [] {
    constexpr float values[] = {-9.F,
                                9.F,
                                1.34198226e-8F,
                                7.80472931e-7F,
                                2.06612622e-5F,
                                3.29103845e-4F,
                                3.49899614e-3F,
                                2.58902069e-2F,
                                0.133839801F,
                                0.46717301F,
                                1.F};
    Table table;
    for (int row = 0; row < 11; ++row) {
      for (float& lane : table.rows[row]) lane = values[row];
    }
    return table;
  }();
};

}  // namespace ingot::detail::cpu
