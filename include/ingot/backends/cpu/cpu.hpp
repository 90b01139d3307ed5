// The SIMD back end.
#pragma once

#include "ingot/backend/backend.hpp"
#include "ingot/backends/cpu/fusion/fusion.hpp"
#include "ingot/backends/cpu/isa/instruction_list.hpp"
#include "ingot/backends/cpu/kernel_list.hpp"
#include "ingot/backends/cpu/options.hpp"
#include "ingot/backends/cpu/runtime/fixed_kernel.hpp"

namespace ingot::inline INGOT_ABI {

/// The executor policy that uses the one passed to the network, and is serial without one.
struct CallersExecutor {
  static ExecutorRef choose(ExecutorRef passed) { return passed; }
};

/// The executor policy that stays on the calling thread, whatever is passed.
struct Serial {
  static ExecutorRef choose(ExecutorRef /*passed*/) { return {}; }
};

namespace detail::cpu {

/// A back end made of some instructions and some kernels.
template <class Instructions, class KernelSet, CpuOptions Options, bool Threads = true>
struct BasicCpu {
  static constexpr const char* name = "cpu";
  static constexpr const char* instruction_set = Instructions::Arch::name();
  /// Only a matrix instruction is fast enough for the traffic of f32 tensors to count.
  static constexpr bool narrows = Instructions::has_matrices && Options.precision == Precision::bf16;

  static constexpr bool resizes = true;
  static constexpr std::int64_t block_rows = TakesBlocks<typename Instructions::Arch> ? max_elements : 0;

  INGOT_HIDDEN static constexpr Machine own_machine = Instructions::machine(Options);
  static constexpr const Machine& machine() { return own_machine; }
  static constexpr int stream_lanes = own_machine.lanes;

  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    return KernelSet::refusal(machine(), graph, id);
  }

  static constexpr List<Substitution> substitute(const Subgraph& subgraph) {
    return cpu::substitute<KernelSet>(machine(), subgraph);
  }

  static constexpr Narrowing narrowing(const Graph& graph, NodeId id) {
    return KernelSet::visit(machine(), graph, id, [](const auto& chosen) {
      if constexpr (requires { chosen.narrowing(); }) return chosen.narrowing();
      return Narrowing{};
    });
  }

  static constexpr typename KernelSet::Problem problem(const Graph& graph, NodeId id) {
    return KernelSet::visit(machine(), graph, id,
                            [](const auto& chosen) { return typename KernelSet::Problem(chosen); });
  }

  static constexpr KernelInfo describe(const Graph& graph, NodeId id) {
    return KernelSet::visit(machine(), graph, id, [](const auto& chosen) {
      KernelInfo info = chosen.info();
      if constexpr (requires { chosen.packed_bytes(); }) {
        info.packed_bytes = chosen.packed_bytes();
        info.packed_inputs = chosen.packed_inputs();
      }
      if constexpr (requires { chosen.shared_form(); }) info.packed_form = chosen.shared_form();
      if constexpr (requires { chosen.instruction(); }) info.instruction = Instructions::names[chosen.instruction().id];
      return info;
    });
  }

  static Kernel prepare(const Graph& graph, NodeId id, Constants constants) {
    return KernelSet::visit(machine(), graph, id,
                            [&](const auto& chosen) { return prepare_chosen(chosen, graph, id, constants); });
  }

  /// The same for a node whose kernel is the `Index`-th, which holds the code of no other.
  template <std::size_t Index>
  static Kernel prepare_open(const Graph& graph, NodeId id, Constants constants) {
    using Problem = typename KernelSet::Problem::template At<Index>;
    return prepare_chosen(Problem::of(machine(), graph, id), graph, id, constants);
  }

  template <auto Problem>
  using FixedKernel = cpu::FixedKernel<Instructions, Threads, Problem>;

  template <auto Problem>
  static Kernel prepare_fixed(const Graph& graph, NodeId id, Constants constants) {
    return FixedKernel<Problem>::prepare(graph, id, constants);
  }

 private:
  template <class Problem>
  static Kernel prepare_chosen(const Problem& chosen, const Graph& graph, NodeId id, const Constants& constants) {
    Kernel kernel = prepare_problem<Instructions>(chosen, graph, id, constants);
    kernel.resize = [](const Kernel& typical, const Graph& sized, NodeId node, StepMemory& memory) {
      return resize_problem<Problem>(machine(), typical, sized, node, memory);
    };
    return kernel;
  }
};

}  // namespace detail::cpu

/// Fused, register-tiled kernels for the instruction set `Arch`, which is one of xsimd's or `Portable<>`. The default
/// is the best that the compiler's flags allow, so build with `-march=native` or the like.
template <class Arch = DefaultArch, class ExecutorPolicy = CallersExecutor, CpuOptions Options = CpuOptions{}>
struct Cpu : detail::cpu::BasicCpu<detail::cpu::InstructionsOf<Arch, Options.precision>, detail::cpu::Kernels, Options,
                                   !std::is_same_v<ExecutorPolicy, Serial> && !Options.saves_memory> {
  static ExecutorRef executor(ExecutorRef passed) {
    return Options.saves_memory ? ExecutorRef() : ExecutorPolicy::choose(passed);
  }
};

}  // namespace ingot::inline INGOT_ABI
