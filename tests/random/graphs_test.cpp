// Seeded graphs, optimised on the CPU, against the unoptimised reference.
#include <set>
#include <string>

#include "ingot/backends/cpu/runtime/thread_pool.hpp"
#include "support/catch.hpp"
#include "support/many_workers.hpp"
#include "support/random_graphs.hpp"
#include "support/random_quantised.hpp"
#include "support/run.hpp"

namespace graphs_test {

using namespace ingot;
using namespace testing;

namespace {

/// The kernels of a plan, and the ways in which its tensors share memory.
void note_features(const Plan& plan, std::set<std::string>& features) {
  const Graph& graph = plan.graph;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].backend < 0) continue;
    const Placement& placement = plan.placements[id];
    features.insert(placement.runs ? placement.kernel.name : std::string("view ") + kind_of(graph[id].layer));
    for (const NodeId input : graph.inputs_of(id)) {
      const Location& source = plan.placements[input].location;
      if (placement.runs && source.storage == Storage::arena && placement.location.storage == Storage::arena &&
          source.offset == placement.location.offset) {
        features.insert(std::string("in place ") + kind_of(graph[id].layer));
      }
    }
  }
}

}  // namespace

TEST_CASE("varied graphs give the reference's result, on any number of threads", "[random]") {
  ThreadPool three(3);
  ManyWorkers many;
  std::set<std::string> features;
  for (const std::uint32_t seed : seeds(500)) {
    const Case given = varied_graph(seed);
    const Plan plan = cpu_plan(given.graph);
    INFO("seed " << seed << "\n" << table_of(plan));
    note_features(plan, features);
    const Outputs serial = run_cpu(given);
    CHECK(relative_error(serial, run_reference(given)) <= tolerance);
    CHECK(relative_error(run_cpu(given, {}, seed % 2 == 0 ? ExecutorRef(three) : ExecutorRef(many)), serial) == 0);
  }
  for (const char* feature :
       {"expand-depthwise-project", "expand-depthwise", "depthwise-project", "attention", "winograd4", "recurrent",
        "view reshape", "view slice", "view concat", "in place conv2d", "in place softmax", "in place add"}) {
    CAPTURE(feature);
    CHECK(features.contains(feature));
  }
}

TEST_CASE("graphs of 8-bit layers give the reference's bytes", "[random]") {
  for (const std::uint32_t seed : seeds(200)) {
    const auto [model, inputs] = random_quantised_graph(seed);
    INFO("seed " << seed << "\n" << table_of(cpu_plan(model.graph)));
    CHECK(differing_bytes(run_cpu(model, inputs), run_reference(model, inputs)) == 0);
  }
}

}  // namespace graphs_test
