// Steps that overlap give the serial result in whatever order their parts run.
#include <algorithm>
#include <numeric>
#include <vector>

#include "backends/cpu/fused_cases.hpp"
#include "ingot/backends/cpu/runtime/thread_pool.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace overlap_test {

using namespace ingot;
using namespace testing;

namespace {

/// Runs the tasks one by one in a random order. The first goes as far ahead as its waits allow.
class ShuffledTasks : public Executor {
 public:
  explicit ShuffledTasks(std::uint32_t seed) : random_(seed), workers_(random_.between(3, 9)) {}

  int jobs() const { return jobs_; }
  int workers() const override { return workers_; }
  void run(int tasks, Task task, const void* context) override {
    ++jobs_;
    std::vector<int> order(tasks);
    std::iota(order.begin(), order.end(), 0);
    for (int i = 0; i < tasks; ++i) {
      std::swap(order[i], order[random_.between(i, tasks - 1)]);
      task(context, order[i], random_.between(0, workers_ - 1));
    }
  }

 private:
  Random random_;
  int workers_;
  int jobs_ = 0;
};

/// Layers that go by rows, whose tensors differ in size and so meet in the arena at odd places.
Case stack_of_windows(std::uint32_t seed) {
  CaseBuilder builder(seed);
  NodeId x = builder.input({builder.between(1, 2), builder.between(60, 75), builder.between(40, 50), 16});
  for (int layers = 7, strides = 0; layers > 0; --layers) {
    const NodeId before = x;
    const int stride = strides == 0 && builder.one_in(5) ? ++strides + 1 : 1;
    const Padding padding = builder.among({same, same, valid, Padding(2, 0, 1, 1)});
    const int filters = builder.among({16, 32, 40});
    switch (builder.between(0, 4)) {
      case 0: x = builder.add(Pool2d{.kernel = 3, .stride = stride, .padding = same}, {x}); break;
      case 1: x = builder.add(Conv2d{.filters = filters, .stride = stride}, x); break;
      case 2: x = builder.add(Conv2d{.filters = filters, .kernel = 3, .stride = stride, .padding = padding}, x); break;
      case 3: x = builder.add(Conv2d{.filters = filters, .kernel = 2, .dilation = 3, .padding = padding}, x); break;
      default:
        x = builder.add(
            DepthwiseConv2d{.kernel = builder.among({3, 5}), .stride = stride, .padding = padding}.for_input(
                builder.shape(x)),
            x);
    }
    if (builder.shape(x) == builder.shape(before) && builder.one_in(2))
      x = builder.add(Elementwise{Op::add}, {x, before});
    x = fused::activate(builder, x);
  }
  return builder.finish({x});
}

}  // namespace

TEST_CASE("steps that go by rows share one job, and wait for all that they need", "[long]") {
  ThreadPool pool(4);
  int steps = 0;
  int jobs = 0;
  // Other targets are tested by emulation, where these layers take seconds.
  for (const std::uint32_t seed : seeds(INGOT_HAS(INGOT_X86) != 0 ? 40 : 3)) {
    const Case given = stack_of_windows(seed);
    const Plan plan = cpu_plan(given.graph);
    CAPTURE(seed, table_of(plan));
    const Outputs serial = run_cpu(given);
    ShuffledTasks shuffled(seed);
    CHECK(relative_error(run_cpu(given, {}, shuffled), serial) == 0);
    CHECK(relative_error(run_cpu(given, {}, pool), serial) == 0);
    steps += 3 * plan.steps();  // A case runs three times.
    jobs += shuffled.jobs();
  }
  CHECK(2 * jobs < steps);
}

}  // namespace overlap_test
