// Copies rows of A for a product in pairs: scaled, and with their fields before them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "ingot/backends/cpu/gemm/balance.hpp"
#include "ingot/backends/cpu/isa/lane_sums.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::balance {

/// `to` is the first row's first value, and may be `from`. Rows go in fours, which share the sums across lanes.
template <class Arch>
[[gnu::noinline, gnu::flatten]] void rows(const WeightLayout& layout, const std::byte* prefix, const float* from,
                                          std::ptrdiff_t from_stride, int count, float* to) {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  constexpr int ways = 4;
  const int depth = layout.run;
  const int length = scales_length(layout);
  const std::ptrdiff_t to_stride = row_stride(layout);
  const auto* const scales = reinterpret_cast<const float*>(prefix);
  const Batch least_spread(2.F * static_cast<float>(most_near_zero(depth)));
  for (int first = 0; first < count; first += ways) {
    const float* row[ways];
    Batch sizes[ways];
    Batch squares[ways];
    Batch products[ways];
    INGOT_UNROLL for (int r = 0; r < ways; ++r) {
      row[r] = from + std::min(first + r, count - 1) * from_stride;
      sizes[r] = squares[r] = products[r] = Batch(0.F);
    }
    const auto measure = [&](int k, int left) __attribute__((always_inline)) {
      const Batch scale = S::load(scales + k);
      const Batch pair_scale = S::load(scales + length + k);
      INGOT_UNROLL for (int r = 0; r < ways; ++r) {
        const Batch value = S::load(row[r] + k, left);
        const Batch scaled = value * scale;
        sizes[r] += simd::abs(scaled);
        squares[r] = S::multiply_add(scaled, scaled, squares[r]);
        products[r] = S::multiply_add(value * pair_scale, S::load(row[r] + k + 1, left - 1), products[r]);
      }
    };
    int k = 0;
    for (; k + S::lanes < depth; k += S::lanes) measure(k, S::lanes + 1);
    measure(k, depth - k);

    const Batch size = sums_of_four<Arch>(sizes);
    const Batch square = sums_of_four<Arch>(squares);
    const Batch scale = nearest_power_of_two<Arch>(size * (1.F / static_cast<float>(depth)), 40);
    const Batch inverse = S::divide(Batch(1.F), scale);
    const Batch excess = sums_of_four<Arch>(products) * inverse * inverse;
    const auto passes = (size * size >= square * least_spread) & (scale > Batch(0x1p-40F)) & (scale < Batch(0x1p40F)) &
                        (excess * 0.F == Batch(0.F));
    float fields[3][S::lanes];
    S::store(fields[0], inverse);
    S::store(fields[1], scale);
    S::store(fields[2], simd::select(passes, excess, Batch(std::numeric_limits<float>::quiet_NaN())));
    for (int r = 0; r < std::min(ways, count - first); ++r, to += to_stride) {
      const float* const values = from + (first + r) * from_stride;
      const Batch factor(fields[0][r]);
      for (k = 0; k + S::lanes <= depth; k += S::lanes)
        S::store(to + k, S::load(values + k) * factor * S::load(scales + k));
      for (; k < length; k += S::lanes) S::store(to + k, S::load(values + k, depth - k) * factor * S::load(scales + k));
      to[row_scale] = fields[1][r];
      to[row_excess] = fields[2][r];
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu::balance
