// Which of a plan's f32 tensors are stored as halves on the device.
#pragma once

#include <vector>

#include "ingot/backends/opencl/lowering/support.hpp"
#include "ingot/backends/opencl/tuning/configuration.hpp"
#include "ingot/graph/plan.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// Whether a node makes or casts numbers that a half may not hold, or truncates reals that it could round up.
constexpr bool needs_floats(const Graph& graph, NodeId id) {
  if (!graph.is<Cast>(id)) return graph.is<Iota>(id) || graph.is<Fill>(id);
  return is_index(graph[graph.input(id, 0)].info.type) || is_integer(graph[id].info.type);
}

/// By node. Halves take the front of the place that was planned for floats. So a tensor stays f32 if it crosses to or
/// from the host or integers, is a part of another, or shares its place or a choice with one that stays f32.
inline std::vector<ElementType> storage_types(const Plan& plan, int backend, Precision precision) {
  const Graph& graph = plan.graph;
  std::vector<ElementType> types(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const ElementType type = graph[id].info.type;
    const bool is_halved = precision == Precision::f16 && type == ElementType::f32 && plan.memory_of(id) == backend;
    types[id] = is_halved && !graph[id].constant && !needs_floats(graph, id) ? ElementType::f16 : type;
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    // An angle may be thousands of turns, of which a half would keep no fraction.
    const bool is_periodic =
        graph[id].layer == Layer(Elementwise{Op::sin}) || graph[id].layer == Layer(Elementwise{Op::cos});
    if (graph[id].backend == backend && is_periodic) types[graph.input(id, 0)] = ElementType::f32;
    // A mask is often far below the lowest half, and a query that saw nothing but minus infinity would give NaN.
    if (graph[id].backend != backend || !graph.is<FusedAttention>(id) || !graph.as<FusedAttention>(id).masked) continue;
    types[graph.input(id, graph.as<FusedAttention>(id).arity() - 1)] = ElementType::f32;
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (graph[id].constant || graph[id].backend != backend) continue;
      const Placement& placement = plan.placements[id];
      const bool stays = graph.is<Copy>(id) || needs_floats(graph, id) || (!placement.runs && !graph.is<Reshape>(id));
      for (const NodeId input : graph.inputs_of(id)) {
        const bool shares =
            !placement.runs || graph.is<Either>(id) ||
            (plan.memory_of(input) == backend && plan.placements[input].location.offset == placement.location.offset);
        if (!stays && (!shares || types[id] == types[input])) continue;
        for (const NodeId kept : {id, input}) {
          changed = changed || types[kept] != graph[kept].info.type;
          types[kept] = graph[kept].info.type;
        }
      }
    }
  }
  return types;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
