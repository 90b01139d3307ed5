// What all instances of a network share on a device.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "ingot/backends/opencl/selection.hpp"
#include "ingot/backends/opencl/target.hpp"
#include "ingot/graph/plan.hpp"

namespace ingot::detail::opencl {

struct LoadedNode {
  std::vector<LoadedLaunch> launches;  // None if a later node's kernel computes this one too.
  std::vector<NodeId> inputs;          // Those of all the nodes that its kernels compute.
  std::optional<Choice> choice;
  std::optional<std::size_t> apart;  // Its offset in the arena, if that is not the planned one.
  cl::Buffer constant;               // For a constant node that a kernel reads unpacked.
};

struct LoadedPlan {
  const Plan* plan = nullptr;
  int backend = 0;
  Target target;
  cl::CommandQueue queue = {};         // The user's, or null.
  std::vector<LoadedNode> nodes = {};  // By node.
  std::size_t arena_bytes = 0;
  std::int64_t scratch_floats = 0;  // One node's at a time, since the queue is in order.

  /// Whether a node is a step of this back end.
  bool runs(NodeId id) const { return plan->placements[id].runs && plan->graph[id].backend == backend; }
  bool is_transfer(NodeId id) const { return runs(id) && plan->graph.is<Copy>(id); }
  std::size_t planned_offset(NodeId id) const { return plan->placements[id].location.offset; }

  /// The node that a reshape or a slice is a view of.
  NodeId source_of(NodeId id) const {
    const Graph& graph = plan->graph;
    while (!plan->placements[id].runs && (graph.is<Reshape>(id) || graph.is<Slice>(id))) id = graph.input(id, 0);
    return id;
  }

  /// Whether the plan relies on a node's being computed straight into a concat.
  bool is_part_of_concat(NodeId part) const {
    const Graph& graph = plan->graph;
    for (NodeId id = part + 1; id < graph.size(); ++id) {
      if (!graph.is<Concat>(id) || plan->placements[id].runs) continue;
      for (const NodeId input : graph.inputs_of(id)) {
        if (source_of(input) == part) return true;
      }
    }
    return false;
  }

  /// Whether `next` is the step right after `id`, is its only reader, and could be set apart.
  bool only_feeds(NodeId id, NodeId next) const {
    const Graph& graph = plan->graph;
    int uses = 0;
    for (NodeId later = id + 1; later < graph.size(); ++later) {
      if (later < next && plan->placements[later].runs) return false;
      for (const NodeId input : graph.inputs_of(later)) uses += input != id ? 0 : later == next ? 1 : 2;
    }
    return uses == 1 && !is_part_of_concat(next);
  }

  /// Whether the planned places of two nodes have a byte in common.
  bool overlap(NodeId a, NodeId b) const {
    const auto end = [&](NodeId id) { return planned_offset(id) + plan->graph[id].info.bytes(); };
    return plan->memory_of(a) == backend && !nodes[source_of(a)].apart && planned_offset(a) < end(b) &&
           planned_offset(b) < end(a);
  }

  /// Gives a node a place of its own after all others.
  void set_apart(NodeId id) {
    nodes[id].apart = arena_bytes;
    arena_bytes += round_up(plan->graph[id].info.bytes(), device_alignment);
  }
};

}  // namespace ingot::detail::opencl
