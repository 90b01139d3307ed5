// The GEMM's inner loop for every instruction on vectors.
//
// A tile's sums stay in registers for the whole depth. Each step loads one row of the panel of B, and then multiplies
// it by a broadcast from each row of A. A is read where it lies, through one pointer for each row, so a convolution's
// windows need no copy. B streams from the first or second-level cache, and the block's rows of A stay in the first.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "ingot/backends/cpu/gemm/gemm.hpp"
#include "ingot/backends/cpu/gemm/paired_sums.hpp"
#include "ingot/backends/cpu/gemm/widening_sums.hpp"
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

/// What an instruction multiplies into.
template <class I>
struct PartialOf {
  using Type = typename I::Sum;
};
template <class I>
  requires(I::info.joined > 1)
struct PartialOf<I> {
  using Type = typename I::Partial;
};

template <InstructionTrait I, int Rows, int Vectors>
class RegisterTile {
  using A = typename I::A;
  using B = typename I::B;
  using Sum = typename I::Sum;
  using Partial = typename PartialOf<I>::Type;
  static constexpr int m = I::info.m;
  static constexpr int joined = I::info.joined;
  static constexpr int across = divide_up(Vectors, joined);  // The registers of one row's sums.
  static constexpr int held = round_up(Rows, m);
  static constexpr int vector_step = I::info.n * I::info.k;
  static constexpr int step_size = Vectors * vector_step;
  static constexpr bool is_scalar = I::info.n == 1;
  /// Eight independent sums hide the latency of two multipliers, so a small tile deals its steps out to several copies.
  static constexpr int copies = is_scalar ? 1 : held * across <= 2 ? 4 : held * across <= 6 ? 2 : 1;

  /// A scalar core pays for each trip of a loop, and has few registers to count them in.
  template <class P>
  static constexpr int unrolled_for() {
    if constexpr (P::is_fixed && is_scalar) {
      int steps = std::min(P::value.inner.count, Rows > 1 ? 16 : 4);
      while (P::value.inner.count % steps != 0 && steps > 4) --steps;
      return steps;
    }
    return std::max(4, I::info.lane_steps);
  }

 public:
  using Result = std::conditional_t<(joined > 1), WideningSums<I, Rows, Vectors>, Sum[Rows][Vectors]>;

  /// How each run of the inner loop is split. Constant strides spare the unrolled loop a tenth of its instructions, so
  /// with run-time extents it takes only the usual ones.
  struct Walk {
    std::ptrdiff_t b_stride = 0;
    std::ptrdiff_t unrolled_steps = 0;
    int single_steps = 0;
    bool has_runs = false;  ///< The two outer loops have more than one trip between them.
  };

  template <class P>
  [[gnu::always_inline]] static constexpr Walk walk_of(P gemm) {
    const int b_stride = gemm->b_stride > 0 ? gemm->b_stride : step_size;
    const bool is_usual = gemm->inner.stride == I::info.k && b_stride == step_size;
    const int whole = P::is_fixed || is_usual ? gemm->inner.count / unrolled_for<P>() * unrolled_for<P>() : 0;
    return {b_stride, whole, gemm->inner.count - whole, gemm->outer.count * gemm->middle.count > 1};
  }

  /// `result[r][v] = first(v) + ` row `r` of A times vector `v` of B.
  template <class P, class First, class Ahead>
  [[gnu::always_inline]] static void multiply(P gemm, const Walk& given, const A* const (&a)[Rows], const B* b,
                                              const First& first, Ahead& ahead, Result& result) {
    constexpr int unrolled = unrolled_for<P>();
    const Walk& walk = known_walk<P>(given);
    const std::ptrdiff_t a_stride = P::is_fixed ? gemm->inner.stride : I::info.k;
    const std::ptrdiff_t b_stride = P::is_fixed ? walk.b_stride : step_size;
    Partial sums[copies][held][across];
    int partial_steps = 0;
    if constexpr (joined > 1) {
      result.start(first);
      clear(sums);
    } else {
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
        const Sum start = first(v);
        if constexpr (I::info.lane_steps > 1) {
          // A load runs beside Arm's multiplies, where a move would take the place of one.
          const Sum* stored = opaque(&start);
          INGOT_UNROLL for (int i = 0; i < copies * held; ++i) {
            sums[i / held][i % held][v] = i < held ? *stored : zero_sum<I>();
            hold_loads();
          }
        } else {
          INGOT_UNROLL for (int i = 0; i < copies * held; ++i) sums[i / held][i % held][v] =
              i < held ? start : zero_sum<I>();
        }
      }
    }
    swap_layout(sums[0]);
    if constexpr (is_scalar) b = opaque(b);
    std::ptrdiff_t start = 0;
    for (int line = 0, run = 0;;) {
      std::ptrdiff_t at = start;
      const std::ptrdiff_t end = start + walk.unrolled_steps * a_stride;
      _Pragma("GCC unroll 1") for (; at != end; at += unrolled * a_stride, b += unrolled * b_stride) {
        make_room(unrolled, partial_steps, sums, result);
        const bool fetches = !P::is_fixed || gemm->prefetch != Prefetch::nothing;
        if constexpr (goes_by_lanes<P>()) {
          steps_by_lanes(sums, a, at, b, b_stride, fetches, ahead, std::make_integer_sequence<int, unrolled>{});
        } else {
          INGOT_UNROLL for (int u = 0; u < unrolled; ++u) {
            if (fetches && (u % 2 == 0 || I::info.pairs)) ahead.fetch();
            step(sums[u % copies], a, at + u * a_stride, b + u * b_stride);
          }
        }
        if constexpr (!P::is_fixed || is_scalar) keep_counting(b);
      }
      settle(sums[0]);
      _Pragma("GCC unroll 1") for (int k = walk.single_steps; k > 0;
                                   --k, at += gemm->inner.stride, b += walk.b_stride) {
        make_room(1, partial_steps, sums, result);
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
    if constexpr (joined > 1) {
      result.finish(merged(sums));
    } else {
      INGOT_UNROLL for (int i = held * Vectors; i < copies * held * Vectors; ++i) {
        Sum& total = sums[0][i / Vectors % held][i % Vectors];
        total = add_sums<I>(total, sums[i / Vectors / held][i / Vectors % held][i % Vectors]);
      }
      swap_layout(sums[0]);
      INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
        result[i / Vectors][i % Vectors] = sums[0][i / Vectors][i % Vectors];
      }
    }
  }

 private:
  /// GCC for 32-bit Arm loses sight of constants that are copied as a whole.
  template <class P>
  [[gnu::always_inline]] static const Walk& known_walk([[maybe_unused]] const Walk& given) {
    if constexpr (P::is_fixed) {
      return Fixed<walk_of(P{})>::value;
    } else {
      return given;  // NOLINT(bugprone-return-const-ref-from-parameter): never a temporary
    }
  }

  template <class P>
  static constexpr bool goes_by_lanes() {
    if constexpr (P::is_fixed) return I::info.lane_steps > 1 && P::value.inner.stride == I::info.k;
    return I::info.lane_steps > 1;
  }

  /// Left alone, GCC may pass a sum from one loop to the next through the stack, and so keep it there in the first.
  [[gnu::always_inline]] static void settle([[maybe_unused]] Partial (&sums)[held][across]) {
#if defined(INGOT_X86) && !defined(__clang__)
    if constexpr (std::is_same_v<A, float> && copies == 1 && requires { sums[0][0].data; }) {
      INGOT_UNROLL for (int i = 0; i < held * across; ++i) {
        sums[i / across][i % across] = in_register(sums[i / across][i % across].data);
      }
    }
#endif
  }

  /// The weights of one step for the `v`-th register of sums.
  [[gnu::always_inline]] static auto load_b(const B* b, int v) {
    if constexpr (Vectors % joined != 0) {
      if (v == across - 1) return I::load_last_b(b + v * joined * vector_step);
    }
    return I::load_b(b + v * joined * vector_step);
  }

  [[gnu::always_inline]] static void step(Partial (&sums)[held][across], const A* const (&a)[Rows], std::ptrdiff_t at,
                                          const B* b) {
    decltype(I::load_b(b)) weights[across];
    INGOT_UNROLL for (int v = 0; v < across; ++v) weights[v] = load_b(b, v);
    INGOT_UNROLL for (int r = 0; r < Rows; r += m) {
      if constexpr (m == 2) {
        const auto both = I::load_a(a[r] + at, a[std::min(r + 1, Rows - 1)] + at);
        INGOT_UNROLL for (int v = 0; v < across; ++v) I::multiply(sums[r][v], sums[r + 1][v], both, weights[v]);
        if constexpr (I::info.is_integer()) hold_loads();
      } else if constexpr (requires { I::load_first_lane(a[r]); }) {
        const auto value = I::load_first_lane(a[r] + at);
        INGOT_UNROLL for (int v = 0; v < across; ++v) I::template multiply_lane<0>(sums[r][v], value, weights[v]);
      } else {
        const auto value = I::load_a(a[r] + at);
        INGOT_UNROLL for (int v = 0; v < across; ++v) I::multiply(sums[r][v], value, weights[v]);
      }
    }
  }

  /// As many steps as one load of each row holds. B passes through two registers: one is loaded while the other is
  /// used, as a core that runs in order would wait for it.
  template <int... Lane>
  [[gnu::always_inline]] static void steps_by_lanes(Partial (&sums)[copies][held][across], const A* const (&a)[Rows],
                                                    std::ptrdiff_t at, const B* b, std::ptrdiff_t b_stride,
                                                    bool fetches, auto& ahead,
                                                    std::integer_sequence<int, Lane...> /*steps*/) {
    if constexpr (requires { I::free_lane_registers(); }) I::free_lane_registers();
    auto next = load_b(b, 0);
    decltype(I::load_lanes(a[0])) values[Rows];
    INGOT_UNROLL for (int r = 0; r < Rows; ++r) values[r] = I::load_lanes(a[r] + at);
    ((Lane % 2 == 0 && fetches ? ahead.fetch() : void(),
      step_by_lane<Lane>(sums[Lane % copies], values, next, b + Lane * b_stride, b_stride)),
     ...);
  }

  template <int Lane>
  [[gnu::always_inline]] static void step_by_lane(Partial (&sums)[held][across], const auto& values, auto& next,
                                                  const B* b, std::ptrdiff_t b_stride) {
    INGOT_UNROLL for (int v = 0; v < across; ++v) {
      const auto weights = next;
      if (v + 1 < across) {
        next = load_b(b, v + 1);
      } else if (Lane + 1 < I::info.lane_steps) {
        next = load_b(b + b_stride, 0);
      }
      hold_loads();
      INGOT_UNROLL for (int r = 0; r < Rows; ++r) I::template multiply_lane<Lane>(sums[r][v], values[r], weights);
    }
  }

  /// Moves partial sums that have had their share of steps into the totals, and counts `steps` more.
  [[gnu::always_inline]] static void make_room([[maybe_unused]] int steps, [[maybe_unused]] int& taken,
                                               [[maybe_unused]] Partial (&sums)[copies][held][across],
                                               [[maybe_unused]] Result& totals) {
    if constexpr (joined > 1) {
      if (taken >= I::partial_steps) {
        opaque(&totals)->add(merged(sums));  // They stay in memory, as the registers are for the partial sums.
        clear(sums);
        taken = 0;
      }
      taken += steps;
    }
  }

  [[gnu::always_inline]] static void clear(Partial (&sums)[copies][held][across]) {
    INGOT_UNROLL for (int i = 0; i < copies * held * across; ++i)
        sums[i / across / held][i / across % held][i % across] = in_register(Partial{});
  }

  /// Adds the copies of partial sums to the first.
  [[gnu::always_inline]] static const auto& merged(Partial (&sums)[copies][held][across]) {
    INGOT_UNROLL for (int i = held * across; i < copies * held * across; ++i) {
      sums[0][i / across % held][i % across] += sums[i / across / held][i / across % held][i % across];
    }
    return sums[0];
  }

  [[gnu::always_inline]] static void swap_layout([[maybe_unused]] Partial (&sums)[held][across]) {
    if constexpr (m == 2) {
      INGOT_UNROLL for (int r = 0; r < held; r += 2) {
        INGOT_UNROLL for (int v = 0; v < Vectors; ++v) I::swap_layout(sums[r][v], sums[r + 1][v]);
      }
    }
  }
};

/// A tile of a product in pairs that must take plain products.
template <InstructionTrait I, int Rows, int Vectors>
[[gnu::noinline, gnu::flatten]] void multiply_unpaired(const Gemm& gemm, const float* first_row, const float* b,
                                                       Prefetcher& ahead, typename I::Sum (&sums)[Rows][Vectors]) {
  using Tile = RegisterTile<typename I::Plain, Rows, Vectors>;
  const float* a[Rows];
  INGOT_UNROLL for (int r = 0; r < Rows; ++r) a[r] = first_row + r * gemm.line.stride;
  const Dynamic<Gemm> handle{&gemm};
  Prefetcher own = ahead;
  Tile::multiply(handle, Tile::walk_of(handle), a, b, [](int /*v*/) { return zero_sum<I>(); }, own, sums);
  ahead = own;
}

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
  RowCursor<typename I::A> rows(gemm->line, I::info.pairs ? 0 : gemm->line_stride, work, row);
  Prefetcher ahead = prefetcher;
  for (row += work.first_row; tiles > 0; --tiles, row += Rows) {
    const typename I::A* a[Rows];
    rows.take(a);
    output.template prefetch<Rows>(row);
    typename Tile::Result sums;
    if constexpr (I::info.pairs) {
      const PairedSums<I, Vectors> paired(work.panel);
      if (paired.allows(a)) [[likely]] {
        Tile::multiply(gemm, walk, a, b, paired, ahead, sums);
        paired.correct(a, sums);
      } else {
        typename I::Sum plain[Rows][Vectors];
        prefetcher = ahead;
        multiply_unpaired<I>(given, a[0], b, prefetcher, plain);
        ahead = prefetcher;
        INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] =
            plain[i / Vectors][i % Vectors];
      }
      paired.finish(a, sums);
    } else {
      Tile::multiply(gemm, walk, a, b, output, ahead, sums);
    }
    output.store(sums, row, (tiles - 1) * Rows);
  }
  prefetcher = ahead;
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
