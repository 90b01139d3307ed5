// The memory plan, and how plans print.
#include <string>

#include "ingot/graph/builder.hpp"
#include "ingot/graph/graphviz.hpp"
#include "support/catch.hpp"
#include "support/random_graphs.hpp"
#include "support/run.hpp"

using namespace ingot;
using namespace testing;

namespace {

Plan plan_of(auto build) {
  Graph graph;
  build(input<float, Shape{1, 4, 4, 16}>(graph, "image"));
  return cpu_plan(graph);
}

constexpr std::size_t image_bytes = sizeof(float) * 4 * 4 * 16;
constexpr Conv2d pointwise{.filters = 16};

}  // namespace

TEST_CASE("elementwise layers and softmax work in place") {
  const Plan plan = plan_of([](auto x) { output(flatten(softmax<1>(tanh(softmax(relu(x)))))); });
  CHECK(plan.steps() == 4);
  CHECK(plan.arena.bytes == image_bytes);
}

TEST_CASE("a residual add writes over its shortcut") {
  const Plan plan = plan_of([](auto x) {
    x = relu(x);
    for (int i = 0; i < 3; ++i) x = x + conv2d<pointwise>(conv2d<pointwise>(x, Name("a") + i), Name("b") + i);
    output(softmax(x));
  });
  CHECK(plan.arena.bytes == 2 * image_bytes);
}

TEST_CASE("split and concat along the outermost axis move nothing") {
  const Plan plan = plan_of([](auto x) {
    const auto [top, bottom] = split<1, 1, 3>(x);
    output(concat<1>(relu(bottom), tanh(top)));
  });
  CHECK(plan.steps() == 2);
  CHECK(plan.arena.bytes == 0);
}

TEST_CASE("an output that is an input, a constant or another output is copied") {
  const Plan plan = plan_of([](auto x) {
    output(flatten(x));
    output(constant<float, Shape{3}>(*x.graph, "c"));
    output(relu(x));
    output(flatten(relu(x)));
  });
  CHECK(plan.count("copy") == 3);
  CHECK(plan.count("relu") == 1);
}

TEST_CASE("arenas of random graphs stay near their largest live set") {
  std::size_t total = 0;
  std::size_t least = 0;
  for (std::uint32_t seed = 0; seed < 300; ++seed) {
    const ArenaSize arena = cpu_plan(random_graph(seed).graph).arena;
    REQUIRE(arena.bytes >= arena.peak_live_bytes);
    total += arena.bytes;
    least += arena.peak_live_bytes;
  }
  CHECK(total * 100 <= least * 103);
}

TEST_CASE("a graph needs an output, and layers that fit") {
  Graph graph;
  const NodeId x = graph.add_input({ElementType::f32, {1, 5, 5, 6}});
  CHECK_THROWS_WITH(cpu_plan(graph), contains("no output"));
  CHECK_THROWS_WITH(graph.add_with_weights(Conv2d{.filters = 8, .groups = 4}, x, "stem"),
                    contains("'stem'") && contains("groups must divide") && contains("f32[1, 5, 5, 6]"));
  CHECK_THROWS_WITH(graph.add(Softmax{}, {x + 1}), contains("not in the graph"));
}

TEST_CASE("the table shows fusions, kernels, memory and the reason for a fallback") {
  const std::string table = table_of(plan_of([](auto x) {
    const auto y = relu(conv2d<pointwise>(x, "stem"));
    output(conv2d<{.filters = 1, .kernel = 4, .bias = false}>(y, x));
  }));
  CHECK_THAT(table, contains("stem") && contains("conv2d+relu") && contains("cpu direct") && contains("arena+0") &&
                        contains("output 0") && contains("not on cpu: the filter and bias must be constant") &&
                        contains("host arena: 1024 bytes"));
}

TEST_CASE("names stay text in Graphviz") {
  const std::string dot =
      to_graphviz(plan_of([](auto x) { output(conv2d<pointwise>(x, "a\"];\n\\N&lt;名"), "out\""); }));
  CHECK_THAT(dot, contains(R"(label="a\"];\\x0a\\N&amp;lt;名\nconv2d\n)") && contains("n0 -> n3;") &&
                      contains(R"(output 0 out\""];)"));
}

TEST_CASE("thousands of blocks that are live together are placed apart") {
  for (std::uint32_t seed = 1; seed <= 4; ++seed) {
    Random random(seed);
    List<detail::Block> blocks;
    for (int i = 0; i < 2000; ++i) {
      const int life = random.one_in(2) ? random.between(0, 2) : random.between(0, 1500);
      blocks.push_back({std::size_t{64} * random.between(0, 16), i / 2, i / 2 + life});
    }
    REQUIRE(detail::is_crowded(blocks));
    const ArenaSize arena = detail::place_blocks(blocks);
    int clashes = 0;
    std::size_t peak = 0;
    for (const detail::Block& a : blocks) {
      std::size_t live = 0;
      for (const detail::Block& b : blocks) {
        if (b.first_use > a.first_use || b.last_use < a.first_use) continue;
        live += b.bytes;
        clashes += &a != &b && std::max(a.offset, b.offset) < std::min(a.offset + a.bytes, b.offset + b.bytes);
      }
      clashes += a.offset + a.bytes > arena.bytes;
      peak = std::max(peak, live);
    }
    CHECK(clashes == 0);
    CHECK(arena.peak_live_bytes == peak);
    CHECK(arena.bytes < peak + peak / 10);
  }
}
