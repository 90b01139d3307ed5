// The one-dimensional transforms of Winograd's F(2, 3) and F(4, 3), which give `M` outputs from `M + 2` products.
#pragma once

#include <array>

#include "ingot/backends/cpu/isa/simd.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// F(2, 3) evaluates at 0, 1, -1 and infinity. F(4, 3) adds 2 and -2.
template <class Arch, int M>
struct WinogradTransforms {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  using Points = std::array<Batch, M + 2>;

  static Points of_filter(const std::array<Batch, 3>& g) {
    const Batch even = g[0] + g[2];
    if constexpr (M == 2) {
      return {g[0], (even + g[1]) * 0.5F, (even - g[1]) * 0.5F, g[2]};
    } else {
      const Batch outer = scaled_add(g[2], 4, g[0]);
      return {g[0] * 0.25F,
              (even + g[1]) * (-1.F / 6),
              (even - g[1]) * (-1.F / 6),
              scaled_add(g[1], 2, outer) * (1.F / 24),
              scaled_add(g[1], -2, outer) * (1.F / 24),
              g[2]};
    }
  }

  /// The inverse, from the first three points and the last.
  static std::array<Batch, 3> to_filter(Batch first, Batch second, Batch third, Batch last) {
    if constexpr (M == 2) return {first, second - third, last};
    return {first * 4.F, (third - second) * 3.F, last};
  }

  [[gnu::always_inline]] static Points of_input(const Points& d) {
    if constexpr (M == 2) {
      return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]};
    } else {
      const Batch even_near = scaled_add(d[2], -4, d[4]);
      const Batch odd_near = scaled_add(d[1], -4, d[3]);
      const Batch even_far = d[4] - d[2];
      const Batch odd_far = d[3] - d[1];
      return {scaled_add(d[0] - d[2], 4, even_far),
              even_near + odd_near,
              even_near - odd_near,
              scaled_add(odd_far, 2, even_far),
              scaled_add(odd_far, -2, even_far),
              scaled_add(odd_far, -4, d[5] - d[3])};
    }
  }

  [[gnu::always_inline]] static std::array<Batch, M> to_output(const Points& m) {
    const Batch sum_near = m[1] + m[2];
    const Batch difference_near = m[1] - m[2];
    if constexpr (M == 2) {
      return {m[0] + sum_near, difference_near + m[3]};
    } else {
      const Batch sum_far = m[3] + m[4];
      const Batch difference_far = m[3] - m[4];
      return {m[0] + sum_near + sum_far, scaled_add(difference_far, 2, difference_near),
              scaled_add(sum_far, 4, sum_near), scaled_add(difference_far, 8, difference_near) + m[5]};
    }
  }

 private:
  static Batch scaled_add(Batch x, float factor, Batch y) { return S::multiply_add(x, Batch(factor), y); }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
