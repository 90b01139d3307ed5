// conv or dense → batch norm  ⇒  conv or dense with scaled weights;  any other batch norm  ⇒  multiply → add
#pragma once

#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A batch norm is `x * factor + offset`. Both parts are that same layer applied to constants, so the reference back
/// end works them out at construction, in double.
class BatchNormParts {
 public:
  constexpr BatchNormParts(Editor& editor, NodeId norm)
      : editor_(editor),
        epsilon_(editor.graph.as<BatchNorm>(norm).epsilon),
        scale_(editor.graph.input(norm, 1)),
        shift_(editor.graph.input(norm, 2)),
        mean_(editor.graph.input(norm, 3)),
        variance_(editor.graph.input(norm, 4)),
        zeros_(filled(0)) {}

  constexpr NodeId filled(float value) {
    const TensorInfo info = editor_.graph[scale_].info;
    return editor_.add(Fill{info.shape, value, info.type}, info, {});
  }
  /// `x * factor` along the first axis.
  constexpr NodeId scaled(NodeId x) { return apply(x, zeros_, zeros_); }
  /// `x * factor + offset` along the first axis.
  constexpr NodeId normalised(NodeId x) { return apply(x, shift_, mean_); }
  constexpr NodeId offset() { return normalised(zeros_); }

 private:
  constexpr NodeId apply(NodeId x, NodeId shift, NodeId mean) {
    return editor_.add(BatchNorm{epsilon_, 0}, editor_.graph[x].info, {x, scale_, shift, mean, variance_});
  }

  Editor& editor_;
  float epsilon_;
  NodeId scale_;
  NodeId shift_;
  NodeId mean_;
  NodeId variance_;
  NodeId zeros_;
};

template <class Head>
constexpr void fold_into_weights(Editor& editor, NodeId norm, NodeId head) {
  Graph& graph = editor.graph;
  BatchNormParts parts(editor, norm);
  auto layer = graph.as<Head>(head);
  const NodeId weight = parts.scaled(graph.input(head, 1));
  const NodeId bias = layer.bias ? parts.normalised(graph.input(head, 2)) : parts.offset();
  layer.bias = true;
  editor.redefine(norm, layer, {graph.input(head, 0), weight, bias});
  graph.nodes[norm].name = graph[head].name;
}

constexpr void lower_to_multiply_add(Editor& editor, NodeId norm, int axis) {
  const Graph& graph = editor.graph;
  BatchNormParts parts(editor, norm);
  TensorInfo along_axis{graph[norm].info.type, Shape::filled(graph.shape(norm).rank - axis, 1)};
  along_axis.shape[0] = graph.shape(norm)[axis];
  const NodeId factor = editor.add(Reshape{along_axis.shape}, along_axis, {parts.scaled(parts.filled(1))});
  const NodeId offset = editor.add(Reshape{along_axis.shape}, along_axis, {parts.offset()});
  const NodeId product = editor.add(Elementwise{Op::multiply}, graph[norm].info, {graph.input(norm, 0), factor});
  editor.graph.nodes[product].name = graph[norm].name;
  editor.redefine(norm, Elementwise{Op::add}, {product, offset});
}

constexpr void fold_batch_norm(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (!graph.is<BatchNorm>(id) || graph[id].constant || !graph.has_constant_parameters(id)) return;
  const NodeId head = graph.input(id, 0);
  const int axis = graph.shape(id).axis(graph.as<BatchNorm>(id).axis);
  const bool foldable =
      axis == graph.shape(id).rank - 1 && editor.uses[head] == 1 && graph.has_constant_parameters(head);
  if (foldable && graph.is<Conv2d>(head)) {
    fold_into_weights<Conv2d>(editor, id, head);
  } else if (foldable && graph.is<Dense>(head)) {
    fold_into_weights<Dense>(editor, id, head);
  } else {
    lower_to_multiply_add(editor, id, axis);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
