// TFLite's operators that cut tensors apart and join them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>

#include "ingot/formats/import/stretches.hpp"
#include "ingot/formats/tflite/operands.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

/// A slice without steps, whose sizes are all given.
inline NodeId take(Call& call, NodeId x, const Slice& slice) {
  const bool is_whole = slice.size == call.model.shape(x) && slice.begin == Shape::filled(slice.size.rank, 0);
  return is_whole ? x : call.add(slice, {x});
}

/// Parts that add nothing along the axis are left out.
inline NodeId join(Call& call, int axis, const Nodes& parts) {
  Nodes kept = parts;
  std::erase_if(
      kept, [&](NodeId part) { return call.model.shape(part).has_axis(axis) && call.model.extent(part, axis) == 0; });
  if (kept.empty()) return parts.empty() ? call.input() : parts[0];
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
  return {call.activated(join(call, call.option("axis"), parts))};
}

inline Nodes pack(Call& call) {
  call.ignore({"values_count"});
  return {call.model.add(Stack{call.option("axis")}, call.required_inputs())};
}

inline Nodes unpack(Call& call) {
  call.ignore({"num"});
  const int axis = Call::checked_axis(call.shape(), call.option("axis"));
  call.model.require_equal(call.extent(0, axis), call.output_count(),
                           "it needs one output for each position along the axis");
  Nodes parts;
  for (int i = 0; i < call.output_count(); ++i) {
    parts.push_back(
        call.model.reshape(call.part(call.input(), axis, i, 1), reduced_shape(call.shape(), {axis}, false)));
  }
  return parts;
}

/// One size may be -1.
inline Nodes split_into(Call& call, NodeId x, int named_axis, const Amounts& sizes) {
  call.ignore({"num_splits"});
  const Shape shape = call.model.shape(x);
  const int axis = Call::checked_axis(shape, named_axis);
  if (std::ssize(sizes) != call.output_count()) fail("it needs one size for each output");
  constexpr const char* unfit = "the parts must add up to the extent of the axis";
  const bool has_rest = std::ranges::count(sizes, Amount(-1)) > 0;
  const auto is_rest = [&](const Amount& size) { return has_rest && size.is_open() ? Amount(0) : is_same(size, -1); };
  Amount rest = call.model.extent(x, axis);
  Amount rests = 0;
  for (const Amount& size : sizes) {
    rest = rest - choose(is_rest(size), 0, size);
    rests = rests + is_rest(size);
  }
  call.model.require_at_least(1, rests, unfit);
  call.model.require_equal(choose(rests, 0, rest), 0, unfit);
  Nodes parts;
  for (Amount begin = 0; const Amount& given : sizes) {
    const Amount size = choose(is_rest(given), rest, given);
    call.model.require_at_least(size, 0, unfit);
    parts.push_back(take(call, x, slice_along(shape, axis, begin, size)));
    begin = begin + size;
  }
  return parts;
}

inline Nodes split(Call& call) {
  const Amount size = call.extent(1, Call::checked_axis(call.shape(1), call.integer(0))) / call.output_count();
  return split_into(call, call.input(1), call.integer(0), Amounts(call.output_count(), size));
}

inline Nodes split_sizes(Call& call) { return split_into(call, call.input(), call.integer(2), call.amounts(1)); }

inline Nodes slice(Call& call) {
  const Amounts begins = call.amounts(1);
  Amounts sizes = call.amounts(2);
  const int rank = call.shape().rank;
  if (std::ssize(begins) != rank || std::ssize(sizes) != rank) fail("begin and size need one number for each axis");
  for (int axis = 0; axis < rank; ++axis) {
    sizes[axis] = choose(is_same(sizes[axis], -1), call.extent(0, axis) - begins[axis], sizes[axis]);
    call.model.require_at_least(sizes[axis], 0, "the slice must lie inside the input");
  }
  return {take(call, call.input(), {to_shape(begins), to_shape(sizes)})};
}

/// Python's slicing. Bit `i` of each mask is about the `i`-th index.
class StridedSlice {
 public:
  explicit StridedSlice(Call& call)
      : call_(call), input_(call.shape()), begins_(call.amounts(1)), ends_(call.amounts(2)), steps_(call.amounts(3)) {
    if (ends_.size() != begins_.size() || steps_.size() != begins_.size() || begins_.size() > 2 * max_rank) {
      fail("begin, end and strides must be equally long, and no longer than the axes need");
    }
  }

  NodeId add() {
    const int count = static_cast<int>(begins_.size());
    for (int i = 0; i < count; ++i) {
      if (has("ellipsis_mask", i)) {
        int later = 0;
        for (int j = i + 1; j < count; ++j) later += has("new_axis_mask", j) ? 0 : 1;
        keep_until(input_.rank - later);
      } else if (has("new_axis_mask", i)) {
        output_.push_back(1);
      } else {
        cut(i);
      }
    }
    keep_until(input_.rank);
    call_.ignore({"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask", "offset"});
    return call_.model.reshape(add_stretches(call_.model, call_.input(), stretches_), output_);
  }

 private:
  bool has(std::string_view mask, int index) { return (call_.option<std::uint32_t>(mask) >> index & 1U) != 0; }

  void keep_until(int axis) {
    for (; axis_ < axis; ++axis_) output_.push_back(input_.at(axis_));
  }

  void cut(int i) {
    if (axis_ == input_.rank) fail("there are more indices than axes");
    const Amount extent = call_.extent(0, axis_);
    const Amount step = steps_[i].is_open() ? steps_[i] : clamped(steps_[i], -max_elements, max_elements);
    call_.model.require_equal(is_same(step, 0), 0, "a stride cannot be 0");
    const Amount back = is_below(step, 0);
    const Amount low = -back;
    const Amount high = extent - back;
    const auto place = [&](const Amount& index) {
      return clamped(choose(is_below(index, 0), index + extent, index), low, high);
    };
    const Amount begin = has("begin_mask", i) ? choose(back, high, low) : place(begins_[i]);
    Amount count = 1;
    if (!has("shrink_axis_mask", i)) {
      const Amount given = call_.flag("offset") ? clamped(begin + ends_[i], low, high) : place(ends_[i]);
      const Amount end = has("end_mask", i) ? choose(back, low, high) : given;
      count = quotient_up(larger(choose(back, begin - end, end - begin), 0), larger(choose(back, -step, step), 1));
      output_.push_back(count);
    }
    stretches_[axis_++] = {begin, count, has("shrink_axis_mask", i) ? 1 : step};
  }

  Call& call_;
  Shape input_;
  Amounts begins_;
  Amounts ends_;
  Amounts steps_;
  std::array<std::optional<Stretch>, max_rank> stretches_;
  int axis_ = 0;  // The next of the input's.
  Shape output_;
};

inline Nodes strided_slice(Call& call) { return {StridedSlice(call).add()}; }

/// For a start that is known only at run time, as that of a step in a cache of keys.
inline NodeId scattered_update(Call& call) {
  const Shape shape = call.shape();
  const Shape size = call.shape(1);
  const NodeId starts = cast(call.model, call.input(2), ElementType::i64);
  int indexed = shape.rank;  // The axes after these are written whole.
  while (indexed > 1 && size.at(indexed - 1) == shape.at(indexed - 1)) --indexed;
  const auto number = [&call](const Amount& value) { return call.model.reshape(call.model.list({value}), {}); };
  NodeId rows = call.filled({}, 0, starts);
  for (int axis = 0; axis < indexed; ++axis) {
    NodeId first = call.binary(Op::maximum, call.part(starts, 0, axis, 1), call.filled({}, 0, starts));
    first = call.binary(Op::minimum, first, number(call.extent(0, axis) - call.extent(1, axis)));
    const NodeId places = call.binary(Op::add, positions_along(call.model, size.at(axis), axis, indexed), first);
    rows = call.binary(Op::add, call.binary(Op::multiply, rows, number(call.extent(0, axis))), places);
  }
  const auto matrix = [&](int index) {
    const Shape own = call.shape(index);
    FormulaPool* const pool = &call.model.pool();
    return call.model.reshape(call.input(index),
                              {count_of(own, pool, 0, indexed), count_of(own, pool, indexed, own.rank)});
  };
  const NodeId y = call.add(ScatterNd{}, {matrix(0), call.rows_of(rows, 1), matrix(1)});
  return call.model.reshape(y, shape);
}

/// The tensor with the update in place of a box, joined from the update and the parts round it.
inline Nodes update_slice(Call& call) {
  const Shape shape = call.shape();
  const Shape size = call.shape(1, shape.rank);
  if (call.shape(2) != Shape{shape.rank}) fail("the start needs one index for each axis");
  for (int axis = 0; axis < shape.rank; ++axis) {
    call.model.require_at_least(call.extent(0, axis), call.extent(1, axis),
                                "the update cannot be larger than the tensor");
  }
  if (!call.model.is_constant(call.input(2))) return {scattered_update(call)};
  Amounts starts = call.amounts(2);
  for (int axis = 0; axis < shape.rank; ++axis) {
    starts[axis] = larger(smaller(starts[axis], call.extent(0, axis) - call.extent(1, axis)), 0);
  }
  Slice box{to_shape(starts), size};
  NodeId result = call.input(1);
  for (int axis = 0; axis < shape.rank; ++axis) {
    const auto beside = [&](const Amount& begin, const Amount& count) {
      box.begin.set(axis, begin);
      box.size.set(axis, count);
      return take(call, call.input(), box);
    };
    const Amount end = starts[axis] + call.extent(1, axis);
    result = join(call, axis, {beside(0, starts[axis]), result, beside(end, call.extent(0, axis) - end)});
    box.begin.set(axis, 0);
    box.size.set(axis, shape.at(axis));
  }
  return {result};
}

INGOT_HIDDEN inline constexpr Operator slice_operators[] = {
    {"CONCATENATION", concatenation, "concat", Tables::concatenation},
    {"DYNAMIC_UPDATE_SLICE", update_slice, "slice concat scatter_nd"},
    {"PACK", pack, "stack", Tables::pack},
    {"SLICE", slice, "slice"},
    {"SPLIT", split, "slice", Tables::split},
    {"SPLIT_V", split_sizes, "slice", Tables::split_v},
    {"STRIDED_SLICE", strided_slice, "slice", Tables::strided_slice},
    {"UNPACK", unpack, "slice", Tables::unpack},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
