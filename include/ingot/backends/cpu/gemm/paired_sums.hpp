// The start and the end of a tile's sums in a product in pairs.
#pragma once

#include <cmath>
#include <cstddef>

#include "ingot/backends/cpu/gemm/balance.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// For one panel.
template <InstructionTrait I, int Vectors>
class PairedSums {
  using S = Simd<typename I::Arch>;
  using Batch = typename S::Batch;

 public:
  explicit PairedSums(const std::byte* panel) : header_(reinterpret_cast<const float*>(panel)) {}

  /// What the sums of the `v`-th vector start from.
  [[gnu::always_inline]] Batch operator()(int v) const { return field(balance::column_start, v); }

  /// Whether the panel and all these rows may go in pairs.
  template <int Rows>
  [[gnu::always_inline]] bool allows(const float* const (&a)[Rows]) const {
    bool fails = std::isnan(header_[balance::column_start * Vectors * S::lanes]);
    INGOT_UNROLL for (int r = 0; r < Rows; ++r) fails |= std::isnan(a[r][balance::row_excess]);
    return !fails;
  }

  /// Takes out the rows' own products, after a sum in pairs.
  template <int Rows>
  [[gnu::always_inline]] static void correct(const float* const (&a)[Rows], Batch (&sums)[Rows][Vectors]) {
    INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
      const Batch excess(a[r][balance::row_excess]);
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] -= excess;
    }
  }

  /// Undoes the scaling, and adds the bias.
  template <int Rows>
  [[gnu::always_inline]] void finish(const float* const (&a)[Rows], Batch (&sums)[Rows][Vectors]) const {
    INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
      const Batch scale(a[r][balance::row_scale]);
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
        sums[r][v] =
            S::pinned(S::multiply_add(sums[r][v], scale * field(balance::column_scale, v), field(balance::bias, v)));
      }
    }
  }

 private:
  [[gnu::always_inline]] Batch field(balance::ColumnField which, int v) const {
    return S::load(header_ + (which * Vectors + v) * S::lanes);
  }

  const float* header_;
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
