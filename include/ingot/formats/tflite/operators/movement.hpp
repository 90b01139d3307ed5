// TFLite's operators that pad, rearrange, gather and scatter.
#pragma once

#include <utility>

#include "ingot/formats/tflite/call.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

/// An input [axes, 2] of amounts before and after.
inline Pad amounts(Call& call, int index) {
  Pad pad;
  for (bool is_before = true; const Amount& amount : call.amounts(index)) {
    call.model.require_at_least(amount, 0, "padding cannot be negative");
    (std::exchange(is_before, !is_before) ? pad.before : pad.after).push_back(amount);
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
  if (call.choice("mode") > 1) fail("mode " + std::to_string(call.choice("mode")) + " is not implemented");
  layer.mode = call.choice("mode") == 0 ? PadMode::reflect : PadMode::symmetric;
  return {call.add(layer, {call.input()})};
}

inline Nodes transpose(Call& call) {
  Axes order = call.list(1);
  for (int i = 0; i < order.rank; ++i) order[i] = Call::checked_axis(call.shape(), order[i]);
  return {call.model.transpose(call.input(), order)};
}

inline Nodes tile(Call& call) { return {call.add(Tile{call.extents(1)}, {call.input()})}; }
inline Nodes reverse(Call& call) { return {call.add(Reverse{call.list(1)}, {call.input()})}; }

template <class L>
Nodes depth_blocks(Call& call) {
  return {call.add(L{call.option("block_size")}, {call.input()})};
}

/// The padding or the crop of an operator that moves blocks, for all axes of its input.
inline Pad block_margins(Call& call) {
  const int rank = call.shape().rank;
  const Pad pad = amounts(call, 2);
  if (rank < 3 || rank > 4 || call.list(1).rank != rank - 2 || pad.before.rank != rank - 2 ||
      pad.after.rank != rank - 2) {
    fail("the block and the padding must be for the one or two axes between batch and channels");
  }
  return {spliced({0, 0}, 1, 1, pad.before), spliced({0, 0}, 1, 1, pad.after)};
}

/// A sequence [N, L, C] is taken as an image of one column.
template <class L>
NodeId move_blocks(Call& call, NodeId x) {
  const Shape block = call.list(1);
  if (block.rank == 2) return call.add(L{{block[0], block[1]}}, {x});
  const NodeId image = call.add(L{{block[0], 1}}, {call.model.reshape(x, with_new_axis(call.model.shape(x), 2))});
  return call.model.reshape(image, spliced(call.model.shape(image), 2, 3));
}

inline Nodes space_to_batch(Call& call) {
  const Pad pad = block_margins(call);
  const Shape none = Shape::filled(pad.before.rank, 0);
  return {move_blocks<SpaceToBatch>(call, pad == Pad{none, none} ? call.input() : call.add(pad, {call.input()}))};
}

inline Nodes batch_to_space(Call& call) {
  ModelBuilder& model = call.model;
  const Pad crop = block_margins(call);
  const NodeId whole = move_blocks<BatchToSpace>(call, call.input());
  Slice kept{crop.before, model.shape(whole)};
  for (int axis = 1; axis < kept.size.rank - 1; ++axis) {
    const Amount size =
        model.extent(whole, axis) - model.amount(crop.before.at(axis)) - model.amount(crop.after.at(axis));
    model.require_at_least(size, 0, "it crops more than the image has");
    kept.size.set(axis, size);
  }
  return {kept.size == model.shape(whole) ? whole : call.add(kept, {whole})};
}

inline Nodes gather(Call& call) {
  const int axis = call.option("axis");
  const int batch_axes =
      call.option("batch_dims") < 0 ? call.option("batch_dims") + call.shape(1).rank : call.option("batch_dims");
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
  return {call.add(ScatterNd{combine}, {call.filled(call.extents(2), 0, call.input(1)), call.input(0), call.input(1)})};
}

inline Nodes sparse_to_dense(Call& call) {
  call.ignore({"validate_indices"});
  const Shape shape = call.extents(1);
  const NodeId indices = call.rows_of(call.input(0), shape.rank);
  const NodeId values = call.add(Broadcast{call.model.shape(indices).first(1)}, {call.input(2)});
  return {call.add(ScatterNd{}, {call.add(Broadcast{shape}, {call.input(3)}), indices, values})};
}

inline Nodes one_hot(Call& call) {
  return {call.add(OneHot{call.amount(1), call.option("axis")},
                   {call.input(0), call.model.reshape(call.input(2), {}), call.model.reshape(call.input(3), {})})};
}

/// Matrices like `others`, with `diagonal` [..., N] on their main diagonals.
inline NodeId with_diagonal(Call& call, NodeId diagonal, NodeId others) {
  const Shape matrix = call.model.shape(others);
  const Shape line = call.model.shape(diagonal);
  if (matrix.rank < 2 || line.rank < 1) fail("it needs matrices and their diagonals");
  const Amount height = call.model.extent(others, -2);
  const Amount length = smaller(height, call.model.extent(others, -1));
  call.model.require_equal(call.model.extent(diagonal, -1), length, "a diagonal must be as long as the shorter side");
  if (length != height) {
    Pad pad{Shape::filled(line.rank, 0), Shape::filled(line.rank, 0)};
    pad.after.set(-1, height - length);
    diagonal = call.add(pad, {diagonal});
  }
  const NodeId rows = positions_along(call.model, height, 0, 2);
  const NodeId on_diagonal = call.add(Compare{}, {rows, call.add(Iota{matrix.at(-1)}, {})});
  const NodeId spread = call.model.reshape(diagonal, spliced(line, line.rank - 1, line.rank, {height, 1}));
  return call.add(Select{}, {on_diagonal, spread, others});
}

inline Nodes matrix_diag(Call& call) {
  const Extent side = call.shape().with_rank(1).at(-1);
  return {with_diagonal(call, call.input(), call.filled({side, side}, 0, call.input()))};
}

inline Nodes matrix_set_diag(Call& call) { return {with_diagonal(call, call.input(1), call.input(0))}; }

inline Nodes reverse_sequence(Call& call) {
  const auto axis = [&](std::string_view field) { return Call::checked_axis(call.shape(), call.option(field)); };
  return {add_reversed_sequences(call.model, call.input(), call.input(1), axis("seq_dim"), axis("batch_dim"))};
}

INGOT_HIDDEN inline constexpr Operator movement_operators[] = {
    {"BATCH_TO_SPACE_ND", batch_to_space, "batch_to_space"},
    {"DEPTH_TO_SPACE", depth_blocks<DepthToSpace>, "depth_to_space", Tables::depth_to_space},
    {"EMBEDDING_LOOKUP", embedding_lookup, "gather"},
    {"GATHER", gather, "gather", Tables::gather},
    {"GATHER_ND", gather_nd, "gather_nd"},
    {"MATRIX_DIAG", matrix_diag, "select"},
    {"MATRIX_SET_DIAG", matrix_set_diag, "select"},
    {"MIRROR_PAD", mirror_pad, "pad", Tables::mirror_pad},
    {"ONE_HOT", one_hot, "one_hot", Tables::one_hot},
    {"PAD", pad, "pad"},
    {"PADV2", pad, "pad"},
    {"REVERSE_SEQUENCE", reverse_sequence, "gather_elements", Tables::reverse_sequence},
    {"REVERSE_V2", reverse, "reverse"},
    {"SCATTER_ND", scatter_nd, "scatter_nd"},
    {"SPACE_TO_BATCH_ND", space_to_batch, "space_to_batch"},
    {"SPACE_TO_DEPTH", depth_blocks<SpaceToDepth>, "space_to_depth", Tables::space_to_depth},
    {"SPARSE_TO_DENSE", sparse_to_dense, "scatter_nd", Tables::sparse_to_dense},
    {"TILE", tile, "tile"},
    {"TRANSPOSE", transpose, "transpose"},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
