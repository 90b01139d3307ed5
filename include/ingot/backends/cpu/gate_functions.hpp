// The tanh and sigmoid of recurrent cells, where each step waits for the last and so latency counts.
#pragma once

#include "ingot/backends/cpu/exponential.hpp"

namespace ingot::detail::cpu {

/// `tanh(x / Inverse) / Inverse`, as a minimax ratio of polynomials on [-9, 9], to 4e-7 relative. NaN passes through.
template <class Arch, int Inverse, class Batch>
[[gnu::always_inline]] inline Batch scaled_tanh(Batch x) {
  using S = Simd<Arch>;
  constexpr float s = 1.F / (Inverse * Inverse);  // A power of two, so the coefficients stay exact.
  x = S::at_most(S::at_least(x, Batch(-9.F * Inverse)), Batch(9.F * Inverse));
  const Batch square = x * x;
  const Batch above = polynomial<Arch>(square, 1.34198226e-8F * s * s * s * s * s, 2.06612622e-5F * s * s * s * s,
                                       3.49899614e-3F * s * s * s, 0.133839801F * s * s, s);
  const Batch below = polynomial<Arch>(square, 7.80472931e-7F * s * s * s * s, 3.29103845e-4F * s * s * s,
                                       2.58902069e-2F * s * s, 0.46717301F * s, 1.F);
  return S::divide(x * above, below);
}

template <class Arch, class Batch>
[[gnu::always_inline]] inline Batch gate_tanh(Batch x) {
  return scaled_tanh<Arch, 1>(x);
}

/// To 3e-7 absolute, which suits a gate but not a probability.
template <class Arch, class Batch>
[[gnu::always_inline]] inline Batch gate_sigmoid(Batch x) {
  return scaled_tanh<Arch, 2>(x) + Batch(0.5F);
}

}  // namespace ingot::detail::cpu
