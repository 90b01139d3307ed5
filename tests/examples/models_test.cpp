// The example networks: their weights, their memory plans and their results.
#include <algorithm>
#include <cstddef>
#include <string_view>

#include "models/fashion_net.hpp"
#include "models/mobilenet_v2.hpp"
#include "models/resnet.hpp"
#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

using namespace ingot;

namespace {

struct Model {
  const char* name;
  void (*build)(Builder&);
  std::size_t parameters;  // As PyTorch counts them, without batch norm's statistics.
};

constexpr Model example_models[] = {{"fashion_net", models::fashion_net, 73'082},
                                    {"resnet18", models::resnet18<>, 11'689'512},
                                    {"resnet34", models::resnet34<>, 21'797'672},
                                    {"resnet50", models::resnet50<>, 25'557'032},
                                    {"mobilenet_v2", models::mobilenet_v2<>, 3'504'872}};

}  // namespace

TEST_CASE("the example networks have as many parameters as PyTorch's") {
  for (const Model& model : example_models) {
    const Graph graph = record(model.build);
    std::size_t parameters = 0;
    for (NodeId id = 0; id < graph.size(); ++id) {
      const bool is_statistic = graph.name(id).find(".running_") != std::string_view::npos;
      if (graph.is<Weight>(id) && !is_statistic) parameters += graph[id].info.size();
    }
    CAPTURE(model.name);
    CHECK(parameters == model.parameters);
  }
}

TEST_CASE("the arena of each example network is within 10% of its largest live set") {
  for (const Model& model : example_models) {
    const ArenaSize arena = testing::cpu_plan(record(model.build)).arena;
    CAPTURE(model.name, arena.bytes, arena.peak_live_bytes);
    CHECK(arena.peak_live_bytes > 0);
    CHECK(arena.bytes >= arena.peak_live_bytes);
    CHECK(10 * arena.bytes <= 11 * arena.peak_live_bytes);
  }
}

TEST_CASE("the example networks run wholly on the CPU back end, with batch norm and activations fused") {
  for (const Model& model : example_models) {
    const Plan plan = testing::cpu_plan(record(model.build));
    CAPTURE(model.name);
    CHECK(plan.steps_on("cpu") == plan.steps());
    for (const char* kind : {"batch_norm", "relu", "clamp", "add", "add+relu"}) CHECK(plan.count(kind) == 0);
  }
}

TEST_CASE("the optimised example networks agree with the reference on the graph as recorded") {
  for (const auto build :
       {models::fashion_net, models::resnet18<2, 35>, models::resnet50<1, 33>, models::mobilenet_v2<1, 67>}) {
    const testing::Case given = testing::case_of(record(build));
    const testing::Outputs expected = testing::run_reference(given);
    CAPTURE(given.graph.size());
    CHECK(testing::relative_error(testing::run_cpu(given), expected) <= testing::tolerance);
    // The seeded weights neither fade nor grow with depth.
    const float largest = std::ranges::max(expected[0]);
    CHECK(largest > 0.1F);
    CHECK(largest < 100.0F);
  }
}
