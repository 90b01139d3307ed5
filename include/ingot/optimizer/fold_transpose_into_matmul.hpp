// transpose of the last two axes → matmul  ⇒  matmul that reads its operand transposed
#pragma once

#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

constexpr bool swaps_last_two_axes(const Graph& graph, NodeId id) {
  if (!graph.is<Transpose>(id)) return false;
  const Shape permutation = graph.as<Transpose>(id).permutation;
  for (int axis = 0; axis < permutation.rank - 2; ++axis) {
    if (permutation[axis] != axis) return false;
  }
  return permutation[-1] == permutation.rank - 2;
}

constexpr void fold_transpose_into_matmul(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  if (!graph.is<MatMul>(id)) return;
  const NodeId a = graph.input(id, 0);
  const NodeId b = graph.input(id, 1);
  const bool fold_a = swaps_last_two_axes(graph, a);
  const bool fold_b = swaps_last_two_axes(graph, b);
  if (!fold_a && !fold_b) return;
  const auto matmul = graph.as<MatMul>(id);
  editor.redefine(id, MatMul{matmul.transpose_a != fold_a, matmul.transpose_b != fold_b},
                  {fold_a ? graph.input(a, 0) : a, fold_b ? graph.input(b, 0) : b});
}

}  // namespace ingot::inline INGOT_ABI::detail
