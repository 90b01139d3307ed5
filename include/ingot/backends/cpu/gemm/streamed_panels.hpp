// The GEMM's inner loop for a single tile of rows, which waits for its weights to come from memory.
//
// A core reads several streams faster than one. So the registers that the tile leaves free take further panels, which
// are read side by side. A panel that is read alone fetches every line of the next.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/gemm/register_tile.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Computes `Streams` panels, from the `first`-th of `work` on. A column's sum does not depend on their number.
template <InstructionTrait I, int Rows, int Streams, class Output, class P>
[[gnu::always_inline]] inline void multiply_side_by_side(P gemm, const typename I::A* const (&a)[Rows],
                                                         const PanelWork& work, int first,
                                                         const typename Output::Target& target) {
  using B = typename I::B;
  constexpr int vectors = streamed_vectors(I::info);
  constexpr int columns = vectors * I::info.n;
  constexpr int step_bytes = columns * I::info.k * sizeof(B);
  constexpr int fetched_lines = Streams == 1 ? divide_up(step_bytes, line_bytes) : 0;
  const auto panel_of = [&](int stream) {
    PanelWork own = work;
    own.panel += (first + stream) * gemm->panel_step;
    own.panel_index += first + stream;
    return own;
  };

  typename I::Sum sums[Streams][Rows][vectors];
  const B* b[Streams];
  INGOT_UNROLL for (int s = 0; s < Streams; ++s) {
    const PanelWork own = panel_of(s);
    const Output output(gemm, target, own);
    b[s] = reinterpret_cast<const B*>(own.panel + gemm->weights.header_bytes * columns);
    INGOT_UNROLL for (int i = 0; i < Rows * vectors; ++i) sums[s][i / vectors][i % vectors] =
        I::info.pairs ? zero_sum<I>() : output(i % vectors);
  }
  Prefetcher ahead(reinterpret_cast<const std::byte*>(b[0]), gemm->panel_step, std::min(step_bytes, line_bytes));
  const std::ptrdiff_t depth = std::ptrdiff_t{gemm->inner.count} * I::info.k;
  for (std::ptrdiff_t at = 0; at < depth; at += I::info.k) {
    INGOT_UNROLL for (int line = 0; line < fetched_lines; ++line) ahead.fetch();
    INGOT_UNROLL for (int s = 0; s < Streams; ++s) {
      decltype(I::load_b(b[s])) weights[vectors];
      INGOT_UNROLL for (int v = 0; v < vectors; ++v) weights[v] =
          I::load_b(b[s] + at * columns + v * I::info.n * I::info.k);
      INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
        const auto value = I::load_a(a[r] + at);
        INGOT_UNROLL for (int v = 0; v < vectors; ++v) {
          if constexpr (I::info.pairs) {
            I::Plain::multiply(sums[s][r][v], value, weights[v]);
          } else {
            I::multiply(sums[s][r][v], value, weights[v]);
          }
        }
      }
    }
  }
  // Only a copy is indexed at run time, which keeps the sums in registers.
  typename I::Sum results[Streams][Rows][vectors];
  INGOT_UNROLL for (int s = 0; s < Streams; ++s) {
    INGOT_UNROLL for (int i = 0; i < Rows * vectors; ++i) results[s][i / vectors][i % vectors] =
        sums[s][i / vectors][i % vectors];
  }
  _Pragma("GCC unroll 1") for (int s = 0; s < Streams; ++s) {
    if constexpr (I::info.pairs) PairedSums<I, vectors>(panel_of(s).panel).finish(a, results[s]);
    Output(gemm, target, panel_of(s)).store(results[s], work.first_row, 0);
  }
}

/// Computes `work.panels` whole panels.
template <InstructionTrait I, int Rows, class Output, class P>
[[gnu::noinline, gnu::flatten]] void multiply_streams(const Gemm& given, const PanelWork& work,
                                                      const typename Output::Target& target) {
  constexpr int streams = std::min(4, I::info.tile_rows(streamed_vectors(I::info)) / Rows);
  const P gemm = handle_of<P>(given);
  const typename I::A* a[Rows];
  RowCursor<typename I::A>(gemm->line, gemm->line_stride, work, 0).take(a);
  int done = 0;
  if constexpr (streams > 1) {
    for (; done + streams <= work.panels; done += streams)
      multiply_side_by_side<I, Rows, streams, Output>(gemm, a, work, done, target);
  }
  for (; done < work.panels; ++done) multiply_side_by_side<I, Rows, 1, Output>(gemm, a, work, done, target);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
