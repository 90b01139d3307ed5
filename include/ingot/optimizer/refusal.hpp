// Why a graph cannot be planned, or its plan cannot be given memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "ingot/graph/plan.hpp"
#include "ingot/tensor/limits.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Empty, or a sentence. A graph that passes is so small that no sum of its tensors' bytes can overflow.
constexpr Name graph_refusal(const Graph& graph) {
  static_assert(max_nodes == 1'000'000);
  if (graph.outputs.empty()) return "the graph has no output; mark one with output()";
  if (graph.size() > max_nodes) return "the graph has more than the limit of 1,000,000 nodes";
  for (int i = graph.output_count(); i < graph.outputs.size(); ++i) {
    if (!graph.outputs[i].awaits_update) continue;
    return Name("the state '") + graph.text(graph.outputs[i].name) + "' is never updated; give update() its next value";
  }
  List<std::string_view> names;
  for (int i = 0; i < graph.input_count(); ++i) {
    if (graph.inputs[i].name.count > 0) names.push_back(graph.text(graph.inputs[i].name));
  }
  std::sort(names.begin(), names.end(), Ascending());
  const std::string_view* twin = std::adjacent_find(names.begin(), names.end());
  if (twin != names.end()) return Name("two inputs are named '") + *twin + "'";
  return {};
}

/// Null, or a sentence. Planning allocates no tensor, so a plan that is refused can still be printed.
constexpr const char* memory_refusal(const Plan& plan) {
  static_assert(max_arena_bytes == std::int64_t{64} << 30);
  const auto passes = [](std::uint64_t bytes) { return bytes > std::uint64_t{max_arena_bytes}; };
  if (passes(plan.arena.bytes)) return "the network's arena is larger than the limit of 64 GiB";
  for (const PlannedBackend& backend : plan.backends) {
    if (passes(backend.arena.bytes)) return "the network's arena on a device is larger than the limit of 64 GiB";
  }
  if constexpr (sizeof(std::size_t) < sizeof(std::uint64_t)) {  // The plan's own sums may have wrapped.
    std::uint64_t total = 0;
    for (NodeId id = 0; id < plan.graph.size(); ++id) {
      const TensorInfo& info = plan.graph[id].info;
      const std::uint64_t own = info.size() * std::uint64_t{size_of(info.type)};
      total += std::max<std::uint64_t>(own, plan.placements[id].bytes) + plan.placements[id].kernel.scratch_bytes;
    }
    if (total >> 31 != 0) return "the network's tensors are together larger than the limit of 2 GiB on a 32-bit target";
  }
  std::uint64_t port_bytes = 0;
  for (const List<Port>* ports : {&plan.graph.inputs, &plan.graph.outputs}) {
    for (const Port& port : *ports) port_bytes += plan.placements[port.node].bytes;
  }
  return passes(port_bytes) ? "the network's inputs and outputs are larger than the limit of 64 GiB" : nullptr;
}

}  // namespace ingot::inline INGOT_ABI::detail
