// Takes out of an imported graph the transposes that cancel, so that its header reads as a person would write it.
#pragma once

#include <utility>

#include "ingot/optimizer/merge_reshapes.hpp"
#include "ingot/optimizer/merge_transposes.hpp"
#include "ingot/optimizer/sink_transposes.hpp"

namespace ingot::inline INGOT_ABI::detail::cpp {

/// A graph with open extents stays as it is: its header is a list of formulas in any case.
inline Graph without_cancelling_transposes(Graph graph) {
  if (!graph.open.empty()) return graph;
  Editor editor(std::move(graph));
  editor.apply(cancel_transposes);
  editor.apply([](Editor& edit, NodeId id) {
    transpose_as_reshape(edit, id);
    merge_reshapes(edit, id);
  });
  return editor.finish();
}

}  // namespace ingot::inline INGOT_ABI::detail::cpp
