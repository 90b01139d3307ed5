// The SIMD back end.
#pragma once

#include <memory>
#include <type_traits>
#include <variant>

#include "ingot/backends/cpu/fusion.hpp"
#include "ingot/backends/cpu/parallel.hpp"
#include "ingot/backends/cpu/selection.hpp"
#include "ingot/graph/backend.hpp"

namespace ingot {

/// The executor policy that uses the one passed to the network, and is serial without one.
struct CallersExecutor {
  static ExecutorRef choose(ExecutorRef passed) { return passed; }
};

/// The executor policy that stays on the calling thread, whatever is passed.
struct Serial {
  static ExecutorRef choose(ExecutorRef /*passed*/) { return {}; }
};

namespace detail::cpu {

/// What a kernel keeps between runs, besides its problem.
struct KernelState {
  PackedBuffer packed;
  int units = 0;
  std::int64_t cycles = 0;
  RangeFunction run_range = nullptr;

  static Status run(const KernelCall& call) {
    const auto& state = *static_cast<const KernelState*>(call.state);
    parallel_for(call, state.units, state.cycles, state.run_range);
    return Status::ok;
  }
};

template <class Problem>
struct StateOf : KernelState {
  Problem problem;
};

template <class Arch, class Problem, class P>
void run_range(const KernelCall& call, int begin, int end, float* scratch) {
  const auto& state = static_cast<const StateOf<Problem>&>(*static_cast<const KernelState*>(call.state));
  P problem;
  if constexpr (!P::is_fixed) problem.problem = &state.problem;
  Problem::template run<Arch>(problem, state.packed.template as<float>(), call, begin, end, scratch);
}

/// Packs a problem's weights. This is compiled once for each kind of problem, not for each layer.
template <class Arch, class Problem>
[[gnu::noinline]] Kernel make_kernel(const Problem& problem, Constants constants, RangeFunction function) {
  auto state =
      std::make_shared<StateOf<Problem>>(StateOf<Problem>{{{}, problem.units(), problem.cycles(), function}, problem});
  unsigned packed_inputs = 0;
  if constexpr (requires { problem.packed_size(); }) {
    packed_inputs = problem.packed_inputs();
    if (problem.packed_size() > 0) {
      state->packed =
          constants.packed({problem.packed_size() * sizeof(float), packed_inputs},
                           [&](const PackedBuffer& to) { problem.template pack<Arch>(constants, to.as<float>()); });
    }
  }
  return {&KernelState::run, std::shared_ptr<const KernelState>(std::move(state)), packed_inputs};
}

template <class Arch, class P, class Problem>
Kernel prepare_as(const Problem& problem, const Graph& graph, NodeId id, Constants constants) {
  if constexpr (std::is_same_v<Problem, Movement>) {
    return Movement::prepare(graph, id);
  } else {
    return make_kernel<Arch>(problem, constants, &run_range<Arch, Problem, P>);
  }
}

}  // namespace detail::cpu

/// Fused, register-tiled kernels for the xsimd instruction set `Arch`. The default is the best that the compiler's
/// flags allow, so build with `-march=native` or the like.
template <class Arch = xsimd::default_arch, class ExecutorPolicy = CallersExecutor, CpuOptions Options = CpuOptions{}>
struct Cpu {
  static constexpr const char* name = "cpu";
  static constexpr const char* instruction_set = Arch::name();

  static constexpr const char* refusal(const Graph& graph, NodeId id) { return detail::cpu::refusal(graph, id); }

  static constexpr List<Substitution> substitute(const Subgraph& subgraph) {
    return detail::cpu::substitute(detail::cpu::Simd<Arch>::machine, Options, subgraph);
  }

  static constexpr detail::cpu::Problem problem(const Graph& graph, NodeId id) {
    return detail::cpu::problem_of(detail::cpu::Simd<Arch>::machine, Options, graph, id);
  }

  static constexpr KernelInfo describe(const Graph& graph, NodeId id) {
    return std::visit([](const auto& chosen) { return chosen.info(); }, problem(graph, id));
  }

  static ExecutorRef executor(ExecutorRef passed) { return ExecutorPolicy::choose(passed); }

  static Kernel prepare(const Graph& graph, NodeId id, Constants constants) {
    return std::visit(
        [&]<class Problem>(const Problem& chosen) {
          return detail::cpu::prepare_as<Arch, detail::cpu::Dynamic<Problem>>(chosen, graph, id, constants);
        },
        problem(graph, id));
  }

  template <auto Problem>
  static Kernel prepare_fixed(const Graph& graph, NodeId id, Constants constants) {
    using Fixed = detail::cpu::Fixed<Problem>;
    return detail::cpu::prepare_as<Arch, Fixed>(Fixed::value, graph, id, constants);
  }
};

}  // namespace ingot
