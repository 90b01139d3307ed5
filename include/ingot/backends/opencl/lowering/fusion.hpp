// Finds the nodes that one kernel computes together on every device, and so in the plan.
#pragma once

#include "ingot/backend/attention_pattern.hpp"
#include "ingot/backend/fusion.hpp"
#include "ingot/backends/opencl/kernels/summation.hpp"
#include "ingot/backends/opencl/lowering/support.hpp"
#include "ingot/graph/open_extents.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// An epilogue would keep a concat, or a slice of consecutive elements, from becoming a view. The planes of a
/// recurrence are its states. Arithmetic on indices needs a kernel that computes in longs.
constexpr bool takes_head(const Graph& graph, NodeId head) {
  if (graph.is<Either>(head) || (is_index(graph[head].info.type) && !computes_in_longs(graph, head))) return false;
  if (!graph.is<Slice>(head)) return !graph.is<Concat>(head) && !graph.is<Reshape>(head) && !graph.is<Recurrence>(head);
  const Shape output = general_shape(graph, head);
  return graph.as<Slice>(head).strides(general_shape(graph, graph.input(head, 0)), output) != strides_of(output);
}

constexpr bool takes_operand(const Graph& /*graph*/, NodeId /*head*/, const Shape& /*operand*/) { return true; }

constexpr bool takes_bytes(const Graph& graph, NodeId head) {
  return is_integer_step(graph, head) || (graph.is<Quantised>(head) && graph.as<Quantised>(head).is_product());
}

/// The steps are limited by OpenCL's 1,024 bytes of kernel arguments.
INGOT_HIDDEN inline constexpr FusionRules fusion_rules{
    .max_steps = 48, .takes_head = takes_head, .takes_operand = takes_operand, .takes_bytes = takes_bytes};

/// attention → elementwise ...  ⇒  attention with an epilogue, for a chain whose head is the attention's last node
constexpr void take_epilogue(const Graph& graph, const Substitution& attention, Substitution& chain) {
  const int head_inputs = graph[attention.result].inputs.count;
  List<NodeId> inputs = attention.inputs;
  inputs.append(chain.inputs.begin() + head_inputs, chain.inputs.size() - head_inputs);
  for (EpilogueStep& step : chain.epilogue) {
    if (step.operand >= 0) step.operand += attention.inputs.size() - head_inputs;
  }
  chain.layer = attention.layer;
  chain.inputs = inputs;
  chain.name = attention.name;
}

constexpr NodeId head_of(const Graph& graph, const Substitution& chain) {
  NodeId id = chain.result;
  for (int i = chain.epilogue.size() - 1; i >= 0; --i) id = graph.input(id, chain.epilogue[i].reversed ? 1 : 0);
  return id;
}

/// Of two substitutions for one node the later holds.
constexpr List<Substitution> substitute(const Subgraph& subgraph) {
  const Graph& graph = subgraph.graph;
  List<Substitution> substitutions = fuse_epilogues(subgraph, fusion_rules);
  bool has_softmax = false;
  for (const NodeId id : subgraph.nodes) has_softmax = has_softmax || graph.is<Softmax>(id);
  if (!has_softmax) return substitutions;

  List<int> chain_from(subgraph.nodes.size(), -1);
  for (int i = 0; i < substitutions.size(); ++i) chain_from[subgraph.position[head_of(graph, substitutions[i])]] = i;
  AttentionPattern pattern(subgraph, {.bounds = true, .nan_guard = true, .shared_heads = true});
  List<Substitution> found;
  for (const NodeId id : subgraph.nodes) pattern.match(id, found);
  for (const Substitution& attention : found) {
    const auto& layer = attention.layer.as<FusedAttention>();
    const bool has_open_size = Extent::of_code(layer.key_size).is_open() || Extent::of_code(layer.value_size).is_open();
    if (has_open_size || layer.key_size > longest_plain_product) continue;
    const int chain = chain_from[subgraph.position[attention.result]];
    if (chain >= 0 && substitutions[chain].inputs.size() + attention.inputs.size() <= fusion_rules.max_steps) {
      take_epilogue(graph, attention, substitutions[chain]);
    }
    substitutions.push_back(attention);
  }
  return substitutions;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
