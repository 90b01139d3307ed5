// Shares a kernel's units of work among the executor's workers.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/runtime/float_mode.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Does the units from `begin` up to `end` with a worker's scratch.
using RangeFunction = void (*)(const KernelCall& call, int begin, int end, std::byte* scratch);

/// Waking a worker and moving data to its cache costs about this many cycles, so a smaller task does not pay.
INGOT_HIDDEN inline constexpr std::int64_t cycles_per_task = 12000;

/// Where threads are used, a kernel's tensors were last in other cores' caches. So it pays to share out even a kernel
/// that computes little.
constexpr std::int64_t cycles_to_move(std::size_t bytes) { return static_cast<std::int64_t>(bytes / 6); }

/// A kernel's units, cut into one run for each task. A task then tends to read the rows that it wrote in the layer
/// before.
///
/// Cores differ, and others may share them. So the last eighths of a long run are pieces that whoever is free may take.
/// On Arm a big core may be several times as fast as a little one, so there that is three quarters, and of shorter
/// runs.
class Shares {
 public:
  static constexpr bool may_be_uneven = INGOT_HAS(INGOT_NEON) != 0;
  static constexpr std::int64_t long_run = (may_be_uneven ? 8 : 25) * cycles_per_task;

  Shares(const KernelCall& call, RangeFunction function, int units, int tasks, bool is_long)
      : call_(call),
        function_(function),
        units_(units),
        tasks_(tasks),
        piece_(is_long && tasks <= most_owners ? units / tasks / 8 : 0) {}

  void run(int task, int worker) const {
    const ScopedFloatMode mode(callers_mode_);
    std::byte* scratch = call_.scratch(worker);
    function_(call_, start(task), first_piece(task), scratch);
    for (int i = 0; piece_ > 0 && i < tasks_; ++i) {
      const int owner = (task + i) % tasks_;
      while (taken_[owner].load(std::memory_order_relaxed) < pieces) {
        const int index = taken_[owner].fetch_add(1, std::memory_order_relaxed);
        if (index < pieces)
          function_(call_, first_piece(owner) + index * piece_, first_piece(owner) + (index + 1) * piece_, scratch);
      }
    }
  }

 private:
  static constexpr int pieces = may_be_uneven ? 6 : 3;
  static constexpr int most_owners = 64;

  int start(int task) const { return static_cast<int>(std::int64_t{units_} * task / tasks_); }
  int first_piece(int task) const { return start(task + 1) - pieces * piece_; }

  const KernelCall& call_;
  RangeFunction function_;
  int units_;
  int tasks_;
  int piece_;                                      // In units.
  FloatMode callers_mode_ = FloatMode::current();  // Or results would depend on which thread took a unit.
  /// On RISC-V, GCC 12 needs a library for atomic bytes.
  using Count = std::conditional_t<std::atomic<unsigned char>::is_always_lock_free, unsigned char, unsigned>;
  alignas(64) mutable std::atomic<Count> taken_[most_owners] = {};
};

/// How many tasks a kernel is worth.
constexpr int most_tasks(int units, std::int64_t cycles) {
  return static_cast<int>(std::min<std::int64_t>(units, cycles / cycles_per_task));
}

inline void parallel_for(const KernelCall& call, int units, std::int64_t cycles, RangeFunction function) {
  const int tasks = std::min(call.executor.workers(), most_tasks(units, cycles));
  if (tasks <= 1) return function(call, 0, units, call.scratch(0));
  const Shares shares(call, function, units, tasks, cycles / tasks >= Shares::long_run);
  call.executor.executor->run(
      tasks, [](const void* context, int task, int worker) { static_cast<const Shares*>(context)->run(task, worker); },
      &shares);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
