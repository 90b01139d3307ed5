// The lists of kernels and of instructions, and what the random layers reach of them.
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "backends/cpu/fused_cases.hpp"
#include "backends/cpu/indexing_cases.hpp"
#include "ingot/backends/cpu/cpu.hpp"
#include "support/catch.hpp"
#include "support/random_graphs.hpp"
#include "support/random_layers.hpp"
#include "support/random_quantised.hpp"
#include "support/run.hpp"

namespace kernel_list_test {

using namespace ingot;
using namespace testing;

namespace {

namespace cpu = detail::cpu;

template <class K>
constexpr int place_of = static_cast<int>(cpu::Kernels::Problem(K{}).index());

}  // namespace

TEST_CASE("the random layers reach every kernel in the list", "[long]") {
  std::set<int> missed;
  for (int i = 0; i < int{cpu::Kernels::Problem::size}; ++i) missed.insert(i);
  const auto reach = [&](const Graph& graph) {
    const Plan plan = cpu_plan(graph);
    for (NodeId id = 0; id < plan.graph.size(); ++id) {
      if (!plan.placements[id].runs || plan.graph[id].backend != 0) continue;
      missed.erase(cpu::Kernels::choose(Cpu<>::machine(), plan.graph, id));
    }
  };
  for (std::uint32_t seed = 0; seed < 48; ++seed) {
    for (const LayerFamily& family : layer_families()) reach(family.draw(seed).graph);
    for (const LayerFamily& family : fused::families) reach(family.draw(seed).graph);
    for (const LayerFamily& family : indexing::families) reach(family.draw(seed).graph);
    for (const QuantisedFamily& family : quantised_families()) reach(family.draw(seed).model.graph);
    reach(varied_graph(seed).graph);
  }
  // These serve open extents, and the tests of resizing reach them.
  missed.erase(place_of<cpu::Sequence>);
  missed.erase(place_of<cpu::TrueValues>);
  // These have tests of their own, which check that they are chosen.
  for (const int place : {place_of<cpu::BlockProduct>, place_of<cpu::BlockGather>, place_of<cpu::CacheAttention>,
                          place_of<cpu::AppendedSteps>, place_of<cpu::RotaryHeads>, place_of<cpu::ChainOfStages>,
                          place_of<cpu::TapsOfRing>, place_of<cpu::StepCounter>, place_of<cpu::LatestRuns>}) {
    missed.erase(place);
  }
  // Each of these two needs an instruction of its own.
  const cpu::Instruction dot = Cpu<>::machine().integer_dot();
  if (dot.k != 2) missed.erase(place_of<cpu::integer::Winograd>);
  if (!cpu::integer::SlidingDepthwise::slides(dot)) missed.erase(place_of<cpu::integer::SlidingDepthwise>);
  CHECK(missed == std::set<int>{});
}

TEST_CASE("one layout of Winograd's weights serves schedules for any image") {
  const cpu::Machine& machine = Cpu<>::machine();
  const auto shape_at = [](int side) {
    return cpu::ConvShape{1, 64, 96, 1, true, Conv2d{.kernel = 3, .padding = same}.window({1, side, side, 64})};
  };
  const cpu::WinogradLayout layout = cpu::WinogradConv::choose(machine, shape_at(20)).layout;
  REQUIRE(layout.side > 0);
  for (const int side : {7, 14, 20, 57}) {
    const cpu::WinogradPlan plan = cpu::WinogradPlan::schedule(machine, layout, shape_at(side));
    CHECK(plan.layout().point == layout.point);
    CHECK(plan.patches() == detail::divide_up(side, layout.side) * detail::divide_up(side, layout.side));
    CHECK(plan.blocks() * plan.block_patches() >= plan.patches());
  }
}

}  // namespace kernel_list_test
