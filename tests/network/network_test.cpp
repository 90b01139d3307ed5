// The interfaces of `Network` and `DynamicNetwork`.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <sstream>
#include <thread>

#include "ingot/ingot.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace {

std::atomic<long> allocations = 0;
std::atomic<std::size_t> peak_bytes = 0;  // Of the heap, which is watched while this is not zero.

}  // namespace

// Eigen calls malloc directly, so the count is taken there: operator new ends in the same functions.
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#include <malloc.h>
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(std::size_t bytes);
void* __libc_memalign(std::size_t boundary, std::size_t bytes);
void* malloc(std::size_t bytes) noexcept {
  if (peak_bytes > 0) peak_bytes = std::max(peak_bytes.load(), mallinfo2().uordblks + mallinfo2().hblkhd);
  return ++allocations, __libc_malloc(bytes);
}
void* aligned_alloc(std::size_t boundary, std::size_t bytes) noexcept {
  return ++allocations, __libc_memalign(boundary, bytes);
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
constexpr bool counts_allocations = true;
#else
constexpr bool counts_allocations = false;
#endif

namespace network_test {

using namespace ingot;
using namespace testing;

namespace {

constexpr void classifier(Builder& graph) {
  const auto image = input<float, Shape{1, 40, 40, 16}>(graph, "image");
  const auto offset = input<float, Shape{10}>(graph, "offset");
  const auto y = relu(conv2d<{.filters = 16, .kernel = {3, 3}, .padding = same}>(image, "conv") + image);
  const auto features = global_average_pool(y);
  output(softmax(dense<{.units = 10}>(features, "fc") + offset), "scores");
  output(features, "features");
}

using Net = Network<classifier, Cpu<>>;

static_assert(Net::plan.count("conv2d+add+relu") == 1 && Net::plan.steps() == 4 && Net::plan.steps_on("cpu") == 4);
static_assert(Net::arena_bytes < 256 * 1024);
static_assert(std::is_same_v<decltype(std::declval<Net>().output<"scores">()), View<const float, Shape{1, 10}>>);

// A graph that overflows the first arrays is planned again, to the same result.
using Replanned = detail::StaticPlan<classifier, detail::WithReference<Cpu<>>, detail::PlanSizes{}>;
static_assert(Replanned::plan.arena.bytes == Net::arena_bytes &&
              Replanned::plan.graph.size() == Net::plan.graph.size());

constexpr void eight_layers(Builder& graph) {
  auto x = input<float, Shape{1, 256}>(graph);
  for (int i = 0; i < 8; ++i) x = relu(dense<{.units = 256}>(x, Name("fc") + i));
  output(x);
}

const Case& given() {
  static const Case value = case_of(record(classifier));
  return value;
}

Outputs run_on(Net& net, const Case& values) {
  std::ranges::copy(values.inputs[0], net.input<"image">().begin());
  std::ranges::copy(values.inputs[1], net.input<1>().begin());
  net.run();
  return {{net.output<0>().begin(), net.output<0>().end()},
          {net.output<"features">().begin(), net.output<"features">().end()}};
}

long allocations_in(const auto& work) {
  const long before = allocations;
  work();
  return allocations - before;
}

}  // namespace

TEST_CASE("a network gives the same outputs in its own memory and in the caller's, also after a move") {
  Net first(given().weights);
  Net net = std::move(first);
  const Outputs own = run_on(net, given());
  CHECK(relative_error(own, run_reference(given())) <= tolerance);
  CHECK(relative_error(own, run_static<Net>(given())) == 0);
}

TEST_CASE("a run allocates nothing", "[allocations]") {
  if (!counts_allocations) {
    skip("allocations cannot be counted here");
    return;
  }
  ThreadPool pool(2);
  Net serial(given().weights);
  Net threaded(given().weights, {.executor = pool});
  DynamicNetwork<Reference> reference(given().graph, given().weights);
  Floats scores(10);
  CHECK(allocations_in([] { Net fresh(given().weights); }) > 0);
  CHECK(allocations_in([&] { serial.run(); }) == 0);
  CHECK(allocations_in([&] { threaded.run(); }) == 0);
  CHECK(allocations_in([&] { reference.run(); }) == 0);
  CHECK(allocations_in([&] { serial.bind_output<0>(scores); }) == 0);
  CHECK(allocations_in([&] { serial.bind_input<1>(scores), serial.run(); }) == 0);
}

TEST_CASE("instances share packed weights and a pool, and run at once") {
  const Net::Packed packed = Net::prepare(Weights(given().weights));
  ThreadPool pool(3);
  std::atomic<int> mismatches = 0;
  std::vector<std::thread> threads;
  for (std::uint32_t seed = 0; seed < 4; ++seed) {
    const Case values = case_of(record(classifier), seed);
    Net alone(packed);
    threads.emplace_back([&, values, expected = run_on(alone, values)] {
      Net net(packed, {.executor = pool});
      for (int i = 0; i < 50; ++i) mismatches += run_on(net, values) == expected ? 0 : 1;
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(mismatches == 0);
}

TEST_CASE("the executor policy decides whether the caller's threads are used") {
  struct Counting : Executor {
    int jobs = 0;
    int workers() const override { return 2; }
    void run(int tasks, Task task, const void* context) override {
      ++jobs;
      for (int i = 0; i < tasks; ++i) task(context, i, i);
    }
  } executor;
  const Outputs serial = run_static<Network<classifier, Cpu<DefaultArch, Serial>>>(given(), executor);
  CHECK(executor.jobs == 0);
  CHECK(run_static<Net>(given(), executor) == serial);
  CHECK(executor.jobs > 0);
}

TEST_CASE("a thread pool runs each task once, and no worker twice at a time") {
  ThreadPool pool(4);
  struct Tally {
    mutable std::atomic<int> runs[37] = {};
    mutable std::atomic<int> busy[4] = {};
    mutable std::atomic<int> clashes = 0;
  } tally;
  for (int tasks = 0; tasks <= 37; ++tasks) {
    pool.run(
        tasks,
        [](const void* context, int task, int worker) {
          const auto& counts = *static_cast<const Tally*>(context);
          counts.clashes += counts.busy[worker]++;
          ++counts.runs[task];
          std::this_thread::yield();
          --counts.busy[worker];
        },
        &tally);
  }
  for (int task = 0; task < 37; ++task) CHECK(tally.runs[task] == 37 - task);
  CHECK(tally.clashes == 0);
  CHECK_THROWS_WITH(ThreadPool(0), contains("1 to 1024 threads"));
}

TEST_CASE("weights that are moved in are freed as they are packed") {
  using Deep = Network<eight_layers, Cpu<>>;
  constexpr std::size_t layer_bytes = 256 * 256 * sizeof(float);
  Weights weights = case_of(record(eight_layers)).weights;
  peak_bytes = 1;
  Deep::prepare(weights);
  const std::size_t with_copy = peak_bytes.exchange(1);
  CHECK(weights.size() == 16);
  Deep::prepare(std::move(weights));
  const std::size_t with_move = peak_bytes.exchange(0);
  if (counts_allocations) CHECK(with_move + 6 * layer_bytes < with_copy);
}

TEST_CASE("unfit buffers and weights are refused") {
  const Net::Packed packed = Net::prepare(given().weights);
  const detail::Buffer memory(Net::arena_bytes + 4);
  CHECK_THROWS_WITH(Net(packed, {.arena = {memory.data(), 64}}),
                    contains("has 64 bytes") && contains(std::to_string(Net::arena_bytes)));
  CHECK_THROWS_WITH(Net(packed, {.arena = {memory.data() + 4, Net::arena_bytes}}), contains("aligned to 64"));
  Net net(packed);
  Floats nine(9);
  std::vector<int> integers(10);
  CHECK_THROWS_WITH(net.bind_input<"offset">(nine), contains("input 1 is f32[10]") && contains("has 9"));
  CHECK_THROWS_WITH(net.bind_output<0>(integers), contains("output 0 is f32[1, 10], not i32"));

  Weights wrong = given().weights;
  wrong.set("fc.bias", {9}, nine);
  CHECK_THROWS_WITH(Net(wrong), contains("'fc.bias' is f32[9]") && contains("f32[10]"));
  CHECK_THROWS_WITH(Net(Weights()), contains("'conv.weight' is missing"));
}

TEST_CASE("a dynamic network finds inputs and outputs by index and name") {
  DynamicNetwork<Reference> net(given().graph, given().weights);
  CHECK(net.input("offset").data() == net.input<1>().data());
  CHECK(net.output("features").shape() == Shape{1, 16});
  CHECK_THROWS_WITH(net.input("picture"), contains("no input named 'picture'") && contains("'image' 'offset'"));
  CHECK_THROWS_WITH(net.output(2), contains("no output 2"));
  CHECK_THROWS_WITH(net.input<int>(0), contains("not i32"));
}

TEST_CASE("inputs and outputs have their graph's element types") {
  constexpr auto build = [](Builder& graph) {
    const auto pixels = input<std::uint8_t, Shape{3}>(graph);
    output(add_layer<Cast{ElementType::i64}>(graph, {}, add_layer<Cast{}>(graph, {}, pixels) * -2));
  };
  Network<build, Cpu<>> net;
  std::ranges::copy(std::array<std::uint8_t, 3>{0, 7, 255}, net.input<0>().begin());
  net.run();
  static_assert(std::is_same_v<decltype(net.output<0>().data()), const std::int64_t*>);
  CHECK(std::ranges::equal(net.output<0>(), std::array{0, -14, -510}));
}

TEST_CASE("a profile has an entry for each step") {
  const Profile profile = Net(given().weights).profile(3);
  REQUIRE(profile.steps.size() == 4);
  CHECK(profile.steps[0].name == "conv");
  CHECK(profile.steps[0].flops == 2 * 40 * 40 * 16 * 9 * 16);
  CHECK(profile.steps[0].seconds > 0);
  CHECK_THAT((std::ostringstream() << profile).str(),
             contains("dense+add") && contains("GFLOP/s") && contains("total"));
}

}  // namespace network_test
