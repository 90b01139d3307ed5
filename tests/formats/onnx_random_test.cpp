// Random layers: their distributions, their seeds, and ONNX's operators.
#include <numbers>
#include <set>

#include "ingot/builder/builder.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "onnx_check.hpp"

namespace onnx_random_test {

using namespace onnx_writer;

namespace {

using DrawingNet = ingot::DynamicNetwork<ingot::Reference>;

DrawingNet drawing(const OnnxGraph& graph) {
  const ingot::Model model = compiled::read_onnx(graph.model());
  return DrawingNet(model.graph, model.weights);
}

Floats drawn(const DrawingNet& net, int output = 0) { return {net.output(output).begin(), net.output(output).end()}; }

Floats next_draw(DrawingNet& net) {
  REQUIRE(net.run() == ingot::Status::ok);
  return drawn(net);
}

/// Kolmogorov and Smirnov's statistic, which exceeds 1.95 for one right sample in a thousand.
double misfit(Floats values, const auto& share_below) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  double worst = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    worst = std::max(worst, std::abs(share_below(values[i]) - (static_cast<double>(i) + 0.5) / count));
  }
  return worst * std::sqrt(count);
}

/// In standard errors, for values of mean 0 and deviation 1.
double correlation(const Floats& a, const Floats& b, int shift = 0) {
  return std::abs(std::inner_product(a.begin() + shift, a.end(), b.begin(), 0.0)) / std::sqrt(a.size());
}

}  // namespace

TEST_CASE("ONNX's random tensors follow their distributions, on an open shape too", "[onnx]") {
  OnnxGraph graph;
  graph.symbolic_input("x", {"1", "n"}).add("RandomNormalLike", {"x"}, "a", {real("mean", 3), real("scale", 2)});
  graph.add("RandomUniformLike", {"x"}, "b", {real("low", -1), real("high", 4)});
  DrawingNet net = drawing(graph.output("a").output("b"));
  net.resize_input(0, {1, 100'001});
  const Floats normal = next_draw(net);
  REQUIRE(normal.size() == 100'001);
  CHECK(misfit(normal, [](double x) { return std::erfc((3 - x) / 2 / std::numbers::sqrt2) / 2; }) < 1.95);
  CHECK(misfit(drawn(net, 1), [](double x) { return (x + 1) / 5; }) < 1.95);
}

TEST_CASE("neighbours, nodes, runs and seeds draw independently", "[onnx]") {
  OnnxGraph graph;
  for (const char* name : {"a", "b"}) graph.add("RandomNormal", {}, name, {integers("shape", {50'000})}).output(name);
  DrawingNet net = drawing(graph);
  const Floats first = next_draw(net);
  CHECK(correlation(first, first) > 200);
  for (const int shift : {1, 2}) CHECK(correlation(first, first, shift) < 4);
  CHECK(correlation(first, drawn(net, 1)) < 4);
  CHECK(correlation(first, next_draw(net)) < 4);
  net.seed(1);
  CHECK(correlation(first, next_draw(net)) < 4);
}

TEST_CASE("a seed, a reset and a saved state repeat what is drawn", "[onnx]") {
  const auto uniform = [](float seed) {
    return OnnxGraph().add("RandomUniform", {}, "y", {integers("shape", {5}), real("seed", seed)}).output("y");
  };
  DrawingNet net = drawing(uniform(1));
  CHECK(next_draw(net) == values_of(testing::run_cpu(compiled::read_onnx(uniform(1).model()), {})[0]));
  net.seed(7);
  const Floats first = next_draw(net);
  std::vector<std::byte> saved(net.state_bytes());
  REQUIRE(net.save_state(saved) == ingot::Status::ok);
  const Floats second = next_draw(net);
  net.reset_state();
  CHECK(next_draw(net) == first);
  net.seed(8);
  REQUIRE(net.restore_state(saved) == ingot::Status::ok);
  CHECK(next_draw(net) == second);
  net = drawing(uniform(2));
  net.seed(7);
  CHECK(next_draw(net) != first);
}

TEST_CASE("each round of nested loops draws anew", "[onnx]") {
  const auto body = [](const Message& step, const std::string& result) {
    return OnnxGraph().input("i", {}, int64).input("on", {}, boolean).add(step).output("on", boolean).output(result);
  };
  const OnnxGraph inner = body(node("RandomNormal", {}, {"one"}, {integers("shape", {1})}), "one");
  const OnnxGraph outer = body(node("Loop", {"count", ""}, {"row"}, {inner.as_attribute("body")}), "row");
  OnnxGraph graph;
  DrawingNet net = drawing(
      graph.input("count", {}, int64).add("Loop", {"count", ""}, "y", {outer.as_attribute("body")}).output("y"));
  *net.input<std::int64_t>(0).begin() = 4;
  const Floats values = next_draw(net);
  CHECK(std::set(values.begin(), values.end()).size() == 16);
}

TEST_CASE("Bernoulli, Multinomial and Dropout keep their odds", "[onnx]") {
  constexpr int count = 20'000;
  OnnxGraph graph;
  graph.weight("odds", {count}, Floats(count, 0.25F)).weight("ratio", {}, {0.75F}).input("trains", {}, boolean);
  graph.weight("logits", {1, 4}, {-INFINITY, 5, 5 + std::log(3.F), -INFINITY}).add("Bernoulli", {"odds"}, "coins");
  graph.add("Multinomial", {"logits"}, "picks", {integer("sample_size", count)});
  graph.add("Cast", {"picks"}, "classes", {integer("to", float32)}).add("Dropout", {"odds", "ratio", "trains"}, "kept");
  DrawingNet net = drawing(graph.output("coins").output("classes").output("kept"));
  *net.input_ref(0).as<std::uint8_t>() = 1;
  next_draw(net);
  for (const auto& [output, usual] : {std::pair(0, 0), {1, 2}, {2, 0}}) {
    const auto ones = std::ranges::count(drawn(net, output), 1);
    CHECK(std::abs(ones - count / 4) < 250);  // Four deviations.
    CHECK(std::ranges::count(drawn(net, output), usual) == count - ones);
  }
  *net.input_ref(0).as<std::uint8_t>() = 0;
  next_draw(net);
  CHECK(drawn(net, 2) == Floats(count, 0.25F));
}

TEST_CASE("the builder's random layers differ, in two calls of one graph too", "[onnx]") {
  static constexpr auto noise = [](ingot::Builder& graph) {
    const auto x = ingot::input<float, ingot::Shape{4}>(graph);
    const auto first = ingot::random_values<ingot::Shape{4}>(graph);
    output(concat(first, x + ingot::random_values<ingot::Shape{4}>(graph)));
  };
  DrawingNet net(ingot::record([](ingot::Builder& graph) {
    const auto zeros = ingot::fill<ingot::Fill{{4}}>(graph);
    const auto first = ingot::call<noise>("first", zeros);
    output(concat(first, ingot::call<noise>("second", zeros)));
  }));
  Floats values = next_draw(net);
  net.seed(1);
  for (const float value : next_draw(net)) values.push_back(value);
  CHECK(std::set(values.begin(), values.end()).size() == 32);
}

}  // namespace onnx_random_test
