// Scales packed weights for a product in pairs, and fills in their headers and their prefix.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <limits>

#include "ingot/backends/cpu/gemm/balance.hpp"
#include "ingot/tensor/buffer.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::balance {

/// One vector of a panel's columns.
template <InstructionTrait I>
struct Columns {
  using S = Simd<typename I::Arch>;
  using Batch = typename S::Batch;

  float* header;
  int vectors;
  int vector;

  float* field(ColumnField which) const { return header + (which * vectors + vector) * S::lanes; }
  float* at(int k) const { return field(column_fields) + weight_offset<I>(k, 0, vectors) + 2 * vector * S::lanes; }

  /// Each column's scale for its mean size, with each depth multiplied by its factor.
  Batch scale(int depth, const float* factors) const {
    Batch sums[2] = {Batch(0.F), Batch(0.F)};
    for (int k = 0; k < depth; ++k) sums[k % 2] += simd::abs(S::load(at(k)) * factors[k]);
    const Batch mean = (sums[0] + sums[1]) * (1.F / static_cast<float>(depth));
    return simd::select(mean <= Batch(std::numeric_limits<float>::max()),
                        nearest_power_of_two<typename I::Arch>(mean, 60), Batch(1.F));
  }

  /// Adds each depth's sizes, relative to their columns, to its vector of `totals`.
  void measure_depths(int depth, const float* ones, Batch* totals) const {
    const Batch inverse = S::divide(Batch(1.F), scale(depth, ones));
    for (int k = 0; k < depth; ++k) totals[k] = S::multiply_add(simd::abs(S::load(at(k))), inverse, totals[k]);
  }

  /// Returns whether all of the first `count` columns pass.
  bool finish(const WeightLayout& layout, const float* factors, int count) const {
    const Batch own = scale(layout.run, factors);
    const Batch inverse = S::divide(Batch(1.F), own);
    Batch vanishing(static_cast<float>(layout.run - layout.padded_depth()));
    Batch start(0.F);
    for (int k = 0; k < layout.padded_depth(); k += 3) {
      Batch step[3];
      INGOT_UNROLL for (int i = 0; i < 3; ++i) {
        step[i] = S::load(at(k + i)) * inverse * factors[k + i];
        S::store(at(k + i), step[i]);
        vanishing += simd::select(simd::abs(step[i]) > Batch(near_zero), Batch(0.F), Batch(1.F));
      }
      start = S::multiply_add(-step[0], step[1], start);
      vanishing += (step[0] + step[1] + step[2]) * 0.F;  // NaN, if a weight is not finite.
    }
    S::store(field(column_scale), own);
    S::store(field(column_start), start);
    return simd::all((vanishing <= Batch(static_cast<float>(most_near_zero(layout.run)))) |
                     (S::lane_numbers() >= Batch(static_cast<float>(count))));
  }
};

/// `panels` holds `matrices` of the layout one after the other, which then share the scales in `prefix`.
template <InstructionTrait I>
[[gnu::noinline]] void weights(const WeightLayout& layout, int matrices, std::byte* prefix, std::byte* panels) {
  using S = Simd<typename I::Arch>;
  using Batch = typename S::Batch;
  const int length = scales_length(layout);
  const Buffer room(sizeof(Batch) * length + sizeof(float) * length);
  auto* const totals = room.as<Batch>();
  auto* const factors = reinterpret_cast<float*>(totals + length);
  std::fill_n(totals, length, Batch(0.F));
  std::fill_n(factors, length, 1.F);
  const int count = matrices * layout.panels();
  const auto columns = [&](int panel, int vector) {
    return Columns<I>{reinterpret_cast<float*>(panels + panel * layout.panel_bytes()),
                      layout.vectors_in(panel % layout.panels()), vector};
  };
  for (int panel = 0; panel < count; ++panel) {
    for (int v = 0; v < columns(panel, 0).vectors; ++v) columns(panel, v).measure_depths(layout.run, factors, totals);
  }

  auto* const scales = reinterpret_cast<float*>(prefix);
  std::fill_n(scales, 2 * length, 0.F);
  for (int k = 0; k < layout.run; ++k) {
    const float mean = S::reduce(totals[k], std::plus<>()) / static_cast<float>(matrices * layout.columns);
    const float size = mean <= std::numeric_limits<float>::max() ? mean : 1;
    // Every other pair has a sign of its own, so that the sums of a0·a1 stay small where all values are positive.
    scales[k] = nearest_power_of_two<typename I::Arch>(Batch(size), 30).get(0) * (k % 6 == 1 ? -1.F : 1.F);
    factors[k] = 1 / scales[k];
    if (k % 3 == 1) scales[length + k - 1] = scales[k - 1] * scales[k];
  }

  for (int panel = count - 1; panel >= 0; --panel) {  // The last ones are still in cache.
    const int vectors = columns(panel, 0).vectors;
    const int left = layout.columns - panel % layout.panels() * layout.panel_columns();
    bool passes = true;
    for (int v = 0; v < vectors; ++v) passes = columns(panel, v).finish(layout, factors, left - v * S::lanes) && passes;
    if (!passes)
      std::fill_n(columns(panel, 0).field(column_start), vectors * S::lanes, std::numeric_limits<float>::quiet_NaN());
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu::balance
