// The interface through which kernels use the caller's threads.
#pragma once

namespace ingot {

/// Runs tasks in parallel. `ThreadPool` is one; derive from this class to use an application's own threads.
class Executor {
 public:
  /// A task. No two tasks of one `run` that are under way at once may be given the same `worker`.
  using Task = void (*)(const void* context, int task, int worker);

  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  /// One more than the highest `worker` that a task is given. It must not change.
  virtual int workers() const = 0;
  /// How many tasks can make headway at once, and so into how many a layer is cut. It is at most `workers()`.
  virtual int concurrency() const { return workers(); }
  /// Calls `task` once for each index in `[0, tasks)`, and returns when all have finished.
  virtual void run(int tasks, Task task, const void* context) = 0;
  /// A task calls this on each turn of a spin, as it waits for another that is running. `turns` counts from 0.
  virtual void pause(int /*turns*/) {}
};

/// An executor that someone else owns, or none.
struct ExecutorRef {
  Executor* executor = nullptr;

  ExecutorRef() = default;
  ExecutorRef(Executor& owned_elsewhere) : executor(&owned_elsewhere) {}
  int workers() const { return executor != nullptr ? executor->workers() : 1; }
  int concurrency() const { return executor != nullptr ? executor->concurrency() : 1; }
};

}  // namespace ingot
