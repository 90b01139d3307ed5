// Sums the lanes of several vectors at once. xsimd 8's `haddp` does this wrongly on AVX-512.
#pragma once

#include <functional>
#include <utility>

#include "ingot/backends/cpu/isa/simd.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Adds neighbouring runs of `Run` values. In each `Block` of the result, `a`'s sums stand before `b`'s.
template <int Run, int Block, class Vector, int... Lane>
[[gnu::always_inline]] inline Vector add_neighbours(Vector a, Vector b, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr auto first = [](int lane) {
    const int within = lane % (Block / 2);
    return lane % Block / (Block / 2) * int{sizeof...(Lane)} + lane / Block * Block + within / Run * 2 * Run +
           lane % Run;
  };
  return __builtin_shufflevector(a, b, first(Lane)...) + __builtin_shufflevector(a, b, (first(Lane) + Run)...);
}

/// With the default `Count`, lane `i` is the sum of the lanes of `vectors[i]`.
template <class Arch, int Count = Simd<Arch>::lanes, class Batch = typename Simd<Arch>::Batch>
[[gnu::always_inline]] inline Batch lane_sums(const Batch* vectors) {
  if constexpr (Count == 1) {
    return vectors[0];
  } else {
    // Shuffles within 16 bytes are the cheapest, so the many first ones are such.
    constexpr int lanes = Simd<Arch>::lanes;
    constexpr int run = Count <= 4 ? 1 : 4;
    constexpr int block = Count <= 4 ? 4 : lanes;
    return add_neighbours<run, block>(lane_sums<Arch, Count / 2>(vectors).data,
                                      lane_sums<Arch, Count / 2>(vectors + Count / 2).data,
                                      std::make_integer_sequence<int, lanes>{});
  }
}

/// Folds into each lane those that lie a multiple of `Distance` away.
template <class Arch, int Distance = 1, class Batch>
[[gnu::always_inline]] inline Batch fold_across(Batch x, auto combine) {
  if constexpr (Distance >= Simd<Arch>::lanes) {
    return x;
  } else {
    const Batch partners = [x]<int... Lane>(std::integer_sequence<int, Lane...>) {
      return __builtin_shufflevector(x.data, x.data, (Lane ^ Distance)...);
    }(std::make_integer_sequence<int, Simd<Arch>::lanes>{});
    return fold_across<Arch, 2 * Distance>(Batch(combine(x, partners)), combine);
  }
}

/// Lane `i` is the sum of the lanes of `vectors[i % 4]`.
template <class Arch, class Batch>
[[gnu::always_inline]] inline Batch sums_of_four(const Batch (&vectors)[4]) {
  return fold_across<Arch, 4>(lane_sums<Arch, 4>(vectors), std::plus<>());
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
