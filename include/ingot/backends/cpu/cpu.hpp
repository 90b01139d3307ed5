// The SIMD back end.
#pragma once

#include <memory>
#include <type_traits>
#include <variant>

#include "ingot/backends/cpu/fusion.hpp"
#include "ingot/backends/cpu/integer/selection.hpp"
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

/// The problems of the float and of the integer kernels, in one list.
template <class Reals, class Integers>
struct Joined;
template <class... Reals, class... Integers>
struct Joined<std::variant<Reals...>, std::variant<Integers...>> {
  using Any = std::variant<Reals..., Integers...>;
  /// What a problem's packed weights and scratch are made of.
  template <class Problem>
  using Memory = std::conditional_t<(std::is_same_v<Problem, Integers> || ...), std::byte, float>;
};
using Problems = Joined<Problem, integer::Problem>;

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

  /// For a kernel that no number of workers would share.
  static Status run_alone(const KernelCall& call) {
    const auto& state = *static_cast<const KernelState*>(call.state);
    state.run_range(call, 0, state.units, reinterpret_cast<float*>(call.scratch(0)));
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
  using Memory = Problems::Memory<Problem>;
  Problem::template run<Arch>(problem, state.packed.template as<Memory>(), call, begin, end,
                              reinterpret_cast<Memory*>(scratch));
}

/// Packs a problem's weights. This is compiled once for each kind of problem, not for each layer.
template <class Arch, class Problem>
[[gnu::noinline]] Kernel make_kernel(const Problem& problem, const Graph& graph, NodeId id, Constants constants,
                                     RangeFunction function) {
  const std::int64_t cycles =
      problem.cycles() + cycles_to_move(graph[graph.input(id, 0)].info.bytes() + graph[id].info.bytes());
  auto state = std::make_shared<StateOf<Problem>>(StateOf<Problem>{{{}, problem.units(), cycles, function}, problem});
  unsigned packed_inputs = 0;
  if constexpr (requires { problem.packed_size(); }) {
    packed_inputs = problem.packed_inputs();
    if (problem.packed_size() > 0) {
      state->packed =
          constants.packed({problem.packed_size() * sizeof(float), packed_inputs}, [&](const PackedBuffer& to) {
            if constexpr (std::is_same_v<Problems::Memory<Problem>, float>) {
              problem.template pack<Arch>(constants, to.as<float>());
            } else {
              problem.template pack<Arch>(graph.as<Quantised>(id), constants, to.as<std::byte>());
            }
          });
    }
  }
  const auto run = most_tasks(problem.units(), cycles) > 1 ? &KernelState::run : &KernelState::run_alone;
  return {run, std::shared_ptr<const KernelState>(std::move(state)), packed_inputs};
}

template <class Arch, class P, class Problem>
Kernel prepare_as(const Problem& problem, const Graph& graph, NodeId id, Constants constants) {
  if constexpr (std::is_same_v<Problem, Movement>) {
    return Movement::prepare(graph, id, constants);
  } else {
    return make_kernel<Arch>(problem, graph, id, constants, &run_range<Arch, Problem, P>);
  }
}

template <class Arch>
constexpr auto visit_problem(CpuOptions options, const Graph& graph, NodeId id, const auto& visitor) {
  if (integer::concerns(graph, id))
    return std::visit(visitor, integer::problem_of(integer::Instructions<Arch>::machine, graph, id));
  return std::visit(visitor, problem_of(Simd<Arch>::machine, options, graph, id));
}

}  // namespace detail::cpu

/// Fused, register-tiled kernels for the xsimd instruction set `Arch`. The default is the best that the compiler's
/// flags allow, so build with `-march=native` or the like.
template <class Arch = xsimd::default_arch, class ExecutorPolicy = CallersExecutor, CpuOptions Options = CpuOptions{}>
struct Cpu {
  static constexpr const char* name = "cpu";
  static constexpr const char* instruction_set = Arch::name();

  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    return detail::cpu::integer::concerns(graph, id) ? detail::cpu::integer::refusal(graph, id)
                                                     : detail::cpu::refusal(graph, id);
  }

  static constexpr List<Substitution> substitute(const Subgraph& subgraph) {
    return detail::cpu::substitute(detail::cpu::Simd<Arch>::machine, Options, subgraph);
  }

  static constexpr detail::cpu::Problems::Any problem(const Graph& graph, NodeId id) {
    return detail::cpu::visit_problem<Arch>(Options, graph, id,
                                            [](const auto& chosen) { return detail::cpu::Problems::Any(chosen); });
  }

  static constexpr KernelInfo describe(const Graph& graph, NodeId id) {
    return detail::cpu::visit_problem<Arch>(Options, graph, id, [](const auto& chosen) { return chosen.info(); });
  }

  static ExecutorRef executor(ExecutorRef passed) { return ExecutorPolicy::choose(passed); }

  static Kernel prepare(const Graph& graph, NodeId id, Constants constants) {
    return detail::cpu::visit_problem<Arch>(Options, graph, id, [&]<class Problem>(const Problem& chosen) {
      return detail::cpu::prepare_as<Arch, detail::cpu::Dynamic<Problem>>(chosen, graph, id, constants);
    });
  }

  template <auto Problem>
  static Kernel prepare_fixed(const Graph& graph, NodeId id, Constants constants) {
    using Fixed = detail::cpu::Fixed<Problem>;
    return detail::cpu::prepare_as<Arch, Fixed>(Fixed::value, graph, id, constants);
  }
};

}  // namespace ingot
