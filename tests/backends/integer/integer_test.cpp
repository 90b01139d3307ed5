// The CPU's 8-bit kernels against the unoptimised reference, to the bit.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include "integer_kernels.hpp"
#include "support/catch.hpp"
#include "support/many_workers.hpp"
#include "support/random_quantised.hpp"
#include "support/run.hpp"

using namespace ingot;
using namespace testing;

namespace {

using Net = DynamicNetwork<IntegerKernels>;

/// The arena is full of `poison`, so that a result which depends on unwritten memory shows.
Tensors run_poisoned(const Net::Packed& packed, const Tensors& inputs, ExecutorRef executor, int poison) {
  const std::size_t size = packed.plan().arena.bytes;
  const detail::Buffer arena(size);
  std::fill_n(arena.data(), size, static_cast<std::byte>(poison));
  Net network(packed, {.arena = {arena.data(), size}, .executor = executor});
  return run_instance(network, inputs);
}

}  // namespace

TEST_CASE("each 8-bit layer gives the reference's bytes, under both roundings and on any number of threads") {
  ManyWorkers pool;
  std::set<std::string> kernels;
  for (const QuantisedFamily& family : quantised_families()) {
    for (std::uint32_t seed = 0; seed < seed_count(48); ++seed) {
      const QuantisedCase given = family.draw(seed);
      const Net::Packed packed = Net::prepare(given.model.graph, given.model.weights);
      CAPTURE(family.name, seed, table_of(packed.plan()));
      const Tensors expected = run_reference(given.model, given.inputs);
      CHECK(differing_bytes(run_poisoned(packed, given.inputs, {}, 0xFF), expected) == 0);
      CHECK(differing_bytes(run_poisoned(packed, given.inputs, pool, 0x7F), expected) == 0);
      CHECK(packed.plan().steps_on("reference") == 0);
      for (const Placement& placement : packed.plan().placements)
        kernels.insert({std::string(placement.kernel.name), std::string(placement.kernel.instruction)});
    }
  }
  CHECK(kernels.contains("integer-winograd") == (kernels.contains("pmaddwd") || kernels.contains("smlal")));
  CHECK(kernels.contains("integer-sliding") == (kernels.contains("vnni") || kernels.contains("sdot")));
  for (const char* kernel :
       {integer_table.product_name, "integer-depthwise", "integer-arithmetic", "integer-pool", "integer-resize",
        "integer-softmax", "integer-arg-best", "quantise", "dequantise", "look-up"}) {
    CAPTURE(kernel);
    CHECK(kernels.contains(kernel));
  }
}

TEST_CASE("an exact sum is right for every pair of bytes, also where many are ties") {
  std::vector<std::uint8_t> every(256);
  for (int i = 0; i < 256; ++i) every[i] = static_cast<std::uint8_t>(i);
  const Tensors inputs{{{256, 1}, every}, {{256}, every}};
  for (const std::uint32_t seed : seeds(24)) {
    Random random(seed);
    Model model;
    Graph& graph = model.graph;
    const auto scale = [&] {
      return graph.add(Fill{{}, seed % 4 == 0 ? random.among({0.25F, 0.5F, 1.F}) : std::exp2(random.real(-4, 2))}, {});
    };
    const auto byte = [&] { return graph.add(Fill{{}, 1.0 * random.among({0, 128, 255, 37}), ElementType::u8}, {}); };
    const Quantised layer{Elementwise{seed % 3 == 0 ? Op::subtract : Op::add}};
    graph.add_output(graph.add(layer, {graph.add_input(inputs[0].info()), graph.add_input(inputs[1].info()), scale(),
                                       byte(), scale(), byte(), scale(), byte()}));
    CAPTURE(seed);
    CHECK(differing_bytes(run_poisoned(Net::prepare(graph, {}), inputs, {}, 0), run_reference(model, inputs)) == 0);
  }
}

TEST_CASE("the largest sums of a 3x3 convolution are right on both sides of Winograd's limit") {
  for (const int channels : {896, 920}) {
    Model model;
    Graph& graph = model.graph;
    const TensorData image({1, 6, 6, channels}, std::vector<std::uint8_t>(36 * channels, 255));
    const TensorData filter({1, 3, 3, channels}, std::vector<std::uint8_t>(9 * channels, 255));
    model.weights.set("filter", filter);
    const NodeId one = graph.add(Fill{{}, 1}, {});
    const NodeId zero = graph.add(Fill{{}, 0, ElementType::u8}, {});
    graph.add_output(graph.add(Quantised{Conv2d{.filters = 1, .kernel = 3, .bias = false}},
                               {graph.add_input(image.info()), graph.add(Weight{filter.info()}, {}, "filter"), one,
                                zero, one, zero, graph.add(Fill{{}, 9.0 * channels * 255 * 255 / 100}, {}), zero}));
    const Tensors expected{{{1, 4, 4, 1}, std::vector<std::uint8_t>(16, 100)}};
    CHECK(differing_bytes(run_poisoned(Net::prepare(graph, model.weights), {image}, {}, 0), expected) == 0);
  }
}

TEST_CASE("products of -128 by -128 neither saturate nor wrap before 32 bits") {
  for (const int depth : {2, 16, 4099, 131071}) {
    Model model;
    Graph& graph = model.graph;
    const TensorData least({7, depth}, std::vector<std::int8_t>(7 * depth, -128));
    model.weights.set("weights", least);
    const NodeId one = graph.add(Fill{{}, 1}, {});
    const NodeId zero = graph.add(Fill{{}, 0, ElementType::i8}, {});
    graph.add_output(graph.add(Quantised{Dense{7, false}},
                               {graph.add_input(least.info()), graph.add(Weight{least.info()}, {}, "weights"), one,
                                zero, one, zero, one, graph.add(Fill{{}, 0, ElementType::i32}, {})}));
    const Tensors expected{{{7, 7}, std::vector<std::int32_t>(49, 16384 * depth)}};
    CHECK(differing_bytes(run_poisoned(Net::prepare(graph, model.weights), {least}, {}, 0), expected) == 0);
  }
}

TEST_CASE("fast rounding is right on both sides of the limits on sums that need no conversion") {
  // 255 * 127 * 129 is just under 2^22, and a 128th of it just under 2^15.
  for (const auto& [depth, scale] : {std::pair{129, 40000.0}, {130, 40000.0}, {129, 128.0}, {129, 127.0}, {3, 2.0}}) {
    for (const int zero_point : {-128, 127}) {
      Model model;
      Graph& graph = model.graph;
      std::vector<std::int8_t> values(8 * depth, 127);
      std::vector<std::int8_t> weights = values;
      std::fill_n(values.begin(), 4 * depth, -128);
      for (int row = 2; row < 6; ++row) values[row * depth] = static_cast<std::int8_t>(40 * row - 128);
      std::fill_n(weights.begin(), 4 * depth, -127);
      const TensorData rows({8, depth}, values);
      model.weights.set("weights", TensorData({8, depth}, weights));
      const auto byte = [&](int value) { return graph.add(Fill{{}, 1.0 * value, ElementType::i8}, {}); };
      const NodeId one = graph.add(Fill{{}, 1}, {});
      Quantised dense{Dense{8, false}};
      dense.rounding = Rounding::fast;
      graph.add_output(
          graph.add(dense, {graph.add_input(rows.info()), graph.add(Weight{rows.info()}, {}, "weights"), one,
                            byte(zero_point), one, byte(0), graph.add(Fill{{}, scale}, {}), byte(-3)}));
      CAPTURE(depth, scale, zero_point);
      CHECK(differing_bytes(run_poisoned(Net::prepare(graph, model.weights), {rows}, {}, 0),
                            run_reference(model, {rows})) == 0);
    }
  }
}

TEST_CASE("a fast sum or difference is right for every pair of bytes, at any ratio of scales") {
  std::vector<std::uint8_t> every(256);
  std::iota(every.begin(), every.end(), 0);
  const Tensors inputs{{{256, 1}, every}, {{256}, every}};
  for (const double scale : {0.0007, 0.3, 0.99, 0.9999, 41.0, 90.0}) {
    Model model;
    Graph& graph = model.graph;
    const NodeId a = graph.add_input(inputs[0].info());
    const NodeId b = graph.add_input(inputs[1].info());
    const auto real = [&](double value) { return graph.add(Fill{{}, value}, {}); };
    const auto byte = [&](double value) { return graph.add(Fill{{}, value, ElementType::u8}, {}); };
    for (const Op op : {Op::add, Op::subtract}) {
      Quantised layer{Elementwise{op}};
      layer.rounding = Rounding::fast;
      graph.add_output(
          graph.add(layer, {a, b, real(scale), byte(0), real(0.985 * scale), byte(255), real(1), byte(127)}));
    }
    CAPTURE(scale);
    CHECK(differing_bytes(run_poisoned(Net::prepare(graph, {}), inputs, {}, 0), run_reference(model, inputs)) == 0);
  }
}
