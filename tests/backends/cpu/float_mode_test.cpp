// Helper threads compute in the floating-point mode of the thread that they help.
#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <cstdint>
#include <thread>

#include "ingot/backends/cpu/runtime/parallel.hpp"
#include "ingot/backends/cpu/runtime/thread_pool.hpp"
#include "support/catch.hpp"

namespace float_mode_test {

namespace {

/// What shows of a thread's mode.
struct Behaviour {
  bool rounds_up = false;
  bool flushes_results = false;
  bool flushes_inputs = false;

  static Behaviour observe() {
    const volatile float small = 1e-30F;
    const volatile float denormal = 1e-40F;
    const volatile float sum = 1 + small;
    const volatile float underflowed = small * 1e-10F;
    const volatile float scaled = denormal * 1e30F;
    return {sum > 1, underflowed == 0, scaled == 0};
  }
  bool operator==(const Behaviour&) const = default;
};

#if defined(__riscv)
constexpr Behaviour unusual{true, false, false};  // It cannot flush.
#else
constexpr Behaviour unusual{true, true, true};
#endif

/// Calls `work` on a new thread that rounds up and flushes denormals.
void in_unusual_mode(const auto& work) {
  std::thread([&] {
    std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
    std::uint64_t fpcr = 0;
    asm volatile("mrs %0, fpcr; orr %0, %0, #0x1000000; msr fpcr, %0" : "=r"(fpcr));
#elif defined(__arm__)
    std::uint32_t fpscr = 0;
    asm volatile("vmrs %0, fpscr; orr %0, %0, #0x1000000; vmsr fpscr, %0" : "=r"(fpscr));
#endif
    work();
  }).join();
}

/// Runs every task on a thread in the default mode, and notes that thread's mode afterwards.
struct DefaultModeExecutor : ingot::Executor {
  Behaviour afterwards = unusual;

  int workers() const override { return 2; }
  void run(int tasks, Task task, const void* context) override {
    std::thread([&] {
      std::fesetenv(FE_DFL_ENV);
      for (int i = 0; i < tasks; ++i) task(context, i, 0);
      afterwards = Behaviour::observe();
    }).join();
  }
};

}  // namespace

TEST_CASE("the threads of any executor take the caller's floating-point mode, and get their own back") {
  DefaultModeExecutor executor;
  std::array<Behaviour, 2> seen;
  in_unusual_mode([&] {
    const auto note = [](const ingot::KernelCall& call, int begin, int end, auto* /*scratch*/) {
      std::fill(call.output.as<Behaviour>() + begin, call.output.as<Behaviour>() + end, Behaviour::observe());
    };
    ingot::detail::cpu::parallel_for({.output = {{}, seen.data()}, .executor = executor}, 2, 1'000'000, note);
  });
  CHECK((seen[0] == unusual && seen[1] == unusual));
  CHECK(executor.afterwards == Behaviour{});
}

TEST_CASE("a thread pool's helper follows the mode of each caller") {
  ingot::ThreadPool pool(2);
  struct Meeting {
    mutable std::atomic<int> arrived = 0;
    mutable Behaviour seen[2];
  };
  const auto helpers_behaviour = [&] {
    const auto meet = [](const void* context, int /*task*/, int worker) {
      const auto& meeting = *static_cast<const Meeting*>(context);
      meeting.seen[worker] = Behaviour::observe();
      for (++meeting.arrived; meeting.arrived < 2;) std::this_thread::yield();
    };
    const Meeting meeting;
    pool.run(2, meet, &meeting);
    return meeting.seen[1];
  };
  Behaviour seen;
  in_unusual_mode([&] { seen = helpers_behaviour(); });
  CHECK(seen == unusual);
  std::this_thread::sleep_for(std::chrono::milliseconds(5));  // Long enough for the helper to fall asleep.
  CHECK(helpers_behaviour() == Behaviour{});
}

}  // namespace float_mode_test
