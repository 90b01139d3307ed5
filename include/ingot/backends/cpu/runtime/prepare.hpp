// Makes a kernel of a problem that is known at run time, on the instruction that the problem names.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

#include "ingot/backends/cpu/isa/instruction.hpp"
#include "ingot/backends/cpu/isa/narrow_floats.hpp"
#include "ingot/backends/cpu/runtime/footprints.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/backends/cpu/runtime/kernel_state.hpp"
#include "ingot/backends/cpu/runtime/problem.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// `T` is the instruction's trait, or for a kernel without one the instruction set.
template <class T, class Problem>
void run_range(const KernelCall& call, int begin, int end, std::byte* scratch) {
  const KernelState& state = KernelState::of(call);
  const Dynamic<Problem> problem{reinterpret_cast<const Problem*>(state.problem)};
  Problem::template run<T>(problem, state.packed, call, begin, end, scratch);
}

template <class T, class Problem>
Status run_checked(const KernelCall& call) {
  const auto& problem = *reinterpret_cast<const Problem*>(KernelState::of(call).problem);
  if constexpr (requires { &Problem::template lead<T>; }) {
    if (const Status status = problem.template lead<T>(call); status != Status::ok) return status;
  }
  if constexpr (requires { &Problem::shares_itself; }) {
    if (problem.shares_itself(call, KernelState::of(call).run_range)) return Status::ok;
  }
  return KernelState::run(call);
}

template <class T, class Problem>
void pack_problem(const void* problem, const Layer& layer, const Constants& constants, std::byte* to) {
  static_cast<const Problem*>(problem)->template pack<T>(layer, constants, to);
}

template <class Problem>
constexpr PackedLayout layout_of([[maybe_unused]] const Problem& problem) {
  PackedLayout layout;
  if constexpr (requires { problem.packed_bytes(); }) layout = {problem.packed_bytes(), problem.packed_inputs()};
  if constexpr (requires { problem.shared_form(); }) layout.form = problem.shared_form();
  return layout;
}

template <class Problem>
ErasedProblem erased(const Problem& problem) {
  return {std::as_bytes(std::span(&problem, 1)), problem.units(), problem.cycles(), layout_of(problem)};
}

template <class Problem>
ResizedKernel resize_problem(const Machine& machine, const Kernel& kernel, const Graph& graph, NodeId id,
                             StepMemory& memory) {
  if (!SpecialKernel<Problem> && !Problem::takes(machine, graph, id)) return {};
  if constexpr (requires { Problem::resize(graph, id, kernel, memory); }) {
    return Problem::resize(graph, id, kernel, memory);
  } else {
    const OwnedState& typical = OwnedState::of(kernel);
    const Problem problem = [&] {
      if constexpr (requires(const Problem& own) { own.resized(machine, graph, id); }) {
        return reinterpret_cast<const Problem*>(typical.problem)->resized(machine, graph, id);
      } else {
        return Problem::of(machine, graph, id);
      }
    }();
    ResizedKernel resized = resized_kernel(typical, erased(problem), graph, id, memory);
    resized.info = problem.info();
    return resized;
  }
}

template <class T, class Problem>
Kernel prepare_on(const Problem& problem, const Graph& graph, NodeId id, const Constants& constants) {
  if constexpr (requires { T::warm_up(); }) T::warm_up();
  ErasedProblem untyped = erased(problem);
  untyped.run_range = &run_range<T, Problem>;
  if constexpr (requires { &Problem::template lead<T>; } || requires { &Problem::shares_itself; }) {
    untyped.run_checked = &run_checked<T, Problem>;
  }
  if constexpr (requires { problem.packed_bytes(); }) untyped.pack = &pack_problem<T, Problem>;
  Kernel kernel = make_kernel(untyped, graph, id, constants);
  if constexpr (requires { &Problem::footprint; }) {
    kernel.cut = [](const KernelCall& call) {
      return parts_of(*reinterpret_cast<const Problem*>(KernelState::of(call).problem), call,
                      KernelState::of(call).run_range);
    };
  }
  return kernel;
}

template <class Problem>
constexpr Problem with_narrow_weights(Problem problem, const Instruction& widening) {
  problem.product.narrow_weights(widening);
  return problem;
}

/// A layer that waits for its weights keeps them in 16 bits if that loses nothing, as where the model stored them so.
/// Only their values can tell, so this is settled here and not in the plan.
template <InstructionTrait I>
bool holds_weights(const Constants& constants) {
  const TensorRef weights = constants[1].ref();
  return weights.data != nullptr &&
         NarrowFloats<typename I::Arch>::template holds_exactly<typename I::B>(weights.as(), weights.shape().size());
}

/// Looks for the problem's instruction from the `Id`-th of the list on.
template <class Instructions, int Id = Instructions::size - 1, class Problem>
Kernel prepare_product(const Problem& problem, const Graph& graph, NodeId id, const Constants& constants) {
  if constexpr (Id < 0) {
    return {};
  } else {
    using I = typename Instructions::template At<Id>;
    constexpr Instruction instruction = Instructions::info(Id);
    if constexpr (instruction.widens() && requires { problem.is_bound_by_weights(); }) {
      if (problem.is_bound_by_weights() && holds_weights<I>(constants))
        return prepare_on<I>(with_narrow_weights(problem, instruction), graph, id, constants);
    }
    if constexpr (Problem::accepts(instruction)) {
      if (problem.instruction().id == Id) return prepare_on<I>(problem, graph, id, constants);
    }
    return prepare_product<Instructions, Id - 1>(problem, graph, id, constants);
  }
}

template <class Instructions, class Problem>
Kernel prepare_problem(const Problem& problem, const Graph& graph, NodeId id, const Constants& constants) {
  if constexpr (requires { problem.prepare(graph, id, constants); }) {
    return problem.prepare(graph, id, constants);
  } else if constexpr (requires { problem.instruction(); }) {
    return prepare_product<Instructions>(problem, graph, id, constants);
  } else {
    return prepare_on<typename Instructions::Arch>(problem, graph, id, constants);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
