// The kernel of a problem that the compiler knows. Its state is its packed weights alone, which hold no address.
#pragma once

#include <cstddef>

#include "ingot/backends/cpu/runtime/prepare.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// `Instructions` is an `InstructionList`. Without `Threads` the kernel has no code to share its units.
template <class Instructions, bool Threads, auto Problem>
class FixedKernel {
  using Kind = decltype(Problem);
  using Handle = Fixed<Problem>;

  static auto trait() {
    if constexpr (requires { Handle::value.instruction(); }) {
      return std::type_identity<typename Instructions::template At<Handle::value.instruction().id>>{};
    } else {
      return std::type_identity<typename Instructions::Arch>{};
    }
  }
  using T = typename decltype(trait())::type;

 public:
  /// Whether `prepare` may give another function than `run`.
  static constexpr bool may_narrow = [] {
    if constexpr (requires { Handle::value.is_bound_by_weights(); }) return Handle::value.is_bound_by_weights();
    return false;
  }();

  static Status run(const KernelCall& call) {
    if constexpr (requires { &Kind::prepare; }) {
      return Kind::template run<Handle::value.element_bytes, Threads>(call);
    } else {
      if constexpr (requires { &Kind::template lead<T>; }) {
        if (const Status status = Handle::value.template lead<T>(call); status != Status::ok) return status;
      }
      if constexpr (Threads && requires { &Kind::shares_itself; }) {
        if (Handle::value.shares_itself(call, &run_range)) return Status::ok;
      }
      constexpr int units = Handle::value.units();
      if constexpr (Threads && units > 1) {
        constexpr std::int64_t cycles = Handle::value.cycles();
        if (call.executor.executor != nullptr) return share_with_traffic(call, units, cycles, &run_range);
      }
      run_range(call, 0, units, call.first_scratch);
      return Status::ok;
    }
  }

  /// The state for `run`, in a kernel that has no function.
  static Kernel pack(const Graph& graph, NodeId id, Constants constants) {
    if constexpr (requires { &Kind::prepare; }) {
      return Kind::pack(graph, id, constants);
    } else if constexpr (requires { Handle::value.packed_bytes(); }) {
      return packed_kernel(&Handle::value, layout_of(Handle::value), &pack_problem<T, Kind>, graph[id].layer,
                           constants);
    } else {
      return {};
    }
  }

  template <int Id = Instructions::size - 1>
  static Kernel prepare(const Graph& graph, NodeId id, Constants constants) {
    if constexpr (may_narrow && Id >= 0) {
      if constexpr (constexpr Instruction instruction = Instructions::info(Id); instruction.widens()) {
        using Narrow = FixedKernel<Instructions, Threads, with_narrow_weights(Problem, instruction)>;
        if (holds_weights<typename Instructions::template At<Id>>(constants))
          return Narrow::prepare(graph, id, constants);
      }
      return prepare<Id - 1>(graph, id, constants);
    } else {
      if constexpr (requires { T::warm_up(); }) T::warm_up();
      Kernel kernel = pack(graph, id, constants);
      kernel.run = &run;
      if constexpr (Threads && requires { &Kind::footprint; }) {
        kernel.cut = [](const KernelCall& call) { return parts_of(Handle::value, call, &run_range); };
      }
      return kernel;
    }
  }

 private:
  static void run_range(const KernelCall& call, int begin, int end, std::byte* scratch) {
    Kind::template run<T>(Handle{}, static_cast<const std::byte*>(call.state), call, begin, end, scratch);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
