// All that a fusion with a kernel of its own takes: a descriptor, a kernel with its pattern, and a name in the list.
#include <cstddef>
#include <cstdint>
#include <tuple>

#include "ingot/backends/cpu/cpu.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace own_fusion_test {

using namespace ingot;
using namespace testing;

namespace {

namespace cpu = detail::cpu;

struct DoubleSum {
  static constexpr std::tuple<> attributes() { return {}; }
  static constexpr const char* kind() { return "double_sum"; }
  static constexpr int arity() { return 1; }
  static constexpr int spread_filter() { return -1; }
  static constexpr Inferred infer(InputInfos inputs) { return inputs[0]; }
  static constexpr std::int64_t flops(InputInfos /*inputs*/, const Shape& output) { return 2 * output.size(); }
  constexpr bool operator==(const DoubleSum&) const = default;
};

/// cumulative sum → cumulative sum  ⇒  one pass over each row
struct DoubleSumRows {
  using Heads = cpu::LayerSet<PrivateLayer>;

  int rows = 1;
  int length = 1;

  static constexpr void fuse(const cpu::Machine& /*machine*/, const Subgraph& subgraph, List<Substitution>& fused) {
    const Graph& graph = subgraph.graph;
    const auto is_sum = [&](NodeId id) { return subgraph.contains(id) && graph[id].layer == Layer(CumulativeSum{}); };
    for (const NodeId id : subgraph.nodes) {
      if (!is_sum(id) || !is_sum(graph.input(id, 0))) continue;
      const NodeId source = graph.input(graph.input(id, 0), 0);
      fused.push_back({.result = id, .layer = PrivateLayer::of(DoubleSum{}), .inputs = {source}});
    }
  }
  static constexpr bool takes(const cpu::Machine& /*machine*/, const Graph& graph, NodeId id) {
    return graph.as<PrivateLayer>(id).is<DoubleSum>();
  }
  static constexpr DoubleSumRows of(const cpu::Machine& /*machine*/, const Graph& graph, NodeId id) {
    return {graph.shape(id)[0], graph.shape(id)[1]};
  }

  constexpr int units() const { return rows; }
  constexpr std::int64_t cycles() const { return std::int64_t{4} * rows * length; }
  static constexpr KernelInfo info() { return {"double-sum"}; }

  template <class Arch, class P>
  static void run(P sums, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* /*scratch*/) {
    for (int row = begin; row < end; ++row) {
      float once = 0;
      float twice = 0;
      for (int i = row * sums->length; i < (row + 1) * sums->length; ++i) {
        once += call.inputs[0].as()[i];
        call.output.as()[i] = twice += once;
      }
    }
  }
};

template <class... Kernels>
using NetWith = DynamicNetwork<
    cpu::BasicCpu<cpu::InstructionList<cpu::Fma<DefaultArch>>, cpu::KernelList<Kernels...>, CpuOptions{}>>;

}  // namespace

TEST_CASE("a kernel's name in the list brings its fusion") {
  CaseBuilder builder(1);
  const NodeId once = builder.add(CumulativeSum{}, {builder.input({3, 17})});
  const Case given = builder.finish({builder.add(CumulativeSum{}, {once})});
  using Net = NetWith<cpu::RunningSums, DoubleSumRows>;
  const Plan plan = Net::make_plan(given.graph);
  CHECK(plan.steps() == 1);
  CHECK(plan.count("double_sum") == 1);
  CHECK(relative_error(run_dynamic<Net>(given), run_reference(given)) <= tolerance);
  CHECK(NetWith<cpu::RunningSums>::make_plan(given.graph).steps() == 2);
}

}  // namespace own_fusion_test
