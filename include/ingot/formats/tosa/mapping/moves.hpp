// TOSA's operators that move values. Each adds nothing where it would change nothing, and moves constants at once.
#pragma once

#include <algorithm>
#include <vector>

#include "ingot/formats/tosa/mapping/term.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

/// The output of a layer of one input, which is a constant.
inline Term folded(const Layer& layer, Term x) {
  const TensorRef input = x.values().ref();
  TensorData result(infer(layer, {&input.info, 1}).info);
  reference::evaluate_layer(layer, {&input, 1}, result.output_ref());
  return x.builder->constant(result);
}

inline Term reshaped(Term x, const Shape& shape) {
  if (shape == x.shape()) return x;
  if (x.values()) return x.builder->constant(x.values().reshaped(shape));
  return emit(Code::reshape, {x, shape_operand(x, shape)}, {x.type(), shape});
}

inline Term with_rank(Term x, int rank) { return reshaped(x, x.shape().with_rank(rank)); }

inline Term transposed(Term x, const Axes& order) {
  if (order == axis_range(0, order.rank)) return x;
  if (x.values()) return folded(Transpose{order}, x);
  return emit(Code::transpose, {x}, {x.type(), Transpose{order}.permuted(x.shape())},
              {.permutation = {order.begin(), order.end()}});
}

inline Term sliced(Term x, const Shape& begin, const Shape& size) {
  if (size == x.shape()) return x;
  if (x.values()) return folded(Slice{begin, size}, x);
  return emit(Code::slice, {x, shape_operand(x, begin), shape_operand(x, size)}, {x.type(), size});
}

inline Term part(Term x, int axis, int begin, int size) {
  const Slice slice = slice_along(x.shape(), axis, begin, size);
  return sliced(x, slice.begin, slice.size);
}

inline Term padded(Term x, const Shape& before, const Shape& after, double value = 0) {
  Shape shape = x.shape();
  std::vector<int> amounts;
  for (int axis = 0; axis < shape.rank; ++axis) {
    shape[axis] += before[axis] + after[axis];
    amounts.insert(amounts.end(), {before[axis], after[axis]});
  }
  if (shape == x.shape()) return x;
  if (x.values()) return folded(Pad{before, after, static_cast<float>(value)}, x);
  return emit(Code::pad, {x, shape_operand(x, amounts), single(x, value)}, {x.type(), shape});
}

inline Term padded_along(Term x, int axis, int before, int after, double value = 0) {
  Shape first = Shape::filled(x.shape().rank, 0);
  Shape last = first;
  first[axis] = before;
  last[axis] = after;
  return padded(x, first, last, value);
}

/// Repeats `x` along its axes of extent 1.
inline Term broadcast_to(Term x, const Shape& shape) {
  x = with_rank(x, shape.rank);
  if (shape == x.shape()) return x;
  Shape multiples = shape;
  for (int axis = 0; axis < shape.rank; ++axis) multiples[axis] /= x.shape()[axis];
  return emit(Code::tile, {x, shape_operand(x, multiples)}, {x.type(), shape});
}

inline Term reversed(Term x, int axis) {
  return x.shape()[axis] == 1 ? x : emit(Code::reverse, {x}, x.info(), {.axis = axis});
}

inline Term joined(const Terms& parts, int axis) {
  constexpr int longest_list = 64;  // What TOSA's level 8K allows.
  if (parts.size() == 1) return parts[0];
  if (parts.size() > longest_list) {
    const auto middle = parts.begin() + std::ssize(parts) / 2;
    return joined({joined({parts.begin(), middle}, axis), joined({middle, parts.end()}, axis)}, axis);
  }
  TensorInfo result = parts[0].info();
  result.shape[axis] = 0;
  for (const Term next : parts) result.shape[axis] += next.shape()[axis];
  return emit(Code::concat, parts, result, {.axis = axis});
}

/// `count` positions along an axis, `step` apart. SLICE has no step, so the axis is folded into rows of `step`.
inline Term strided(Term x, int axis, int begin, int count, int step) {
  if (count == 1 || step == 1) return part(x, axis, begin, count);
  if (step < 0) return reversed(strided(x, axis, begin + (count - 1) * step, count, -step), axis);
  Shape shape = x.shape();
  const auto [outer, extent, inner] = shape.around(axis);
  const int covered = count * step;
  const int start = std::max(0, std::min(begin, extent - covered));
  const int present = std::min(covered, extent - start);
  const Term whole = padded_along(part(x, axis, start, present), axis, 0, covered - present);
  shape[axis] = count;
  return reshaped(part(reshaped(whole, {outer, count, step, inner}), 2, begin - start, 1), shape);
}

/// TOSA's CAST, which rounds reals to the nearest integer.
inline Term converted(Term x, ElementType to) { return to == x.type() ? x : emit(Code::cast, {x}, {to, x.shape()}); }

/// GATHER, on values [N, K, C] of any type and indices [N, W].
inline Term gathered(Term values, Term indices) {
  const Term source = values.type() == ElementType::boolean ? converted(values, ElementType::i8) : values;
  const Shape shape{values.shape()[0], indices.shape()[1], values.shape()[2]};
  return converted(emit(Code::gather, {source, indices}, {source.type(), shape}), values.type());
}

/// The given positions along an axis: joined from slices where they form a few even runs, and else gathered.
inline Term taken(Term x, int axis, const std::vector<int>& positions) {
  constexpr std::size_t few = 4;
  const int count = static_cast<int>(positions.size());
  Shape shape = x.shape();
  Terms runs;
  int first = 0;
  while (first < count && runs.size() < few) {
    const int step = first + 1 < count ? positions[first + 1] - positions[first] : 1;
    int length = 1;
    while (first + length < count && positions[first + length] == positions[first] + length * step) ++length;
    shape[axis] = length;
    runs.push_back(step == 0 ? broadcast_to(part(x, axis, positions[first], 1), shape)
                             : strided(x, axis, positions[first], length, step));
    first += length;
  }
  if (first == count) return joined(runs, axis);
  const auto [outer, extent, inner] = x.shape().around(axis);
  const Term indices = x.builder->constant(TensorData({1, count}, positions));
  shape[axis] = count;
  return reshaped(gathered(reshaped(x, {outer, extent, inner}), broadcast_to(indices, {outer, count})), shape);
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
