// The threads of a `ThreadPool`, and how they share a job. It is valid C++17.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <type_traits>

#include "ingot/backend/executor.hpp"
#include "ingot/backend/float_mode.hpp"
#include "ingot/tensor/error.hpp"

#if defined(__linux__)
#include <sched.h>
#endif

namespace ingot {
inline namespace INGOT_ABI {
namespace detail::cpu {

/// Layers follow each other within microseconds, and waking a sleeping thread takes tens of them. So a helper that has
/// been woken spins for the next layer for a short while before it goes back to sleep.
///
/// A cache line takes about 0.1 µs from one core to another. So a job is announced in one line, which all helpers read
/// at once, and each answers in a line of its own.
class WorkerThreads {
 public:
  using Task = Executor::Task;

  explicit WorkerThreads(int threads)
      : threads_(checked(threads)), cores_(std::min(threads, usable_cores())), lanes_(new Lane[threads]) {
#if defined(__cpp_exceptions)
    int lane = 1;
    try {
      for (; lane < threads; ++lane) start(lane);
    } catch (const std::exception& error) {
      close();
      fail("cannot start thread " + decimal(lane + 1) + " of " + decimal(threads) + ": " + error.what());
    }
#else
    for (int lane = 1; lane < threads; ++lane) start(lane);
#endif
  }
  ~WorkerThreads() { close(); }

  /// The most threads that share a job.
  int lanes() const { return cores_; }

  void run(int tasks, Task task, const void* context) {
    const int others = callers_.fetch_add(1, std::memory_order_relaxed);
    const int used = std::min(tasks, cores_ - others);
    if (used <= 1 || taken_.exchange(true, std::memory_order_acquire)) {
      for (int i = 0; i < tasks; ++i) task(context, i, 0);
      callers_.fetch_sub(1, std::memory_order_relaxed);
      return;
    }
    const Ticket ticket = (++jobs_ * ticket_step) + 2 * static_cast<Ticket>(used);
    job_ = {task, context, tasks, used, FloatMode::current()};
    announced_.store(ticket, std::memory_order_release);
    for (int lane = 1; lane < used; ++lane) {
      Flag& awake = lanes_[lane].awake;
      if (!awake.load(std::memory_order_relaxed) && !awake.exchange(true)) wake(lanes_[lane]);
    }
    work(0, 0);
    // What a helper has not started yet is done here, so a slow wake-up delays nothing.
    for (int lane = 1; lane < used; ++lane) __builtin_prefetch(&lanes_[lane].ticket);
    for (int lane = 1; lane < used; ++lane) try_lane(lane, 0, ticket);
    for (int lane = 1; lane < used; ++lane) {
      for (int spins = 0; lanes_[lane].ticket.load(std::memory_order_acquire) == ticket; ++spins) relax(spins);
    }
    taken_.store(false, std::memory_order_release);
    callers_.fetch_sub(1, std::memory_order_relaxed);
  }

  /// One turn of a spin. Now and then it offers the core to other threads, in case there are more than cores.
  static void relax(int spins) {
    if (spins % 1024 == 1023) return std::this_thread::yield();
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");  // Most cores take `yield` as nothing at all.
#endif
  }

 private:
  /// On RISC-V, GCC 12 needs a library to exchange a byte.
  using Flag = std::atomic<std::conditional_t<std::atomic<bool>::is_always_lock_free, bool, int>>;

  /// A job's number times `ticket_step`, plus twice the lanes that it has.
  using Ticket = std::uint64_t;
  static constexpr Ticket ticket_step = 4096;

  /// One thread's share of a job: the tasks whose index leaves this remainder. It has cache lines of its own.
  struct alignas(128) Lane {
    std::atomic<Ticket> ticket = 0;  ///< That of the last job that it began, and 1 more once that is done.
    alignas(128) Flag awake = false;
    std::mutex mutex;
    std::condition_variable woken;
    std::thread helper;
  };

  struct Job {
    Task task = nullptr;
    const void* context = nullptr;
    int tasks = 0;
    int lanes = 1;
    FloatMode mode = {};
  };

  INGOT_HIDDEN static constexpr std::chrono::microseconds spin_time{300};

  static int checked(int threads) {
    if (threads < 1 || threads > 1024) fail("a thread pool needs 1 to 1024 threads, not " + decimal(threads));
    return threads;
  }

  static int usable_cores() {
#if defined(CPU_COUNT)
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    const auto cores = static_cast<int>(std::thread::hardware_concurrency());
    return cores > 0 ? cores : 1024;
  }

  void work(int lane, int worker) const {
    const ScopedFloatMode mode(job_.mode);
    for (int task = lane; task < job_.tasks; task += job_.lanes) job_.task(job_.context, task, worker);
  }

  bool try_lane(int lane, int worker, Ticket job) {
    if (2 * static_cast<Ticket>(lane) >= job % ticket_step) return false;
    std::atomic<Ticket>& ticket = lanes_[lane].ticket;
    Ticket last = ticket.load(std::memory_order_relaxed);
    if (last >= job || !ticket.compare_exchange_strong(last, job, std::memory_order_acquire)) return false;
    work(lane, worker);
    ticket.store(job + 1, std::memory_order_release);
    return true;
  }

  bool is_displaced(int lane) const { return lane + callers_.load(std::memory_order_relaxed) > cores_; }

  void start(int lane) {
    lanes_[lane].helper = std::thread([this, lane] {
      while (sleep(lanes_[lane])) help(lane);
    });
  }

  /// Returns false when the pool closes.
  bool sleep(Lane& lane) const {
    std::unique_lock lock(lane.mutex);
    lane.woken.wait(lock, [&] { return lane.awake || closing_; });
    return !closing_;
  }

  static void wake(Lane& lane) {
    // Once the lock has been free, the helper either waits or is yet to test its condition.
    lane.mutex.lock();
    lane.mutex.unlock();
    lane.woken.notify_one();
  }

  void close() {
    closing_ = true;
    for (int lane = 1; lane < threads_; ++lane) wake(lanes_[lane]);
    for (int lane = 1; lane < threads_ && lanes_[lane].helper.joinable(); ++lane) lanes_[lane].helper.join();
  }

  void help(int lane) {
    auto deadline = std::chrono::steady_clock::now() + spin_time;
    for (int spins = 0; !closing_; ++spins) {
      if (try_lane(lane, lane, announced_.load(std::memory_order_acquire))) {
        deadline = std::chrono::steady_clock::now() + spin_time;
        spins = 0;
      } else if (spins % 64 == 63 && (is_displaced(lane) || std::chrono::steady_clock::now() > deadline)) {
        break;
      }
      relax(spins);
    }
    lanes_[lane].awake = false;
  }

  int threads_;
  int cores_;
  std::unique_ptr<Lane[]> lanes_;
  alignas(128) std::atomic<Ticket> announced_ = 0;
  Job job_;
  alignas(128) Flag taken_ = false;
  Ticket jobs_ = 0;
  alignas(128) std::atomic<int> callers_ = 0;  // The threads that are in `run`.
  alignas(128) std::atomic<bool> closing_ = false;
};

}  // namespace detail::cpu
}  // namespace INGOT_ABI
}  // namespace ingot
