// Runs a plan that the compiler made as a sequence of direct calls, on tensors at constant offsets.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "ingot/network/static/kernels.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether a plan has fixed extents, and all its steps are on the host.
constexpr bool can_run_directly(const Plan& plan) {
  for (NodeId id = 0; id < plan.graph.size(); ++id) {
    if (plan.placements[id].runs && plan.backends[plan.graph[id].backend].on_device) return false;
  }
  return !plan.is_open();
}

/// What the compiler needs to know of one step. Its operands are those that the kernel has not packed.
struct DirectStep {
  NodeId id = 0;
  NodeId example = 0;  ///< The first node of its class.
  int first_operand = 0;
  int operands = 0;
  Location output = {};
  std::size_t scratch_offset = 0;
};

/// The steps in order, and where their operands are. The index of a constant is its node.
template <int Steps, int Edges>
struct DirectSteps {
  DirectStep steps[Steps + 1] = {};
  Location operands[Edges + 1] = {};

  constexpr DirectSteps(const Plan& plan, const auto& classes) {
    for (int id = 0, step = 0, next = 0; step < Steps; ++id) {
      const Placement& placement = plan.placements[id];
      if (!placement.runs) continue;
      const int first = next;
      for (int i = 0; const NodeId input : plan.graph.inputs_of(id)) {
        if (has_bit(placement.kernel.packed_inputs, i++)) continue;
        const Location& location = plan.placements[input].location;
        operands[next++] = location.storage == Storage::constant ? Location{.index = input} : location;
      }
      steps[step++] = {id,
                       classes.examples[classes.class_of[id] - 1],
                       first,
                       next - first,
                       placement.location,
                       placement.scratch_offset};
    }
  }
};

/// A `Memory` has these members, whose arguments are all constants:
/// - `address(storage, index)`, where the arena, an input, an output or the constant of a node starts;
/// - `state(node)`, that of its kernel, and `share(call, backend)`, which gives a call its threads;
/// - if `has_kernels`, `function(node)`, for a kernel that is only known once the weights are.
template <const Plan& P, class Backends>
class INGOT_HIDDEN DirectRun {
  static constexpr int count = P.steps();
  static constexpr DirectSteps<count, P.graph.edges.size()> table{P, kernel_classes<P>};

 public:
  /// Stops at the first step that fails, and sets `refuser` to its node.
  template <class Memory>
  static Status run(const Memory& memory, NodeId& refuser) {
    Status status = Status::ok;
    run_range<0, count>(memory, status, refuser);
    return status;
  }

 private:
  /// A fold expression may nest only so deep.
  template <int First, int Count, class Memory>
  [[gnu::always_inline]] static bool run_range(const Memory& memory, Status& status, NodeId& refuser) {
    if constexpr (Count > 128) {
      return run_range<First, Count / 2>(memory, status, refuser) &&
             run_range<First + Count / 2, Count - Count / 2>(memory, status, refuser);
    } else {
      return run_each<First>(memory, status, refuser, std::make_integer_sequence<int, Count>{});
    }
  }

  template <int First, class Memory, int... I>
  [[gnu::always_inline]] static bool run_each([[maybe_unused]] const Memory& memory, [[maybe_unused]] Status& status,
                                              [[maybe_unused]] NodeId& refuser,
                                              std::integer_sequence<int, I...> /*steps*/) {
    return (((status = run_step<First + I>(
                  memory, std::make_integer_sequence<int, table.steps[First + I].operands>{})) == Status::ok ||
             (refuser = table.steps[First + I].id, false)) &&
            ...);
  }

  template <int Index, class Memory, int... Operand>
  [[gnu::always_inline]] static Status run_step(const Memory& memory, std::integer_sequence<int, Operand...> /*all*/) {
    constexpr const DirectStep& step = table.steps[Index];
    constexpr const Location* operands = table.operands + step.first_operand;
    const void* const inputs[] = {
        memory.address(operands[Operand].storage, operands[Operand].index) + operands[Operand].offset..., nullptr};
    return call<step.example>(memory, step.id, memory.state(step.id), inputs,
                              memory.address(step.output.storage, step.output.index) + step.output.offset,
                              memory.address(Storage::arena, host) + step.scratch_offset);
  }

  /// The inputs of a class of steps, without their addresses.
  template <NodeId Example>
  struct Operands {
    static constexpr int size = P.graph[Example].inputs.count;
    static constexpr unsigned packed = P.placements[Example].kernel.packed_inputs;
    static constexpr auto all = [] {
      std::array<TensorRef, size> made{};
      for (int i = 0; i < size; ++i) made[i].info = P.graph[P.graph.input(Example, i)].info;
      return made;
    }();
    static constexpr Layer layer = P.graph[Example].layer;
  };

  template <NodeId Example, class Memory>
  static Status call(const Memory& memory, [[maybe_unused]] NodeId id, const void* state, const void* const* addresses,
                     void* output, std::byte* scratch) {
    using Own = Operands<Example>;
    constexpr int backend = P.graph[Example].backend;
    using B = typename Backends::template At<backend>;
    constexpr TensorInfo result = P.graph[Example].info;
    auto inputs = Own::all;
    _Pragma("GCC unroll 16") for (int i = 0; i < Own::size; ++i) {
      if (!has_bit(Own::packed, i)) inputs[i].data = *addresses++;
    }
    KernelCall call{.state = state, .inputs = inputs, .output = {result, output}, .first_scratch = scratch};
    memory.share(call, backend);
    if constexpr (std::is_same_v<B, Reference>) {
      call.state = &Own::layer;
      return reference::run<Own::layer.index()>(call);
    } else if constexpr (requires { requires !(Memory::has_kernels && KernelOf<P, B, Example>::may_narrow); }) {
      return KernelOf<P, B, Example>::run(call);
    } else {
      return memory.function(id)(call);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
