// Finds the work on indices and conditions that is better left to the host than given to a device.
#pragma once

#include <span>

#include "ingot/backend/backend.hpp"
#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether a node has only indices and conditions, or only fills or picks a tensor.
constexpr bool is_bookkeeping(const Graph& graph, NodeId id) {
  const auto counts = [&graph](NodeId tensor) {
    const ElementType type = graph[tensor].info.type;
    return type == ElementType::i32 || type == ElementType::i64 || type == ElementType::boolean;
  };
  bool only_counts = counts(id);
  for (const NodeId input : graph.inputs_of(id)) only_counts = only_counts && counts(input);
  return only_counts || graph[id].inputs.count == 0 || graph.is<Either>(id);
}

/// The bookkeeping that a device has taken, though it needs nothing from there and the host reads its result: a loop's
/// counter, a branch's condition, or a state such as the length of a cache. On the device it would cost two copies and
/// a wait.
constexpr List<NodeId> host_bookkeeping(const Editor& editor, std::span<const BackendTable> backends) {
  const Graph& graph = editor.graph;
  const auto on_device = [&](NodeId id) { return graph[id].backend >= 0 && backends[graph[id].backend].on_device; };
  List<bool> needs_device(graph.size(), false);
  for (const NodeId id : editor.order) {
    if (!on_device(id)) continue;
    needs_device[id] = !graph.is<Reshape>(id) && !is_bookkeeping(graph, id);
    for (const NodeId input : graph.inputs_of(id)) needs_device[id] = needs_device[id] || needs_device[input];
  }
  List<NodeId> found;
  List<bool> is_read_by_host(graph.size(), false);
  for (const Port& output : graph.outputs) is_read_by_host[output.node] |= output.role != PortRole::plain;
  for (int i = editor.order.size() - 1; i >= 0; --i) {
    const NodeId id = editor.order[i];
    if (on_device(id) && (needs_device[id] || !is_read_by_host[id])) continue;
    if (on_device(id)) found.push_back(id);
    for (const NodeId input : graph.inputs_of(id)) is_read_by_host[input] = true;
  }
  return found;
}

}  // namespace ingot::inline INGOT_ABI::detail
