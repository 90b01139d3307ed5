// TFLite's operators that read, make or change shapes.
#pragma once

#include <algorithm>

#include "ingot/formats/tflite/call.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

inline NodeId list_node(Call& call, const Shape& list) { return call.model.list(call.model.extents(list)); }

inline Nodes shape_of(Call& call) {
  call.ignore({"out_type"});
  return {list_node(call, call.number_shape())};
}

inline Nodes rank_of(Call& call) { return {call.constant({}, {call.shape().rank})}; }

inline Nodes broadcast_shapes(Call& call) {
  Shape both = call.extents(0);
  if (broadcast_shape(both, call.extents(1), &call.model.pool(), no_broadcast) != nullptr) fail(no_broadcast);
  return {list_node(call, both)};
}

/// The shape in input 1, with what the other extents leave in place of a -1. Only data can hold a -1 that is not
/// known at import. Where another extent is 0 it counts the axes that are not empty, as LiteRT does.
inline Shape new_shape(Call& call) {
  Amounts extents = call.amounts(1);
  const auto rests = std::ranges::count(extents, Amount(-1));
  if (rests > 1) fail("only one extent may be -1");
  const bool is_settled = rests == 1 || call.model.follows_extents(call.input(1));
  const auto is_rest = [&](const Amount& one) { return is_settled && one.is_open() ? Amount(0) : is_same(one, -1); };
  const bool has_zero = std::ranges::count(extents, Amount(0)) > 0;
  Amount given = 1;
  Amount all = 1;
  for (const Amount& one : extents) given = given * (one == 0 ? 1 : choose(is_rest(one), 1, one));
  for (const Amount& one : call.model.extents(call.number_shape())) all = all * (has_zero ? larger(one, 1) : one);
  for (Amount& one : extents) one = choose(is_rest(one), all / given, one);
  return to_shape(extents);
}

inline Nodes reshape(Call& call) {
  const Shape option = call.list_option("new_shape");
  if (call.has_input(1) && call.shape(1).rank == 1) return {call.reshaped(new_shape(call))};
  return {call.reshaped(option == Shape{0} ? Shape{} : option)};  // As old files write a scalar's shape.
}

/// With no axes named the rank would depend on the run, so an open axis goes if it is typically 1, as a batch is.
inline Nodes squeeze(Call& call) {
  const Shape shape = call.number_shape();
  const Axes named = call.list_option("squeeze_dims");
  Axes axes;
  for (const int axis : named) axes.push_back(Call::checked_axis(shape, axis));
  for (int axis = 0; named.rank == 0 && axis < shape.rank; ++axis) {
    if (call.extent(0, axis).typical() == 1) {
      axes.push_back(axis);
    } else {
      call.model.require_equal(is_same(call.extent(0, axis), 1), 0, "with no axes named, an open extent cannot be 1");
    }
  }
  for (const int axis : axes)
    call.model.require_equal(call.extent(0, axis), 1, "a squeezed axis must have the extent 1");
  return {call.reshaped(reduced_shape(shape, axes, false))};
}

inline Nodes expand_dims(Call& call) {
  if (const char* error = check_new_axis(call.integer(1), call.shape())) fail(error);
  return {call.model.reshape(call.input(), with_new_axis(call.shape(), call.integer(1)))};
}

/// Input `values` repeated to the shape in input `extents`.
inline Nodes repeated(Call& call, int values, int extents) {
  const Shape given = call.shape(values);
  const Shape wanted = call.extents(extents);
  bool fits = given.rank <= wanted.rank;
  for (int i = 1; fits && i <= given.rank; ++i) {
    fits = require_broadcast(call.extent(values, -i), call.model.amount(wanted.at(-i)), no_broadcast) == nullptr;
  }
  if (!fits) fail(to_name(given).str() + " does not broadcast to " + to_name(wanted).str());
  return {call.model.view_unchecked(call.add(Broadcast{wanted}, {call.input(values)}), wanted)};
}

inline Nodes broadcast_to(Call& call) { return repeated(call, 0, 1); }
inline Nodes fill(Call& call) { return repeated(call, 1, 0); }
inline Nodes zeros_like(Call& call) { return {call.filled(call.shape(), 0, call.input())}; }

inline Nodes range(Call& call) {
  return {add_range(call.model, call.input(0), call.input(1), call.input(2), RangeCount::in_f32)};
}

INGOT_HIDDEN inline constexpr Operator shape_operators[] = {
    {"BROADCAST_ARGS", broadcast_shapes, ""},
    {"BROADCAST_TO", broadcast_to, "broadcast"},
    {"EXPAND_DIMS", expand_dims, "reshape"},
    {"FILL", fill, "broadcast"},
    {"RANGE", range, "iota"},
    {"RANK", rank_of, ""},
    {.name = "RESHAPE", .import = reshape, .layers = "reshape", .options = Tables::reshape, .takes_complex = true},
    {.name = "SHAPE", .import = shape_of, .options = Tables::shape, .takes_complex = true},
    {.name = "SQUEEZE", .import = squeeze, .layers = "reshape", .options = Tables::squeeze, .takes_complex = true},
    {"ZEROS_LIKE", zeros_like, "fill"},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
