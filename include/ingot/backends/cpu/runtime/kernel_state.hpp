// Packs a problem's weights and makes a kernel of it. This is compiled once, for all kinds of problem.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <utility>
#include <vector>

#include "ingot/backends/cpu/runtime/parallel.hpp"
#include "ingot/graph/graph.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A problem without its type.
struct ErasedProblem {
  std::span<const std::byte> problem = {};
  int units = 0;
  std::int64_t cycles = 0;
  PackedLayout layout = {};
  void (*pack)(const void* problem, const Layer& layer, const Constants& constants, std::byte* to) = nullptr;
  RangeFunction run_range = nullptr;
  Status (*run_checked)(const KernelCall& call) = nullptr;  ///< For a kernel that does more than its units.
};

/// What a kernel needs to run.
struct KernelState {
  const std::byte* problem = nullptr;
  const std::byte* packed = nullptr;
  int units = 0;
  std::int64_t cycles = 0;
  RangeFunction run_range = nullptr;

  static const KernelState& of(const KernelCall& call) { return *static_cast<const KernelState*>(call.state); }

  static Status run(const KernelCall& call) {
    parallel_for(call, of(call).units, of(call).cycles, of(call).run_range);
    return Status::ok;
  }

  /// For a kernel that no number of workers would share.
  static Status run_alone(const KernelCall& call) {
    of(call).run_range(call, 0, of(call).units, call.scratch(0));
    return Status::ok;
  }

  auto function() const { return most_tasks(units, cycles) > 1 ? &run : &run_alone; }
};

/// The same with the memory that it points to, and what it takes to resize it.
struct OwnedState : KernelState {
  std::vector<std::byte> problem_bytes = {};
  PackedBuffer packed_buffer = {};
  PackedLayout layout = {};
  decltype(ErasedProblem::pack) pack = nullptr;
  decltype(ErasedProblem::run_checked) run_checked = nullptr;
  std::vector<TensorData> constants = {};  ///< Only for tables that follow the extents.

  static const OwnedState& of(const Kernel& kernel) {
    return static_cast<const OwnedState&>(*static_cast<const KernelState*>(kernel.state.get()));
  }
};

inline std::int64_t cycles_with_traffic(std::int64_t cycles, const Graph& graph, NodeId id) {
  const std::size_t read = graph[id].inputs.count > 0 ? graph[graph.input(id, 0)].info.bytes() : 0;
  return cycles + cycles_to_move(read + graph[id].info.bytes());
}

[[gnu::noinline]] inline Kernel make_kernel(const ErasedProblem& erased, const Graph& graph, NodeId id,
                                            const Constants& constants) {
  const auto state = std::make_shared<OwnedState>();
  state->problem_bytes.assign(erased.problem.begin(), erased.problem.end());
  state->layout = erased.layout;
  state->pack = erased.pack;
  state->run_checked = erased.run_checked;
  if (erased.layout.bytes > 0 && erased.layout.inputs == 0 && graph[id].varies) {
    state->constants.assign(constants.begin(), constants.end());
  } else if (erased.layout.bytes > 0) {
    state->packed_buffer = constants.packed(erased.layout, [&](const PackedBuffer& to) {
      erased.pack(erased.problem.data(), graph[id].layer, constants, to.as<std::byte>());
    });
  }
  static_cast<KernelState&>(*state) = {state->problem_bytes.data(), state->packed_buffer.as<const std::byte>(),
                                       erased.units, cycles_with_traffic(erased.cycles, graph, id), erased.run_range};
  return {erased.run_checked != nullptr ? erased.run_checked : state->function(),
          std::shared_ptr<const KernelState>(state), erased.layout.inputs};
}

/// A kernel with no function yet, whose state is the packed weights themselves.
[[gnu::noinline]] inline Kernel packed_kernel(const void* problem, const PackedLayout& layout,
                                              decltype(ErasedProblem::pack) pack, const Layer& layer,
                                              const Constants& constants) {
  if (layout.bytes == 0) return {.packed_inputs = layout.inputs};
  const PackedBuffer buffer =
      constants.packed(layout, [&](const PackedBuffer& to) { pack(problem, layer, constants, to.as<std::byte>()); });
  return {.state = buffer.shared(), .packed_inputs = layout.inputs, .state_bytes = layout.bytes};
}

/// `parallel_for`, for a kernel whose cycles leave out the moving of its tensors.
[[gnu::noinline]] inline Status share_with_traffic(const KernelCall& call, int units, std::int64_t cycles,
                                                   RangeFunction function) {
  parallel_for(call, units, cycles_with_traffic(cycles, call), function);
  return Status::ok;
}

/// Puts a problem for other extents into an instance's memory. Packed weights stay, and tables are made anew.
[[gnu::noinline]] inline ResizedKernel resized_kernel(const OwnedState& typical, const ErasedProblem& erased,
                                                      const Graph& graph, NodeId id, StepMemory& memory) {
  const bool has_tables = erased.layout.bytes > 0 && erased.layout.inputs == 0;
  if (!has_tables && erased.layout.bytes != typical.layout.bytes) return {};
  const std::size_t tables_offset = round_up(alignment + erased.problem.size(), alignment);
  std::byte* const room = memory.room(tables_offset + (has_tables ? erased.layout.bytes : 0));
  static_assert(sizeof(KernelState) <= alignment);
  std::memcpy(room + alignment, erased.problem.data(), erased.problem.size());
  if (has_tables) typical.pack(erased.problem.data(), graph[id].layer, typical.constants, room + tables_offset);
  const auto* state =
      new (room) KernelState{room + alignment, has_tables ? room + tables_offset : typical.packed, erased.units,
                             cycles_with_traffic(erased.cycles, graph, id), typical.run_range};
  return {typical.run_checked != nullptr ? typical.run_checked : state->function(), state};
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
