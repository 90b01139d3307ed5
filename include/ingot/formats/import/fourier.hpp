// Discrete Fourier transforms along an axis.
#pragma once

#include "ingot/formats/import/fast_fourier.hpp"

namespace ingot::inline INGOT_ABI::detail::shorthand {

/// Up to 512, one product with the whole matrix is the faster.
inline bool is_factored(const Transform& transform) {
  const Amount& length = transform.length;
  return !length.is_open() && length.fixed() > 512 && length.fixed() <= 1 << 22 &&
         (transform.parts_in == 1 || transform.parts_in == 2);
}

/// How often each of the first bins of a real signal's spectrum stands in the whole of it, as [taken, 1].
inline NodeId mirrored_bins(ModelBuilder& model, const Transform& transform) {
  const NodeId doubled = scaled(model, positions_along(model, transform.taken, 0, 2), 2);
  const NodeId rest = apply(model, Op::modulo, doubled, counted(model, transform.length));
  const NodeId is_own_mirror = model.add(Compare{}, {rest, counted(model, 0)});
  return model.add(Select{}, {is_own_mirror, model.scalar(1), model.scalar(2)});
}

/// From [rows, taken, parts in] to [rows, bins, parts out].
inline NodeId transform_rows(ModelBuilder& model, NodeId x, const Transform& transform) {
  const Amount rows = model.extent(x, 0);
  if (is_factored(transform)) {
    if (transform.parts_out == 1) x = apply(model, Op::multiply, x, mirrored_bins(model, transform));
    FastFourier fast(model, model.type(x));
    x = fast.transform(fast.padded(model.transpose(x, {0, 2, 1}), transform.length.fixed()), transform.inverse);
    x = part(model, part(model, x, 1, 0, transform.parts_out), 2, 0, transform.bins);
    return model.transpose(transform.inverse ? scaled(model, x, 1, transform.length) : x, {0, 2, 1});
  }
  NodeId matrix = fourier_matrix(model, transform, model.type(x));
  if (transform.inverse) matrix = scaled(model, matrix, 1, transform.length);
  if (transform.parts_out == 1) matrix = apply(model, Op::multiply, matrix, mirrored_bins(model, transform));
  const Amount depth = transform.taken * transform.parts_in;
  matrix = model.reshape(matrix, {transform.bins * transform.parts_out, depth});
  x = model.add(MatMul{.transpose_b = true}, {model.reshape(x, {rows, depth}), matrix});
  return model.reshape(x, {rows, transform.bins, transform.parts_out});
}

/// Along an axis of a signal, whose last axis holds the parts of each number.
inline NodeId fourier_transform(ModelBuilder& model, NodeId signal, int axis, const Transform& transform) {
  const Shape shape = model.shape(signal);
  const Amount outer = model.count(signal, 0, axis);
  const Amount inner = model.count(signal, axis + 1, shape.rank - 1);
  if (!is_factored(transform)) check_transform(model, transform);
  NodeId x =
      model.reshape(part(model, signal, axis, 0, transform.taken), {outer, transform.taken, inner, shape.at(-1)});
  x = model.reshape(model.transpose(x, {0, 2, 1, 3}), {outer * inner, transform.taken, shape.at(-1)});
  x = model.reshape(transform_rows(model, x, transform), {outer, inner, transform.bins, transform.parts_out});
  Shape result = shape;
  result.set(axis, transform.bins);
  result.set(-1, transform.parts_out);
  return model.reshape(model.transpose(x, {0, 2, 1, 3}), result);
}

}  // namespace ingot::inline INGOT_ABI::detail::shorthand
