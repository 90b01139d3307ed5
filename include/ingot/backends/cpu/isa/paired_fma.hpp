// Three f32 products for two multiplies, by Winograd's identity for inner products.
//
//   a0·b0 + a1·b1 = (a0 + b1)·(a1 + b0) − a0·a1 − b0·b1
//
// The last two terms belong to one row of A or one column of B, so they are summed once and not for each output. Zen 4
// and 5 have two adders beside their two multipliers, which a plain product leaves idle. One such pair and one plain
// product keep all four busy, for one and a half times the plain peak. `gemm/balance.hpp` keeps the result accurate.
#pragma once

#include "ingot/backends/cpu/isa/instruction.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

template <class Arch>
struct Triple {
  BatchOf<Arch> first;
  BatchOf<Arch> second;
  BatchOf<Arch> third;
};

/// Without `Pairs` it makes three plain products of the same operands.
template <class Architecture, bool Pairs = true>
struct PairedFma {
  using Arch = Architecture;
  using S = Simd<Arch>;
  using A = float;
  using B = float;
  using Sum = typename S::Batch;
  using Plain = PairedFma<Arch, false>;

  using Step = Triple<Arch>;

  static constexpr const char* name = "fma-pairs";
  INGOT_HIDDEN static constexpr Instruction info{.n = S::lanes,
                                                 .k = 3,
                                                 .tenths = 10,
                                                 .registers = S::registers,
                                                 .max_rows = 10,
                                                 .max_vectors = 2,
                                                 .every_height = true,
                                                 .pairs = true};

  [[gnu::always_inline]] static Step load_a(const A* row) {
    return {S::pinned(Sum(row[0])), S::pinned(Sum(row[1])), S::pinned(Sum(row[2]))};
  }
  [[gnu::always_inline]] static Step load_b(const B* weights) {
    return {S::pinned(S::load(weights)), S::pinned(S::load(weights + S::lanes)),
            S::pinned(S::load(weights + 2 * S::lanes))};
  }
  [[gnu::always_inline]] static void multiply(Sum& sum, const Step& a, const Step& b) {
    if constexpr (Pairs) {
      const Sum left = S::pinned(a.first + b.second);
      const Sum right = S::pinned(a.second + b.first);
      S::accumulate(sum, a.third, b.third);
      S::accumulate(sum, left, right);
    } else {
      S::accumulate(sum, a.first, b.first);
      S::accumulate(sum, a.second, b.second);
      S::accumulate(sum, a.third, b.third);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
