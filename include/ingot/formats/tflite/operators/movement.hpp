// TFLite's operators that pad, rearrange, gather and scatter.
#pragma once

#include <cstdint>
#include <vector>

#include "ingot/formats/tflite/call.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

/// An input [axes, 2] of amounts before and after.
inline Pad amounts(Call& call, int index) {
  const std::vector<std::int64_t> pairs = call.integers(index);
  Pad pad;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (pairs[i] < 0) fail("padding cannot be negative");
    (i % 2 == 0 ? pad.before : pad.after).push_back(to_extent(pairs[i]));
  }
  return pad;
}

inline Nodes pad(Call& call) {
  const Pad layer = amounts(call, 1);
  return {call.has_input(2) ? add_padding(call.model, layer, call.input(), call.input(2))
                            : call.add(layer, {call.input()})};
}

inline Nodes mirror_pad(Call& call) {
  Pad layer = amounts(call, 1);
  if (call.choice(0) > 1) fail("mode " + std::to_string(call.choice(0)) + " is not implemented");
  layer.mode = call.choice(0) == 0 ? PadMode::reflect : PadMode::symmetric;
  return {call.add(layer, {call.input()})};
}

inline Nodes transpose(Call& call) {
  Axes order = call.list(1);
  for (int i = 0; i < order.rank; ++i) order[i] = Call::checked_axis(call.shape(), order[i]);
  return {call.model.transpose(call.input(), order)};
}

inline Nodes tile(Call& call) { return {call.add(Tile{call.list(1)}, {call.input()})}; }
inline Nodes reverse(Call& call) { return {call.add(Reverse{call.list(1)}, {call.input()})}; }

template <class L>
Nodes depth_blocks(Call& call) {
  return {call.add(L{call.option(0)}, {call.input()})};
}

/// A sequence [N, L, C] is taken as an image of one column.
template <class L>
Nodes batch_blocks(Call& call) {
  const Shape shape = call.shape();
  const Shape block = call.list(1);
  const Pad pad = amounts(call, 2);
  if (shape.rank < 3 || shape.rank > 4 || block.rank != shape.rank - 2 || pad.after.rank != block.rank) {
    fail("the block and the padding must be for the one or two axes between batch and channels");
  }
  const Padding padding{pad.before[0], pad.before[1], pad.after[0], pad.after[1]};
  if (shape.rank == 4) return {call.add(L{{block[0], block[1]}, padding}, {call.input()})};
  const NodeId image = call.add(L{{block[0], 1}, padding}, {call.model.reshape(call.input(), with_new_axis(shape, 2))});
  return {call.model.reshape(image, spliced(call.model.shape(image), 2, 3))};
}

inline Nodes gather(Call& call) {
  const int axis = call.option(0);
  const int batch_axes = call.option(1) < 0 ? call.option(1) + call.shape(1).rank : call.option(1);
  if (batch_axes != 0 || call.shape(1).rank != 0 || !call.model.is_constant(call.input(1)) || call.integer(1) < 0) {
    return {call.add(Gather{axis, batch_axes}, {call.input(0), call.input(1)})};
  }
  const NodeId one = call.part(call.input(), axis, call.integer(1), 1);
  return {call.model.reshape(one, reduced_shape(call.shape(), {axis}, false))};
}

inline Nodes gather_nd(Call& call) { return {call.add(GatherNd{}, {call.input(0), call.input(1)})}; }
inline Nodes embedding_lookup(Call& call) { return {call.add(Gather{}, {call.input(1), call.input(0)})}; }

inline Nodes scatter_nd(Call& call) {
  const Combine combine = call.model.type(call.input(1)) == ElementType::boolean ? Combine::replace : Combine::add;
  return {call.add(ScatterNd{combine}, {call.filled(call.list(2), 0, call.input(1)), call.input(0), call.input(1)})};
}

inline Nodes sparse_to_dense(Call& call) {
  call.ignore({0});  // Whether to check that the indices are sorted.
  const Shape shape = call.list(1);
  const NodeId indices = call.model.reshape(call.input(0), {-1, shape.rank});
  const NodeId values = call.add(Broadcast{call.model.shape(indices).first(1)}, {call.input(2)});
  return {call.add(ScatterNd{}, {call.add(Broadcast{shape}, {call.input(3)}), indices, values})};
}

inline Nodes one_hot(Call& call) {
  return {call.add(OneHot{call.integer(1), call.option(0)},
                   {call.input(0), call.model.reshape(call.input(2), {}), call.model.reshape(call.input(3), {})})};
}

/// Matrices like `others`, with `diagonal` [..., N] on their main diagonals.
inline NodeId with_diagonal(Call& call, NodeId diagonal, NodeId others) {
  const Shape matrix = call.model.shape(others);
  const Shape line = call.model.shape(diagonal);
  if (matrix.rank < 2 || line.rank < 1) fail("it needs matrices and their diagonals");
  const NodeId rows = call.model.reshape(call.add(Iota{matrix[-2]}, {}), {-1, 1});
  const NodeId on_diagonal = call.add(Compare{}, {rows, call.add(Iota{matrix[-1]}, {})});
  const NodeId spread = call.model.reshape(diagonal, with_new_axis(line, matrix[-2] <= matrix[-1] ? -1 : -2));
  return call.add(Select{}, {on_diagonal, spread, others});
}

inline Nodes matrix_diag(Call& call) {
  const int side = call.shape().with_rank(1)[-1];
  return {with_diagonal(call, call.input(), call.filled({side, side}, 0, call.input()))};
}

inline Nodes matrix_set_diag(Call& call) { return {with_diagonal(call, call.input(1), call.input(0))}; }

inline Nodes reverse_sequence(Call& call) {
  const auto axis = [&](int field) { return Call::checked_axis(call.shape(), call.option(field)); };
  return {add_reversed_sequences(call.model, call.input(), call.input(1), axis(0), axis(1))};
}

INGOT_HIDDEN inline constexpr Operator movement_operators[] = {
    {"BATCH_TO_SPACE_ND", batch_blocks<BatchToSpace>, "batch_to_space"},
    {"DEPTH_TO_SPACE", depth_blocks<DepthToSpace>, "depth_to_space", 94},
    {"EMBEDDING_LOOKUP", embedding_lookup, "gather"},
    {"GATHER", gather, "gather", 23},
    {"GATHER_ND", gather_nd, "gather_nd"},
    {"MATRIX_DIAG", matrix_diag, "select"},
    {"MATRIX_SET_DIAG", matrix_set_diag, "select"},
    {"MIRROR_PAD", mirror_pad, "pad", 77},
    {"ONE_HOT", one_hot, "one_hot", 61},
    {"PAD", pad, "pad"},
    {"PADV2", pad, "pad"},
    {"REVERSE_SEQUENCE", reverse_sequence, "gather_elements", 87},
    {"REVERSE_V2", reverse, "reverse"},
    {"SCATTER_ND", scatter_nd, "scatter_nd"},
    {"SPACE_TO_BATCH_ND", batch_blocks<SpaceToBatch>, "space_to_batch"},
    {"SPACE_TO_DEPTH", depth_blocks<SpaceToDepth>, "space_to_depth", 19},
    {"SPARSE_TO_DENSE", sparse_to_dense, "scatter_nd", 50},
    {"TILE", tile, "tile"},
    {"TRANSPOSE", transpose, "transpose"},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
