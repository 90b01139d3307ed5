// The GEMM's inner loop for an instruction on matrix registers.
//
// A tile is 2×2 blocks of 16×16 sums, so that each register of A and of B that a step loads is used twice. Sums leave
// their registers only through memory. The matrix unit and the vector units work side by side, so the epilogue of one
// tile is spread between the steps of the next.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/gemm/gemm.hpp"
#include "ingot/backends/cpu/runtime/problem.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The rows of spilled sums that go through the epilogue together.
INGOT_HIDDEN inline constexpr int stored_rows = 8;

/// Applies the output stage to `count` rows of spilled sums, the first of which is `row` of the target.
template <InstructionTrait I, int Vectors, class Output, class P>
[[gnu::noinline, gnu::flatten]] void store_spilled_rows(const Gemm& given, const void* target, const PanelWork& work,
                                                        const typename I::Sum (*spilled)[2], int row, int count) {
  const Output output(handle_of<P>(given), *static_cast<const typename Output::Target*>(target), work);
  const auto store = [&]<int Rows>() __attribute__((always_inline)) {
    for (; count >= Rows; count -= Rows, row += Rows, spilled += Rows) {
      typename I::Sum sums[Rows][Vectors];
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
        const typename I::Sum first = output(v);
        INGOT_UNROLL for (int r = 0; r < Rows; ++r) sums[r][v] = add_sums<I>(spilled[r][v], first);
      }
      output.store(sums, row, count - Rows);
    }
  };
  store.template operator()<stored_rows>();
  store.template operator()<1>();
}

/// Matrix registers in memory, for where the system refuses the real ones.
template <InstructionTrait I>
class EmulatedMatrices {
  using Dot = typename I::Vector;
  using Sum = typename I::Sum;

 public:
  void zero() { std::fill_n(&sums_[0][0][0], 2 * 2 * I::info.m, zero_sum<I>()); }

  template <int Blocks, int Vectors>
  void step(const typename I::A* a, std::ptrdiff_t stride, const typename I::B* b, bool /*keeps_a*/) {
    const std::ptrdiff_t row = stride / std::ptrdiff_t{sizeof(*a)};
    for (int i = 0; i < Blocks * Vectors; ++i) {
      multiply(sums_[i / Vectors][i % Vectors], a + i / Vectors * I::info.m * row, row,
               b + i % Vectors * I::info.k * I::info.n);
    }
  }

  template <int Blocks, int Vectors>
  void spill(Sum (*to)[2]) const {
    for (int r = 0; r < Blocks * I::info.m; ++r) {
      for (int v = 0; v < Vectors; ++v) to[r][v] = sums_[r / I::info.m][v][r % I::info.m];
    }
  }

 private:
  [[gnu::noinline, gnu::flatten]] static void multiply(Sum (&block)[I::info.m], const typename I::A* a,
                                                       std::ptrdiff_t row, const typename I::B* b) {
    Sum sums[I::info.m];
    INGOT_UNROLL for (int r = 0; r < I::info.m; ++r) sums[r] = block[r];
    _Pragma("GCC unroll 1") for (int k = 0; k < I::info.k; k += Dot::info.k) {
      const auto weights = Dot::load_b(b + k * I::info.n);
      INGOT_UNROLL for (int r = 0; r < I::info.m; ++r) Dot::multiply(sums[r], Dot::load_a(a + r * row + k), weights);
    }
    INGOT_UNROLL for (int r = 0; r < I::info.m; ++r) block[r] = sums[r];
  }

  Sum sums_[2][2][I::info.m];
};

/// Fetches a panel along four streams at once. The hardware's own prefetcher joins in on each, and a core then reads a
/// quarter more from memory than along one.
class PanelPrefetcher {
 public:
  PanelPrefetcher() = default;
  /// It has all the lines after `steps` calls of `fetch`.
  PanelPrefetcher(const std::byte* panel, std::ptrdiff_t bytes, std::ptrdiff_t steps)
      : next_(panel),
        stream_bytes_(round_up(bytes / streams, line_bytes)),
        end_(panel + stream_bytes_),
        lines_(static_cast<int>(divide_up(stream_bytes_ / line_bytes, steps))) {}

  [[gnu::always_inline]] void fetch() {
    for (int i = 0; i < lines_ && next_ != end_; ++i, next_ += line_bytes) {
      Prefetcher across(next_, 0, stream_bytes_);
      INGOT_UNROLL for (int stream = 0; stream < streams; ++stream) across.fetch();
    }
  }

 private:
  static constexpr int streams = 4;

  const std::byte* next_ = nullptr;
  std::ptrdiff_t stream_bytes_ = 0;
  const std::byte* end_ = nullptr;
  int lines_ = 0;
};

/// A step takes tens of cycles, so constant extents would gain this loop nothing, and all layers share it.
template <InstructionTrait I>
class MatrixTiles {
  using A = typename I::A;
  using Sum = typename I::Sum;
  static constexpr int m = I::info.m;

 public:
  using Store = void (*)(const Gemm&, const void*, const PanelWork&, const Sum (*)[2], int, int);

  /// `stores` are for any panel but the last, and for that.
  MatrixTiles(const Gemm& gemm, const void* target, const Store (&stores)[2])
      : gemm_(gemm), target_(target), stores_(stores) {}

  /// `Registers` is `I`, or its emulation.
  template <class Registers>
  [[gnu::noinline]] void run(PanelWork work, int begin, int end, Prefetcher& ahead) {
    Registers registers;
    const WeightLayout& layout = gemm_.weights;
    const std::ptrdiff_t panel_bytes = layout.panel_bytes();
    const int last_panel = layout.panels() - 1;
    const int last_vectors = layout.last_vectors();
    // A shallow tile has too few steps to hide its epilogue between them.
    const int pieces = layout.steps() >= 8 ? 2 * m / stored_rows : 1;
    steps_between_ = layout.steps() / pieces;
    piece_rows_ = 2 * m / pieces;
    for (int left = work.panels; left > 0; --left, ++work.panel_index, work.panel += panel_bytes) {
      // The panel after the last is another thread's, or none. Memory is too slow to fetch it in vain.
      next_panel_ =
          gemm_.prefetch == Prefetch::next_panel && left > 1
              ? PanelPrefetcher(work.panel + panel_bytes, panel_bytes, std::ptrdiff_t{end - begin} * layout.steps())
              : PanelPrefetcher();
      const bool is_last = work.panel_index == last_panel;
      const bool is_wide = (is_last ? last_vectors : layout.vectors) == 2;
      for (int row = 2 * m * begin; row < 2 * m * end; row += 2 * m) {
        const int rows = std::min(2 * m, gemm_.tiling.rows - row);
        Sum(*const spilled)[2] = spilled_[side_ ^= 1];
        if (rows > m) {
          is_wide ? tile<2, 2>(registers, work, row, ahead, spilled) : tile<2, 1>(registers, work, row, ahead, spilled);
        } else {
          is_wide ? tile<1, 2>(registers, work, row, ahead, spilled) : tile<1, 1>(registers, work, row, ahead, spilled);
        }
        while (pending_.rows > 0) store_some();
        pending_ = {work, stores_[is_last ? 1 : 0], spilled, rows, row, 0};
        if (gemm_.line_outputs == 0) continue;
        pending_.x = row % gemm_.line.count;
        pending_.output_row = row / gemm_.line.count * gemm_.line_outputs + std::min(pending_.x, gemm_.line_outputs);
      }
    }
    while (pending_.rows > 0) store_some();
  }

 private:
  /// The rows of the tile before that are still to be stored.
  struct Pending {
    PanelWork work = {};
    Store store = nullptr;
    const Sum (*sums)[2] = nullptr;
    int rows = 0;
    int output_row = 0;
    int x = 0;  // Its place in its line.
  };

  template <int Blocks, int Vectors, class Registers>
  [[gnu::always_inline]] void tile(Registers& registers, const PanelWork& work, int row, Prefetcher& prefetcher,
                                   Sum (*spilled)[2]) {
    const std::ptrdiff_t stride = gemm_.line.stride;
    const A* const a = static_cast<const A*>(work.a) + (row * stride - work.a_origin);
    const auto* b =
        reinterpret_cast<const typename I::B*>(work.panel + gemm_.weights.header_bytes * Vectors * I::info.n);
    const bool prefetches = gemm_.prefetch == Prefetch::callers_choice;
    // The next tap reads the same lines of A, and so does the next panel where blocks fit the first-level cache.
    const bool keeps_a = gemm_.outer.count > 1 || gemm_.prefetch != Prefetch::next_panel;
    Prefetcher ahead = prefetcher;
    int until_store = std::min(2, steps_between_);  // The sums take a while to arrive.
    registers.zero();
    for (int line = 0; line < gemm_.outer.count; ++line) {
      for (int run = 0; run < gemm_.middle.count; ++run) {
        const A* at = a + line * gemm_.outer.stride + run * gemm_.middle.stride;
        for (int k = gemm_.inner.count; k > 0; --k, at += I::info.k, b += Vectors * I::info.n * I::info.k) {
          registers.template step<Blocks, Vectors>(at, stride * std::ptrdiff_t{sizeof(A)}, b, keeps_a);
          next_panel_.fetch();
          if (prefetches) {
            INGOT_UNROLL for (int i = 0; i < Gemm::matrix_step_fetches; ++i) ahead.fetch();
          }
          if (--until_store > 0 || pending_.rows == 0) continue;
          until_store = steps_between_;
          store_some();
        }
      }
    }
    registers.template spill<Blocks, Vectors>(spilled);
    prefetcher = ahead;
  }

  /// Stores a few rows of one line, and then passes over any that are not in the output.
  void store_some() {
    Pending& next = pending_;
    int count = std::min(next.rows, piece_rows_);
    int passed = count;
    if (const int outputs = gemm_.line_outputs; outputs > 0) {
      count = std::clamp(outputs - next.x, 0, count);
      passed = next.x + count < outputs ? count : std::min(next.rows, gemm_.line.count - next.x);
      next.x = next.x + count < outputs ? next.x + count : 0;
    }
    next.store(gemm_, target_, next.work, next.sums, next.work.first_row + next.output_row, count);
    next.sums += passed;
    next.rows -= passed;
    next.output_row += count;
  }

  Sum spilled_[2][2 * m][2];
  const Gemm& gemm_;
  const void* target_;
  const Store (&stores_)[2];
  Pending pending_;
  PanelPrefetcher next_panel_;
  int side_ = 0;
  int steps_between_ = 1;
  int piece_rows_ = 1;
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
