// The passes in their order: from a recorded graph to a plan.
#pragma once

#include <utility>

#include "ingot/graph/plan.hpp"
#include "ingot/optimizer/editor.hpp"
#include "ingot/optimizer/fold_batch_norm.hpp"
#include "ingot/optimizer/fold_padding.hpp"
#include "ingot/optimizer/fold_transpose_into_matmul.hpp"
#include "ingot/optimizer/insert_copies.hpp"
#include "ingot/optimizer/memory_plan.hpp"
#include "ingot/optimizer/merge_duplicates.hpp"
#include "ingot/optimizer/merge_reshapes.hpp"
#include "ingot/optimizer/merge_transposes.hpp"
#include "ingot/optimizer/partition.hpp"

namespace ingot {

struct PlanOptions {
  /// False runs each layer as it was recorded, with no rewrite and no fusion.
  bool optimize = true;
};

namespace detail {

/// The rules that look at one node and what leads to it. They share one walk, as each walk costs compile time.
constexpr void simplify(Editor& editor, NodeId id) {
  if (editor.graph[id].inputs.count == 0) return;
  merge_transposes(editor, id);
  merge_reshapes(editor, id);
  fold_transpose_into_matmul(editor, id);
  fold_padding(editor, id);
}

constexpr Plan make_plan(Graph graph, Backends backends, const PlanOptions& options = {}) {
  if (graph.outputs.empty()) fail("the graph has no output; mark one with output()");
  Editor editor(std::move(graph));
  if (options.optimize) {
    editor.apply(simplify);
    merge_duplicates(editor);
    editor.apply(fold_batch_norm);
  }
  separate_outputs(editor);
  assign_backends(editor, backends);
  if (options.optimize) substitute_subgraphs(editor, backends);
  insert_transfers(editor, backends);

  Plan plan;
  plan.graph = editor.finish();
  for (const BackendTable& backend : backends) plan.backends.push_back({backend.name, backend.on_device});
  plan_memory(plan, backends);
  return plan;
}

}  // namespace detail
}  // namespace ingot
