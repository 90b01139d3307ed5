// Shares a kernel's units of work among the executor's workers.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ingot/graph/kernel.hpp"

namespace ingot::detail::cpu {

/// Does the units from `begin` up to `end` with a worker's scratch.
using RangeFunction = void (*)(const KernelCall& call, int begin, int end, float* scratch);

/// Waking a worker and moving data to its cache costs about this many cycles, so a smaller task does not pay.
inline constexpr std::int64_t cycles_per_task = 12000;

/// Gives each worker one run of consecutive units, so that it tends to read the rows that it wrote in the layer before.
inline void parallel_for(const KernelCall& call, int units, std::int64_t cycles, RangeFunction function) {
  const auto tasks = std::min<std::int64_t>({call.executor.workers(), units, cycles / cycles_per_task});
  if (tasks <= 1) return function(call, 0, units, reinterpret_cast<float*>(call.scratch(0)));
  struct Job {
    const KernelCall& call;
    RangeFunction function;
    std::int64_t units;
    std::int64_t tasks;
  };
  const Job job{call, function, units, tasks};
  call.executor.executor->run(
      static_cast<int>(tasks),
      [](const void* context, int task, int worker) {
        const auto& [shared_call, body, total, count] = *static_cast<const Job*>(context);
        body(shared_call, static_cast<int>(total * task / count), static_cast<int>(total * (task + 1) / count),
             reinterpret_cast<float*>(shared_call.scratch(worker)));
      },
      &job);
}

}  // namespace ingot::detail::cpu
