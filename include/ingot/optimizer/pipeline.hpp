// The passes in their order: from a recorded graph to a plan.
#pragma once

#include <utility>

#include "ingot/graph/plan.hpp"
#include "ingot/optimizer/block_products.hpp"
#include "ingot/optimizer/crop_before_pool.hpp"
#include "ingot/optimizer/drop_broadcasts.hpp"
#include "ingot/optimizer/drop_padding_taps.hpp"
#include "ingot/optimizer/editor.hpp"
#include "ingot/optimizer/fold_batch_norm.hpp"
#include "ingot/optimizer/fold_into_cached_attention.hpp"
#include "ingot/optimizer/fold_padding.hpp"
#include "ingot/optimizer/fold_quantised_clamp.hpp"
#include "ingot/optimizer/fold_transpose_into_matmul.hpp"
#include "ingot/optimizer/index_slices.hpp"
#include "ingot/optimizer/insert_copies.hpp"
#include "ingot/optimizer/join_projections.hpp"
#include "ingot/optimizer/lower_transposed_conv.hpp"
#include "ingot/optimizer/memory_plan.hpp"
#include "ingot/optimizer/merge_branches.hpp"
#include "ingot/optimizer/merge_duplicates.hpp"
#include "ingot/optimizer/merge_linear_layers.hpp"
#include "ingot/optimizer/merge_reshapes.hpp"
#include "ingot/optimizer/merge_shuffles.hpp"
#include "ingot/optimizer/merge_transposes.hpp"
#include "ingot/optimizer/multiply_integers.hpp"
#include "ingot/optimizer/narrow_tensors.hpp"
#include "ingot/optimizer/open_extents.hpp"
#include "ingot/optimizer/partition.hpp"
#include "ingot/optimizer/rank_states.hpp"
#include "ingot/optimizer/reduce_as_pool.hpp"
#include "ingot/optimizer/refusal.hpp"
#include "ingot/optimizer/sink_reshapes.hpp"
#include "ingot/optimizer/sink_transposes.hpp"
#include "ingot/optimizer/split_over_concat.hpp"
#include "ingot/optimizer/streams/fuse_streams.hpp"
#include "ingot/optimizer/streams/shorten_products.hpp"
#include "ingot/optimizer/tabulate.hpp"

namespace ingot::inline INGOT_ABI {

/// How a `DynamicNetwork` plans its graph.
struct PlanOptions {
  /// False runs each layer as it was recorded, with no rewrite and no fusion.
  bool optimize = true;
};

namespace detail {

constexpr void simplify_reshapes(Editor& editor, NodeId id) {
  if (editor.graph[id].inputs.count == 0) return;
  sink_reshapes(editor, id);
  merge_reshapes(editor, id);
}

/// The rewrites that hold for every back end. A pass is skipped where its layer is absent, as each walk costs compile
/// time.
constexpr void rewrite(Editor& editor) {
  if (editor.has<TransposedConv2d>() || editor.has<Quantised>()) editor.apply(lower_transposed_conv);
  if (editor.has<ScatterElements>() || editor.has<GatherElements>()) editor.apply(index_slices);
  if (editor.has<Broadcast>()) editor.apply(drop_broadcasts);
  if (editor.has<Transpose>()) {
    editor.apply(simplify_reshapes);
    editor.apply(cancel_transposes);
    editor.apply([](Editor& edit, NodeId id) {
      transpose_as_reshape(edit, id);
      fold_transpose_into_matmul(edit, id);
    });
    if (editor.has<Reshape>()) editor.apply(merge_shuffles);
  }
  if (editor.has<Dequantise>()) editor.apply(multiply_integers);
  if (editor.has<Reduce>()) editor.apply(reduce_as_pool);
  if (editor.has<Pad>() || editor.has<Quantised>()) editor.apply(fold_padding);
  if (editor.has<Reshape>()) editor.apply(simplify_reshapes);
  merge_duplicates(editor);
  if (editor.has<Concat>() && editor.has<Conv2d>()) editor.apply(split_over_concat);
  if (editor.has<BatchNorm>()) {
    editor.apply(fold_batch_norm);
    if (editor.has<MatMul>()) editor.apply(simplify_reshapes);  // For what it leaves as a multiply and an add.
  }
  if (editor.has<Conv2d>() || editor.has<Dense>()) {
    editor.apply([](Editor& edit, NodeId id) {
      merge_branches(edit, id);
      merge_linear_layers(edit, id);
      drop_padding_taps(edit, id);
      crop_before_pool(edit, id);
    });
  }
  if (editor.has<Quantised>()) {
    editor.apply([](Editor& edit, NodeId id) {
      fold_quantised_clamp(edit, id);
      tabulate(edit, id);
    });
  }
}

/// The fusions that add or reshape nodes, which a back end's own substitution cannot. They need each node's back end.
constexpr void fuse_transformer(Editor& editor, Backends backends) {
  const bool has_blocks = editor.has<DecodeBlocks>();
  for (int i = 0; i < std::ssize(backends); ++i) {
    if (backends[i].joins_projections && editor.has<Softmax>()) join_projections(editor, i);
    if (backends[i].block_rows > 0 && has_blocks) use_block_kernels(editor, i, backends[i].block_rows);
  }
  if (editor.has<CachedAttention>()) editor.apply(fold_into_cached_attention);
  if (!editor.graph.open.empty()) mark_varying_nodes(editor);
}

constexpr void move_histories_into_rings(Editor& editor, Backends backends) {
  for (int i = 0; i < std::ssize(backends); ++i) {
    if (backends[i].stream_lanes == 0 || !editor.has<Conv2d>()) continue;
    if (editor.graph.open.empty()) {
      fuse_streams(editor, i, backends[i].stream_lanes);
    } else if (backends[i].resizes) {
      fuse_open_streams(editor, i);
      mark_varying_nodes(editor);
    }
  }
}

constexpr Plan make_plan(Graph graph, Backends backends, const PlanOptions& options = {}) {
  if (const Name reason = graph_refusal(graph); reason.size() > 0) fail(reason.str());
  if (!graph.open.empty()) graph = prepare_open_graph(std::move(graph), backends);
  const bool is_open = !graph.open.empty();
  const bool may_stream = !is_open && graph.state_count() > 0;
  Editor editor(std::move(graph));
  rank_states(editor);
  if (may_stream) follow_filled_steps(editor);
  if (options.optimize) rewrite(editor);
  List<int> time_axes;
  if (may_stream && editor.has<LatestSteps>()) time_axes = mark_time_axes(editor);
  separate_outputs(editor);
  if (is_open) mark_varying_nodes(editor);
  assign_backends(editor, backends);
  if (options.optimize) fuse_transformer(editor, backends);
  if (options.optimize && editor.graph.state_count() > 0) move_histories_into_rings(editor, backends);
  if (options.optimize) substitute_subgraphs(editor, backends);
  for (int i = 0; options.optimize && !time_axes.empty() && i < std::ssize(backends); ++i) {
    if (backends[i].stream_lanes > 0) shorten_products(editor, time_axes, i);
  }
  insert_transfers(editor, backends);
  if (is_open) mark_varying_nodes(editor);
  if (options.optimize) narrow_tensors(editor, backends);

  Plan plan;
  plan.graph = editor.finish();
  for (const BackendTable& backend : backends) plan.backends.push_back({backend.name, backend.on_device});
  plan_memory(plan, backends);
  if (is_open) {
    plan.open_nodes = plan.graph.nodes;
    plan.graph = typical_graph(std::move(plan.graph));
  }
  return plan;
}

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
