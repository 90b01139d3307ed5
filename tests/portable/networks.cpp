// `Cpu<>` against the reference back end, as a program for any target: it needs no threads, files or exceptions.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "ingot/ingot.hpp"

namespace {

using namespace ingot;

constexpr void both_types(Builder& graph) {
  const auto image = input<float, Shape{1, 9, 7, 3}>(graph);
  const auto features = gelu(conv2d<{.filters = 6, .kernel = 3, .padding = same}>(image, "conv"));
  const auto mixed = features + tanh(depthwise_conv2d<{.kernel = 3, .padding = same}>(features, "depthwise"));
  output(softmax(dense<{.units = 5}>(flatten(max_pool<{.kernel = 2}>(mixed)), "dense")));

  const auto bytes = quantise(image, quantisation<std::int8_t>(graph, 0.01F, 3));
  const auto wide = relu(conv2d<{.filters = 7, .kernel = 3, .stride = 2, .padding = same}>(bytes, "q.conv"));
  const auto narrow =
      conv2d<{.filters = 7}>(depthwise_conv2d<{.kernel = 3, .padding = same}>(wide, "q.depth"), "q.mix");
  const auto sum = add(wide, narrow, quantisation<std::int8_t>(graph, 0.05F, -100));
  output(sum.values);
  output(softmax(dense<{.units = 5}>(global_average_pool(sum, sum.quantisation), "q.dense")).values);
}

std::uint32_t seed = 1;

/// From -1 to 1.
float draw() {
  seed = seed * 1664525 + 1013904223;
  return static_cast<float>(seed >> 8) * 0x1p-23F - 1;
}

template <class T>
void set_random(Weights& weights, const Graph& graph, NodeId id, float middle, float range) {
  std::vector<T> values(graph[id].info.size());
  std::ranges::generate(values, [=] { return static_cast<T>(middle + range * draw()); });
  weights.set(std::string(graph.name(id)), graph.shape(id), values);
}

Weights random_weights(const Graph& graph) {
  Weights weights(FilterLayout::ohwi);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!graph.is<Weight>(id)) continue;
    const ElementType type = graph[id].info.type;
    const bool is_scale = graph.name(id).starts_with("q.");
    if (type == ElementType::i8) set_random<std::int8_t>(weights, graph, id, 0, 127);
    if (type == ElementType::i32) set_random<std::int32_t>(weights, graph, id, 0, 2000);
    if (type == ElementType::f32)
      set_random<float>(weights, graph, id, is_scale ? 0.006F : 0, is_scale ? 0.003F : 0.4F);
  }
  return weights;
}

}  // namespace

int main() {
  using Fast = Network<both_types, Cpu<>>;
  using Small = Network<both_types, Cpu<DefaultArch, Serial, CpuOptions{.saves_memory = true}>>;
  static_assert(Fast::plan.steps_on("reference") == 0 && Small::plan.steps_on("reference") == 0);
  const Weights weights = random_weights(Fast::plan.graph);
  Fast fast(weights);
  Small small(weights);
  Network<both_types, Reference> reference(weights);

  int failures = 0;
  const auto compare = [&](auto& net) {
    std::ranges::copy(reference.input<0>(), net.template input<0>().begin());
    const auto is_close = [](float a, float b) { return std::abs(a - b) < 1e-5F; };
    const bool agrees = net.run() == Status::ok &&
                        std::ranges::equal(net.template output<0>(), reference.output<0>(), is_close) &&
                        std::ranges::equal(net.template output<1>(), reference.output<1>()) &&
                        std::ranges::equal(net.template output<2>(), reference.output<2>());
    failures += agrees ? 0 : 1;
  };
  for (int round = 0; round < 20; ++round) {
    std::ranges::generate(reference.input<0>(), draw);
    reference.run();
    const auto [least, greatest] = std::ranges::minmax(reference.output<1>());
    failures += greatest - least > 10 ? 0 : 1;  // Saturated values would agree whatever the kernels did.
    compare(fast);
    compare(small);
  }
  std::printf("%s: %d failures\n", Cpu<>::instruction_set, failures);
  return failures;
}
