// transpose → transpose  ⇒  one transpose, or none;  a transpose that moves no data  ⇒  reshape
#pragma once

#include "ingot/optimizer/axis_order.hpp"
#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

constexpr void merge_transposes(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (!graph.is<Transpose>(id)) return;
  auto transpose = graph.as<Transpose>(id);
  NodeId source = graph.input(id, 0);
  if (graph.is<Transpose>(source)) {
    transpose = composed(graph.as<Transpose>(source), transpose);
    source = graph.input(source, 0);
    editor.redefine(id, transpose, {source});
  }
  if (transpose.permutation == axis_range(0, transpose.permutation.rank)) editor.replace(id, source);
}

constexpr void transpose_as_reshape(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (graph.is<Transpose>(id) && keeps_element_order(graph.as<Transpose>(id), graph.input_shape(id, 0))) {
    editor.redefine(id, Reshape{graph.shape(id)}, {graph.input(id, 0)});
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
