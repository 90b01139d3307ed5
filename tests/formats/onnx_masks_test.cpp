// Causal masks cost what the attention needs: one for all layers, and none where a kernel takes bounds.
#include <limits>

#include "ingot/network/dynamic/dynamic_network.hpp"
#include "onnx_check.hpp"
#include "support/run.hpp"

namespace onnx_masks_test {

using namespace onnx_writer;

namespace {

constexpr int length = 50;

/// Two layers of attention with keys of zero, each of which gives the mean of the values that a query sees.
/// `add(graph, values, result)` adds one.
ingot::Model two_layers(const auto& add) {
  OnnxGraph graph;
  graph.input("x", {1, 1, length, 1}).weight("zeros", {1, 1, length, 1}, Floats(length, 0));
  add(graph, "x", "first");
  add(graph, "first", "y");
  return compiled::read_onnx(graph.output("y").model(25));
}

/// `back` is how many earlier values count.
Floats running_means(const Floats& x, int back) {
  Floats means(length);
  for (int i = 0; i < length; ++i) {
    const int first = std::max(0, i - back);
    means[i] = std::accumulate(x.begin() + first, x.begin() + i + 1, 0.F) / static_cast<float>(i + 1 - first);
  }
  return means;
}

/// The constants of a plan that have a value for each query and key, in bytes for each such pair.
std::size_t bytes_for_each_pair(const ingot::Plan& plan) {
  std::size_t bytes = 0;
  for (const ingot::Node& node : plan.graph.nodes) {
    if (node.constant && node.info.size() >= length * length) bytes += size_of(node.info.type);
  }
  return bytes;
}

void check_layers(const ingot::Model& model, int back) {
  check_outputs(model, {ramp(length)}, {{{1, 1, length, 1}, running_means(running_means(ramp(length), back), back)}});
  CHECK(bytes_for_each_pair(testing::cpu_plan(model.graph)) == 0);
}

}  // namespace

TEST_CASE("causal ONNX Attention shares one mask, which the CPU does without", "[onnx]") {
  const ingot::Model model = two_layers([](OnnxGraph& graph, const std::string& x, const std::string& y) {
    graph.add(node("Attention", {x, "zeros", x}, {y}, {integer("is_causal", 1)}).text(3, y));
  });
  check_layers(model, length);
  CHECK(bytes_for_each_pair(ingot::DynamicNetwork<ingot::Reference>::make_plan(model.graph)) ==
        sizeof(bool) + sizeof(float));
}

TEST_CASE("a mask that each layer makes with Trilu is shared too", "[onnx]") {
  const ingot::Model model = two_layers([](OnnxGraph& graph, const std::string& x, const std::string& y) {
    const Message lowest = tensor("", float32, {1}).packed(4, {-std::numeric_limits<float>::infinity()});
    graph.list(y + ".shape", {length, length}).list(y + ".diagonal", {1});
    graph.add("ConstantOfShape", {y + ".shape"}, y + ".full", {attribute("value", 4).child(5, lowest)});
    graph.add("Trilu", {y + ".full", y + ".diagonal"}, y + ".mask").add("Attention", {x, "zeros", x, y + ".mask"}, y);
  });
  check_outputs(model, {ramp(length)},
                {{{1, 1, length, 1}, running_means(running_means(ramp(length), length), length)}});
  CHECK(bytes_for_each_pair(ingot::DynamicNetwork<ingot::Reference>::make_plan(model.graph)) ==
        sizeof(bool) + 2 * sizeof(float));
}

TEST_CASE("a window bounds the keys on both sides", "[onnx]") {
  check_layers(two_layers([](OnnxGraph& graph, const std::string& x, const std::string& y) {
                 graph.add("Attention", {x, "zeros", x}, y, {integer("is_causal", 1), integer("left_window_size", 3)});
               }),
               3);
}

}  // namespace onnx_masks_test
