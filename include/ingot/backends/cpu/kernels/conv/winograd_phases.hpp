// Winograd's method for many threads on a small image.
//
// Threads that share a block of patches would each transform all of it, and those that share a panel would each fetch
// its weights. So here all threads transform the input, then each multiplies its own points, and then all transform the
// output. The arithmetic is that of one thread.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/kernels/conv/winograd_blocks.hpp"
#include "ingot/backends/cpu/runtime/parallel.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The helpers' scratch, as one piece, holds the transformed input [blocks, points], the products [blocks, panels,
/// points] and a flag for each patch. Each phase has units of its own, which are numbered on from the plan's.
struct WinogradPhases {
  const WinogradPlan& plan;

  constexpr int panels() const { return plan.gemm.weights.panels(); }
  constexpr int places() const { return plan.blocks() * plan.block_patches(); }
  constexpr std::ptrdiff_t input_bytes() const { return plan.points() * plan.input_plane_bytes(); }
  constexpr std::ptrdiff_t product_bytes() const { return plan.points() * plan.product_plane_bytes(); }
  constexpr std::ptrdiff_t products_offset() const { return plan.blocks() * input_bytes(); }
  constexpr std::ptrdiff_t flags_offset() const { return products_offset() + product_bytes() * plan.units(); }

  constexpr int first_input() const { return plan.units(); }
  constexpr int first_product() const { return first_input() + places(); }
  constexpr int first_output() const { return first_product() + plan.points() * plan.units(); }

  /// Whether each thread then fetches less. Two more waits cost as much as 64 KiB.
  bool pay(const KernelCall& call) const {
    const int threads = call.executor.concurrency();
    if (threads <= plan.blocks() ||
        static_cast<std::size_t>(flags_offset()) + places() > call.scratch_stride * (call.executor.workers() - 1))
      return false;
    const auto weights = static_cast<std::int64_t>(plan.layout().bytes());
    const std::int64_t by_blocks = input_bytes() + weights * divide_up(plan.units(), threads) / panels();
    return (2 * flags_offset() + weights) / threads + 65'536 < by_blocks;
  }

  void share(const KernelCall& call, RangeFunction range) const {
    parallel_for(call, places(), cycles_to_move(4 * products_offset()), range, first_input());
    parallel_for(call, first_output() - first_product(), plan.cycles(), range, first_product());
    parallel_for(call, plan.patches() * panels(), cycles_to_move(4 * (flags_offset() - products_offset())), range,
                 first_output());
  }

  /// `P` is a handle on a `WinogradPlan`, and `E` one on its epilogue.
  template <InstructionTrait I, int M, class P, class E>
  static void run(P plan, E epilogue, const std::byte* packed, const KernelCall& call, int begin, int end,
                  std::byte* scratch) {
    using Blocks = WinogradBlocks<I, M>;
    const WinogradPhases phases{*plan};
    if (begin < phases.first_input()) return Blocks::run(plan, epilogue, packed, call, begin, end, scratch);
    const int size = plan->block_patches();
    const int panels = phases.panels();
    const std::ptrdiff_t point_bytes = plan->gemm.weights.panel_bytes();
    const std::byte* const weights = packed + plan->layout().prefix_bytes();
    const auto inputs = [&](int block) { return call.other_scratch + block * phases.input_bytes(); };
    const auto products = [&](int block, int panel) {
      return call.other_scratch + phases.products_offset() + (block * panels + panel) * phases.product_bytes();
    };
    const auto one_patch = [&](int patch) {
      return typename Blocks::Block{call.inputs[0].as(), reinterpret_cast<const float*>(packed),
                                    reinterpret_cast<bool*>(call.other_scratch + phases.flags_offset()) + patch, patch,
                                    patch < plan->patches() ? 1 : 0};
    };
    if (begin < phases.first_product()) {
      for (int patch = begin - phases.first_input(); patch < end - phases.first_input(); ++patch) {
        Blocks::transform_block(*plan, one_patch(patch), 1,
                                inputs(patch / size) + sizeof(typename I::A) * (patch % size) * plan->depth());
      }
    } else if (begin < phases.first_output()) {
      Gemm across_panels = plan->gemm;  // It says where the next panel is to be fetched from.
      across_panels.panel_step *= plan->points();
      const Multiplier<I> multiply(across_panels, TileKernels<I>::of(part<&WinogradPlan::gemm>(plan)));
      Prefetcher unused;
      for (int unit = begin - phases.first_product(); unit < end - phases.first_product(); ++unit) {
        const int block = unit % plan->blocks();
        const int panel = unit / plan->blocks() % panels;
        const int point = unit / plan->units();
        multiply({.a = inputs(block) + point * plan->input_plane_bytes(),
                  .panel = weights + (panel * plan->points() + point) * point_bytes,
                  .panel_index = panel,
                  .first_column = -panel * plan->width()},
                 {reinterpret_cast<float*>(products(block, panel) + point * plan->product_plane_bytes())}, 0,
                 plan->gemm.tiling.tiles, unused);
      }
    } else {
      const Target target = target_of(*epilogue, call);
      for (int unit = begin - phases.first_output(); unit < end - phases.first_output(); ++unit) {
        const int patch = unit / panels;
        const int panel = unit % panels;
        Blocks::store_block(
            plan, epilogue, one_patch(patch),
            reinterpret_cast<const float*>(products(patch / size, panel)) + patch % size * plan->width(),
            weights + panel * plan->points() * point_bytes, target, panel);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
