// A `DynamicNetwork` whose extents are set at run time: its errors, its buffers and its limits.
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "ingot/formats/import/control_flow.hpp"
#include "ingot/formats/import/selections.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "support/catch.hpp"
#include "support/linked_cpu.hpp"
#include "support/run.hpp"

namespace open_plan_test {

using namespace ingot;

namespace {

using OpenNet = DynamicNetwork<testing::LinkedCpu>;
using Values = std::vector<float>;

/// The product of [2, n] and [n, 1], where each input has a range of its own.
Graph open_product() {
  Graph graph;
  const NodeId left = graph.add_input({ElementType::f32, {2, up_to(8)}}, "left");
  const NodeId right = graph.add_input({ElementType::f32, {up_to(8), 1}}, "right");
  graph.add_output(graph.add(MatMul{}, {left, right}, "product"));
  return graph;
}

Graph open_doubling() {
  Graph graph;
  const NodeId x = graph.add_input({ElementType::f32, {up_to(8)}}, "x");
  graph.add_output(graph.add(Elementwise{Op::add}, {x, x}), "y");
  return graph;
}

Values product_at(OpenNet& net, int depth) {
  net.resize_input("left", {2, depth});
  net.resize_input("right", {depth, 1});
  std::iota(net.input(0).begin(), net.input(0).end(), 1.F);
  std::ranges::fill(net.input(1), 1.F);
  REQUIRE(net.run() == Status::ok);
  return {net.output(0).begin(), net.output(0).end()};
}

/// Doubles the length of a list of ones until it has at least as many as the input says.
Model doubling_loop() {
  detail::ModelBuilder model;
  const NodeId wanted = model.add_input("wanted", {ElementType::i64, {}});
  const auto is_short = [&](const std::vector<NodeId>& carried) {
    const NodeId length = model.reshape(model.list({model.extent(carried[0], 0)}), {});
    return std::vector{model.add(Compare{Relation::less}, {length, wanted})};
  };
  const auto twice = [&](const std::vector<NodeId>& carried) {
    return std::vector{model.add(Concat{0}, {carried[0], carried[0]})};
  };
  model.add_output("ones", detail::LoopBuilder(model, {model.add(Fill{{1}, 1}, {})}).add(is_short, twice).front());
  return model.finish();
}

}  // namespace

TEST_CASE("a shape outside an input's bounds is refused, and nothing changes") {
  OpenNet net(open_product());
  CHECK(net.input("left").shape() == Shape{2, 8});
  CHECK(product_at(net, 3) == Values{6, 15});
  CHECK_THROWS_WITH(net.resize_input("left", {2, 9}),
                    contains("input 'left'") && contains("axis 1 must be from 1 to 8"));
  CHECK_THROWS_WITH(net.resize_input("left", {2, 0}), contains("axis 1 must be from 1 to 8"));
  CHECK_THROWS_WITH(net.resize_input("left", {3, 3}), contains("axis 0 must be 2"));
  CHECK_THROWS_WITH(net.resize_input("left", {6}), contains("it has 2 axes"));
  CHECK_THROWS_AS(net.resize_input("left", {2, -1}), Error);
  CHECK_THROWS_AS(net.resize_input("left", {2, up_to(4)}), Error);
  REQUIRE(net.run() == Status::ok);
  CHECK(net.output(0)[1] == 15);
  CHECK_THAT(testing::table_of(net.plan()), contains("f32[2, ~3]"));
}

TEST_CASE("extents that do not fit each other name their inputs and axes, and the network stays usable") {
  OpenNet net(open_product());
  net.resize_input("left", {2, 5});
  net.resize_input("right", {4, 1});
  CHECK(net.run() == Status::invalid_shape);
  CHECK_THAT(net.last_error(), contains("axis 1 of input 'left' is 5") && contains("axis 0 of input 'right' is 4"));
  CHECK_THROWS_WITH(net.resize(), contains("layer 'product'"));
  CHECK(product_at(net, 1) == Values{1, 2});
}

TEST_CASE("instances of one plan have extents of their own") {
  const OpenNet::Packed packed = OpenNet::prepare(open_product(), {});
  OpenNet one(packed);
  OpenNet other(packed);
  CHECK(product_at(one, 2) == Values{3, 7});
  CHECK(product_at(other, 4) == Values{10, 26});
  OpenNet moved = std::move(one);
  REQUIRE(moved.run() == Status::ok);
  CHECK(moved.output(0)[1] == 7);
}

TEST_CASE("a run never reaches past a buffer that is bound") {
  OpenNet net(open_doubling());
  Values given{1, 2, 3, 4};
  Values taken(3, -1);
  net.resize_input(0, {2});
  net.resize();
  net.bind_input(0, given);
  net.bind_output(0, taken);
  REQUIRE(net.run() == Status::ok);
  CHECK(taken == Values{2, 4, -1});

  net.resize_input(0, {4});
  CHECK(net.run() == Status::invalid_shape);
  CHECK_THAT(net.last_error(), contains("output 'y' is too small"));
  net.resize_input(0, {5});
  CHECK(net.run() == Status::invalid_shape);
  CHECK_THAT(net.last_error(), contains("input 'x' is too small"));
  CHECK_THROWS_WITH(net.input(0), contains("too small"));

  net.resize_input(0, {3});
  REQUIRE(net.run() == Status::ok);
  CHECK(taken == Values{2, 4, 6});
}

TEST_CASE("an output has the extents that the data give, which may be 0") {
  detail::ModelBuilder builder;
  builder.add_output("places", detail::true_places(builder, builder.add_input("x", {ElementType::f32, {4}})));
  Model model = builder.finish();
  OpenNet net(std::move(model.graph), std::move(model.weights));
  const auto places = [&net](const Values& values) {
    std::ranges::copy(values, net.input(0).begin());
    REQUIRE(net.run() == Status::ok);
    return std::vector(net.output<std::int64_t>(0).begin(), net.output<std::int64_t>(0).end());
  };
  CHECK(places({0, 5, 0, 7}) == std::vector<std::int64_t>{1, 3});
  CHECK(places({0, 0, 0, 0}).empty());
  CHECK(places({1, 1, 1, 1}) == std::vector<std::int64_t>{0, 1, 2, 3});
}

TEST_CASE("a count that the data give is checked against the extent that a layer needs it to equal") {
  for (const Shape& other : {Shape{1, 3}, Shape{1, up_to(8)}}) {
    CAPTURE(other.is_open());
    detail::ModelBuilder builder;
    const NodeId x = builder.add_input("x", {ElementType::f32, {4}});
    const NodeId y = builder.add_input("y", {ElementType::i64, other});
    const NodeId places = detail::true_places(builder, x);
    builder.add_output("both", builder.add(Concat{0}, {builder.reshape(places, {1, builder.extent(places, 0)}), y}));
    Model model = builder.finish();
    OpenNet net(std::move(model.graph), std::move(model.weights));
    const auto run = [&net](const Values& values, int length) {
      net.resize_input("y", {1, length});
      std::ranges::copy(values, net.input(0).begin());
      return net.run();
    };
    CHECK(run({1, 0, 1, 1}, 3) == Status::ok);
    CHECK(net.output<std::int64_t>(0)(0, 2) == 3);
    CHECK(run({1, 0, 0, 1}, 3) == Status::invalid_shape);
    if (other.is_open()) CHECK(run({1, 1, 1, 1}, 8) == Status::invalid_shape);
  }
}

TEST_CASE("the limits stop a runaway loop, and the next run is right") {
  const Model model = doubling_loop();
  const auto [limits, cause] = GENERATE(std::pair{RunLimits{.rounds = 12}, "limit of 12 rounds"},
                                        std::pair{RunLimits{.growth_bytes = 100000}, "limit of 100000 bytes"});
  OpenNet net(model.graph, model.weights, {.limits = limits});
  net.input<std::int64_t>(0)[0] = std::int64_t{1} << 40;
  CHECK(net.run() == Status::limit_reached);
  CHECK_THAT(net.last_error(), contains(cause));
  net.input<std::int64_t>(0)[0] = 1000;
  REQUIRE(net.run() == Status::ok);
  CHECK(net.output(0).shape() == Shape{1024});
  CHECK(std::ranges::count(net.output(0), 1.F) == 1024);
}

TEST_CASE("a weight cache tells apart weights whose hashes are equal") {
  // It hashes only the ends of a large weight, and these differ in the middle.
  constexpr int size = 128;
  Graph graph;
  const NodeId x = graph.add_input({ElementType::f32, {1, size}});
  const NodeId weight = graph.add(Weight{{ElementType::f32, {size, size}}}, {}, "w");
  graph.add_output(graph.add(MatMul{}, {x, weight}));
  graph.add_output(graph.add(Elementwise{Op::multiply}, {x, weight}));
  const WeightCache cache;
  std::vector<OpenNet> nets;
  for (const float middle : {0.1F, 0.3F}) {
    Values values(std::size_t{size} * size, 0);
    values[size / 2 * size + size / 2] = middle;
    Weights weights;
    weights.set("w", TensorData(Shape{size, size}, values));
    OpenNet& net = nets.emplace_back(OpenNet::prepare(graph, weights, cache));
    std::ranges::fill(net.input(0), 1.F);
    REQUIRE(net.run() == Status::ok);
    CHECK(net.output(0)[size / 2] == middle);
    CHECK(net.output(1)[size / 2 * size + size / 2] == middle);
  }
}

}  // namespace open_plan_test
