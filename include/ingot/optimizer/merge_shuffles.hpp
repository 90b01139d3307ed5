// transpose → reshape → transpose  ⇒  reshape → one transpose → reshape
//
// Cutting an image into windows, or shuffling its channels, is such a chain once the image is NHWC.
#pragma once

#include <algorithm>

#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// An axis of a view, with its stride in the tensor that is viewed.
struct StridedAxis {
  int extent = 1;
  int stride = 0;
  int owner = 0;  ///< The axis of the reshaped tensor that it is part of.
};

/// Cuts the axes of a transposed tensor, outermost first, so that each axis of `target` is a run of them. Returns none
/// if an axis of `target` ends in the middle of a factor.
constexpr List<StridedAxis> cut_axes(const Transpose& transpose, const Shape& source, const Shape& target) {
  const Shape strides = strides_of(source);
  List<StridedAxis> parts;
  int owner = -1;
  int wanted = 1;
  for (const int axis : transpose.permutation) {
    for (int left = source[axis]; left > 1;) {
      while (wanted == 1) wanted = target[++owner];
      const int part = std::min(left, wanted);
      if (left % part != 0 || wanted % part != 0) return {};
      left /= part;
      wanted /= part;
      parts.push_back({part, left * strides[axis], owner});
    }
  }
  return parts;
}

constexpr void merge_shuffles(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (!graph.is<Transpose>(id) || graph[id].constant || !graph.is<Reshape>(graph.input(id, 0))) return;
  const NodeId view = graph.input(id, 0);
  NodeId first = view;
  for (; graph.is<Reshape>(first); first = graph.input(first, 0)) {
    if (editor.uses[first] != 1) return;
  }
  if (!graph.is<Transpose>(first) || editor.uses[first] != 1) return;
  if (graph.shape(first).is_open() || graph.shape(view).is_open() || graph.shape(view).has_size(0)) return;
  const NodeId source = graph.input(first, 0);
  const List<StridedAxis> parts = cut_axes(graph.as<Transpose>(first), graph.shape(source), graph.shape(view));

  List<StridedAxis> axes;  // In the result's order, with neighbours joined.
  for (const int owner : graph.as<Transpose>(id).permutation) {
    for (StridedAxis part : parts) {
      if (part.owner != owner) continue;
      if (!axes.empty() && axes[axes.size() - 1].stride == part.stride * part.extent) {
        part.extent *= axes[axes.size() - 1].extent;
        axes.truncate(axes.size() - 1);
      }
      axes.push_back(part);
    }
  }
  if (axes.empty() || axes.size() > max_rank) return;
  Shape cut = Shape::filled(axes.size(), 1);
  Transpose whole;
  for (const StridedAxis& axis : axes) {
    int place = 0;
    for (const StridedAxis& other : axes) place += other.stride > axis.stride ? 1 : 0;
    cut[place] = axis.extent;
    whole.permutation.push_back(place);
  }
  NodeId moved = source;
  if (axes.size() > 1) {
    moved = editor.derive(whole, {editor.reshaped(source, cut)});
    editor.graph.nodes[moved].name = graph[id].name;
  }
  editor.redefine(id, Reshape{graph.shape(id)}, {moved});
}

}  // namespace ingot::inline INGOT_ABI::detail
