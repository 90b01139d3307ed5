// transpose → transpose  ⇒  one transpose;  a transpose that moves no data  ⇒  reshape
#pragma once

#include "ingot/optimizer/editor.hpp"

namespace ingot::detail {

/// Whether the axes longer than 1 keep their order.
constexpr bool keeps_element_order(const Transpose& transpose, const Shape& input) {
  int previous = -1;
  for (const int axis : transpose.permutation) {
    if (input[axis] == 1) continue;
    if (axis < previous) return false;
    previous = axis;
  }
  return true;
}

constexpr void merge_transposes(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (!graph.is<Transpose>(id)) return;
  auto transpose = graph.as<Transpose>(id);
  NodeId source = graph.input(id, 0);
  if (graph.is<Transpose>(source)) {
    transpose.permutation = transpose.permuted(graph.as<Transpose>(source).permutation);
    source = graph.input(source, 0);
    editor.redefine(id, transpose, {source});
  }
  if (keeps_element_order(transpose, graph.shape(source))) editor.redefine(id, Reshape{graph.shape(id)}, {source});
}

}  // namespace ingot::detail
