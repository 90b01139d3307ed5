// Short steps that the functions of several operator families take.
#pragma once

#include <cstdint>
#include <vector>

#include "ingot/formats/import/patterns.hpp"
#include "ingot/formats/onnx/call.hpp"
#include "ingot/graph/composites.hpp"

namespace ingot::detail::onnx {

inline NodeId cast(ModelBuilder& model, NodeId x, ElementType type) {
  return model.type(x) == type ? x : model.add(Cast{type}, {x});
}

/// A scalar of the same type as `like`.
inline NodeId number(ModelBuilder& model, double value, NodeId like) {
  return model.add(Fill{{}, value, model.type(like)}, {});
}

inline NodeId apply(ModelBuilder& model, Op op, NodeId x) { return model.add(Elementwise{op}, {x}); }
inline NodeId apply(ModelBuilder& model, Op op, NodeId x, NodeId y) { return add_binary(model, op, x, y); }

inline NodeId scaled(ModelBuilder& model, NodeId x, double factor) {
  return factor == 1 ? x : apply(model, Op::multiply, x, number(model, factor, x));
}

inline NodeId broadcast_to(ModelBuilder& model, NodeId x, const Shape& shape) {
  return model.shape(x) == shape ? x : model.add(Broadcast{shape}, {x});
}

inline NodeId empty_tensor(ModelBuilder& model, ElementType type, const Shape& shape) {
  return model.constant(TensorData(TensorInfo{type, shape}));
}

inline NodeId integer_list(ModelBuilder& model, const Integers& values) {
  return model.constant(TensorData(Shape{to_int(std::ssize(values))}, values));
}

/// `size` positions from `begin` along one axis.
inline NodeId part(ModelBuilder& model, NodeId x, int axis, int begin, int size) {
  Shape shape = model.shape(x);
  if (begin == 0 && size == shape[axis]) return x;
  if (size != 0) return model.add(slice_along(shape, axis, begin, size), {x});
  shape[axis] = 0;
  return empty_tensor(model, model.type(x), shape);
}

/// A list of values reshaped so that it broadcasts along one axis of a tensor of the given rank.
inline NodeId along_axis(ModelBuilder& model, NodeId list, int axis, int rank) {
  Shape shape = Shape::filled(rank - axis, 1);
  shape[0] = static_cast<int>(model.info(list).size());
  return model.reshape(list, shape);
}

/// 0, 1, 2, ... along one axis of a tensor of the given rank.
inline NodeId positions_along(ModelBuilder& model, int extent, int axis, int rank) {
  return along_axis(model, model.add(Iota{extent, ElementType::i64}, {}), axis, rank);
}

/// The axes whose bits are set.
inline Axes axes_of(unsigned mask) {
  Axes axes;
  for (int axis = 0; axis < max_rank; ++axis) {
    if (has_bit(mask, axis)) axes.push_back(axis);
  }
  return axes;
}

/// [N, C, ...] to [N, ..., C]. The optimizer cancels it against the `channels_first` of the layer before.
inline NodeId channels_last(ModelBuilder& model, NodeId x) {
  const int rank = model.shape(x).rank;
  if (rank < 2) fail("the input must have a batch axis and a channel axis; got " + to_name(model.info(x)).str());
  Shape permutation = spliced(axis_range(0, rank), 1, 2);
  permutation.push_back(1);
  return model.transpose(x, permutation);
}

/// [N, ..., C] to [N, C, ...].
inline NodeId channels_first(ModelBuilder& model, NodeId x) {
  const int rank = model.shape(x).rank;
  return model.transpose(x, spliced(axis_range(0, rank - 1), 1, 1, {rank - 1}));
}

}  // namespace ingot::detail::onnx
