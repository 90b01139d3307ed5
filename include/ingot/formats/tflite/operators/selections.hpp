// TFLite's operators whose data decide how many values they give.
#pragma once

#include <limits>

#include "ingot/formats/import/selections.hpp"
#include "ingot/formats/tflite/call.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

inline Nodes where(Call& call) {
  return {coordinates_of(call.model, true_places(call.model, call.stored(0)), call.shape())};
}

inline Nodes unique(Call& call) {
  call.ignore({"idx_out_type"});
  call.shape(0, 1);
  const DistinctSlices distinct = distinct_slices(call.model, call.stored(0), false);
  return {call.add(Gather{}, {call.input(), distinct.firsts}), distinct.groups};
}

/// Combines the slices of input 0 that have the same number in input 1. Those with a negative one go into a first row,
/// which is then cut off.
inline NodeId combine_segments(Call& call, Combine combine, const Amount& segments) {
  ModelBuilder& model = call.model;
  const int indexed = call.shape(1).rank;
  if (indexed > call.shape().rank) fail("the segments' numbers cannot have more axes than the data");
  model.require_at_least(segments, 0, "the number of segments cannot be negative");
  constexpr double largest = std::numeric_limits<float>::max();
  constexpr double neutral[] = {0, 0, 1, largest, -largest};  // By `Combine`.
  NodeId rows = cast(model, call.input(1), ElementType::i64);
  rows = call.binary(Op::maximum, call.binary(Op::add, rows, call.filled({}, 1, rows)), call.filled({}, 0, rows));
  const NodeId start =
      call.filled(spliced(call.shape(), 0, indexed, {segments + 1}), neutral[static_cast<int>(combine)], call.input());
  const NodeId indices = model.reshape(rows, with_new_axis(call.shape(1), -1));
  return call.part(call.add(ScatterNd{combine}, {start, indices, call.input()}), 0, 1, segments);
}

/// It has as many segments as the largest number asks for.
inline Nodes segment_sum(Call& call) {
  call.shape(1, 1);
  const NodeId largest = call.add(Reduce{Reduction::max, {0}}, {call.add(Pad{{1}, {0}, -1}, {call.input(1)})});
  return {combine_segments(call, Combine::add, call.model.amounts(largest, "input 1").front() + 1)};
}

template <Combine C>
Nodes unsorted_segments(Call& call) {
  call.ignore({"num_segments"});  // Early files repeat it.
  return {combine_segments(call, C, call.amount(2))};
}

INGOT_HIDDEN inline constexpr Operator selection_operators[] = {
    {"SEGMENT_SUM", segment_sum, "scatter_nd"},
    {"UNIQUE", unique, "distinct_rows", Tables::unique},
    {"UNSORTED_SEGMENT_MAX", unsorted_segments<Combine::max>, "scatter_nd", Tables::unsorted_segments},
    {"UNSORTED_SEGMENT_MIN", unsorted_segments<Combine::min>, "scatter_nd", Tables::unsorted_segments},
    {"UNSORTED_SEGMENT_PROD", unsorted_segments<Combine::multiply>, "scatter_nd", Tables::unsorted_segments},
    {"UNSORTED_SEGMENT_SUM", unsorted_segments<Combine::add>, "scatter_nd", Tables::unsorted_segments},
    {"WHERE", where, "true_places"},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
