// The GEMM's inner loop for every instruction on vectors.
//
// A tile's sums stay in registers for the whole depth. Each step loads one row of the panel of B, and then multiplies
// it by a broadcast from each row of A. A is read where it lies, through one pointer for each row, so a convolution's
// windows need no copy. B streams from the first or second-level cache, and the block's rows of A stay in the first.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/gemm/gemm.hpp"
#include "ingot/backends/cpu/runtime/problem.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Goes through the rows of A, from line to line.
template <class A>
class RowCursor {
 public:
  [[gnu::always_inline]] RowCursor(Loop line, int line_stride, const PanelWork& work, int row)
      : line_(line),
        line_stride_(line_stride),
        left_(line_stride == 0 ? 0 : line.count - row % line.count),
        next_(static_cast<const A*>(work.a) +
              ((line_stride == 0 ? std::ptrdiff_t{row} * line.stride
                                 : std::ptrdiff_t{row / line.count} * line_stride +
                                       std::ptrdiff_t{line.count - left_} * line.stride) -
               work.a_origin)) {}

  template <int Rows>
  [[gnu::always_inline]] void take(const A* (&rows)[Rows]) {
    const std::ptrdiff_t stride = line_.stride;
    if (line_stride_ == 0 || left_ > Rows) {
      INGOT_UNROLL for (int r = 0; r < Rows; ++r, next_ += stride) rows[r] = next_;
      left_ -= Rows;
      return;
    }
    INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
      rows[r] = next_;
      next_ += stride;
      if (--left_ > 0) continue;
      left_ = line_.count;
      next_ += line_stride_ - left_ * stride;
    }
  }

 private:
  Loop line_;
  int line_stride_;
  int left_;  // The rows up to the end of the line.
  const A* next_;
};

template <InstructionTrait I, int Rows, int Vectors>
class RegisterTile {
  using A = typename I::A;
  using B = typename I::B;
  using Sum = typename I::Sum;
  static constexpr int m = I::info.m;
  static constexpr int held = round_up(Rows, m);
  static constexpr int vector_step = I::info.n * I::info.k;
  static constexpr int step_size = Vectors * vector_step;
  static constexpr int unrolled = 4;
  /// Eight independent sums hide the latency of two multipliers, so a small tile deals its steps out to several copies.
  static constexpr int copies = held * Vectors <= 2 ? 4 : held * Vectors <= 6 ? 2 : 1;

 public:
  /// How each run of the inner loop is split. Constant strides spare the unrolled loop a tenth of its instructions, so
  /// with run-time extents it takes only the usual ones.
  struct Walk {
    std::ptrdiff_t b_stride = 0;
    std::ptrdiff_t unrolled_steps = 0;
    int single_steps = 0;
    bool has_runs = false;  ///< The two outer loops have more than one trip between them.
  };

  template <class P>
  [[gnu::always_inline]] static Walk walk_of(P gemm) {
    const int b_stride = gemm->b_stride > 0 ? gemm->b_stride : step_size;
    const bool is_usual = gemm->inner.stride == I::info.k && b_stride == step_size;
    const int whole = P::is_fixed || is_usual ? gemm->inner.count & -unrolled : 0;
    return {b_stride, whole, gemm->inner.count - whole, gemm->outer.count * gemm->middle.count > 1};
  }

  /// `result[r][v] = first(v) + ` row `r` of A times vector `v` of B.
  template <class P, class First, class Ahead>
  [[gnu::always_inline]] static void multiply(P gemm, const Walk& walk, const A* const (&a)[Rows], const B* b,
                                              const First& first, Ahead& ahead, Sum (&result)[Rows][Vectors]) {
    const std::ptrdiff_t a_stride = P::is_fixed ? gemm->inner.stride : I::info.k;
    const std::ptrdiff_t b_stride = P::is_fixed ? walk.b_stride : step_size;
    Sum sums[copies][held][Vectors];
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Sum start = first(v);
      INGOT_UNROLL for (int i = 0; i < copies * held; ++i) sums[i / held][i % held][v] =
          i < held ? start : zero_sum<I>();
    }
    swap_layout(sums[0]);
    std::ptrdiff_t start = 0;
    for (int line = 0, run = 0;;) {
      std::ptrdiff_t at = start;
      const std::ptrdiff_t end = start + walk.unrolled_steps * a_stride;
      _Pragma("GCC unroll 1") for (; at != end; at += unrolled * a_stride, b += unrolled * b_stride) {
        INGOT_UNROLL for (int u = 0; u < unrolled; ++u) {
          if (u % 2 == 0 && (!P::is_fixed || gemm->prefetch != Prefetch::nothing)) ahead.fetch();
          step(sums[u % copies], a, at + u * a_stride, b + u * b_stride);
        }
        if constexpr (!P::is_fixed) keep_counting(b);
      }
      _Pragma("GCC unroll 1") for (int k = walk.single_steps; k > 0;
                                   --k, at += gemm->inner.stride, b += walk.b_stride) {
        step(sums[0], a, at, b);
        if constexpr (!P::is_fixed) keep_counting(b);
        if constexpr (!P::is_fixed) keep_counting(at);
      }
      if (!walk.has_runs) break;
      if (++run == gemm->middle.count) {
        if (++line == gemm->outer.count) break;
        run = 0;
      }
      start = line * gemm->outer.stride + run * gemm->middle.stride;
    }
    INGOT_UNROLL for (int i = held * Vectors; i < copies * held * Vectors; ++i) {
      Sum& total = sums[0][i / Vectors % held][i % Vectors];
      total = add_sums<I>(total, sums[i / Vectors / held][i / Vectors % held][i % Vectors]);
    }
    swap_layout(sums[0]);
    INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
      result[i / Vectors][i % Vectors] = sums[0][i / Vectors][i % Vectors];
    }
  }

 private:
  [[gnu::always_inline]] static void step(Sum (&sums)[held][Vectors], const A* const (&a)[Rows], std::ptrdiff_t at,
                                          const B* b) {
    decltype(I::load_b(b)) weights[Vectors];
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) weights[v] = I::load_b(b + v * vector_step);
    INGOT_UNROLL for (int r = 0; r < Rows; r += m) {
      if constexpr (m == 2) {
        const auto both = I::load_a(a[r] + at, a[std::min(r + 1, Rows - 1)] + at);
        INGOT_UNROLL for (int v = 0; v < Vectors; ++v) I::multiply(sums[r][v], sums[r + 1][v], both, weights[v]);
      } else {
        const auto value = I::load_a(a[r] + at);
        INGOT_UNROLL for (int v = 0; v < Vectors; ++v) I::multiply(sums[r][v], value, weights[v]);
      }
    }
  }

  [[gnu::always_inline]] static void swap_layout([[maybe_unused]] Sum (&sums)[held][Vectors]) {
    if constexpr (m == 2) {
      INGOT_UNROLL for (int r = 0; r < held; r += 2) {
        INGOT_UNROLL for (int v = 0; v < Vectors; ++v) I::swap_layout(sums[r][v], sums[r + 1][v]);
      }
    }
  }
};

/// Computes `tiles` tiles of one panel, the first of which starts at `row`. `Output` is its output stage.
template <InstructionTrait I, int Rows, int Vectors, class Output, class P>
[[gnu::noinline, gnu::flatten]] void multiply_tiles(const Gemm& given, const PanelWork& work,
                                                    const typename Output::Target& target, int row, int tiles,
                                                    Prefetcher& prefetcher) {
  using Tile = RegisterTile<I, Rows, Vectors>;
  const P gemm = handle_of<P>(given);
  const Output output(gemm, target, work);
  const auto* b = reinterpret_cast<const typename I::B*>(work.panel + gemm->weights.header_bytes * Vectors * I::info.n);
  const typename Tile::Walk walk = Tile::walk_of(gemm);
  RowCursor<typename I::A> rows(gemm->line, gemm->line_stride, work, row);
  Prefetcher ahead = prefetcher;
  for (row += work.first_row; tiles > 0; --tiles, row += Rows) {
    const typename I::A* a[Rows];
    rows.take(a);
    output.template prefetch<Rows>(row);
    typename I::Sum sums[Rows][Vectors];
    Tile::multiply(gemm, walk, a, b, output, ahead, sums);
    output.store(sums, row, (tiles - 1) * Rows);
  }
  prefetcher = ahead;
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
