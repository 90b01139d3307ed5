// Folds a tensor along a run of neighbouring axes: the loops under reductions and normalisation.
#pragma once

#include <algorithm>
#include <optional>

#include "ingot/backends/cpu/math/compensated_sum.hpp"
#include "ingot/backends/cpu/math/formulas.hpp"
#include "ingot/layers/reduce.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A shape as [outer, folded, kept, folded again], the last of which is 1 unless the axes have a gap.
struct FoldedShape {
  int outer = 1;
  int length = 1;
  int kept = 1;
  int group = 1;

  constexpr int inner() const { return kept * group; }
};

/// Empty if the axes have more gaps than that.
constexpr std::optional<FoldedShape> folded_shape(const Shape& shape, const Axes& axes) {
  int runs[4] = {1, 1, 1, 1};
  for (int axis = 0, run = 0; axis < shape.rank; ++axis) {
    if (shape[axis] == 1) continue;
    if (holds_axis(axes, shape, axis) != (run % 2 == 1) && ++run == 4) return std::nullopt;
    runs[run] *= shape[axis];
  }
  return FoldedShape{runs[0], runs[1], runs[2], runs[3]};
}

/// What a reduction folds with.
constexpr Op op_of(Reduction reduction) {
  constexpr Op ops[] = {Op::add, Op::add, Op::maximum, Op::minimum, Op::multiply};
  return ops[static_cast<int>(reduction)];
}

/// `O` over `term(x)` for `count` vectors `stride` apart, of which the first `lanes` lanes are read.
template <class Arch, Op O, class Batch = BatchOf<Arch>>
Batch fold_vectors(const float* from, int count, std::ptrdiff_t stride, int lanes, Batch identity, const auto& term) {
  const auto joined = [](Batch a, Batch b) { return formula<Arch, O>(a, b, 0, 0); };
  const auto next = [&](int i) { return term(Simd<Arch>::load(from + i * stride, lanes)); };
  const auto fold = [&](int i, int end) {
    Batch even = identity;
    Batch odd = identity;
    for (; i + 2 <= end; i += 2) {
      even = joined(even, next(i));
      odd = joined(odd, next(i + 1));
    }
    if (i < end) even = joined(even, next(i));
    return joined(even, odd);
  };
  if (O != Op::add || count <= plain_sum_terms) return fold(0, count);
  CompensatedSum<Arch> sum;
  for (int i = 0; i < count; i += plain_sum_terms) sum.add(fold(i, std::min(count, i + plain_sum_terms)));
  return sum.total;
}

/// Writes the sums of `term(x - centre)` down `Vectors` vectors of columns. Unlike one vector at a time, it reads a
/// tall matrix as the prefetchers expect. `totals` may be `centres`.
template <class Arch, int Vectors>
void sum_columns(const float* from, int rows, std::ptrdiff_t stride, const float* centres, float* totals,
                 const auto& term) {
  using S = Simd<Arch>;
  CompensatedSum<Arch> all[Vectors];
  for (int start = 0; start < rows; start += plain_sum_terms) {
    typename S::Batch sums[Vectors];
    INGOT_UNROLL for (auto& sum : sums) sum = typename S::Batch(0.F);
    for (int row = start; row < std::min(rows, start + plain_sum_terms); ++row) {
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
        sums[v] += term(S::load(from + row * stride + v * S::lanes) - S::load(centres + v * S::lanes));
      }
    }
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) all[v].add(sums[v]);
  }
  for (int v = 0; v < Vectors; ++v) S::store(totals + v * S::lanes, all[v].total);
}

/// `O` over `term(x)` for `count` consecutive values.
template <class Arch, Op O>
float fold_row(const float* from, int count, float identity, const auto& term) {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  const int rest = count % S::lanes;
  Batch total = fold_vectors<Arch, O>(from, count / S::lanes, S::lanes, S::lanes, Batch(identity), term);
  if (rest > 0) {
    const Batch last = term(S::load(from + count - rest, rest));
    total = formula<Arch, O>(
        total, simd::select(S::lane_numbers() < Batch(static_cast<float>(rest)), last, Batch(identity)), 0, 0);
  }
  return S::reduce(total, [](float a, float b) {
    if constexpr (O == Op::add) return a + b;
    if constexpr (O == Op::multiply) return a * b;
    if constexpr (O == Op::maximum) return a > b || std::isnan(a) ? a : b;
    if constexpr (O == Op::minimum) return a < b || std::isnan(a) ? a : b;
  });
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
