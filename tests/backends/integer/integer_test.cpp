// The CPU's 8-bit kernels against the unoptimised reference, to the bit.
#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "ingot/network/dynamic_network.hpp"
#include "kernels.hpp"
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
      for (const Placement& placement : packed.plan().placements) kernels.insert(placement.kernel.name);
    }
  }
  for (const char* kernel :
       {IntegerKernels::product_name(), "integer-depthwise", "integer-arithmetic", "integer-pool", "integer-resize",
        "integer-softmax", "integer-arg-best", "quantise", "dequantise", "look-up"}) {
    CAPTURE(kernel);
    CHECK(kernels.contains(kernel));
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
