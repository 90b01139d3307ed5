// A network that is resized at random gives what a fixed one gives.
#include <algorithm>
#include <cstdlib>
#include <new>
#include <set>
#include <string>

#include "fused_cases.hpp"
#include "indexing_cases.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "support/catch.hpp"
#include "support/check_close.hpp"
#include "support/linked_cpu.hpp"
#include "support/many_workers.hpp"
#include "support/random_graphs.hpp"
#include "support/random_layers.hpp"
#include "support/random_quantised.hpp"
#include "support/reopened.hpp"
#include "support/run.hpp"

namespace {

/// All memory for tensors and kernels is aligned, and nothing of the test's own is.
std::size_t aligned_allocations = 0;

}  // namespace

void* operator new(std::size_t bytes, std::align_val_t aligned_to) {
  ++aligned_allocations;
  const auto unit = static_cast<std::size_t>(aligned_to);
#if defined(_WIN32)
  return _aligned_malloc(bytes + 1, unit);
#else
  return std::aligned_alloc(unit, ingot::detail::round_up(bytes + 1, unit));
#endif
}
void operator delete(void* data, std::align_val_t /*aligned_to*/) noexcept {
#if defined(_WIN32)
  _aligned_free(data);
#else
  std::free(data);
#endif
}
void operator delete(void* data, std::size_t /*bytes*/, std::align_val_t aligned_to) noexcept {
  operator delete(data, aligned_to);
}

namespace resizing_test {

using namespace ingot;
using namespace testing;

namespace {

using Net = DynamicNetwork<LinkedCpu>;

/// Notes the kernels that were resized.
template <class Resized = Net>
void check_resizing(const Reopened& given, std::uint32_t seed, std::set<std::string>& kernels,
                    double allowed = tolerance) {
  if (given.fixed.empty()) return;
  ManyWorkers pool;
  Resized net(Resized::prepare(given.open.graph, given.open.weights),
              {.executor = seed % 3 == 0 ? ExecutorRef(pool) : ExecutorRef()});
  INFO(table_of(net.plan()));
  std::vector<Tensors> expected;
  expected.reserve(given.fixed.size());
  for (std::size_t run = 0; run < given.fixed.size(); ++run)
    expected.push_back(run_reference(given.fixed[run], given.inputs[run]));
  for (const std::size_t run : {0, 1, 2, 3, 1, 1, 0}) {
    CAPTURE(run, to_name(given.inputs[run][0].shape()).str());
    const std::size_t allocations = aligned_allocations;
    for (int i = 0; i < net.input_count(); ++i) {
      net.resize_input(i, given.inputs[run][i].shape());
      std::ranges::copy(given.inputs[run][i].bytes(), net.input_ref(i).template as<std::byte>());
    }
    const Status status = net.run();
    if (net.plan().is_bounded) CHECK(aligned_allocations == allocations);
    INFO(net.last_error());
    REQUIRE(status == Status::ok);
    for (int i = 0; i < net.output_count(); ++i) check_close(net.output_ref(i), expected[run][i], allowed);
  }
  for (NodeId id = 0; id < net.plan().graph.size(); ++id) {
    if (net.plan().graph[id].varies) kernels.insert(net.plan().placements[id].kernel.name);
  }
}

void check_reached(const std::set<std::string>& kernels, std::initializer_list<const char*> wanted) {
  for (const char* kernel : wanted) {
    CAPTURE(kernel);
    CHECK(kernels.contains(kernel));
  }
}

}  // namespace

TEST_CASE("each kernel is right for other extents than those it was chosen for", "[long]") {
  std::set<std::string> kernels;
  for (const std::span families : {layer_families(), std::span<const LayerFamily>(fused::families)}) {
    for (const LayerFamily& family : families) {
      for (const std::uint32_t seed : seeds(12)) {
        CAPTURE(family.name, seed);
        check_resizing(reopened(family.draw(seed), seed % 4 != 0, seed), seed, kernels);
      }
    }
  }
  check_reached(kernels, {"direct", "depthwise", "depthwise-general", "matmul", "pool", "elementwise", "softmax",
                          "normalise", "reduce", "resize", "copy", "attention", "narrow-groups"});
}

TEST_CASE("1-D convolutions, folds and ranking are right for other extents", "[long]") {
  std::set<std::string> kernels;
  for (const auto draw : {indexing::long_convolution, indexing::folds, indexing::top_indices, indexing::suppression}) {
    for (const std::uint32_t seed : seeds(26)) {
      CAPTURE(seed);
      check_resizing(reopened(draw(seed), seed % 4 != 0, seed), seed, kernels);
    }
  }
  check_reached(kernels, {"winograd-1d", "running-sum", "top", "suppression", "cast"});
}

TEST_CASE("a vocoder's layers, sequences and indexing follow a length down to 1") {
  const auto record_at = [](Extent length) {
    using enum ElementType;
    CaseBuilder builder(1);
    Graph& graph = builder.graph();
    const NodeId x = graph.add_input({f32, {1, 1, length, 48}});
    const Extent steps = graph.shape(x).at(2);
    const NodeId y = builder.add(Conv2d{.filters = 48, .kernel = {1, 9}, .dilation = 2, .padding = same},
                                 builder.add(Elementwise{Op::leaky_relu, 0.1F}, {x}));
    const NodeId places = graph.add(Iota{steps}, {});
    const NodeId backwards = graph.add(Elementwise{Op::subtract}, {graph.add(Fill{{steps}, -1, i64}, {}), places});
    // A fill is free in any order of axes, so these transposes cancel.
    const NodeId shifted = graph.add(
        Elementwise{Op::add}, {graph.add(Transpose{{0, 1, 3, 2}}, {y}), graph.add(Fill{{1, 1, 48, steps}, 0.5}, {})});
    const NodeId signs = graph.add(Compare{Relation::less}, {x, graph.add(Fill{}, {})});
    const NodeId boxes = graph.add(Fill{{steps, 4}, 0.25}, {});
    const Case given = builder.finish({graph.add(Gather{2}, {graph.add(Transpose{{0, 1, 3, 2}}, {shifted}), backwards}),
                                       graph.add(TruePlaces{}, {signs}), graph.add(Extents{{steps, 7}}, {}),
                                       graph.add(TopIndices{steps, 2}, {x}),
                                       graph.add(RoiAlign{}, {x, boxes, graph.add(Fill{{steps}, 0, i32}, {})})});
    return Model{given.graph, given.weights};
  };
  Reopened given{record_at(up_to(300)), {}, {}};
  Random random(1);
  for (const int length : {1, 299, 3, 9}) {
    given.fixed.push_back(record_at(length));
    given.inputs.push_back({TensorData(Shape{1, 1, length, 48}, random.values(48 * length))});
  }
  std::set<std::string> kernels;
  check_resizing(given, 1, kernels);
  check_reached(kernels, {"winograd-1d", "sequence", "true-places", "gather", "arithmetic", "top", "roi-align"});
  const Plan plan = cpu_plan(given.open.graph);
  CHECK(plan.count("transpose") + plan.steps_on("reference") == 0);
}

TEST_CASE("each 8-bit kernel gives the same bytes at other extents", "[long]") {
  std::set<std::string> kernels;
  for (const QuantisedFamily& family : quantised_families()) {
    for (const std::uint32_t seed : seeds(12)) {
      CAPTURE(family.name, seed);
      const auto [model, inputs] = family.draw(seed);
      check_resizing(reopened(model, inputs, seed % 4 != 0, seed), seed, kernels);
    }
  }
  check_reached(kernels, {"direct", "integer-depthwise", "integer-pool", "integer-resize"});
}

TEST_CASE("an extent far beyond the typical one keeps its accuracy, and finds a kernel") {
  const auto check = [](const Shape& range, const Shape& shape, const Layer& layer) {
    Floats values = Random(1).values(shape.size());
    for (float& value : values) value = value < 0 ? 0 : 1.1F;
    const auto model_for = [&layer](const Shape& given) {
      Model model;
      const NodeId y = model.graph.add(layer, {model.graph.add_input({ElementType::f32, given})});
      model.graph.add_output(model.graph.add(Elementwise{Op::relu}, {y}));
      return model;
    };
    Net net(Net::prepare(model_for(range).graph, {}));
    net.resize_input(0, shape);
    std::ranges::copy(values, net.input_ref(0).as());
    REQUIRE(net.run() == Status::ok);
    check_close(net.output_ref(0), run_reference(model_for(shape), {TensorData(shape, values)})[0], 1e-5);
  };
  check({1, up_to(2'000'000)}, {1, 2'000'000}, Normalise{});
  check({1, up_to(1200), 8, 3}, {1, 1100, 8, 3}, Resize{.size = {4, 4}, .antialias = true});
}

TEST_CASE("a separable block needs no more memory for a small image than for its bound") {
  CaseBuilder builder(1);
  const NodeId x = builder.add(Conv2d{.filters = 16}, builder.input({1, 20, 21, 8}));
  const Case given =
      builder.finish({builder.add(Conv2d{.filters = 16, .kernel = 3, .padding = same, .groups = 16}, x)});
  std::set<std::string> kernels;
  for (const std::uint32_t seed : seeds(6)) check_resizing(reopened(given, true, seed), seed, kernels);
  check_reached(kernels, {"expand-depthwise"});
}

TEST_CASE("a separable block has its scratch for the largest image that it takes whole") {
  Graph graph;
  Shape image{1, 1, 1, 1};
  for (const int axis : {1, 2}) image.set(axis, graph.open.symbol(1, 26, 8));
  const NodeId x = graph.add_input({ElementType::f32, image});
  const NodeId wide = graph.add(Conv2d{.filters = 21, .bias = false}, {x, graph.add(Fill{{21, 1, 1, 1}, 1}, {})});
  const Conv2d depthwise{.filters = 21, .kernel = 3, .padding = same, .groups = 21, .bias = false};
  graph.add_output(graph.add(depthwise, {wide, graph.add(Fill{{21, 3, 3, 1}, 1}, {})}));
  Net net(graph, Weights());
  if (INGOT_HAS(INGOT_PORTABLE) == 0) REQUIRE(net.plan().count("separable_block") == 1);
  const std::size_t allocations = aligned_allocations;
  net.resize_input(0, {1, 20, 20, 1});
  std::ranges::fill(net.input(0), 1.F);
  REQUIRE(net.run() == Status::ok);
  CHECK(aligned_allocations == allocations);
}

TEST_CASE("a convolution that reads padding only at some extents has its scratch from the start") {
  Model model;
  constexpr int width = 1 << 15;  // A few rows of it exceed the scratch that any bounded plan keeps.
  const NodeId x = model.graph.add_input({ElementType::f32, {1, up_to(41), width, 1}});
  const Conv2d conv{.filters = 16, .stride = {6, 1}, .padding = {0, 0, 1, 0}, .bias = false};
  model.graph.add_output(model.graph.add(conv, {x, model.graph.add(Fill{{16, 1, 1, 1}, 1}, {})}));
  Net net(model.graph, model.weights);
  const std::size_t allocations = aligned_allocations;
  net.resize_input(0, {1, 12, width, 1});
  std::ranges::fill(net.input(0), 1.F);
  REQUIRE(net.run() == Status::ok);
  CHECK(aligned_allocations == allocations);
  CHECK(net.output(0)(0, 1, 0, 0) == 1);
  CHECK(net.output(0)(0, 2, 0, 0) == 0);
}

TEST_CASE("a varied graph that is resized at random gives what a fixed one gives", "[random]") {
  std::set<std::string> kernels;
  for (const std::uint32_t seed : seeds(150)) {
    CAPTURE(seed);
    check_resizing(reopened(seed % 2 == 0 ? varied_graph(seed) : random_graph(seed), seed % 4 < 3, seed), seed,
                   kernels);
  }
  check_reached(kernels, {"direct", "attention", "depthwise", "copy"});
}

TEST_CASE("in bf16, a graph that is resized at random stays near the reference", "[random]") {
  constexpr double allowed = 0.1;  // Operands keep 8 bits, through up to a dozen layers.
  std::set<std::string> kernels;
  for (const std::uint32_t seed : seeds(100)) {
    CAPTURE(seed);
    check_resizing<DynamicNetwork<LinkedCpuIn<Precision::bf16>>>(reopened(random_graph(seed), seed % 4 < 3, seed), seed,
                                                                 kernels, allowed);
  }
  check_reached(kernels, {"direct"});
}

}  // namespace resizing_test
