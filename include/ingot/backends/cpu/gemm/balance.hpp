// What the operands of a product in pairs must be like, and how they say so.
//
// `PairedFma` adds values of A to values of B, so its error goes with |row|·|column|, where that of a plain sum goes
// with the sum of |a|·|b|. Two things keep the first near the second:
//
// - Powers of two, which round nothing, bring each row of A, each column of B and each depth of B to a size near 1.
// - A row must be spread over at least twice as many values as any column has weights near zero. So no row can have its
//   size where a column does not see it. A tile with a row or a column that fails, as with an outlier, a NaN or a
//   sparse matrix, takes plain products.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/gemm/weight_layout.hpp"
#include "ingot/backends/cpu/isa/cache.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::balance {

/// A weight of this share of its column's size, or less, is near zero.
INGOT_HIDDEN inline constexpr float near_zero = 0x1p-9F;
constexpr int most_near_zero(int depth) { return std::max(4, depth / 48); }
/// Fewer values cannot be told from an outlier, and more are summed in parts.
constexpr bool suits(int depth) { return depth >= 40 && depth <= 4608; }

/// A panel's header has a row of each of these.
enum ColumnField {
  bias,
  column_scale,
  column_start,  ///< Less the sum of b0·b1. It is NaN throughout a panel that fails.
  column_fields
};

INGOT_HIDDEN inline constexpr int header_bytes = column_fields * sizeof(float);

/// These stand at the end of the cache line before a row of A.
enum RowField {
  row_scale = -2,
  row_excess = -1,  ///< The sum of a0·a1, or NaN for a row that fails.
};

/// The packed weights start with two rows of this length: each depth's scale, and for each a0 that times a1's.
constexpr int scales_length(const WeightLayout& layout) { return round_up(layout.padded_depth(), line_values); }
constexpr std::size_t prefix_bytes(const WeightLayout& layout) { return 2 * sizeof(float) * scales_length(layout); }

/// An odd number of cache lines, or a tile's rows would compete for a few sets.
constexpr int row_stride(const WeightLayout& layout) {
  return ((scales_length(layout) / line_values + 1) | 1) * line_values;
}

constexpr std::int64_t cycles_for_rows(const WeightLayout& layout, std::int64_t rows) {
  return rows * (scales_length(layout) / line_values * 6 + 12);
}

/// The power of two that is nearest to each size, within 2^-limit and 2^limit. NaN gives the largest.
template <class Arch>
[[gnu::always_inline]] inline BatchOf<Arch> nearest_power_of_two(BatchOf<Arch> sizes, unsigned limit) {
  using Words = typename integer::Vectors<sizeof sizes>::Words;
  const Words least = Words{} + (127 - limit);
  const Words most = Words{} + (127 + limit);
  Words exponent = ((integer::as<Words>(sizes) & 0x7FFFFFFF) + 0x400000) >> 23;
  exponent = exponent < least ? least : exponent;
  return integer::as<BatchOf<Arch>>((exponent > most ? most : exponent) << 23);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu::balance
