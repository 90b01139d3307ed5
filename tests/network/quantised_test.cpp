// An 8-bit graph from the typed builder: its plan, its weights, and its kernels with constant extents.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "ingot/ingot.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace quantised_test {

using namespace ingot;
using namespace testing;

namespace {

constexpr void small_network(Builder& graph) {
  const auto image = quantise(input<float, Shape{1, 6, 5, 3}>(graph), quantisation<std::int8_t>(graph, "image"));
  const auto x = relu6(conv2d<{.filters = 12, .kernel = 3}>(pad<{{0, 1, 1, 0}, {0, 1, 1, 0}}>(image), "conv"));
  const auto y = depthwise_conv2d<{.kernel = 3, .padding = same, .bias = false}>(x, "depthwise");
  const auto sum = add(x, y, quantisation<std::uint8_t>(graph, 0.05F, 100));
  const auto gate = quantised<Elementwise{Op::sigmoid}>(sum, quantisation<std::int8_t>(graph, 1.F / 256, -128));
  const auto gated = multiply(sum, gate, x.quantisation);
  const auto joined = concat(max_pool<{.kernel = 2}>(gated), resize<{.size = {3, 2}}>(y));
  const auto means = global_average_pool(joined, quantisation<std::int8_t>(graph, 0.01F, 0));
  const auto similarity = matmul<{.transpose_b = true}>(reshape<Shape{6, 24}>(joined), means, y.quantisation);
  output(dequantise(softmax(dense<{.units = 5}>(means, "dense"))));
  output(dequantise(transpose<1, 0>(similarity)));
  output(dequantise(average_pool<{.kernel = 3}>(transposed_conv2d<{.filters = 2, .kernel = 2, .stride = 2}>(y, "up"))));
}

/// Filters are in PyTorch's layout.
Case small_case() {
  Case given{record(small_network), Weights(FilterLayout::oihw), {}};
  Random random(1);
  given.inputs = {random.values(90)};
  for (NodeId id = 0; id < given.graph.size(); ++id) {
    if (!given.graph.is<Weight>(id)) continue;
    const std::string name(given.graph.name(id));
    auto [type, shape] = given.graph[id].info;
    const auto weight = given.graph.as<Weight>(id);
    if (weight.is_filter) shape = detail::PyTorchFilter(shape, weight.transposed_groups).shape();
    TensorData values({type, shape.rank == 0 ? Shape{1} : shape});
    for (int i = 0; i < shape.size(); ++i) {
      const float scale = name.ends_with("weight_scale") ? random.real(0.002F, 0.004F) : random.real(0.01F, 0.02F);
      detail::reference::store_real(values.output_ref(), i, type == ElementType::f32 ? scale : random.real(-100, 100));
    }
    given.weights.set(name, values);
  }
  return given;
}

}  // namespace

TEST_CASE("a typed 8-bit graph is rewritten without changing a bit") {
  using Net = Network<small_network, Cpu<>>;
  static_assert(Net::plan.steps_on("reference") == 0);
  std::string kinds;
  for (const Node& node : Net::plan.graph.nodes) kinds += node.constant ? "" : std::string(kind_of(node.layer)) + " ";
  // The pad and the clamp have joined the convolution, and x * sigmoid(x) is one look-up.
  CHECK(kinds.starts_with("input quantise conv2d conv2d add gather max_pool "));
  CHECK(kinds.find("transposed") == std::string::npos);

  Case given = small_case();
  const Outputs exact = run_reference(given);
  CHECK(std::ranges::min(exact[1]) < std::ranges::max(exact[1]));
  CHECK(run_static<Net>(given) == exact);
  CHECK(run_cpu(given) == exact);

  given.graph = record(with_rounding<small_network, Rounding::fast>);
  const Outputs fast = run_reference(given);
  CHECK(fast != exact);
  CHECK(run_cpu(given) == fast);
}

TEST_CASE("8-bit filters are read in either layout") {
  Weights weights(FilterLayout::oihw);
  weights.set("w", {1, 2, 1, 3}, std::vector<std::int8_t>{1, 2, 3, 4, 5, 6});
  const TensorData filter = weights.get_filter("w", {ElementType::i8, {1, 1, 3, 2}});
  CHECK(std::ranges::equal(filter.values<std::int8_t>(), std::vector{1, 4, 2, 5, 3, 6}));
}

TEST_CASE("bad scales among the weights are refused by name") {
  for (const float bad : {0.F, -0.5F, NAN}) {
    Case given = small_case();
    given.weights.set("dense.weight_scale", {5}, Floats{1, 1, 1, bad, 1});
    CHECK_THROWS_WITH(run_cpu(given), contains("'dense.weight_scale' has the scale"));
  }
  Case given = small_case();
  given.weights.set("dense.weight_scale", {4}, Floats{1, 1, 1, 1});
  CHECK_THROWS_WITH(run_cpu(given), contains("'dense.weight_scale' is f32[4]"));
}

}  // namespace quantised_test
