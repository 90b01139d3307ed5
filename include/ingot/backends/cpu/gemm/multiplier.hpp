// Picks the tile kernels of a GEMM, and runs them over some panels.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>

#include "ingot/backends/cpu/gemm/matrix_tile.hpp"
#include "ingot/backends/cpu/gemm/output_stages.hpp"
#include "ingot/backends/cpu/gemm/register_tile.hpp"
#include "ingot/backends/cpu/gemm/sum_in_parts.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// All that a tile's kernel is compiled for, besides its instruction.
struct TileKernel {
  int rows = 1;
  int vectors = 1;
  GemmResult result = GemmResult::reals;

  constexpr bool operator==(const TileKernel&) const = default;

  /// The kernel of a GEMM's tall or short tiles, in its last panel or in any other.
  template <bool Short, bool InLastPanel>
  static constexpr TileKernel of(const Gemm& gemm) {
    const Tiling& tiling = gemm.tiling;
    const bool is_short = tiling.tall == 0 || (Short && tiling.tall < tiling.tiles);
    const bool is_last = InLastPanel || gemm.weights.panels() == 1;
    const int vectors = is_last ? gemm.weights.last_vectors() : gemm.weights.vectors;
    return {is_short ? tiling.short_height : tiling.height, vectors, gemm.result};
  }
};

/// Calls `visit` with every kernel that a GEMM on this instruction can ask for.
constexpr void for_each_tile_kernel(const Instruction& instruction, const auto& visit) {
  for (const GemmResult result :
       {GemmResult::reals, GemmResult::exact, GemmResult::fast, GemmResult::converted, GemmResult::sums}) {
    if (instruction.is_integer() == (result == GemmResult::reals)) continue;
    for (int vectors = 1; vectors <= instruction.max_vectors; ++vectors) {
      for (int rows = 1; rows <= instruction.tile_rows(vectors); ++rows) {
        bool is_used = instruction.every_height || (rows == 1 && !instruction.is_matrix());
        // A narrow last panel has the height of the others.
        for (int wider = vectors; wider <= instruction.max_vectors; ++wider) {
          is_used = is_used || rows == instruction.tile_rows(wider);
        }
        if (is_used) visit(TileKernel{rows, vectors, result});
      }
    }
  }
}

template <InstructionTrait I>
INGOT_HIDDEN inline constexpr auto all_tile_kernels = [] {
  constexpr int count = [] {
    int total = 0;
    for_each_tile_kernel(I::info, [&](TileKernel /*kernel*/) { ++total; });
    return total;
  }();
  std::array<TileKernel, count> kernels{};
  int next = 0;
  for_each_tile_kernel(I::info, [&](TileKernel kernel) { kernels[next++] = kernel; });
  return kernels;
}();

/// Whether a GEMM's kernels take its extents as constants. Integer tiles and those on 16-bit weights gain too little by
/// that, so all layers with the same tile share one. A sum in parts changes its extents as it goes.
template <InstructionTrait I, class P>
constexpr bool has_fixed_kernels() {
  if constexpr (P::is_fixed) return !I::info.is_integer() && !I::info.widens() && !P::value.sums_in_parts();
  return false;
}

/// `P` is a handle on a `Gemm`.
template <InstructionTrait I, class P>
class Multiplier {
  using Handle = std::conditional_t<has_fixed_kernels<I, P>(), P, Dynamic<Gemm>>;
  using Function = void (*)(Handle, const PanelWork&, const TargetOf<I>&, int, int, Prefetcher&);

 public:
  explicit Multiplier(P gemm)
      : gemm_(gemm),
        tall_{kernel<false, false>(gemm), kernel<false, true>(gemm)},
        short_{kernel<true, false>(gemm), kernel<true, true>(gemm)} {}

  /// Computes the tiles from `begin` up to `end` of some panels. `callers` is used if the GEMM says so.
  void operator()(PanelWork work, const TargetOf<I>& target, int begin, int end, Prefetcher& callers) const {
    const Tiling& tiling = gemm_->tiling;
    const int middle = std::clamp(tiling.tall, begin, end);
    const bool fetches_panel = gemm_->prefetch == Prefetch::next_panel;
    const int fetch_step = fetches_panel ? divide_up(2 * gemm_->weights.step_bytes(), end - begin) : 0;
    const std::ptrdiff_t panel_step = gemm_->panel_step();
    for (; work.panels > 0; --work.panels, ++work.panel_index, work.panel += panel_step) {
      // A kernel with run-time extents fetches in any case, so it gets a line that is near.
      Prefetcher own(work.panel, fetches_panel ? panel_step : 0, fetch_step);
      Prefetcher& ahead = gemm_->prefetch == Prefetch::callers_choice ? callers : own;
      const int last = (work.panel_index + 1) * gemm_->weights.panel_columns() >= gemm_->weights.columns ? 1 : 0;
      if (middle > begin) run(tall_[last], work, target, begin, middle, ahead);
      if (end > middle) run(short_[last], work, target, middle, end, ahead);
    }
  }

 private:
  template <bool Short, bool InLastPanel>
  static Function kernel(P gemm) {
    return select_kernel<TileKernel::of<Short, InLastPanel>, all_tile_kernels<I>>(gemm, []<TileKernel K>() -> Function {
      return &multiply_tiles<I, K.rows, K.vectors, OutputStageOf<I, K.vectors, K.result, Handle>, Handle>;
    });
  }

  [[gnu::always_inline]] void run(Function tiles, const PanelWork& work, const TargetOf<I>& target, int begin, int end,
                                  Prefetcher& ahead) const {
    if constexpr (!I::info.is_integer() && !Handle::is_fixed) {
      if (gemm_->sums_in_parts()) {
        for (int tile = begin; tile < end; ++tile) sum_in_parts<I>(*gemm_, tiles, work, target, tile, ahead);
        return;
      }
    }
    tiles(handle_of<Handle>(*gemm_), work, target, gemm_->tiling.first_row(begin), end - begin, ahead);
  }

  P gemm_;
  Function tall_[2];  // For any panel but the last, and for that.
  Function short_[2];
};

template <InstructionTrait I, class P>
  requires(I::info.is_matrix())
class Multiplier<I, P> {
  using Handle = std::conditional_t<has_fixed_kernels<I, P>(), P, Dynamic<Gemm>>;
  using Store = typename MatrixTiles<I>::Store;

 public:
  explicit Multiplier(P gemm) : gemm_(gemm), stores_{store<false>(gemm), store<true>(gemm)} {}

  void operator()(const PanelWork& work, const TargetOf<I>& target, int begin, int end, Prefetcher& callers) const {
    MatrixTiles<I> tiles(*gemm_, &target, stores_);
    if (I::is_usable()) return tiles.template run<I>(work, begin, end, callers);
    tiles.template run<EmulatedMatrices<I>>(work, begin, end, callers);
  }

 private:
  template <bool InLastPanel>
  static Store store(P gemm) {
    return select_kernel<TileKernel::of<false, InLastPanel>, all_tile_kernels<I>>(gemm, []<TileKernel K>() -> Store {
      return &store_spilled_rows<I, K.vectors, OutputStageOf<I, K.vectors, K.result, Handle>, Handle>;
    });
  }

  typename I::Scope registers_;
  P gemm_;
  Store stores_[2];
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
