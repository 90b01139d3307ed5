// Picks the tile kernels of a GEMM, and runs them over some panels.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>

#include "ingot/backends/cpu/gemm/matrix_tile.hpp"
#include "ingot/backends/cpu/gemm/output_stages.hpp"
#include "ingot/backends/cpu/gemm/register_tile.hpp"
#include "ingot/backends/cpu/gemm/streamed_panels.hpp"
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

/// Whether a GEMM's kernels take its extents as constants. A sum in parts changes them as it goes.
template <class P>
constexpr bool has_fixed_kernels() {
  if constexpr (P::is_fixed) return !P::value.sums_in_parts();
  return false;
}

/// The kernels that one GEMM needs. Each list has that for any panel but the last, and then that for the last.
template <InstructionTrait I>
struct TileKernels {
  using Function = void (*)(const Gemm&, const PanelWork&, const TargetOf<I>&, int, int, Prefetcher&);
  using Streams = void (*)(const Gemm&, const PanelWork&, const TargetOf<I>&);

  Function tall[2] = {};
  Function short_ones[2] = {};
  /// Null unless the GEMM sums in parts.
  void (*in_parts)(const Gemm&, Function, const PanelWork&, const TargetOf<I>&, int, Prefetcher&) = nullptr;
  /// Null unless it is streamed.
  Streams streams = nullptr;

  /// `P` is a handle on a `Gemm`.
  template <class P>
  [[gnu::always_inline]] static TileKernels of(P gemm) {
    TileKernels kernels{{select<false, false>(gemm), select<false, true>(gemm)},
                        {select<true, false>(gemm), select<true, true>(gemm)}};
    if constexpr (!I::info.is_integer() && !I::info.pairs && !has_fixed_kernels<P>()) {
      if (gemm->sums_in_parts()) kernels.in_parts = &sum_in_parts<I, Function>;
    }
    if constexpr (P::is_fixed) {
      if constexpr (P::value.is_streamed()) kernels.streams = streams_for<P::value.tiling.rows, P>();
    } else if constexpr (streamed_vectors(I::info) > 0) {
      if (gemm->is_streamed()) kernels.streams = select_streams<I::info.tile_rows(streamed_vectors(I::info))>(*gemm);
    }
    return kernels;
  }

 private:
  template <int Rows, class P>
  static Streams streams_for() {
    return &multiply_streams<I, Rows, OutputStageOf<I, streamed_vectors(I::info), GemmResult::reals, P>, P>;
  }

  template <int MostRows>
  static Streams select_streams(const Gemm& gemm) {
    if constexpr (MostRows > 1) {
      if (gemm.tiling.rows < MostRows) return select_streams<I::info.every_height ? MostRows - 1 : 1>(gemm);
    }
    return streams_for<MostRows, Dynamic<Gemm>>();
  }

  template <bool Short, bool InLastPanel, class P>
  static Function select(P gemm) {
    using Handle = std::conditional_t<has_fixed_kernels<P>(), P, Dynamic<Gemm>>;
    return select_kernel<TileKernel::of<Short, InLastPanel>, all_tile_kernels<I>>(gemm, []<TileKernel K>() -> Function {
      return &multiply_tiles<I, K.rows, K.vectors, OutputStageOf<I, K.vectors, K.result, Handle>, Handle>;
    });
  }
};

/// A matrix instruction has one loop for all GEMMs, which differ in how they store.
template <InstructionTrait I>
  requires(I::info.is_matrix())
struct TileKernels<I> {
  using Store = typename MatrixTiles<I>::Store;

  Store stores[2] = {};

  template <class P>
  static TileKernels of(P gemm) {
    return {{select<false>(gemm), select<true>(gemm)}};
  }

 private:
  template <bool InLastPanel, class P>
  static Store select(P gemm) {
    using Handle = std::conditional_t<has_fixed_kernels<P>(), P, Dynamic<Gemm>>;
    return select_kernel<TileKernel::of<false, InLastPanel>, all_tile_kernels<I>>(gemm, []<TileKernel K>() -> Store {
      return &store_spilled_rows<I, K.vectors, OutputStageOf<I, K.vectors, K.result, Handle>, Handle>;
    });
  }
};

template <InstructionTrait I>
class Multiplier {
 public:
  Multiplier(const Gemm& gemm, const TileKernels<I>& kernels) : gemm_(gemm), kernels_(kernels) {}
  /// For a handle on a `Gemm`.
  [[gnu::always_inline]] explicit Multiplier(auto gemm) : Multiplier(*gemm, TileKernels<I>::of(gemm)) {}

  /// Computes the tiles from `begin` up to `end` of some panels. `callers` is used if the GEMM says so.
  [[gnu::always_inline]] void operator()(PanelWork work, const TargetOf<I>& target, int begin, int end,
                                         Prefetcher& callers) const {
    const WeightLayout& layout = gemm_.weights;
    const int middle = std::clamp(gemm_.tiling.tall, begin, end);
    const bool fetches_panel = gemm_.prefetch == Prefetch::next_panel;
    const int fetch_step =
        fetches_panel ? divide_up(2 * layout.step_bytes() / Gemm::two_step_fetches(I::info), end - begin) : 0;
    if (kernels_.streams != nullptr && end > begin) [[unlikely]]
      stream_whole_panels(work, target);
    for (; work.panels > 0; --work.panels, ++work.panel_index, work.panel += gemm_.panel_step) {
      // A kernel with run-time extents fetches in any case, so it gets a line that is near.
      Prefetcher own(work.panel, fetches_panel ? gemm_.panel_step : 0, fetch_step);
      Prefetcher& ahead = gemm_.prefetch == Prefetch::callers_choice ? callers : own;
      const int last = (work.panel_index + 1) * layout.panel_columns() >= layout.columns ? 1 : 0;
      if (kernels_.in_parts != nullptr) [[unlikely]] {
        for (int tile = begin; tile < end; ++tile) {
          kernels_.in_parts(gemm_, (tile < middle ? kernels_.tall : kernels_.short_ones)[last], work, target, tile,
                            ahead);
        }
        continue;
      }
      if (middle > begin)
        kernels_.tall[last](gemm_, work, target, gemm_.tiling.first_row(begin), middle - begin, ahead);
      if (end > middle)
        kernels_.short_ones[last](gemm_, work, target, gemm_.tiling.first_row(middle), end - middle, ahead);
    }
  }

 private:
  /// Leaves in `work` a last panel that is narrower.
  void stream_whole_panels(PanelWork& work, const TargetOf<I>& target) const {
    PanelWork whole = work;
    whole.panels = std::min(work.panels, gemm_.weights.columns / gemm_.weights.panel_columns() - work.panel_index);
    kernels_.streams(gemm_, whole, target);
    work.panels -= whole.panels;
    work.panel_index += whole.panels;
    work.panel += whole.panels * gemm_.panel_step;
  }

  const Gemm& gemm_;
  TileKernels<I> kernels_;
};

template <InstructionTrait I>
  requires(I::info.is_matrix())
class Multiplier<I> {
 public:
  Multiplier(const Gemm& gemm, const TileKernels<I>& kernels) : gemm_(gemm), kernels_(kernels) {}
  explicit Multiplier(auto gemm) : Multiplier(*gemm, TileKernels<I>::of(gemm)) {}

  void operator()(const PanelWork& work, const TargetOf<I>& target, int begin, int end, Prefetcher& callers) const {
    MatrixTiles<I> tiles(gemm_, &target, kernels_.stores);
    if (I::is_usable()) return tiles.template run<I>(work, begin, end, callers);
    tiles.template run<EmulatedMatrices<I>>(work, begin, end, callers);
  }

 private:
  typename I::Scope registers_;
  const Gemm& gemm_;
  TileKernels<I> kernels_;
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
