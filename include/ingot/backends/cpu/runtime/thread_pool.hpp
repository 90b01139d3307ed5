// An executor with threads of its own. It is valid C++17.
#pragma once

#include <memory>

#include "ingot/backend/executor.hpp"
#include "ingot/backends/cpu/runtime/worker_threads.hpp"

namespace ingot {

/// Runs tasks on the calling thread and `threads - 1` others, in the calling thread's floating-point mode.
///
/// Threads beyond the cores that the process may use would only take turns, so they get no work.
///
/// Networks may share a pool. One that finds it taken runs that layer on its own thread and does not wait. Each such
/// thread counts as one of the `threads`, and a helper sleeps in its place.
class ThreadPool final : public Executor {
 public:
  /// A thread that cannot start is an `Error`.
  INGOT_ABI_TAG explicit ThreadPool(int threads)
      : count_(threads),
        threads_(new Threads(threads), [](void* own) { delete static_cast<Threads*>(own); }),
        concurrency_(static_cast<const Threads*>(threads_.get())->lanes()),
        run_([](void* own, int tasks, Task task, const void* context) {
          static_cast<Threads*>(own)->run(tasks, task, context);
        }),
        pause_(&Threads::relax) {}

  int workers() const override { return count_; }
  int concurrency() const override { return concurrency_; }
  void run(int tasks, Task task, const void* context) override { run_(threads_.get(), tasks, task, context); }
  void pause(int turns) override { pause_(turns); }

 private:
  using Threads = detail::cpu::WorkerThreads;

  // Sources for different instruction sets share this class's virtual functions. So those only call through pointers,
  // which lead to the code of the source that made the pool.
  int count_;
  std::unique_ptr<void, void (*)(void*)> threads_;
  int concurrency_;
  void (*run_)(void* own, int tasks, Task task, const void* context);
  void (*pause_)(int turns);
};

}  // namespace ingot
