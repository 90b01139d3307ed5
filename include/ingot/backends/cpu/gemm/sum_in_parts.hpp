// Computes a tile whose depth is too long for one f32 sum.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/epilogue/accumulators.hpp"
#include "ingot/backends/cpu/gemm/gemm.hpp"
#include "ingot/backends/cpu/math/compensated_sum.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Runs the tile's ordinary `kernel` on one part of the depth after another, with no epilogue, and adds the results up.
template <InstructionTrait I, class Function>
[[gnu::noinline]] void sum_in_parts(const Gemm& gemm, Function kernel, const PanelWork& work, const Target& target,
                                    int tile, Prefetcher& ahead) {
  using Arch = typename I::Arch;
  using Batch = typename Simd<Arch>::Batch;
  constexpr int part_steps = 1024;
  constexpr int most_sums = I::info.max_rows * I::info.max_vectors;
  const int row = gemm.tiling.first_row(tile);
  const int rows = gemm.tiling.first_row(tile + 1) - row;
  const int vectors = gemm.weights.vectors_in(work.panel_index);
  const int width = vectors * I::info.n;
  const std::ptrdiff_t step_bytes = (gemm.b_stride > 0 ? gemm.b_stride : width * I::info.k) * sizeof(typename I::B);

  Gemm part = gemm;
  part.weights.columns = width;
  part.outer = {};
  part.streams_output = false;
  part.epilogue = {.output_stride = width};
  PanelWork own{.a = work.a, .panel = work.panel, .first_row = -row};
  Batch sums[most_sums];
  CompensatedSum<Arch> totals[most_sums];
  const int runs_together = std::max(1, part_steps / gemm.inner.count);
  for (int line = 0; line < gemm.outer.count; ++line) {
    for (int run = 0; run < gemm.middle.count; run += runs_together) {
      for (int step = 0; step < gemm.inner.count; step += part_steps) {
        part.middle.count = std::min(runs_together, gemm.middle.count - run);
        part.inner.count = std::min(part_steps, gemm.inner.count - step);
        own.a_origin = work.a_origin - (line * gemm.outer.stride + run * gemm.middle.stride + step * gemm.inner.stride);
        kernel(part, own, Target{reinterpret_cast<float*>(sums)}, row, 1, ahead);
        for (int i = 0; i < rows * vectors; ++i) totals[i].add(sums[i]);
        own.panel += part.weights.header_bytes * width + part.middle.count * part.inner.count * step_bytes;
        part.weights.header_bytes = 0;  // The bias is in the first part.
      }
    }
  }
  for (int i = 0; i < rows * vectors; ++i) sums[i] = totals[i].total;
  const int within = work.panel_index * gemm.weights.panel_columns();
  const Region region{work.first_row + row, work.first_column + within, rows,
                      std::min(width, gemm.weights.columns - within)};
  store_spilled_tile<Arch>(gemm.epilogue, target, region, sums, vectors);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
