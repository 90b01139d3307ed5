// A fast core takes over most of a slow one's share of a layer.
#include <algorithm>
#include <cstddef>
#include <vector>

#include "ingot/backends/cpu/runtime/parallel.hpp"
#include "support/catch.hpp"

namespace sharing_test {
namespace {

/// Each task starts only when the one before has ended, as if on a far slower core.
struct SlowHelpers : ingot::Executor {
  std::vector<int> visits = std::vector<int>(64);
  std::ptrdiff_t left_by_first = 0;

  int workers() const override { return 2; }
  void run(int tasks, Task task, const void* context) override {
    task(context, 0, 0);
    left_by_first = std::ranges::count(visits, 0);
    for (int i = 1; i < tasks; ++i) task(context, i, 0);
  }
};

TEST_CASE("a slow core is left with a part of its share, and each unit is done once") {
  SlowHelpers executor;
  const auto visit = [](const ingot::KernelCall& call, int begin, int end, auto* /*scratch*/) {
    for (int unit = begin; unit < end; ++unit) ++call.output.as<int>()[unit];
  };
  ingot::detail::cpu::parallel_for({.output = {{}, executor.visits.data()}, .executor = executor}, 64, 10'000'000,
                                   visit);
  CHECK(executor.visits == std::vector<int>(64, 1));
  CHECK(executor.left_by_first == (INGOT_HAS(INGOT_NEON) != 0 ? 8 : 16));
}

}  // namespace
}  // namespace sharing_test
