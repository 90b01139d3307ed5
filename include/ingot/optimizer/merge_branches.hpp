// conv(x) + conv(x)  or  conv(x) + x  ⇒  one conv;  depthwise conv → multiply or add by channel  ⇒  one depthwise conv
//
// Networks such as RepVGG, MobileOne and FastViT are trained with parallel branches, and often exported so.
#pragma once

#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// source → a convolution or none → steps that multiply or add by channel, none of which anything else reads
class Branch {
 public:
  constexpr Branch(Editor& editor, NodeId end, bool is_shared) : editor_(editor), graph_(editor.graph), source_(end) {
    while ((is_shared || editor.uses[source_] == 1) && steps_ < most_steps && constant_side(source_) >= 0) {
      path_[steps_++] = source_;
      source_ = graph_.input(source_, 1 - constant_side(source_));
      is_shared = false;
    }
    if (editor.uses[source_] != 1 || !graph_.is<Conv2d>(source_) || !graph_.has_constant_parameters(source_)) return;
    conv_ = source_;
    source_ = graph_.input(conv_, 0);
  }

  constexpr NodeId source() const { return source_; }
  constexpr NodeId conv() const { return conv_; }
  constexpr bool has_steps() const { return steps_ > 0; }

  struct Weights {
    NodeId filter = -1;
    NodeId bias = -1;
  };

  /// Those of the one convolution that the branch is. Without its own, that is a 1x1 with the groups of `like`.
  constexpr Weights weights(const Conv2d& like) const {
    Weights made{conv_ < 0 ? identity(like) : graph_.input(conv_, 1), conv_ >= 0 && graph_.as<Conv2d>(conv_).bias
                                                                          ? graph_.input(conv_, 2)
                                                                          : editor_.derive(Fill{{like.filters}}, {})};
    for (int i = steps_ - 1; i >= 0; --i) {
      const auto step = graph_.as<Elementwise>(path_[i]);
      const NodeId operand = graph_.input(path_[i], constant_side(path_[i]));
      const auto count = static_cast<int>(graph_.shape(operand).size());
      made.bias = editor_.derive(step, {made.bias, editor_.reshaped(operand, {count})});
      if (step.op == Op::multiply)
        made.filter = editor_.derive(step, {made.filter, editor_.reshaped(operand, {count, 1, 1, 1})});
    }
    return made;
  }

 private:
  static constexpr int most_steps = 6;

  /// The input of such a step that is its constant, or -1.
  constexpr int constant_side(NodeId id) const {
    if (!graph_.is<Elementwise>(id)) return -1;
    const Op op = graph_.as<Elementwise>(id).op;
    if (op != Op::add && op != Op::multiply) return -1;
    const int side = graph_[graph_.input(id, 1)].constant ? 1 : 0;
    const Shape& operand = graph_.input_shape(id, side);
    const bool is_by_channel =
        graph_[graph_.input(id, side)].constant && operand.with_rank(max_rank).first(max_rank - 1).has_size(1);
    return is_by_channel && graph_.input_shape(id, 1 - side) == graph_.shape(id) ? side : -1;
  }

  /// Each group's ones, a row and a column apart.
  constexpr NodeId identity(const Conv2d& like) const {
    const int side = like.filters / like.groups;
    NodeId ones = editor_.derive(Fill{{like.groups, side, 1}, 1}, {});
    ones = editor_.reshaped(editor_.derive(Pad{{0, 0, 0}, {0, 0, side}}, {ones}), {like.groups, side * (side + 1)});
    ones = editor_.derive(slice_along(graph_.shape(ones), 1, 0, side * side), {ones});
    return editor_.reshaped(ones, {like.filters, 1, 1, side});
  }

  Editor& editor_;
  const Graph& graph_;
  NodeId source_;
  NodeId conv_ = -1;
  NodeId path_[most_steps] = {};  // From the end backwards.
  int steps_ = 0;
};

/// The tap of the larger window at which the smaller starts, or -1 if its taps are not among the other's.
constexpr int first_tap(const WindowAxis& larger, const WindowAxis& smaller) {
  const int lead = larger.before - smaller.before;
  const bool fits = larger.stride == smaller.stride && (smaller.kernel == 1 || smaller.dilation == larger.dilation) &&
                    lead >= 0 && lead % larger.dilation == 0 &&
                    lead / larger.dilation + smaller.kernel <= larger.kernel;
  return fits ? lead / larger.dilation : -1;
}

constexpr void redefine_as_conv(Editor& editor, NodeId id, const Branch& branch, Branch::Weights weights) {
  auto conv = editor.graph.as<Conv2d>(branch.conv());
  conv.bias = true;
  editor.redefine(id, conv, {branch.source(), weights.filter, weights.bias});
  editor.graph.nodes[id].name = editor.graph[branch.conv()].name;
}

/// Returns whether the window of the branch on this side of a sum holds the other's.
constexpr bool merge_into(Editor& editor, NodeId sum, int side) {
  const Graph& graph = editor.graph;
  const Branch larger(editor, graph.input(sum, side), false);
  if (larger.conv() < 0) return false;
  const Branch smaller(editor, graph.input(sum, 1 - side), false);
  if (smaller.source() != larger.source()) return false;
  const Shape image = graph.shape(larger.source());
  const auto conv = graph.as<Conv2d>(larger.conv());
  const Conv2d other =
      smaller.conv() >= 0 ? graph.as<Conv2d>(smaller.conv()) : Conv2d{.filters = image[3], .groups = conv.groups};
  if (other.groups != conv.groups || graph.input_shape(sum, 0) != graph.input_shape(sum, 1)) return false;
  // An epilogue adds a plain shortcut for nothing, and in 16 bits with less rounding.
  if (smaller.conv() < 0 && !smaller.has_steps() && !conv.is_depthwise(image)) return false;
  // Explicit padding does not depend on the image, so any will do.
  const bool is_open = image.at(1).is_open() || image.at(2).is_open();
  if (is_open && (conv.padding.keeps_size || other.padding.keeps_size)) return false;
  const Shape sized = is_open ? Shape{1, 1, 1, 1} : image;
  const int top = first_tap(conv.window(sized).rows, other.window(sized).rows);
  const int left = first_tap(conv.window(sized).columns, other.window(sized).columns);
  if (top < 0 || left < 0) return false;

  Branch::Weights terms[2];
  terms[side] = larger.weights(conv);
  terms[1 - side] = smaller.weights(conv);
  Pad margin{{0, top, left, 0},
             {0, conv.kernel.height - top - other.kernel.height, conv.kernel.width - left - other.kernel.width, 0}};
  terms[1 - side].filter = editor.derive(margin, {terms[1 - side].filter});
  const auto join = graph.as<Elementwise>(sum);
  redefine_as_conv(
      editor, sum, larger,
      {editor.derive(join, {terms[0].filter, terms[1].filter}), editor.derive(join, {terms[0].bias, terms[1].bias})});
  return true;
}

constexpr void merge_branches(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (!graph.is<Elementwise>(id) || graph[id].inputs.count != 2 || graph[id].constant) return;
  if (graph[id].info.type != ElementType::f32 || graph.shape(id).rank != 4) return;
  const Op op = graph.as<Elementwise>(id).op;
  if (graph[graph.input(id, 0)].constant || graph[graph.input(id, 1)].constant) {
    // Other convolutions apply such steps in registers, and have too many weights to go over again.
    const Branch branch(editor, id, true);
    if (branch.conv() < 0) return;
    const auto conv = graph.as<Conv2d>(branch.conv());
    if (conv.is_depthwise(graph.shape(branch.source()))) redefine_as_conv(editor, id, branch, branch.weights(conv));
  } else if ((op == Op::add || op == Op::subtract) && !merge_into(editor, id, 0)) {
    merge_into(editor, id, 1);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
