// Shares a kernel's units of work among the executor's workers.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ingot/backend/float_mode.hpp"
#include "ingot/backend/kernel.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Waking a worker and moving data to its cache costs about this many cycles, so a smaller task does not pay.
INGOT_HIDDEN inline constexpr std::int64_t cycles_per_task = 12000;

/// Where threads are used, a kernel's tensors were last in other cores' caches. So it pays to share out even a kernel
/// that computes little.
constexpr std::int64_t cycles_to_move(std::size_t bytes) { return static_cast<std::int64_t>(bytes / 6); }

/// A kernel's units, cut into one run for each task. A task then tends to read the rows that it wrote in the layer
/// before.
///
/// Cores differ, and others may share them. So the second half of a long run is pieces that whoever is free may take.
/// On Arm a big core may be several times as fast as a little one, so there that is three quarters.
class Shares {
 public:
  Shares(const KernelCall& call, RangeFunction function, int first, int units, int tasks, std::int64_t cycles)
      : call_(call),
        function_(function),
        first_(first),
        units_(units),
        tasks_(tasks),
        piece_(std::max(1, units / tasks / 8)),
        pieces_(cycles / tasks >= long_run && tasks <= most_owners
                    ? std::min(+most_pieces, (units / tasks - 1) / piece_)
                    : 0) {}

  void run(int task, int worker) const {
    const ScopedFloatMode mode(callers_mode_);
    std::byte* scratch = call_.scratch(worker);
    function_(call_, start(task), first_piece(task), scratch);
    for (int i = 0; pieces_ > 0 && i < tasks_; ++i) {
      const int owner = (task + i) % tasks_;
      while (static_cast<int>(taken_[owner].load(std::memory_order_relaxed)) < pieces_) {
        const int index = taken_[owner].fetch_add(1, std::memory_order_relaxed);
        if (index < pieces_)
          function_(call_, first_piece(owner) + index * piece_, first_piece(owner) + (index + 1) * piece_, scratch);
      }
    }
  }

  /// Calls `visit(part)` for each part that `run` would make.
  void for_each_part(const auto& visit) const {
    for (int task = 0; task < tasks_; ++task) {
      visit(KernelPart{function_, start(task), first_piece(task), task});
      for (int at = first_piece(task); at < start(task + 1); at += piece_)
        visit(KernelPart{function_, at, at + piece_, task, true});
    }
  }

 private:
  static constexpr std::int64_t long_run = 6 * cycles_per_task;
  static constexpr int most_pieces = INGOT_HAS(INGOT_NEON) != 0 ? 6 : 4;
  static constexpr int most_owners = 64;

  int start(int task) const { return first_ + static_cast<int>(std::int64_t{units_} * task / tasks_); }
  int first_piece(int task) const { return start(task + 1) - pieces_ * piece_; }

  const KernelCall& call_;
  RangeFunction function_;
  int first_;
  int units_;
  int tasks_;
  int piece_;  // In units.
  int pieces_;
  FloatMode callers_mode_ = FloatMode::current();  // Or results would depend on which thread took a unit.
  /// On RISC-V, GCC 12 needs a library for atomic bytes.
  using Count = std::conditional_t<std::atomic<unsigned char>::is_always_lock_free, unsigned char, unsigned>;
  alignas(64) mutable std::atomic<Count> taken_[most_owners] = {};
};

/// How many tasks a kernel is worth.
constexpr int most_tasks(int units, std::int64_t cycles) {
  return static_cast<int>(std::min<std::int64_t>(units, cycles / cycles_per_task));
}

/// Into how many it is cut on a call's executor.
inline int tasks_for(const KernelCall& call, int units, std::int64_t cycles) {
  return std::min(call.executor.concurrency(), most_tasks(units, cycles));
}

/// A kernel's own cycles, and those of moving a call's first input and its output.
inline std::int64_t cycles_with_traffic(std::int64_t cycles, const KernelCall& call) {
  const std::size_t read = call.inputs.empty() ? 0 : call.inputs[0].info.bytes();
  return cycles + cycles_to_move(read + call.output.info.bytes());
}

/// Does so many units, from `first` on.
inline void parallel_for(const KernelCall& call, int units, std::int64_t cycles, RangeFunction function,
                         int first = 0) {
  const int tasks = tasks_for(call, units, cycles);
  if (tasks <= 1) return function(call, first, first + units, call.scratch(0));
  const Shares shares(call, function, first, units, tasks, cycles);
  call.executor.executor->run(
      tasks, [](const void* context, int task, int worker) { static_cast<const Shares*>(context)->run(task, worker); },
      &shares);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
