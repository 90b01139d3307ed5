// What all instances of a network share on a device.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "ingot/backends/opencl/device/target.hpp"
#include "ingot/backends/opencl/tuning/selection.hpp"
#include "ingot/graph/plan.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

struct LoadedNode {
  std::vector<LoadedLaunch> launches;  // None if a later node's kernel computes this one too.
  std::vector<NodeId> inputs;          // Those of all the nodes that its kernels compute.
  std::optional<Choice> choice;
  std::optional<std::size_t> apart;  // Its offset in the arena, if that is not the planned one.
  cl::Buffer constant;               // For a constant node that a kernel reads unpacked.
  int uses = 0;                      // As an input of other nodes.
  bool is_part_of_concat = false;    // The plan relies on its being computed straight into one.
  bool sets_status = false;          // Its kernel checks its data.
  Amount scratch_floats = 0;
  std::vector<int> formulas;  // All that its launches need, in order.
};

/// Steps in a row, and the one launch that stands for theirs on the runs on which all of those are phases.
struct MergedRun {
  std::vector<NodeId> nodes;
  LoadedLaunch launch;
};

struct LoadedPlan {
  const Plan* plan = nullptr;
  int backend = 0;
  Target target;
  cl::CommandQueue queue = {};         // The user's, or null.
  std::vector<LoadedNode> nodes = {};  // By node.
  FormulaPool formulas = {};           // The plan's, and then those that lowering has added.
  std::size_t arena_bytes = 0;
  std::vector<MergedRun> merged = {};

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

  /// Makes `nodes`, with what the plan tells of each.
  void survey_nodes() {
    const Graph& graph = plan->graph;
    nodes.resize(graph.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
      for (const NodeId input : graph.inputs_of(id)) {
        ++nodes[input].uses;
        if (graph.is<Concat>(id) && !plan->placements[id].runs) nodes[source_of(input)].is_part_of_concat = true;
      }
    }
  }

  /// A plan that the compiler made keeps only the list, to which nothing could be added. No two in it are equal, so
  /// each gets its old index.
  void copy_formulas() {
    for (const Formula& formula : plan->graph.open.formulas) {
      if (formula.kind == FormulaKind::symbol) {
        formulas.symbol(formula.least, formula.most, formula.typical);
      } else if (formula.kind == FormulaKind::number) {
        formulas.number(formula.least);
      } else {
        formulas.operation(formula.kind, formula.a, formula.b, formula.c);
      }
    }
  }

  /// Sets a node's `formulas`, once it has its launches.
  void find_formulas(LoadedNode& node) const {
    std::set<int> found;
    std::vector<Extent> waiting{node.scratch_floats};
    for (const LoadedLaunch& loaded : node.launches) {
      waiting.insert(waiting.end(), loaded.launch.open.begin(), loaded.launch.open.end());
      waiting.push_back(loaded.launch.groups);
      for (const Argument& argument : loaded.launch.arguments) waiting.push_back(argument.offset);
    }
    while (!waiting.empty()) {
      const Extent extent = waiting.back();
      waiting.pop_back();
      if (extent.is_open() && found.insert(extent.formula()).second)
        waiting.insert(waiting.end(), {formulas[extent].a, formulas[extent].b, formulas[extent].c});
    }
    node.formulas.assign(found.begin(), found.end());
  }

  /// Whether `next` is the step right after `id`, is its only reader, and could be set apart.
  bool only_feeds(NodeId id, NodeId next) const {
    for (NodeId between = id + 1; between < next; ++between) {
      if (plan->placements[between].runs) return false;
    }
    return nodes[id].uses == 1 && std::ranges::count(plan->graph.inputs_of(next), id) == 1 &&
           !nodes[next].is_part_of_concat;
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

}  // namespace ingot::inline INGOT_ABI::detail::opencl
