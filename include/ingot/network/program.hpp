// The immutable half of a network: its plan, kernels and packed weights.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ingot/backend/backend.hpp"
#include "ingot/network/resizer.hpp"
#include "ingot/network/weights/constants.hpp"
#include "ingot/network/weights/finite_filters.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The run-time side of one back end.
struct LoadedBackend {
  std::unique_ptr<DeviceProgram> device;
  ExecutorRef (*executor)(ExecutorRef passed) = [](ExecutorRef passed) { return passed; };
};

/// What prepares each node with run-time extents, given what does for each back end. The last takes the constants.
inline std::vector<PrepareKernel> dynamic_kernels(const Graph& graph, std::span<const PrepareKernel> by_backend) {
  std::vector<PrepareKernel> by_node;
  for (const Node& node : graph.nodes) {
    by_node.push_back(node.backend >= 0 ? by_backend[node.backend] : by_backend.back());
  }
  return by_node;
}

struct Program;
struct RunMemory;

/// Runs all steps of a plan with no table. If one fails, it sets `refuser` to that node.
using DirectFunction = Status (*)(const RunMemory& memory, NodeId& refuser);

/// What only an open plan needs.
struct OpenSupport {
  std::unique_ptr<Resizer> (*make_resizer)(const Program& program, const RunLimits& limits) = nullptr;
  /// By kind of layer: the reference back end's kernel, for extents that a node's own does not take.
  std::array<Status (*)(const KernelCall&), Layer::size> fallbacks = {};
};

struct Program {
  std::shared_ptr<const Plan> plan;
  const OpenSupport* open = nullptr;
  DirectFunction run_directly = nullptr;
  std::vector<LoadedBackend> backends;
  std::vector<Kernel> kernels;  ///< By node. Empty for nodes that run no kernel on the host.
  std::vector<std::shared_ptr<const TensorData>> constants;  ///< By node: those that a host kernel reads as they are.
  List<void*> constant_data;                                 ///< Their values, or null.

  /// Folds the constants and prepares each step, with `prepare[id]` for each constant and each step on the host.
  /// `store` may be null. Returns what is wrong with the weights, or an empty string.
  [[gnu::cold]] std::string load(Weights weights, std::span<const PrepareKernel> prepare, WeightStore* store) {
    const Graph& graph = plan->graph;
    kernels = std::vector<Kernel>(graph.size());
    constants = std::vector<std::shared_ptr<const TensorData>>(graph.size());
    constant_data = List<void*>(graph.size(), nullptr);
    ConstantFolder folder(graph);
    std::vector<PackedForm> forms(graph.size());
    if (std::string reason = folder.take(weights); !reason.empty()) return reason;
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (graph[id].constant) {
        if (std::string reason = folder.evaluate(id, prepare[id]); !reason.empty()) return reason;
      }
      if (!plan->placements[id].runs) continue;
      const std::vector<TensorData> inputs = folder.take_inputs(id);
      if (std::string reason = quantisation_refusal(graph, id, inputs); !reason.empty()) return reason;
      if (std::string reason = filter_refusal(graph, id, inputs); !reason.empty()) return reason;
      if (DeviceProgram* device = backends[graph[id].backend].device.get()) {
        if (!graph.is<Copy>(id)) device->add(id, inputs);
        continue;
      }
      kernels[id] = prepare[id](graph, id, {inputs, store, inputs.size() > 1 ? &forms[graph.input(id, 1)] : nullptr});
      for (int i = 0; i < graph[id].inputs.count; ++i) {
        inputs[i].drop_pages();
        std::shared_ptr<const TensorData>& kept = constants[graph.input(id, i)];
        if (!inputs[i] || kept || has_bit(kernels[id].packed_inputs, i)) continue;
        const TensorData own = inputs[i].apart_from_file();
        kept = store != nullptr ? store->kept(own) : std::make_shared<const TensorData>(own);
        constant_data[graph.input(id, i)] = const_cast<void*>(kept->ref().data);
      }
    }
    for (const LoadedBackend& backend : backends) {
      if (backend.device) backend.device->seal();
    }
    return {};
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
