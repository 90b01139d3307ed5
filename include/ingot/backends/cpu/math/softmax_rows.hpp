// The exponentials of a softmax over short rows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "ingot/backends/cpu/isa/lane_sums.hpp"
#include "ingot/backends/cpu/isa/narrow_floats.hpp"
#include "ingot/backends/cpu/math/exponential.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

template <class T>
struct RowsAt {
  T* first = nullptr;
  std::ptrdiff_t stride = 0;
};

/// Writes the exponential of each value less its row's largest, and each row's total. `to` may be `from`, and gets
/// zeros from `length` up to `width`, within that vector.
///
/// One row alone would wait for its folds across lanes, so four go side by side.
template <class Arch, class To>
[[gnu::noinline, gnu::flatten]] void exponentiate_rows(RowsAt<const float> from, RowsAt<To> to, int rows, int length,
                                                       int width, float* totals) {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  constexpr int ways = 4;
  const int last = (length - 1) / S::lanes * S::lanes;
  const auto is_inside = S::lane_numbers() < Batch(static_cast<float>(length - last));
  const auto larger = [](Batch a, Batch b) { return S::at_least(a, b); };
  for (int first = 0; first < rows; first += ways) {
    const float* in[ways];
    To* out[ways];
    Interleaved<Arch, ways> ends;
    INGOT_UNROLL for (int r = 0; r < ways; ++r) {
      in[r] = from.first + std::min(first + r, rows - 1) * from.stride;
      out[r] = to.first + std::min(first + r, rows - 1) * to.stride;
      ends[r] =
          simd::select(is_inside, S::load(in[r] + last, width - last), Batch(-std::numeric_limits<float>::infinity()));
    }
    const auto load = [&in](int at) {
      Interleaved<Arch, ways> values;
      INGOT_UNROLL for (int r = 0; r < ways; ++r) values[r] = S::load(in[r] + at);
      return values;
    };
    Interleaved<Arch, ways> largest = ends;
    for (int at = 0; at < last; at += S::lanes) largest = each(larger, load(at), largest);
    largest = each([larger](Batch a) { return fold_across<Arch>(a, larger); }, largest);
    Batch sums[ways] = {Batch(0.F), Batch(0.F), Batch(0.F), Batch(0.F)};
    const auto finish = [&](const Interleaved<Arch, ways>& values, int at, int count) __attribute__((always_inline)) {
      const auto powers = rough_exp(each([](Batch a, Batch shift) { return a - shift; }, values, largest));
      INGOT_UNROLL for (int r = 0; r < ways; ++r) {
        NarrowFloats<Arch>::store(out[r] + at, powers[r], count);
        sums[r] += powers[r];
      }
    };
    for (int at = 0; at < last; at += S::lanes) finish(load(at), at, S::lanes);
    finish(ends, last, width - last);
    S::store(totals + first, sums_of_four<Arch>(sums), std::min(ways, rows - first));
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
