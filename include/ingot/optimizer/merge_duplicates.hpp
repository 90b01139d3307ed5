// f(x), f(x)  ⇒  one f(x)
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Equal for nodes that `same_definition` accepts.
constexpr unsigned definition_hash(const Graph& graph, const Node& node) {
  auto hash = static_cast<unsigned>(node.layer.index());
  const NodeId* inputs = graph.edges.begin() + node.inputs.first;
  for (int i = 0; i < node.inputs.count; ++i) hash = hash * 1000003U + static_cast<unsigned>(inputs[i]);
  if (node.inputs.count > 0) return hash;
  if (const Fill* fill = node.layer.get_if<Fill>()) {
    return hash + static_cast<unsigned>(std::bit_cast<std::uint64_t>(fill->value) % 4294967291U);
  }
  if (const Iota* iota = node.layer.get_if<Iota>()) return hash + static_cast<unsigned>(iota->count.code);
  if (const Extents* extents = node.layer.get_if<Extents>())
    return hash + static_cast<unsigned>(extents->values.extents[0]);
  const char* name = graph.chars.begin() + node.name.first;
  for (const char* end = name + node.name.count; name != end; ++name) hash = hash * 31U + static_cast<unsigned>(*name);
  return hash;
}

constexpr bool same_definition(const Graph& graph, NodeId a, NodeId b) {
  return graph[a].layer == graph[b].layer && std::ranges::equal(graph.inputs_of(a), graph.inputs_of(b)) &&
         graph[a].guard == graph[b].guard && !is_control(graph[a].layer) && !graph.is<Input>(a) &&
         (!graph.is<Weight>(a) || graph.name(a) == graph.name(b));
}

constexpr void merge_duplicates(Editor& editor) {
  // Nodes that differ only in attributes share a bucket. To miss a twin among thousands costs less than to seek it.
  constexpr int most_comparisons = 64;
  const int size = editor.graph.size();
  List<NodeId> buckets(size + 1, -1);
  List<NodeId> next(size, -1);
  List<unsigned> hashes(size, 0);
  editor.apply([&](Editor& edit, NodeId id) {
    const unsigned hash = hashes[id] = definition_hash(edit.graph, edit.graph[id]);
    NodeId& bucket = buckets[static_cast<int>(hash % static_cast<unsigned>(size + 1))];
    for (int other = bucket, left = most_comparisons; other >= 0 && left > 0; other = next[other], --left) {
      if (hashes[other] == hash && same_definition(edit.graph, id, other)) return edit.replace(id, other);
    }
    next[id] = bucket;
    bucket = id;
  });
}

}  // namespace ingot::inline INGOT_ABI::detail
