// The example networks: their weights, their memory plans and their results.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>

#include "ingot/ingot.hpp"
#include "models/fashion_net.hpp"
#include "models/mobilenet_v2.hpp"
#include "models/resnet.hpp"
#include "models/seeded_weights.hpp"
#include "support/catch.hpp"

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

template <class Net>
Eigen::MatrixXf run_on_noise(Net net) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  for (float& value : net.input(0)) value = normal(random);
  net.run();
  return net.output(0).matrix();
}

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
    const ArenaSize arena = DynamicNetwork<Cpu<>>::make_plan(record(model.build)).arena;
    CAPTURE(model.name, arena.bytes, arena.peak_live_bytes);
    CHECK(arena.peak_live_bytes > 0);
    CHECK(arena.bytes >= arena.peak_live_bytes);
    CHECK(10 * arena.bytes <= 11 * arena.peak_live_bytes);
  }
}

TEST_CASE("the example networks run wholly on the CPU back end, with batch norm and activations fused") {
  for (const Model& model : example_models) {
    const Plan plan = DynamicNetwork<Cpu<>>::make_plan(record(model.build));
    CAPTURE(model.name);
    CHECK(plan.steps_on(Cpu<>::name) == plan.steps());
    for (const char* kind : {"batch_norm", "relu", "clamp", "add", "add+relu"}) CHECK(plan.count(kind) == 0);
  }
}

TEST_CASE("the optimised example networks agree with the reference on the graph as recorded") {
  for (const auto build :
       {models::fashion_net, models::resnet18<2, 35>, models::resnet50<1, 33>, models::mobilenet_v2<1, 67>}) {
    const Graph graph = record(build);
    const Weights weights = models::seeded_weights(graph);
    using Oracle = DynamicNetwork<Reference>;
    const Eigen::MatrixXf expected =
        run_on_noise(Oracle(Oracle::prepare(graph, weights, PlanOptions{.optimize = false})));
    const Eigen::MatrixXf actual = run_on_noise(DynamicNetwork<Cpu<>>(graph, weights));
    const float largest = expected.cwiseAbs().maxCoeff();
    CAPTURE(graph.size());
    CHECK(largest > 0.1F);
    CHECK(largest < 100.0F);
    CHECK(((actual - expected).array().abs() <= 1e-4F * largest).all());
  }
}
