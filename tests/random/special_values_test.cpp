// Where a NaN or an infinity in an input goes, as docs/accuracy.md states it.
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "backends/cpu/fused_cases.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "support/catch.hpp"
#include "support/linked_cpu.hpp"
#include "support/random_graphs.hpp"
#include "support/random_layers.hpp"
#include "support/run.hpp"

namespace special_values_test {

using namespace ingot;
using namespace testing;

namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

/// Whether the CPU may give NaN where the reference gives something else.
bool may_spread(const Graph& graph, float value) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const bool is_product = graph.is<Reduce>(id) && graph.as<Reduce>(id).reduction == Reduction::product;
    if (std::isinf(value) && is_product) return true;
  }
  return false;
}

/// Puts `value` somewhere in an input. Returns whether it reached an output.
bool check_special_value(Case given, float value, std::uint32_t seed) {
  if (given.inputs.empty()) return false;
  Random random(seed);
  Floats& input = given.inputs[random.between(0, static_cast<int>(given.inputs.size()) - 1)];
  input[random.between(0, static_cast<int>(input.size()) - 1)] = value;
  const Outputs actual = run_cpu(given);
  Outputs expected = run_reference(given);
  const bool spreads = may_spread(given.graph, value);
  bool reached = false;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    for (std::size_t at = 0; at < expected[i].size(); ++at) {
      reached = reached || !std::isfinite(expected[i][at]);
      if (spreads && std::isnan(actual[i][at])) expected[i][at] = not_a_number;
    }
  }
  INFO("seed " << seed << ", value " << value << "\n" << table_of(cpu_plan(given.graph)));
  CHECK(relative_error(actual, expected) <= tolerance);
  return reached;
}

}  // namespace

TEST_CASE("each kernel treats NaN and infinity as the reference does", "[random]") {
  std::vector<LayerFamily> families(layer_families().begin(), layer_families().end());
  families.insert(families.end(), fused::families.begin(), fused::families.end());
  for (const LayerFamily& family : families) {
    CAPTURE(family.name);
    constexpr float values[] = {not_a_number, infinity, -infinity};
    int reached = 0;
    for (const std::uint32_t seed : seeds(18))
      reached += check_special_value(family.draw(seed), values[seed % 3], seed);
    CHECK(reached > 0);
  }
}

TEST_CASE("an infinite first state gives a recurrent layer the reference's results", "[random]") {
  for (const std::uint32_t seed : seeds(60)) {
    CaseBuilder builder(seed);
    const Recurrence layer{.cell = std::array{Cell::gru_reset_after, Cell::lstm, Cell::rnn}[seed % 3]};
    const int units = builder.between(1, 40);
    const int batch = builder.between(1, 4);
    std::vector<NodeId> from{builder.constant({3, batch, layer.gates() * units}),
                             builder.constant({layer.gates() * units, units}, -0.2F, 0.2F),
                             builder.input({layer.states(), batch, units})};
    if (layer.has_extra()) from.push_back(builder.constant({units}));
    check_special_value(builder.finish({builder.graph().add(layer, from)}), seed % 2 == 0 ? infinity : -infinity, seed);
  }
}

TEST_CASE("a NaN in a graph's input goes where it goes in the reference", "[random]") {
  int reached = 0;
  for (const std::uint32_t seed : seeds(100)) reached += check_special_value(varied_graph(seed), not_a_number, seed);
  CHECK(reached > 50);
}

TEST_CASE("a NaN stays in a state until that is reset") {
  Graph graph;
  const NodeId x = graph.add_input({});
  const NodeId total = graph.add_input({}, "total");
  const NodeId sum = graph.add(Elementwise{Op::add}, {total, x});
  graph.add_output(sum);
  graph.add_state(total, sum);
  DynamicNetwork<LinkedCpu> network(graph);
  const auto after = [&](float value) {
    *network.input(0).data() = value;
    REQUIRE(network.run() == Status::ok);
    return *network.output(0).data();
  };
  CHECK(std::isnan(after(not_a_number)));
  CHECK(std::isnan(after(1)));
  network.reset_state();
  CHECK(after(1) == 1);
}

}  // namespace special_values_test
