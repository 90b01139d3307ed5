// One instance's kernels for the steps whose extents vary, and the scratch memory that they share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ingot/network/open/extent_solver.hpp"
#include "ingot/network/open/growing_memory.hpp"
#include "ingot/network/step_table.hpp"
#include "ingot/tensor/platform.hpp"

namespace ingot::inline INGOT_ABI::detail {

class VaryingKernels {
 public:
  explicit VaryingKernels(const Program& program) : program_(&program), entries_(program.plan->graph.size()) {}

  /// Takes the memory that the bounds need. A kernel's scratch is a few blocks of the cache, or some rows, but it does
  /// not simply grow with the extents. So this tries extents of every magnitude, and leaves room for twice the most.
  /// A kernel may also change its method between two of them, and `least_stride` holds what it then needs.
  void reserve(ExtentSolver& solver, int workers) {
    workers_ = workers;
    std::size_t most = 0;
    const auto probe = [&](const auto& choose) {
      solver.sample(choose);
      const Plan& plan = solver.plan();
      for (NodeId id = 0; id < plan.graph.size(); ++id) {
        if (program_->kernels[id].run == nullptr || !plan.graph[id].varies || has_empty(plan.graph, id)) continue;
        if (is_fair_sample(plan.graph, id)) most = std::max(most, resized(plan.graph, id).info.scratch_bytes);
      }
    };
    if (solver.plan().is_bounded) {
      constexpr std::size_t most_narrowed = 8;
      const std::span symbols = solver.input_symbols();
      for (const int narrowed : symbols.first(std::min(symbols.size(), most_narrowed))) {
        probe([narrowed](int symbol, Interval bounds) { return symbol == narrowed ? lowest(bounds) : bounds.most; });
      }
      for (const int shift : {0, 1, 2, 3, 4, 6}) {
        for (const int less : {0, 1}) {
          probe(
              [=](int /*symbol*/, Interval bounds) { return std::max((bounds.most >> shift) - less, lowest(bounds)); });
        }
      }
    }
    stride_ = round_up(std::max(2 * most, solver.plan().is_bounded ? least_stride : 0), alignment);
    scratch_ = GrowingBuffer(stride_ * workers_);
  }

  /// Gives a step the kernel for its node's present extents, unless it has that.
  Failure resize(ExtentSolver& solver, StepTable::Step& step, GrowthBudget& budget) {
    const Graph& graph = solver.plan().graph;
    const NodeId id = step.id;
    const std::uint64_t version = solver.version(id);
    if (entries_[id].version == version) return {};
    ResizedKernel kernel = has_empty(graph, id) ? ResizedKernel{} : resized(graph, id);
    if (kernel.run == nullptr) {
      const bool is_narrowed = graph[id].info.type == ElementType::bf16 && !graph.is<FusedAttention>(id) &&
                               graph[id].info.type != graph[graph.input(id, 0)].info.type;
      if (graph[id].epilogue.count > 0 || program_->kernels[id].packed_inputs != 0 || is_narrowed)
        return {Failure::Kind::no_kernel, id};
      kernel = {program_->open->fallbacks[graph[id].layer.index()], &graph[id].layer};
    }
    const std::size_t stride = std::max(stride_, round_up(kernel.info.scratch_bytes, alignment));
    if (!scratch_.reserve(stride * workers_, 0, budget)) return {Failure::Kind::memory, id};
    stride_ = stride;
    step.kernel = kernel.run;
    step.call.state = kernel.state;
    KernelInfo& shown = solver.plan().placements[id].kernel;
    if (*kernel.info.instruction != 0) shown.instruction = kernel.info.instruction;
    shown.tile_rows = kernel.info.tile_rows;
    shown.scratch_bytes = kernel.info.scratch_bytes;
    entries_[id].version = version;
    return {};
  }

  void lend_scratch(KernelCall& call) const {
    call.first_scratch = scratch_.data();
    call.other_scratch = scratch_.data() + stride_;
    call.scratch_stride = stride_;
  }

 private:
#if defined(INGOT_HOSTED)
  static constexpr std::size_t least_stride = std::size_t{256} << 10;  // Pages that no kernel touches cost nothing.
#else
  static constexpr std::size_t least_stride = 0;
#endif

  struct Entry {
    StepMemory memory;
    std::uint64_t version = 0;
  };

  static std::int64_t lowest(const Interval& bounds) { return std::clamp<std::int64_t>(1, bounds.least, bounds.most); }

  static bool has_empty(const Graph& graph, NodeId id) {
    return std::ranges::any_of(graph.inputs_of(id), [&](NodeId input) { return graph.shape(input).has_size(0); });
  }

  ResizedKernel resized(const Graph& graph, NodeId id) {
    const Kernel& typical = program_->kernels[id];
    return typical.resize(typical, graph, id, entries_[id].memory);
  }

  const Program* program_;
  std::vector<Entry> entries_;  // By node.
  GrowingBuffer scratch_;
  std::size_t stride_ = 0;
  std::size_t workers_ = 1;
};

}  // namespace ingot::inline INGOT_ABI::detail
