// reshape → reshape  ⇒  one reshape;  a reshape to the same shape  ⇒  nothing
#pragma once

#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

constexpr void merge_reshapes(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (!graph.is<Reshape>(id)) return;
  NodeId source = graph.input(id, 0);
  if (graph.is<Reshape>(source)) {
    source = graph.input(source, 0);
    editor.redefine(id, Reshape{graph.shape(id)}, {source});
  }
  if (graph.shape(source) == graph.shape(id)) editor.replace(id, source);
}

}  // namespace ingot::inline INGOT_ABI::detail
