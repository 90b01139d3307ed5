// The immutable half of a network on an OpenCL device: its built programs and its weights.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ingot/backends/opencl/instance.hpp"
#include "ingot/backends/opencl/lowering.hpp"
#include "ingot/backends/opencl/open.hpp"
#include "ingot/backends/opencl/recipes/product.hpp"
#include "ingot/backends/opencl/selection.hpp"
#include "ingot/graph/device.hpp"

namespace ingot::detail::opencl {

class Program final : public DeviceProgram {
 public:
  Program(const Plan& plan, int backend, const Options& options)
      : loaded_{.plan = &plan, .backend = backend, .target = open_target(options), .queue = options.queue},
        tuning_(open_tuning_file(options)),
        forced_(options.configuration) {
    if (forced_) {
      const std::string_view reason = malformation(Operation::convolution, *forced_);
      if (!reason.empty()) fail("the configuration " + to_string(*forced_) + " is not legal: " + std::string(reason));
    }
    loaded_.nodes.resize(plan.graph.size());
  }

  void add(NodeId id, Constants constants) override {
    const Graph& graph = loaded_.plan->graph;
    Target& target = loaded_.target;
    LoadedNode& node = loaded_.nodes[id];
    Recipe recipe;
    if (const std::optional<Problem> problem = problem_of(graph, id)) {
      node.choice = choose(*problem);
      recipe = product_recipe(*problem, node.choice->configuration, target.limits, chain_of(graph, id),
                              constants[1].ref().as());
    } else {
      recipe = untuned_recipe(graph, id, constants, target.limits);
    }
    node.weights = target.upload_weights(recipe);
    loaded_.scratch_floats = std::max(loaded_.scratch_floats, recipe.scratch_floats);
    for (Launch& launch : recipe.launches) {
      for (const Argument argument : launch.arguments) {
        if (argument.kind == Argument::Kind::input) upload(graph.input(id, argument.index), constants[argument.index]);
      }
      node.programs.push_back(target.programs.get(std::exchange(launch.source, {})));
    }
    node.launches = std::move(recipe.launches);
  }

  void seal() override {}

  std::unique_ptr<DeviceInstance> instantiate() const override { return std::make_unique<Instance>(loaded_); }

 private:
  Choice choose(const Problem& problem) const {
    const Target& target = loaded_.target;
    if (forced_ && illegality(problem, *forced_, target.limits).empty()) return {*forced_, Origin::options};
    return choose_configuration(problem, target.name, target.identity, target.limits, tuning_);
  }

  /// Puts a constant that a kernel reads as it is on the device, once.
  void upload(NodeId id, const TensorData& values) {
    cl::Buffer& buffer = loaded_.nodes[id].constant;
    if (!values || buffer() != nullptr) return;
    buffer = loaded_.target.allocate(values.bytes().size(), "weights", values.bytes().data());
  }

  LoadedPlan loaded_;
  TuningFile tuning_;
  std::optional<Configuration> forced_;
};

}  // namespace ingot::detail::opencl
