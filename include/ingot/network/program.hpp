// The immutable half of a network: its plan, kernels and packed weights.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ingot/graph/backend.hpp"
#include "ingot/network/constants.hpp"

namespace ingot::detail {

/// The run-time side of one back end.
struct LoadedBackend {
  std::unique_ptr<DeviceProgram> device;
  ExecutorRef (*executor)(ExecutorRef passed) = [](ExecutorRef passed) { return passed; };
};

struct Program {
  std::shared_ptr<const Plan> plan;
  std::vector<LoadedBackend> backends;
  std::vector<Kernel> kernels;        ///< By node. Empty for nodes that run no kernel on the host.
  std::vector<TensorData> constants;  ///< By node: those that a host kernel reads as they are.

  /// Folds the constants and prepares each step, with `prepare[id]` for each constant and each step on the host.
  void load(const Weights& weights, std::span<const PrepareKernel> prepare) {
    const Graph& graph = plan->graph;
    kernels.resize(graph.size());
    constants.resize(graph.size());
    ConstantFolder folder(graph, weights);
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (graph[id].constant) folder.evaluate(id, prepare[id]);
      if (!plan->placements[id].runs) continue;
      const std::vector<TensorData> inputs = folder.take_inputs(id);
      if (DeviceProgram* device = backends[graph[id].backend].device.get()) {
        if (!graph.is<Copy>(id)) device->add(id, inputs);
        continue;
      }
      kernels[id] = prepare[id](graph, id, inputs);
      for (int i = 0; i < graph[id].inputs.count; ++i) {
        if (!has_bit(kernels[id].packed_inputs, i)) constants[graph.input(id, i)] = inputs[i];
      }
    }
    for (const LoadedBackend& backend : backends) {
      if (backend.device) backend.device->seal();
    }
  }
};

}  // namespace ingot::detail
