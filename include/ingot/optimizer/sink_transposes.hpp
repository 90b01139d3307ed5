// transpose → f  ⇒  f → transpose, so that the transposes which importers put round each convolution meet and cancel
#pragma once

#include <optional>

#include "ingot/optimizer/axis_order.hpp"
#include "ingot/optimizer/editor.hpp"
#include "ingot/optimizer/merge_transposes.hpp"

namespace ingot::inline INGOT_ABI::detail {

constexpr Axes axes_before(Axes axes, const Transpose& transpose) {
  for (int i = 0; i < axes.rank; ++i) axes[i] = transpose.permutation[axes[i]];
  return axes;
}

/// These change a layer into the one that works on a transpose's input. They return whether that is no slower.
constexpr bool move_before(Pad& pad, const Transpose& transpose) {
  pad.before = inverse(transpose).permuted(pad.before);
  pad.after = inverse(transpose).permuted(pad.after);
  return true;
}

constexpr bool move_before(Reduce& reduce, const Transpose& transpose) {
  reduce = {reduce.reduction, axes_before(reduce.axes, transpose), true};
  return are_neighbours(reduce.axes);
}

constexpr bool move_before(Softmax& softmax, const Transpose& transpose) {
  const Shape& order = transpose.permutation;
  const bool along_last = order.axis(softmax.axis) == order.rank - 1;
  softmax.axis = order[softmax.axis];
  return !along_last;
}

constexpr bool move_before(Quantised& layer, const Transpose& transpose) {
  if (layer.is<Pad>()) return move_before(layer.layer.as<Pad>(), transpose);
  if (layer.is<Reduce>()) return move_before(layer.layer.as<Reduce>(), transpose);
  if (layer.is<Softmax>()) return move_before(layer.layer.as<Softmax>(), transpose);
  return layer.is<Elementwise>() || layer.is<Requantise>();
}

/// Whether a convolution comes shortly before a node, so that another is likely to follow in the same order of axes.
constexpr bool follows_convolution(const Graph& graph, NodeId id) {
  for (int steps = 0; steps < 12 && graph[id].inputs.count > 0; ++steps, id = graph.input(id, 0)) {
    if (graph.is<Conv2d>(id)) return true;
  }
  return false;
}

/// The layer that does to a transpose's input what this node does to its output, if it would be no slower.
constexpr std::optional<Layer> layer_before(const Graph& graph, NodeId id, const Transpose& transpose) {
  const Transpose back = inverse(transpose);
  const Shape& order = transpose.permutation;
  const auto moved = [&transpose](auto layer) {
    return move_before(layer, transpose) ? std::optional<Layer>(layer) : std::nullopt;
  };
  if (graph.is<Elementwise>(id) || graph.is<Cast>(id) || graph.is<Compare>(id) || graph.is<Select>(id) ||
      graph.is<Quantise>(id) || graph.is<Dequantise>(id)) {
    return graph[id].layer;
  }
  if (graph.is<Concat>(id)) return Concat{order[graph.as<Concat>(id).axis]};
  if (graph.is<Pad>(id)) return moved(graph.as<Pad>(id));
  if (graph.is<Slice>(id)) {
    const auto [begin, size, step] = graph.as<Slice>(id);
    return Slice{back.permuted(begin), back.permuted(size), step.rank == 0 ? step : back.permuted(step)};
  }
  if (graph.is<BatchNorm>(id)) return BatchNorm{graph.as<BatchNorm>(id).epsilon, order[graph.as<BatchNorm>(id).axis]};
  if (graph.is<Reduce>(id)) return moved(graph.as<Reduce>(id));
  if (graph.is<Softmax>(id)) return moved(graph.as<Softmax>(id));
  if (graph.is<Quantised>(id)) return moved(graph.as<Quantised>(id));
  if (graph.is<Normalise>(id)) {
    auto normalise = graph.as<Normalise>(id);
    const bool along_last = normalise.axes.rank == 1 && order.axis(normalise.axes[0]) == order.rank - 1;
    normalise.axes = axes_before(normalise.axes, transpose);
    // An instance norm between 1-D convolutions is along the last axis, but gains more by losing its transposes.
    const bool is_on_channels = order == Shape{0, 2, 1} && follows_convolution(graph, id);
    if ((!along_last || is_on_channels) && order[0] == 0) return normalise;
  }
  return std::nullopt;
}

/// Whether an operand can be had in the order before `transpose` without moving data at run time.
constexpr bool is_free_before(const Graph& graph, NodeId operand, const Transpose& transpose) {
  if (graph[operand].constant || graph.is<Fill>(operand)) return true;
  const Shape shape = graph.shape(operand).with_rank(transpose.permutation.rank);
  if (!graph.is<Transpose>(operand) || shape != graph.shape(operand))
    return keeps_element_order(inverse(transpose), shape);
  return keeps_element_order(composed(graph.as<Transpose>(operand), inverse(transpose)), graph.input_shape(operand, 0));
}

constexpr NodeId operand_before(Editor& editor, NodeId operand, const Transpose& transpose) {
  const Graph& graph = editor.graph;
  const Shape shape = graph.shape(operand).with_rank(transpose.permutation.rank);
  const Shape wanted = inverse(transpose).permuted(shape);
  if (graph.shape(operand).rank == 0) return operand;
  if (graph[operand].constant) return editor.derive(inverse(transpose), {editor.reshaped(operand, shape)});
  if (graph.is<Fill>(operand)) {
    Fill fill = graph.as<Fill>(operand);
    fill.shape = wanted;
    return editor.derive(fill, {});
  }
  const bool undoes = graph.is<Transpose>(operand) && shape == graph.shape(operand);
  return editor.reshaped(undoes ? graph.input(operand, 0) : operand, wanted);
}

constexpr void sink_below_reshape(Editor& editor, NodeId id, NodeId transposed) {
  const Graph& graph = editor.graph;
  const NodeId source = graph.input(transposed, 0);
  const auto transpose = graph.as<Transpose>(transposed);
  const Shape target = graph.shape(id);
  if (keeps_element_order(transpose, graph.shape(source))) return;
  if (const auto later = transpose_after_reshape(transpose, graph.shape(source), target, &editor.graph.open)) {
    editor.redefine(id, *later, {editor.reshaped(source, inverse(*later).permuted(target))});
  }
}

constexpr void sink_transposes(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (graph[id].constant) return;
  // A batch norm's other inputs are by channel, whatever the order.
  const int operands = graph.is<BatchNorm>(id) ? 1 : graph[id].inputs.count;
  NodeId transposed = -1;
  for (int i = 0; i < operands; ++i) {
    const NodeId input = graph.input(id, i);
    if (graph[input].constant || !graph.is<Transpose>(input)) continue;
    if (transposed < 0 || editor.count(graph.shape(input)).typical() > editor.count(graph.shape(transposed)).typical())
      transposed = input;
  }
  if (transposed < 0) return;
  if (graph.is<Reshape>(id)) return sink_below_reshape(editor, id, transposed);

  const auto transpose = graph.as<Transpose>(transposed);
  if (graph.shape(id).rank > transpose.permutation.rank) return;
  const std::optional<Layer> layer = layer_before(graph, id, transpose);
  if (!layer) return;
  for (int i = 0; i < operands; ++i) {
    if (!is_free_before(graph, graph.input(id, i), transpose)) return;
  }
  List<NodeId> inputs;
  for (int i = 0; i < graph[id].inputs.count; ++i) {
    inputs.push_back(i < operands ? operand_before(editor, graph.input(id, i), transpose) : graph.input(id, i));
  }
  const NodeId moved = editor.derive(*layer, inputs);
  editor.graph.nodes[moved].name = graph[id].name;
  if (graph.shape(id).rank == transpose.permutation.rank) {
    editor.redefine(id, transpose, {moved});
  } else {  // A reduction that drops its axes.
    editor.redefine(id, Reshape{graph.shape(id)}, {editor.derive(transpose, {moved})});
  }
}

/// In one walk, so that a transpose which has just been moved meets the next.
constexpr void cancel_transposes(Editor& editor, NodeId id) {
  sink_transposes(editor, id);
  merge_transposes(editor, id);
}

}  // namespace ingot::inline INGOT_ABI::detail
