// A sum of any number of vectors whose error does not grow with their number.
#pragma once

#include "ingot/backends/cpu/isa/simd.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A plain sum of this many terms is good to 4e-6. A longer one adds such partial sums to a `CompensatedSum`.
INGOT_HIDDEN inline constexpr int plain_sum_terms = 256;

/// Kahan's summation: what an addition rounds away is added to the next term.
template <class Arch>
struct CompensatedSum {
  using Batch = typename Simd<Arch>::Batch;

  Batch total = Batch(0.F);
  Batch lost = Batch(0.F);

  [[gnu::always_inline]] void add(Batch term) {
    const Batch corrected = term + lost;
    const Batch next = total + corrected;
    const Batch rounded_away = corrected - (next - total);
    // An infinite total must stay so, and not turn into NaN.
    lost = simd::select(simd::abs(rounded_away) <= Batch(3e38F), rounded_away, Batch(0.F));
    total = next;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
