// The memory plan, and how plans print.
#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "ingot/builder/builder.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "ingot/report/graphviz.hpp"
#include "support/catch.hpp"
#include "support/random_graphs.hpp"
#include "support/run.hpp"

namespace plan_test {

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
    output(add_layer<Cast{ElementType::f64}>(*x.graph, {}, y));
  }));
  CHECK_THAT(table, contains("stem") && contains("conv2d+relu") && contains("cpu direct") && contains("arena+0") &&
                        contains("output 0") && contains("not on cpu: it ") && contains("host arena: 1024 bytes"));
}

TEST_CASE("names stay text in Graphviz") {
  const std::string dot =
      to_graphviz(plan_of([](auto x) { output(conv2d<pointwise>(x, "a\"];\n\\N&lt;名"), "out\""); }));
  CHECK_THAT(dot, contains(R"(label="a\"];\\x0a\\N&amp;lt;名\nconv2d\n)") && contains("n0 -> n3;") &&
                      contains(R"(output 0 out\""];)"));
}

TEST_CASE("a name is shown as one line of valid UTF-8") {
  const std::pair<std::string, std::string> names[] = {
      {"имя 名 🙂 \"'", "имя 名 🙂 \"'"},
      {"a\r\nb\x1b[2J\x7f", R"(a\x0d\x0ab\x1b[2J\x7f)"},
      {std::string("a\0b", 3), R"(a\x00b)"},
      {"\xff \xc0\xa2 \xed\xa0\x80 \xe5\x90", R"(\xff \xc0\xa2 \xed\xa0\x80 \xe5\x90)"},
      {"\xc2\x85 \xe2\x80\xa8", R"(\xc2\x85 \xe2\x80\xa8)"},
      {std::string(15, 'a') + "名名" + std::string(20000, 'n') + "字字" + std::string(28, 'z'),
       std::string(15, 'a') + "名...字" + std::string(28, 'z')}};
  const auto lines = [](const std::string& text) { return std::ranges::count(text, '\n'); };
  const auto plan_named = [](const std::string& name) {
    Graph graph;
    graph.add_output(graph.add(Softmax{}, {graph.add_input({ElementType::f32, {3}})}));
    graph.outputs[0].name = graph.nodes[1].name = {graph.chars.size(), static_cast<int>(name.size())};
    graph.chars.append(name.data(), static_cast<int>(name.size()));
    return cpu_plan(graph);
  };
  for (const auto& [name, shown] : names) {
    const Plan plan = plan_named(name);
    CHECK_THAT(table_of(plan), contains("1  " + shown + "  "));
    CHECK(lines(table_of(plan)) == lines(table_of(plan_named("plain"))));
    CHECK(lines(to_graphviz(plan)) == lines(to_graphviz(plan_named("plain"))));
  }
}

TEST_CASE("a network past the limits is refused before it is given memory") {
  const auto refusal = [](Graph graph) { return DynamicNetwork<Reference>::create(std::move(graph)).error(); };
  const auto wide = [](bool are_outputs) {
    Graph graph;
    NodeId x = graph.add_input({ElementType::f32, {1 << 30}});
    std::vector<NodeId> kept(20);
    for (NodeId& id : kept) id = x = graph.add(Softmax{}, {x});
    for (const NodeId id : kept) {
      if (are_outputs) graph.add_output(id);
      x = graph.add(Elementwise{Op::add}, {x, id});
    }
    if (!are_outputs) graph.add_output(x);
    return graph;
  };
  CHECK_THAT(refusal(wide(false)), contains("arena is larger than the limit of 64 GiB"));
  CHECK_THAT(refusal(wide(true)), contains("inputs and outputs are larger than the limit of 64 GiB"));

  Graph many;
  many.add_output(many.add_input({}));
  const Node input = many[0];
  many.nodes = List<Node>::borrow(&input, max_nodes + 1);  // They are only counted.
  CHECK_THAT(refusal(std::move(many)), contains("limit of 1,000,000 nodes"));
}

TEST_CASE("blocks stay apart when an arena has more holes than are remembered") {
  constexpr int count = 6000;
  List<detail::Block> blocks;
  for (int i = 0; i < count; ++i) blocks.push_back({64, 0, i % 2 == 0 ? 0 : 1});
  for (int i = 0; i < count / 2; ++i) blocks.push_back({64, 1, 1});
  const ArenaSize arena = detail::place_blocks(blocks);
  std::set<std::size_t> offsets;
  for (const detail::Block& block : blocks) {
    if (block.last_use == 1) offsets.insert(block.offset);
  }
  CHECK(offsets.size() == count);
  CHECK(*offsets.rbegin() + 64 == arena.bytes);
  CHECK(arena.bytes < arena.peak_live_bytes * 6 / 5);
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

}  // namespace plan_test
