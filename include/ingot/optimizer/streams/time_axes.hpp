// Follows the axis of time through a graph, whatever the layout of each tensor.
#pragma once

#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The axis of a node's `index`-th input that becomes `axis` of its output, or -1.
constexpr int input_axis(const Graph& graph, NodeId id, int axis, int index = 0) {
  const Shape& to = graph.shape(id);
  const Shape& from = graph.input_shape(id, index);
  if (graph.is<Elementwise>(id)) {
    const int aligned = axis + from.rank - to.rank;
    return aligned >= 0 && from[aligned] == to[axis] ? aligned : -1;
  }
  if (graph.is<Concat>(id)) return axis != to.axis(graph.as<Concat>(id).axis) || index > 0 ? axis : -1;
  if (index > 0 || graph.is<LatestSteps>(id)) return -1;
  if (graph.is<Transpose>(id)) return graph.as<Transpose>(id).permutation[axis];
  if (graph.is<MatMul>(id) && graph.as<MatMul>(id).transpose_a && axis == to.rank - 2) return from.rank - 1;
  if (graph.is<Recurrence>(id)) return axis == 1 ? 0 : -1;
  if (graph.is<Conv2d>(id)) return (axis == 1 || axis == 2) && graph.as<Conv2d>(id).stride == 1 ? axis : -1;
  if (graph.is<Slice>(id)) return from[axis] == to[axis] && graph.as<Slice>(id).step_along(axis) == 1 ? axis : -1;
  if (!graph.is<Reshape>(id)) return axis < from.rank && from.first(axis + 1) == to.first(axis + 1) ? axis : -1;
  const std::int64_t before = to.size(0, axis);
  for (int i = 0; i < from.rank; ++i) {
    if (from[i] == to[axis] && from.size(0, i) == before) return i;
  }
  return -1;
}

/// Fills in `axes`, which has the axis of time for some nodes and -1 for the others. The second walk back reaches the
/// branches that join a stream later.
constexpr void spread_time_axes(const Editor& editor, List<int>& axes) {
  const Graph& graph = editor.graph;
  const auto walk_back = [&] {
    for (int place = editor.order.size() - 1; place >= 0; --place) {
      const NodeId id = editor.order[place];
      for (int i = 0; axes[id] >= 0 && i < graph[id].inputs.count; ++i) {
        const NodeId input = graph.input(id, i);
        if (axes[input] < 0 && !graph[input].constant) axes[input] = input_axis(graph, id, axes[id], i);
      }
    }
  };
  walk_back();
  for (const NodeId id : editor.order) {
    for (int i = 0; axes[id] < 0 && i < graph[id].inputs.count; ++i) {
      const int known = axes[graph.input(id, i)];
      for (int axis = 0; known >= 0 && axis < graph.shape(id).rank; ++axis) {
        if (input_axis(graph, id, axis, i) == known) axes[id] = axis;
      }
    }
  }
  walk_back();
}

/// A tensor whose only axes, but for those of extent 1, are a leading batch, time and channels.
struct SequenceShape {
  int channels = 0;       ///< 0 if the tensor is not of this form.
  int channel_axis = -1;  ///< -1 if there is one channel.
  int time_axis = 0;

  static constexpr SequenceShape of(const Shape& shape, int time_axis, int batch) {
    if (time_axis < 0 || (batch > 1 && (time_axis == 0 || shape[0] != batch))) return {};
    SequenceShape result{1, -1, time_axis};
    for (int axis = batch > 1 ? 1 : 0; axis < shape.rank; ++axis) {
      if (axis == time_axis || shape[axis] == 1) continue;
      if (result.channel_axis >= 0) return {};
      result = {shape[axis], axis, time_axis};
    }
    return result;
  }

  /// Picks from a stride for each axis. That of the batch counts only if there is one.
  constexpr SequenceStrides among(const Shape& strides) const {
    return {strides[0], strides[time_axis], channel_axis >= 0 ? strides[channel_axis] : 0};
  }
};

constexpr bool is_rearrangement(const Graph& graph, NodeId id) {
  return graph.is<Reshape>(id) || graph.is<Transpose>(id);
}

/// Whether a reshape or a transpose gives the same sequence as it takes.
constexpr bool keeps_sequence(const Graph& graph, NodeId id, int axis, int batch) {
  if (batch > 1 && graph.is<Transpose>(id) && graph.as<Transpose>(id).permutation[0] != 0) return false;
  return SequenceShape::of(graph.shape(id), axis, batch).channels > 0 &&
         SequenceShape::of(graph.input_shape(id, 0), input_axis(graph, id, axis), batch).channels > 0;
}

}  // namespace ingot::inline INGOT_ABI::detail
