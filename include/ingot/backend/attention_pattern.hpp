// Finds attention among a back end's nodes, with the slices, transposes and scalings round it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ingot/backend/key_bounds.hpp"
#include "ingot/backend/substitution.hpp"
#include "ingot/layers/fused_attention.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// matmul → scalings → add a mask → softmax → matmul → transpose  ⇒  attention
class AttentionPattern {
 public:
  /// What the kernel heeds: `FusedAttention::visible_keys`, its `zeroes_nan`, and its `sharers`.
  struct Features {
    bool bounds = false;
    bool nan_guard = false;
    bool shared_heads = false;
  };

  constexpr AttentionPattern(const Subgraph& subgraph, const Features& takes)
      : subgraph_(subgraph), graph_(subgraph.graph), takes_(takes) {}

  /// Adds the substitution for the attention that ends at a node, if one does.
  constexpr void match(NodeId end, List<Substitution>& substitutions) {
    const bool transposed = graph_.is<Transpose>(end);
    if (!transposed && !graph_.is<MatMul>(end)) return;
    const NodeId mix = transposed ? graph_.input(end, 0) : end;
    if (!graph_.is<MatMul>(mix) || (transposed && !is_inner(mix)) || graph_[mix].info.type != ElementType::f32) return;
    const NodeId weights = graph_.input(mix, 0);
    const NodeId softmax = takes_.nan_guard ? skip_nan_guard(weights) : weights;
    const Shape& shape = graph_.shape(softmax);
    if (!is_inner(weights) || !graph_.is<Softmax>(softmax) || graph_.as<MatMul>(mix).transpose_a || shape.rank > 4)
      return;
    if (graph_.as<Softmax>(softmax).log || shape.axis(graph_.as<Softmax>(softmax).axis) != shape.rank - 1) return;
    const Shape rows = graph_.shape(mix).first(graph_.shape(mix).rank - 1);
    if (!spans(shape.first(shape.rank - 1), rows)) return;

    factors_[0].truncate(0);
    factors_[1].truncate(0);
    NodeId score = graph_.input(softmax, 0);
    NodeId mask = skip_mask(score);
    while (is_inner(score) && skip_scaling(score)) {
    }
    if (!is_inner(score) || !graph_.is<MatMul>(score)) return;
    const auto product = graph_.as<MatMul>(score);
    const Shape all = spliced(shape, 0, rows.rank, rows).with_rank(4);
    const Extent key_size = product.depth(graph_.input_shape(score, 0));
    const Extent value_size = graph_.shape(mix).at(-1);
    if (key_size.is_open() || value_size.is_open()) return;
    FusedAttention layer{all.at(0).code, all.at(1).code, all.at(2).code, all.at(3).code, key_size, value_size};
    if (transposed && !take_order(graph_.as<Transpose>(end).permutation, layer)) return;

    Substitution fused{.result = end, .name = graph_[softmax].name};
    const View operands[] = {view_of(graph_.input(score, 0), product.transpose_a),
                             view_of(graph_.input(score, 1), !product.transpose_b),
                             view_of(graph_.input(mix, 1), graph_.as<MatMul>(mix).transpose_b)};
    for (int i = 0; i < 3; ++i) {
      const View view = source_of(operands[i], i < 2);
      if (!view.has_dense_rows()) return;
      fused.inputs.push_back(view.node);
      layer.layouts[i] = {view.offset.code, stride_along(view, 0, all.at(0)), stride_along(view, 1, all.at(1)),
                          stride_along(view, 2, all.at(i == 0 ? 2 : 3))};
      layer.sharers[i] = static_cast<unsigned char>(view.sharers);
    }
    for (const List<NodeId>& factors : factors_) fused.inputs.append(factors.begin(), factors.size());
    KeyBounds bounds;
    if (mask >= 0 && takes_.bounds) mask = bounds.take(graph_, mask, all);
    for (int side = 0; side < 2; ++side) {
      layer.bounds[side] = bounds.kinds[side];
      if (bounds.nodes[side] >= 0) fused.inputs.push_back(bounds.nodes[side]);
    }
    if (mask >= 0) fused.inputs.push_back(mask);
    layer.multipliers = static_cast<unsigned char>(factors_[0].size());
    layer.divisors = static_cast<unsigned char>(factors_[1].size());
    layer.masked = mask >= 0;
    layer.zeroes_nan = softmax != weights;
    fused.layer = layer;
    substitutions.push_back(fused);
  }

 private:
  static constexpr int most_factors = 4;
  static constexpr int most_steps_back = 16;  // Each of many heads might otherwise walk the same long chain.

  /// [batch, heads, tokens, size] within the elements of a node.
  struct View {
    NodeId node = 0;
    Shape extents = {};
    Shape strides = {};
    Extent offset = 0;
    int sharers = 1;

    constexpr bool has_dense_rows() const { return extents.at(3) == 1 || strides.at(3) == 1; }
  };

  constexpr Amount amount(Extent extent) const { return {subgraph_.pool, extent}; }

  /// As `strides_of`, for a shape that may be open.
  constexpr Shape dense_strides(const Shape& shape) const {
    Shape strides = shape;
    for (int axis = 0; axis < shape.rank; ++axis) {
      strides.set(axis, shape.at(axis) == 1 ? Amount(0) : count_of(shape, subgraph_.pool, axis + 1, shape.rank));
    }
    return strides;
  }

  /// The code of a stride. An open extent that is not the scores' own may turn out to be 1, and broadcast.
  constexpr int stride_along(const View& view, int axis, Extent wanted) const {
    const Extent own = view.extents.at(axis);
    if (own == wanted || !own.is_open()) return view.strides.at(axis).code;
    return Extent(choose(amount(own) - 1, amount(view.strides.at(axis)), 0)).code;
  }

  /// Whether a sum has the shape of this term, but for open extents that may broadcast.
  static constexpr bool spans(const Shape& term, const Shape& sum) {
    bool fits = term.rank == sum.rank;
    for (int axis = 0; fits && axis < sum.rank; ++axis) fits = term.at(axis) == sum.at(axis) || term.at(axis).is_open();
    return fits;
  }

  /// Whether a node is this back end's, and disappears with its one reader.
  constexpr bool is_inner(NodeId id) const { return subgraph_.contains(id) && subgraph_.uses[id] == 1; }
  constexpr bool is_op(NodeId id, Op op) const {
    return graph_.is<Elementwise>(id) && graph_.as<Elementwise>(id).op == op;
  }

  /// `p`, if a node is `select(p != p, 0, p)` and nothing else reads `p`. PyTorch's exporters write that. Else the
  /// node.
  constexpr NodeId skip_nan_guard(NodeId id) const {
    if (!graph_.is<Select>(id)) return id;
    const NodeId test = graph_.input(id, 0);
    const NodeId kept = graph_.input(id, 2);
    const bool tests_nan = is_inner(test) && graph_[test].layer == Layer(Compare{Relation::not_equal}) &&
                           graph_.input(test, 0) == kept && graph_.input(test, 1) == kept;
    NodeId zero = graph_.input(id, 1);
    if (graph_.is<Reshape>(zero)) zero = graph_.input(zero, 0);
    const bool is_zero = graph_.is<Fill>(zero) && graph_.as<Fill>(zero).value == 0;
    const bool is_guard = tests_nan && is_zero && graph_.shape(id) == graph_.shape(kept);
    return is_guard && subgraph_.contains(kept) && subgraph_.uses[kept] == 3 ? kept : id;
  }

  /// Steps over the addition of a mask, and returns the mask or -1.
  constexpr NodeId skip_mask(NodeId& id) const {
    if (!is_inner(id) || !is_op(id, Op::add)) return -1;
    const NodeId sum = id;
    const int side = spans(graph_.input_shape(sum, 0), graph_.shape(sum)) && is_inner(graph_.input(sum, 0)) ? 0 : 1;
    if (!spans(graph_.input_shape(sum, side), graph_.shape(sum))) return -1;
    id = graph_.input(sum, side);
    return graph_.input(sum, 1 - side);
  }

  /// Steps over a multiplication or division by one value, and notes that value.
  constexpr bool skip_scaling(NodeId& id) {
    const bool divides = is_op(id, Op::divide);
    if (!divides && !is_op(id, Op::multiply)) return false;
    const int side = divides || graph_.input_shape(id, 1).has_size(1) ? 0 : 1;
    List<NodeId>& factors = factors_[divides ? 1 : 0];
    if (!graph_.input_shape(id, 1 - side).has_size(1) || factors.size() == most_factors) return false;
    factors.push_back(graph_.input(id, 1 - side));
    id = graph_.input(id, side);
    return true;
  }

  static constexpr bool take_order(const Shape& permutation, FusedAttention& layer) {
    const int added = 4 - permutation.rank;
    for (int axis = added; axis < 3; ++axis)
      layer.order[axis] = static_cast<unsigned char>(permutation[axis - added] + added);
    return permutation[-1] == permutation.rank - 1;
  }

  constexpr View view_of(NodeId id, bool swapped) const {
    const Shape shape = graph_.shape(id).with_rank(4);
    const Transpose order{{0, 1, swapped ? 3 : 2, swapped ? 2 : 3}};
    return {id, order.permuted(shape), order.permuted(dense_strides(shape))};
  }

  /// Moves a view into the input of its node, which has these strides there. That fails if a step along an axis of the
  /// view can carry from one of the node's axes into the next.
  constexpr bool step_back(View& view, const Shape& strides, const Amount& offset) const {
    const Shape& shape = graph_.shape(view.node);
    const Shape dense = dense_strides(shape);
    // The view's offset and its strides, each split into steps along the node's axes, and then put together again.
    Amount left[] = {amount(view.strides.at(0)), amount(view.strides.at(1)), amount(view.strides.at(2)),
                     amount(view.strides.at(3)), amount(view.offset)};
    Amount moved[] = {0, 0, 0, 0, offset};
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (shape.at(axis) == 1) continue;
      const Amount unit = amount(dense.at(axis));
      Amount last = 0;
      for (int i = 0; i < 5; ++i) {
        const Amount steps = left[i] / unit;
        if ((left[i].is_open() || unit.is_open()) && steps * unit != left[i]) continue;
        left[i] = left[i] - steps * unit;
        moved[i] = moved[i] + steps * amount(strides.at(axis));
        last = last + (i < 4 ? steps * (amount(view.extents.at(i)) - 1) : steps);
      }
      if (!never_exceeds(last, amount(shape.at(axis)) - 1)) return false;
    }
    if (std::ranges::count(left, Amount(0)) != 5) return false;
    view = {graph_.input(view.node, 0), view.extents, {moved[0], moved[1], moved[2], moved[3]}, moved[4], view.sharers};
    return true;
  }

  constexpr bool step_back(View& view, const Slice& slice) const {
    Shape strides = dense_strides(graph_.input_shape(view.node, 0));
    Amount offset = 0;
    for (int axis = 0; axis < strides.rank; ++axis) {
      if (slice.step_along(axis) < 0 && graph_.shape(view.node).at(axis) != 1) return false;
      offset = offset + amount(slice.begin.at(axis)) * amount(strides.at(axis));
      strides.set(axis, amount(strides.at(axis)) * slice.step_along(axis));
    }
    return step_back(view, strides, offset);
  }

  /// Moves a view of all of [batch, heads, copies, tokens, size] to the one copy that was broadcast.
  constexpr bool step_over_copies(View& view) const {
    const Shape& all = graph_.shape(view.node);
    if (all.rank != 5 || all.at(1).is_open() || all.at(2).is_open() || all[2] > 255 || view.sharers != 1) return false;
    const Shape one = spliced(all, 2, 3);
    const Shape heads = spliced(all, 1, 3, {all[1] * all[2]});
    if (graph_.input_shape(view.node, 0) != with_new_axis(one, 2) || view.extents != heads ||
        view.strides != dense_strides(heads) || view.offset != 0) {
      return false;
    }
    view = {graph_.input(view.node, 0), one, dense_strides(one), 0, all[2]};
    return true;
  }

  constexpr bool takes_epilogue(NodeId id) const {
    return is_inner(id) && !graph_.is<Reshape>(id) && !graph_.is<Transpose>(id) && !graph_.is<Slice>(id) &&
           !graph_.is<Concat>(id) && !graph_.is<Broadcast>(id);
  }

  /// The earliest node that holds the same rows whole. A scaling that follows a kernel is left to its epilogue.
  constexpr View source_of(View view, bool may_scale) {
    View best = view;
    int kept[] = {factors_[0].size(), factors_[1].size()};
    bool moved = true;
    for (int steps = 0; moved && steps < most_steps_back && subgraph_.contains(view.node); ++steps) {
      const NodeId id = view.node;
      if (graph_.is<Reshape>(id)) {
        view.node = graph_.input(id, 0);
      } else if (graph_.is<Transpose>(id)) {
        moved = step_back(view, graph_.as<Transpose>(id).permuted(dense_strides(graph_.input_shape(id, 0))), 0);
      } else if (graph_.is<Slice>(id)) {
        moved = step_back(view, graph_.as<Slice>(id));
      } else if (graph_.is<Broadcast>(id)) {
        moved = takes_.shared_heads && step_over_copies(view);
      } else {
        moved = may_scale && skip_scaling(view.node) && !takes_epilogue(view.node);
      }
      if (!moved || !view.has_dense_rows()) continue;
      best = view;
      for (int i = 0; i < 2; ++i) kept[i] = factors_[i].size();
    }
    for (int i = 0; i < 2; ++i) factors_[i].truncate(kept[i]);
    return best;
  }

  const Subgraph& subgraph_;
  const Graph& graph_;
  Features takes_;
  List<NodeId> factors_[2];  // The multipliers and the divisors.
};

}  // namespace ingot::inline INGOT_ABI::detail
