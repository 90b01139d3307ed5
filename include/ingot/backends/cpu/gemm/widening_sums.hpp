// The f32 totals of a tile whose instruction sums in halves.
//
// They would take twice the registers that the halves do, so they lie in memory, and the output stage gets a few
// vectors of columns at a time. A short product never writes them: its halves are added straight to the bias.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/isa/barriers.hpp"
#include "ingot/backends/cpu/isa/instruction.hpp"
#include "ingot/tensor/shape.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

template <InstructionTrait I, int Rows, int Vectors>
class WideningSums {
  using Sum = typename I::Sum;
  using Partial = typename I::Partial;
  static constexpr int joined = I::info.joined;
  static constexpr int across = divide_up(Vectors, joined);
  static constexpr int part = 4;  // The vectors of each row that fit the registers as f32.

 public:
  /// Each row starts from `first(v)`.
  [[gnu::always_inline]] void start(const auto& first) {
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) totals_[(Rows - 1) * Vectors + v] = first(v);
    stride_ = 0;
  }

  /// For halves that more will follow.
  [[gnu::always_inline]] void add(const Partial (&halves)[Rows][across]) {
    const std::ptrdiff_t stride = stride_;
    const Sum* earlier = first_row();
    INGOT_UNROLL for (int r = 0; r < Rows; ++r, earlier += stride) {
      Sum row[Vectors];
      widen_row<0>(earlier, halves[r], row);
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) totals_[r * Vectors + v] = row[v];
    }
    stride_ = Vectors;
  }

  [[gnu::always_inline]] void finish(const Partial (&halves)[Rows][across]) {
    INGOT_UNROLL for (int i = 0; i < Rows * across; ++i) last_[i / across][i % across] = halves[i / across][i % across];
  }

  /// Calls `take(sums, first vector)` for each part.
  template <int First = 0>
  [[gnu::always_inline]] void give(const auto& take) const {
    constexpr int count = std::min(part, Vectors - First);
    const auto& halves = First == 0 ? last_ : *opaque(&last_);
    Sum sums[Rows][count];
    const Sum* earlier = first_row();
    INGOT_UNROLL for (int r = 0; r < Rows; ++r, earlier += stride_) widen_row<First>(earlier, halves[r], sums[r]);
    take(sums, First);
    if constexpr (First + count < Vectors) give<First + count>(take);
  }

 private:
  /// Until the first `add`, the last row stands for all.
  [[gnu::always_inline]] const Sum* first_row() const { return totals_ + (Rows - 1) * (Vectors - stride_); }

  /// One row's totals, from the `First` vector on, with its halves added.
  template <int First, int Count>
  [[gnu::always_inline]] static void widen_row(const Sum* earlier, const Partial (&halves)[across], Sum (&to)[Count]) {
    earlier = opaque(earlier);  // Or GCC works out each vector's address apart.
    INGOT_UNROLL for (int v = First; v < First + Count; ++v) {
      to[v - First] = earlier[v] + I::widened(halves[v / joined], v % joined);
      if (Count > part && v % joined == joined - 1) hold_loads();
    }
  }

  Sum totals_[Rows * Vectors];
  Partial last_[Rows][across];
  std::ptrdiff_t stride_;
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
