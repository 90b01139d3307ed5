// Runs neighbouring steps as one job of an executor, with no barrier between them.
//
// Each task does its parts of one step after another, and waits only for the parts that the next one needs. An executor
// may run its tasks one by one, so a task does itself what it needs of a task that has not started. A part is claimed
// only once it is ready. So whatever a task waits for is either running or next in line for one that runs, and none can
// deadlock.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <span>

#include "ingot/backend/float_mode.hpp"
#include "ingot/network/part_order.hpp"

namespace ingot::inline INGOT_ABI::detail {

class OverlappedSteps {
 public:
  /// Ordering the parts takes time in the square of their number.
  static constexpr int most_parts = 1024;

  struct Member {
    NodeId id = 0;
    const KernelCall* call = nullptr;
    List<KernelPart> parts = {};
  };

  [[gnu::cold]] OverlappedSteps(const Plan& plan, std::span<const Member> members) {
    PartOrder order(plan);
    for (const Member& member : members) {
      for (const KernelPart& part : member.parts) {
        while (by_task_.size() <= part.task) by_task_.push_back({});
        by_task_[part.task].push_back(parts_.size());
        parts_.push_back({part, member.call, steps(), order.add(member.id, part.footprint)});
      }
      step_starts_.push_back(parts_.size());
    }
    marks_ = std::make_unique<Mark[]>(parts_.size() + by_task_.size());
  }

  int steps() const { return step_starts_.size() - 1; }

  void run() {
    claimed_ += 2;
    callers_mode_ = FloatMode::current();
    executor().run(
        by_task_.size(),
        [](const void* self, int task, int worker) {
          static_cast<const OverlappedSteps*>(self)->run_task(task, worker);
        },
        this);
  }

 private:
  struct Part : KernelPart {
    const KernelCall* call = nullptr;
    int step = 0;
    List<int> awaited = {};
  };

  /// For each part and then each task: `claimed_` once it has started in this run, and for a part 1 more once it is
  /// done.
  struct alignas(64) Mark {
    std::atomic<unsigned> value = 1;
  };

  Executor& executor() const { return *parts_[0].call->executor.executor; }
  bool has_started(int mark) const { return (marks_[mark].value.load(std::memory_order_relaxed) | 1) == claimed_ + 1; }
  bool is_done(int part) const { return marks_[part].value.load(std::memory_order_acquire) == claimed_ + 1; }

  void run_task(int task, int worker) const {
    const ScopedFloatMode mode(callers_mode_);
    marks_[parts_.size() + task].value.store(claimed_, std::memory_order_relaxed);
    for (const int own : by_task_[task]) attempt(own, worker);
    for (int i = step_starts_[steps() - 1]; i < parts_.size(); ++i) {
      if (parts_[i].is_loose) attempt(i, worker);
    }
  }

  /// Does a part, unless another worker has started it.
  void attempt(int index, int worker) const {
    if (has_started(index)) return;
    const Part& part = parts_[index];
    for (const int earlier : part.awaited) await(earlier, worker);
    unsigned expected = claimed_ - 1;
    if (!marks_[index].value.compare_exchange_strong(expected, claimed_, std::memory_order_relaxed)) return;
    // The first worker's usual scratch is in the arena, where another step's tensors may be. It has one after the
    // others.
    part.run(*part.call, part.begin, part.end, part.call->scratch(worker > 0 ? worker : executor().workers()));
    marks_[index].value.store(claimed_ + 1, std::memory_order_release);
  }

  /// Meanwhile it takes over loose parts of the same step.
  void await(int index, int worker) const {
    const Part& part = parts_[index];
    if (part.is_loose || (!has_started(index) && !has_started(parts_.size() + part.task))) attempt(index, worker);
    const int first = step_starts_[part.step];
    const int count = step_starts_[part.step + 1] - first;
    for (int i = 1; i < count && !is_done(index); ++i) {
      const int other = first + (index - first + i) % count;
      if (parts_[other].is_loose && !has_started(other) &&
          std::ranges::all_of(parts_[other].awaited, [this](int earlier) { return is_done(earlier); }))
        attempt(other, worker);
    }
    for (unsigned turns = 0; !is_done(index); ++turns) executor().pause(static_cast<int>(turns % (1U << 30)));
  }

  List<Part> parts_;
  List<int> step_starts_ = {0};
  std::unique_ptr<Mark[]> marks_;
  List<List<int>> by_task_;
  unsigned claimed_ = 0;
  FloatMode callers_mode_ = {};
};

}  // namespace ingot::inline INGOT_ABI::detail
