// TFLite's operators that cut tensors apart and join them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include "ingot/formats/tflite/operands.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

/// A slice whose sizes are all given. An empty one is a constant, which only a concatenation can read.
inline NodeId take(Call& call, NodeId x, const Slice& slice) {
  if (std::ranges::count(slice.size, 0) > 0) return call.model.constant(TensorData({call.model.type(x), slice.size}));
  const bool is_whole = slice.size == call.model.shape(x) && slice.begin == Shape::filled(slice.size.rank, 0);
  return is_whole && std::ranges::count(slice.step, 1) == slice.step.rank ? x : call.add(slice, {x});
}

inline NodeId join(Call& call, int axis, const Nodes& parts) {
  Nodes kept = parts;
  std::erase_if(kept, [&](NodeId part) { return call.model.is_empty(part); });
  if (kept.empty()) return call.input();
  return kept.size() == 1 ? kept[0] : call.model.add(Concat{axis}, kept);
}

/// A part of a u8 concatenation in the output's encoding. Unlike QUANTIZE, this kernel rescales in f32.
inline NodeId rescaled_part(Call& call, int index) {
  const StoredTensor& from = call.tensor(index);
  const StoredTensor& to = call.output();
  const bool is_u8 = known_type(from) == ElementType::u8 && is_like(from, to);
  if (!is_u8 || has_same_encoding(from, to) || call.model.is_empty(call.input(index))) return call.input(index);
  const float factor = scale_of(from) * (1 / scale_of(to));
  const float offset = unfused(static_cast<float>(-zero_point_of(from)) * factor);
  const auto rescaled = [&](int value) {
    return std::round(unfused(static_cast<float>(value) * factor) + offset) + static_cast<float>(zero_point_of(to));
  };
  return from_stored(call.model, to, add_lookup(call.model, call.stored(index), ElementType::u8, rescaled));
}

inline Nodes concatenation(Call& call) {
  Nodes parts;
  for (int i = 0; i < std::ssize(call.inputs()); ++i) parts.push_back(rescaled_part(call, i));
  return {call.activated(join(call, call.option(0), parts), 1)};
}

inline Nodes pack(Call& call) {
  call.ignore({0});  // The number of inputs.
  return {call.model.add(Stack{call.option(1)}, call.required_inputs())};
}

inline Nodes unpack(Call& call) {
  call.ignore({0});  // The number of outputs.
  const int axis = Call::checked_axis(call.shape(), call.option(1));
  if (call.shape()[axis] != call.output_count()) fail("it needs one output for each position along the axis");
  Nodes parts;
  for (int i = 0; i < call.output_count(); ++i) {
    parts.push_back(
        call.model.reshape(call.part(call.input(), axis, i, 1), reduced_shape(call.shape(), {axis}, false)));
  }
  return parts;
}

/// One size may be -1.
inline Nodes split_into(Call& call, NodeId x, int named_axis, const std::vector<std::int64_t>& sizes) {
  call.ignore({0});  // The number of outputs.
  const Shape shape = call.model.shape(x);
  const int axis = Call::checked_axis(shape, named_axis);
  std::int64_t rest = shape[axis];
  for (const std::int64_t size : sizes) rest -= size < -1 ? max_elements + 1 : to_extent(size);
  if (std::ssize(sizes) != call.output_count()) fail("it needs one size for each output");
  if (rest < 0 || std::ranges::count(sizes, -1) > 1 || (rest > 0 && std::ranges::count(sizes, -1) == 0)) {
    fail("the parts must add up to the extent of the axis");
  }
  Nodes parts;
  for (int begin = 0; const std::int64_t given : sizes) {
    const int size = to_extent(given == -1 ? rest : given);
    parts.push_back(take(call, x, slice_along(shape, axis, begin, size)));
    begin += size;
  }
  return parts;
}

inline Nodes split(Call& call) {
  const int size = call.shape(1)[Call::checked_axis(call.shape(1), call.integer(0))] / call.output_count();
  return split_into(call, call.input(1), call.integer(0), std::vector<std::int64_t>(call.output_count(), size));
}

inline Nodes split_sizes(Call& call) { return split_into(call, call.input(), call.integer(2), call.integers(1)); }

inline Nodes slice(Call& call) {
  const Shape shape = call.shape();
  Slice box{call.list(1), call.list(2)};
  if (box.begin.rank != shape.rank || box.size.rank != shape.rank) fail("begin and size need one number for each axis");
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (box.size[axis] == -1) box.size[axis] = to_extent(std::int64_t{shape[axis]} - box.begin[axis]);
  }
  return {take(call, call.input(), box)};
}

/// Python's slicing. Bit `i` of each mask is about the `i`-th index.
class StridedSlice {
 public:
  explicit StridedSlice(Call& call)
      : call_(call),
        input_(call.shape()),
        begins_(call.integers(1)),
        ends_(call.integers(2)),
        steps_(call.integers(3)) {
    if (ends_.size() != begins_.size() || steps_.size() != begins_.size() || begins_.size() > 2 * max_rank) {
      fail("begin, end and strides must be equally long, and no longer than the axes need");
    }
  }

  NodeId add() {
    const int count = static_cast<int>(begins_.size());
    for (int i = 0; i < count; ++i) {
      if (has(ellipsis, i)) {
        int later = 0;
        for (int j = i + 1; j < count; ++j) later += has(new_axis, j) ? 0 : 1;
        keep_until(input_.rank - later);
      } else if (has(new_axis, i)) {
        output_.push_back(1);
      } else {
        cut(i);
      }
    }
    keep_until(input_.rank);
    call_.ignore({open_begin, open_end, ellipsis, new_axis, shrink, end_is_size});
    return call_.model.reshape(take(call_, call_.input(), slice_), output_);
  }

 private:
  enum Field { open_begin, open_end, ellipsis, new_axis, shrink, end_is_size };

  bool has(Field mask, int index) { return (call_.option<std::uint32_t>(mask) >> index & 1U) != 0; }

  void append(std::int64_t begin, std::int64_t size, std::int64_t step) {
    slice_.begin.push_back(static_cast<int>(begin));
    slice_.size.push_back(static_cast<int>(size));
    slice_.step.push_back(size > 1 ? static_cast<int>(step) : 1);
  }

  void keep_until(int axis) {
    while (slice_.size.rank < axis) {
      output_.push_back(input_[slice_.size.rank]);
      append(0, output_[-1], 1);
    }
  }

  void cut(int i) {
    if (slice_.size.rank == input_.rank) fail("there are more indices than axes");
    const std::int64_t extent = input_[slice_.size.rank];
    const std::int64_t step = std::clamp(steps_[i], -max_elements, max_elements);
    if (step == 0) fail("a stride cannot be 0");
    const std::int64_t low = step > 0 ? 0 : -1;
    const std::int64_t high = low + extent;
    const auto place = [&](std::int64_t index) { return std::clamp(index < 0 ? index + extent : index, low, high); };
    const std::int64_t begin = has(open_begin, i) ? (step > 0 ? low : high) : place(begins_[i]);
    if (has(shrink, i)) return append(begin, 1, 1);
    const std::int64_t given = call_.flag(end_is_size)
                                   ? std::clamp(begin + std::clamp(ends_[i], -max_elements, max_elements), low, high)
                                   : place(ends_[i]);
    const std::int64_t end = has(open_end, i) ? (step > 0 ? high : low) : given;
    output_.push_back(to_extent((end - begin + step - (step > 0 ? 1 : -1)) / step));
    append(begin, output_[-1], step);
  }

  Call& call_;
  Shape input_;
  std::vector<std::int64_t> begins_;
  std::vector<std::int64_t> ends_;
  std::vector<std::int64_t> steps_;
  Slice slice_;
  Shape output_;
};

inline Nodes strided_slice(Call& call) { return {StridedSlice(call).add()}; }

/// For a start that is known only at run time, as that of a step in a cache of keys.
inline NodeId scattered_update(Call& call) {
  const Shape shape = call.shape();
  const Shape size = call.shape(1);
  const NodeId starts = cast(call.model, call.input(2), ElementType::i64);
  int indexed = shape.rank;  // The axes after these are written whole.
  while (indexed > 1 && size[indexed - 1] == shape[indexed - 1]) --indexed;
  NodeId rows = call.filled({}, 0, starts);
  for (int axis = 0; axis < indexed; ++axis) {
    NodeId first = call.binary(Op::maximum, call.part(starts, 0, axis, 1), call.filled({}, 0, starts));
    first = call.binary(Op::minimum, first, call.filled({}, shape[axis] - size[axis], starts));
    const NodeId places = call.binary(Op::add, positions_along(call.model, size[axis], axis, indexed), first);
    rows = call.binary(Op::add, call.binary(Op::multiply, rows, call.filled({}, shape[axis], starts)), places);
  }
  const Shape matrix{-1, static_cast<int>(shape.size(indexed, shape.rank))};
  const NodeId y = call.add(ScatterNd{}, {call.model.reshape(call.input(), matrix), call.model.reshape(rows, {-1, 1}),
                                          call.model.reshape(call.input(1), matrix)});
  return call.model.reshape(y, shape);
}

/// The tensor with the update in place of a box, joined from the update and the parts round it.
inline Nodes update_slice(Call& call) {
  const Shape shape = call.shape();
  const Shape size = call.shape(1, shape.rank);
  if (call.shape(2) != Shape{shape.rank}) fail("the start needs one index for each axis");
  if (!std::ranges::equal(size, shape, std::less_equal())) fail("the update cannot be larger than the tensor");
  if (!call.model.is_constant(call.input(2))) return {scattered_update(call)};
  Slice box{call.list(2), size};
  for (int axis = 0; axis < shape.rank; ++axis)
    box.begin[axis] = std::clamp(box.begin[axis], 0, shape[axis] - size[axis]);
  NodeId result = call.input(1);
  for (int axis = 0; axis < shape.rank; ++axis) {
    const auto beside = [&](int begin, int size) {
      box.begin[axis] = begin;
      box.size[axis] = size;
      return take(call, call.input(), box);
    };
    const int end = box.begin[axis] + box.size[axis];
    result = join(call, axis, {beside(0, box.begin[axis]), result, beside(end, shape[axis] - end)});
    box.begin[axis] = 0;
    box.size[axis] = shape[axis];
  }
  return {result};
}

INGOT_HIDDEN inline constexpr Operator slice_operators[] = {
    {"CONCATENATION", concatenation, "concat", 10},
    {"DYNAMIC_UPDATE_SLICE", update_slice, "slice concat scatter_nd"},
    {"PACK", pack, "stack", 59},
    {"SLICE", slice, "slice"},
    {"SPLIT", split, "slice", 35},
    {"SPLIT_V", split_sizes, "slice", 79},
    {"STRIDED_SLICE", strided_slice, "slice", 32},
    {"UNPACK", unpack, "slice", 64},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
