// What all instances of a network share on a device.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ingot/backends/opencl/selection.hpp"
#include "ingot/backends/opencl/target.hpp"
#include "ingot/graph/plan.hpp"

namespace ingot::detail::opencl {

struct LoadedNode {
  std::vector<Launch> launches;       // Without their sources.
  std::vector<cl::Program> programs;  // One for each launch.
  std::optional<Choice> choice;
  cl::Memory weights;
  cl::Buffer constant;  // For a constant node that a kernel reads unpacked.
};

struct LoadedPlan {
  const Plan* plan = nullptr;
  int backend = 0;
  Target target;
  cl::CommandQueue queue = {};         // The user's, or null.
  std::vector<LoadedNode> nodes = {};  // By node.
  std::int64_t scratch_floats = 0;     // One node's at a time, since the queue is in order.

  /// Whether a node is a step of this back end.
  bool runs(NodeId id) const { return plan->placements[id].runs && plan->graph[id].backend == backend; }
  bool is_transfer(NodeId id) const { return runs(id) && plan->graph.is<Copy>(id); }
};

}  // namespace ingot::detail::opencl
