// Finds the steps of a loaded plan whose launches can be merged into one, and builds that.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "ingot/backends/opencl/device/loaded_plan.hpp"
#include "ingot/backends/opencl/lowering/merging.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

constexpr bool attends(const Graph& graph, NodeId id) {
  return graph.is<CachedAttention>(id) || graph.is<FusedAttention>(id);
}

/// Follows the steps as they are lowered, so that a product can be given a configuration that lets it join a run.
struct GrowingRun {
  int phases = 0;  // 0 if the next step could join none.
  int items = 0;

  void follow(bool starts, const LaunchPlan& plan, const Limits& limits) {
    if (!starts && phases == 0) return;
    if (starts) *this = {0, plan.launches[0].items};
    const bool fits = std::ranges::all_of(plan.launches, [&](const Launch& launch) {
      return launch.phase && launch.items == items && launch.phase->groups <= limits.compute_units;
    });
    phases += static_cast<int>(plan.launches.size());
    if (!fits || phases >= most_phases) phases = 0;
  }
};

/// A node's launches that are phases. None if it always has another launch too.
inline std::vector<const Launch*> phases_of(const LoadedNode& node) {
  std::vector<const Launch*> phases;
  for (const LoadedLaunch& loaded : node.launches) {
    if (loaded.launch.phase) {
      phases.push_back(&loaded.launch);
    } else if (loaded.launch.groups.least() > 0) {
      return {};
    }
  }
  return phases;
}

/// Whether these can be one launch, and are so small that their enqueueing takes longer than their work.
inline bool suit_merging(const std::vector<const Launch*>& phases, const Limits& limits) {
  constexpr std::size_t most_arguments = 100;  // Each takes 8 of the 1,024 bytes that OpenCL allows.
  std::size_t arguments = 0;
  int groups = 0;
  int most_per_unit = small_groups;
  for (const Launch* launch : phases) {
    if (launch->items != phases[0]->items) return false;
    arguments += launch->arguments.size();
    groups = std::max(groups, launch->phase->groups);
    most_per_unit = std::min(most_per_unit, launch->phase->most_per_unit);
  }
  return phases.size() <= most_phases && arguments <= most_arguments && groups <= most_per_unit * limits.compute_units;
}

/// A run goes from one attention to the next, so that the layers of a transformer share one program. Other networks
/// would need many, and take too long to build.
inline void merge_runs(LoadedPlan& loaded) {
  const Graph& graph = loaded.plan->graph;
  for (NodeId first = 0; first < graph.size(); ++first) {
    if (!attends(graph, first)) continue;
    std::vector<NodeId> nodes;
    std::vector<const Launch*> phases;
    for (NodeId id = first; id < graph.size(); ++id) {
      if (!loaded.plan->placements[id].runs) continue;
      std::vector<const Launch*> longer = phases_of(loaded.nodes[id]);
      if (longer.empty() || (id > first && attends(graph, id)) || graph[id].guard != graph[first].guard) break;
      longer.insert(longer.begin(), phases.begin(), phases.end());
      if (!suit_merging(longer, loaded.target.limits)) break;
      phases = longer;
      nodes.push_back(id);
    }
    if (phases.size() > 2) loaded.merged.push_back({nodes, loaded.target.load(merged_launch(phases))});
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
