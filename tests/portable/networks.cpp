// `Cpu<>` against the reference back end, as a program for any target: it needs no threads, files or exceptions.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/ingot.hpp"

namespace {

using namespace ingot;

constexpr void both_types(Builder& graph) {
  const auto image = input<float, Shape{1, 9, 7, 3}>(graph);
  const auto features = gelu(conv2d<{.filters = 6, .kernel = 3, .padding = same}>(image, "conv"));
  const auto mixed = features + tanh(depthwise_conv2d<{.kernel = 3, .padding = same}>(features, "depthwise"));
  const auto deep = conv2d<{.filters = 20, .kernel = {4, 3}, .stride = {2, 1}}>(mixed, "deep");
  output(softmax(dense<{.units = 5}>(flatten(max_pool<{.kernel = 2}>(deep)), "dense") * 0.2F));

  const auto bytes = quantise(image, quantisation<std::int8_t>(graph, 0.01F, 3));
  const auto wide = relu(conv2d<{.filters = 7, .kernel = 3, .stride = 2, .padding = same}>(bytes, "q.conv"));
  const auto narrow =
      conv2d<{.filters = 7}>(depthwise_conv2d<{.kernel = 3, .padding = same}>(wide, "q.depth"), "q.mix");
  const auto sum = add(wide, narrow, quantisation<std::int8_t>(graph, 0.02F, -10));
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
    if (type == ElementType::i8)
      set_random<std::int8_t>(weights, graph, id, 0, graph.name(id).ends_with("zero_point") ? 20 : 127);
    if (type == ElementType::i32) set_random<std::int32_t>(weights, graph, id, 0, 2000);
    if (type == ElementType::f32)
      set_random<float>(weights, graph, id, is_scale ? 0.006F : 0, is_scale ? 0.003F : 0.4F);
  }
  return weights;
}

/// Whether 20 runs on this back end give the reference's integers, and its reals within a tolerance.
template <class Backend>
bool agrees(float tolerance) {
  using Net = Network<both_types, Backend>;
  static_assert(Net::plan.steps_on("reference") == 0);
  const Weights weights = random_weights(Net::plan.graph);
  Net net(weights);
  Network<both_types, Reference> reference(weights);
  const auto is_close = [tolerance](float a, float b) { return std::abs(a - b) < tolerance; };
  for (int round = 0; round < 20; ++round) {
    std::ranges::generate(reference.input<0>(), draw);
    std::ranges::copy(reference.input<0>(), net.template input<0>().begin());
    if (reference.run() != Status::ok || net.run() != Status::ok) return false;
    // Saturated values would agree whatever the kernels did.
    const auto [least, greatest] = std::ranges::minmax(reference.output<1>());
    const char* fault = greatest - least < 10 ? "the test's range"
                        : !std::ranges::equal(net.template output<0>(), reference.output<0>(), is_close) ? "the reals"
                        : !std::ranges::equal(net.template output<1>(), reference.output<1>()) ? "the integer sum"
                        : !std::ranges::equal(net.template output<2>(), reference.output<2>()) ? "the integer softmax"
                                                                                               : nullptr;
    if (fault == nullptr) continue;
    std::printf("wrong in round %d, at a tolerance of %g: %s\n", round, tolerance, fault);
    return false;
  }
  return true;
}

template <CpuOptions Options>
using CpuWith = Cpu<DefaultArch, Serial, Options>;

#if defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
using Halves = CpuWith<CpuOptions{.precision = Precision::f16}>;
using Bf16 = CpuWith<CpuOptions{.precision = Precision::bf16}>;

template <class Backend>
constexpr bool uses(std::string_view instruction) {
  return std::ranges::any_of(Network<both_types, Backend>::plan.placements,
                             [=](const Placement& step) { return step.kernel.instruction == instruction; });
}
static_assert(uses<Halves>("fmla-f16") && uses<Bf16>("bfmmla") && uses<Bf16>("smmla"));

bool all_agree() { return agrees<Halves>(3e-3F) && agrees<Bf16>(2e-2F); }
#else
bool all_agree() { return agrees<Cpu<> >(1e-5F) && agrees<CpuWith<CpuOptions{.saves_memory = true}> >(1e-5F); }
#endif

/// With 32-bit addresses, a tensor without a bound grows, but not to a size in bytes that would wrap.
bool grows_within_addresses() {
  if constexpr (sizeof(std::size_t) == 4) {
    Graph graph;
    const NodeId x = graph.add_input({ElementType::f32, {graph.open.symbol(1, max_elements, 2), 1}});
    graph.add_output(graph.add(MatMul{.transpose_b = true}, {x, x}));
    DynamicNetwork<Reference> net(graph, Weights());
    net.resize_input(0, {1 << 15, 1});
    if (net.run() != Status::invalid_shape) return false;
    net.resize_input(0, {100, 1});
    std::ranges::fill(net.input(0), 3.F);
    return net.run() == Status::ok && net.output(0)(99, 99) == 9;
  }
  return true;
}

}  // namespace

int main() {
  const bool passed = all_agree() && grows_within_addresses();
  std::printf("%s: %s\n", Cpu<>::instruction_set, passed ? "passed" : "failed");
  return passed ? 0 : 1;
}
