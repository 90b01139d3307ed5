// Finds the nodes that one float kernel computes together.
#pragma once

#include "ingot/backend/attention_pattern.hpp"
#include "ingot/backend/fusion.hpp"
#include "ingot/backends/cpu/fusion/fuse_activation.hpp"
#include "ingot/backends/cpu/fusion/fuse_conversion.hpp"
#include "ingot/backends/cpu/fusion/fuse_projection.hpp"
#include "ingot/backends/cpu/fusion/resize_bytes.hpp"
#include "ingot/backends/cpu/fusion/stop_at_filled_steps.hpp"
#include "ingot/backends/cpu/gemm/conv_shape.hpp"
#include "ingot/backends/cpu/kernels/indexing/gather_scatter.hpp"
#include "ingot/backends/cpu/kernels/reduce/normalise.hpp"
#include "ingot/graph/open_extents.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A product with no depth has no kernel, and so no epilogue.
constexpr bool may_lack_depth(const Graph& graph, NodeId id) {
  if (casts_sums(graph, id)) id = graph.input(id, 0);
  if (!graph[id].varies || (!graph.is<MatMul>(id) && !is_quantised<MatMul>(graph, id))) return false;
  return graph.open.bounds(layer_of<MatMul>(graph, id).depth(graph.input_shape(id, 0))).least < 1;
}

/// Attention is worth far more than the steps after it.
constexpr bool may_end_attention(const Graph& graph, NodeId id) {
  if (!graph.is<MatMul>(id) || graph[graph.input(id, 1)].constant) return false;
  const NodeId weights = graph.input(id, 0);
  return graph.is<Softmax>(graph.is<Select>(weights) ? graph.input(weights, 2) : weights);
}

constexpr bool applies_epilogue(const Graph& graph, NodeId id) {
  if (may_lack_depth(graph, id) || may_end_attention(graph, id)) return false;
  // A run may shrink an image by more than the kernel takes.
  if (graph.is<Resize>(id) && graph[id].varies && graph.as<Resize>(id).antialias) return false;
  return graph.is<Conv2d>(id) || (graph.is<Elementwise>(id) && is_f32(graph, id)) || graph.is<Dense>(id) ||
         graph.is<BlockDense>(id) || graph.is<MatMul>(id) || graph.is<Pool2d>(id) || graph.is<Resize>(id) ||
         casts_sums(graph, id) || (graph.is<Gather>(id) && GatherSlices::takes_epilogue(graph, id)) ||
         (graph.is<Normalise>(id) && NormaliseLines::takes_epilogue(graph, id));
}

constexpr bool reads_operand(const Graph& graph, NodeId head, const Shape& operand) {
  if (graph.is<Elementwise>(head)) return true;
  if (!operand.is_open() && !graph[head].varies) return row_stride_of(operand, graph.shape(head)) >= 0;
  const Shape output = general_shape(graph, head);
  Shape general = operand;
  for (int i = 1; i <= operand.rank; ++i) {
    if (operand.at(-i) != 1 && operand.at(-i) != graph.shape(head).at(-i)) return false;  // It may broadcast, or not.
    if (operand.at(-i) != 1) general.set(-i, output[-i]);
  }
  return row_stride_of(general, output) >= 0;
}

/// conv + pad(x) with zeros after its channels  ⇒  conv + x, for an epilogue reads zeros beyond a narrow operand
constexpr void skip_channel_padding(const Graph& graph, Substitution& chain) {
  if (!chain.layer.is<Conv2d>()) return;
  for (const EpilogueStep& step : chain.epilogue) {
    if (step.operation.op != Op::add) continue;
    NodeId& operand = chain.inputs[step.operand];
    if (!graph.is<Pad>(operand) || graph.shape(operand) != graph.shape(chain.result)) continue;
    const auto pad = graph.as<Pad>(operand);
    const Shape& narrow = graph.input_shape(operand, 0);
    if (!narrow.at(3).is_open() && pad == Pad{Shape::filled(4, 0), {0, 0, 0, pad.after.at(3)}} && narrow[3] > 1)
      operand = graph.input(operand, 0);
  }
}

/// conv+sigmoid  ⇒  conv, sigmoid, where the filters fill half a vector at most: alone it runs on full ones
constexpr void detach_transcendental(const Machine& machine, const Graph& graph, Substitution& chain) {
  constexpr int many_values = 2048;  // With fewer, one more step costs as much as it saves.
  const Shape shape = graph.open.typical(graph.shape(chain.result));
  if (shape.rank != 4 || shape[3] > machine.lanes / 2 || shape.size() < many_values) return;
  const EpilogueStep last = chain.epilogue.back();
  if (!chain.layer.is<Conv2d>() || last.operand >= 0 || !is_transcendental(last.operation.op)) return;
  chain.result = graph.input(chain.result, 0);
  chain.epilogue.pop_back();
}

/// Of two substitutions for one node the later holds. A pattern is only sought where its layer is, to spare the
/// compiler. The kernels in `KernelSet` add their own patterns, on top of the heads with their epilogues.
template <class KernelSet>
constexpr List<Substitution> substitute(const Machine& machine, const Subgraph& subgraph) {
  const Graph& graph = subgraph.graph;
  List<Substitution> substitutions = fuse_epilogues(subgraph, {max_fused_steps, &applies_epilogue, &reads_operand});
  bool has_lines = false;
  bool has_pad = false;
  bool has_softmax = false;
  bool has_resize = false;
  bool has_recurrence = false;
  for (const NodeId id : subgraph.nodes) {
    if (graph.is<Conv2d>(id)) {
      const auto conv = graph.as<Conv2d>(id);
      has_lines = has_lines || conv.kernel.height < conv.kernel.width;
    } else if (!graph.is<Elementwise>(id)) {
      has_pad = has_pad || graph.is<Pad>(id);
      has_softmax = has_softmax || graph.is<Softmax>(id);
      has_resize = has_resize || graph.is<Resize>(id);
      has_recurrence = has_recurrence || graph.is<Recurrence>(id);
    }
  }
  for (Substitution& chain : substitutions) {
    detach_transcendental(machine, graph, chain);
    fuse_conversion(graph, chain);
  }
  for (int i = 0; has_pad && i < substitutions.size(); ++i) skip_channel_padding(graph, substitutions[i]);
  if (has_resize) resize_bytes(subgraph, substitutions);
  if (has_recurrence) {
    fuse_projection(subgraph, substitutions);
    stop_at_filled_steps(subgraph, substitutions);
  }
  KernelSet::fuse(machine, subgraph, substitutions);
  // This comes after the patterns that walk back along a chain, as its step is not on that way.
  if (has_lines) fuse_activation(machine, subgraph, substitutions);
  if (has_softmax) {
    AttentionPattern attention(subgraph, {.bounds = true, .nan_guard = true, .shared_heads = true});
    for (const NodeId id : subgraph.nodes) attention.match(id, substitutions);
  }
  return substitutions;
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
