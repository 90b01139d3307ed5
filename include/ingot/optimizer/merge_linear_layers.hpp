// conv → 1x1 conv  or  dense → dense  ⇒  one layer, where that has far fewer weights
//
// Mobile networks end a block with a linear projection, and the next block may start with an expansion.
#pragma once

#include <cstdint>

#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether a node is an `L` on f32 whose constant weights are one matrix.
template <class L>
constexpr bool is_matrix_layer(const Graph& graph, NodeId id) {
  if (!graph.is<L>(id) || graph[id].constant || graph[id].info.type != ElementType::f32) return false;
  if constexpr (requires(L layer) { layer.groups; }) {
    if (graph.as<L>(id).groups != 1) return false;
  }
  // Weights in blocks are to stay so.
  return graph.has_constant_parameters(id) && !graph.is<DecodeBlocks>(graph.input(id, 1));
}

/// `second` is an `L` that maps each vector of its input on its own. `width` is the member with its outputs.
template <class L>
constexpr void merge_with_layer_before(Editor& editor, NodeId second, int L::* width) {
  constexpr std::int64_t most_products = 1 << 26;  // The reference back end multiplies the weights, at construction.
  const Graph& graph = editor.graph;
  const NodeId first = graph.input(second, 0);
  if (editor.uses[first] != 1 || !is_matrix_layer<L>(graph, first) || !is_matrix_layer<L>(graph, second)) return;
  auto layer = graph.as<L>(first);
  const auto last = graph.as<L>(second);
  Shape weights = graph.input_shape(first, 1);
  const int middle = layer.*width;
  const int outputs = last.*width;
  const std::int64_t depth = weights.size() / middle;
  // A small saving would not make up for a fusion that either layer loses.
  if (3 * depth * outputs > 2 * (depth + outputs) * middle || weights.size() * outputs > most_products) return;

  const NodeId right = editor.reshaped(graph.input(second, 1), {outputs, middle});
  const NodeId left = editor.reshaped(graph.input(first, 1), {middle, static_cast<int>(depth)});
  weights[0] = outputs;
  List<NodeId> inputs{graph.input(first, 0), editor.reshaped(editor.derive(MatMul{}, {right, left}), weights)};
  if (layer.bias) {
    List<NodeId> operands{graph.input(first, 2), right};
    if (last.bias) operands.push_back(graph.input(second, 2));
    inputs.push_back(editor.derive(Dense{outputs, last.bias}, operands));
  } else if (last.bias) {
    inputs.push_back(graph.input(second, 2));
  }
  layer.*width = outputs;
  layer.bias = layer.bias || last.bias;
  editor.redefine(second, layer, inputs.begin(), inputs.size());
}

constexpr void merge_linear_layers(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (graph.is<Dense>(id)) return merge_with_layer_before(editor, id, &Dense::units);
  if (!graph.is<Conv2d>(id) || !graph.is<Conv2d>(graph.input(id, 0))) return;
  const auto conv = graph.as<Conv2d>(id);
  if (conv.kernel == 1 && conv.stride == 1 && (conv.padding == valid || conv.padding == same))
    merge_with_layer_before(editor, id, &Conv2d::filters);
}

}  // namespace ingot::inline INGOT_ABI::detail
