// The SIMD back end.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <variant>

#include "ingot/backend/backend.hpp"
#include "ingot/backends/cpu/fusion/fusion.hpp"
#include "ingot/backends/cpu/kernels/integer_selection.hpp"
#include "ingot/backends/cpu/kernels/selection.hpp"
#include "ingot/backends/cpu/runtime/kernel_state.hpp"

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

template <class Arch, class Problem, class P>
void run_range(const KernelCall& call, int begin, int end, float* scratch) {
  const KernelState& state = KernelState::of(call);
  P problem;
  if constexpr (!P::is_fixed) problem.problem = reinterpret_cast<const Problem*>(state.problem.data());
  using Memory = Problems::Memory<Problem>;
  Problem::template run<Arch>(problem, state.packed.as<Memory>(), call, begin, end, reinterpret_cast<Memory*>(scratch));
}

template <class Arch, class Problem>
void pack(const void* erased, const Graph& graph, NodeId id, const Constants& constants, std::byte* to) {
  const auto& problem = *static_cast<const Problem*>(erased);
  if constexpr (std::is_same_v<Problems::Memory<Problem>, float>) {
    problem.template pack<Arch>(constants, reinterpret_cast<float*>(to));
  } else {
    problem.template pack<Arch>(graph.as<Quantised>(id), constants, to);
  }
}

template <class Arch, class P, class Problem>
Kernel prepare_as(const Problem& problem, const Graph& graph, NodeId id, const Constants& constants) {
  if constexpr (std::is_same_v<Problem, Movement>) {
    return Movement::prepare(graph, id, constants);
  } else {
    static_assert(std::is_trivially_copyable_v<Problem>, "a kernel keeps its problem as bytes");
    ErasedProblem erased{std::as_bytes(std::span(&problem, 1)), problem.units(), problem.cycles()};
    erased.run_range = &run_range<Arch, Problem, P>;
    if constexpr (requires { problem.packed_size(); }) {
      erased.layout = {problem.packed_size() * sizeof(float), problem.packed_inputs()};
      erased.pack = &pack<Arch, Problem>;
    }
    return make_kernel(erased, graph, id, constants);
  }
}

template <class Arch>
constexpr auto visit_problem(CpuOptions options, const Graph& graph, NodeId id, const auto& visitor) {
  if (integer::concerns(graph, id))
    return std::visit(visitor, integer::problem_of(integer::IntegerSimd<Arch>::machine, graph, id));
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

}  // namespace ingot::inline INGOT_ABI
