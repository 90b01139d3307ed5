// ONNX's operators that reshape and transpose. Between them a tensor may have more axes than a node can.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "ingot/formats/onnx/operators/common.hpp"

namespace ingot::inline INGOT_ABI::detail::onnx {

/// The number of elements, or one over the limit.
inline std::int64_t count_elements(const Integers& extents) {
  std::int64_t count = 1;
  for (const std::int64_t extent : extents) {
    if (extent < 0) fail("an extent cannot be " + std::to_string(extent));
    count = to_extent(count * to_extent(extent));
  }
  return count;
}

/// `x` under extents that give as many elements.
inline NodeId with_extents(Call& call, NodeId x, const Integers& extents) {
  if (std::ssize(extents) > max_rank) return call.stand_ins.add_wide(x, extents);
  const Shape shape = shape_from(extents);
  // A stand-in's node is flat, and must not be taken for the flat tensor.
  const bool is_wide = std::ssize(call.stand_ins.extents(x)) > max_rank;
  return is_wide ? call.model.add(Reshape{shape}, {x}) : call.model.reshape(x, shape);
}

inline NodeId reshape(Call& call) {
  const NodeId x = call.any_input(0);
  const Integers input = call.stand_ins.extents(x);
  const std::int64_t count = count_elements(input);
  Integers extents = call.required_list("shape", 1, 5);
  const bool keeps_zeros = call.flag("allowzero");
  for (int axis = 0; axis < std::ssize(extents); ++axis) {
    if (extents[axis] == 0 && !keeps_zeros) extents[axis] = input[checked_axis(axis, to_int(std::ssize(input)))];
  }
  if (const auto open = std::ranges::find(extents, -1); open != extents.end()) {
    *open = 1;
    *open = count / std::max<std::int64_t>(count_elements(extents), 1);
  }
  if (count_elements(extents) != count) {
    fail(to_name(call.model.shape(x)).str() + " cannot be reshaped to " +
         (std::ssize(extents) > max_rank ? "these extents" : to_name(shape_from(extents)).str()));
  }
  return with_extents(call, x, extents);
}

/// The matrix whose rows are the axes before `axis`.
inline Shape flattened(const Shape& shape, int axis) {
  return {static_cast<int>(shape.size(0, axis)), static_cast<int>(shape.size(axis, shape.rank))};
}

inline NodeId flatten(Call& call) {
  const Integers input = call.stand_ins.extents(call.any_input(0));
  const int rank = to_int(std::ssize(input));
  const auto middle = input.begin() + (call.integer("axis", 1) == rank ? rank : call.axis(rank, 1));
  return with_extents(call, call.any_input(0),
                      {count_elements({input.begin(), middle}), count_elements({middle, input.end()})});
}

/// For each of `rank` axes, whether the list names it.
inline std::vector<bool> named_axes(const Integers& axes, std::int64_t rank) {
  std::vector<bool> named(rank, false);
  for (const std::int64_t axis : axes) named[checked_axis(axis, to_int(rank))] = true;
  return named;
}

inline NodeId squeeze(Call& call) {
  const Integers input = call.stand_ins.extents(call.any_input(0));
  const Integers axes = call.moved_list("axes", 1, 13);
  const std::vector<bool> named = named_axes(axes, std::ssize(input));
  Integers extents;
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    if (named[axis] && input[axis] != 1) {
      fail("axis " + std::to_string(axis) + " has the extent " + std::to_string(input[axis]) + ", not 1");
    }
    if (axes.empty() ? input[axis] != 1 : !named[axis]) extents.push_back(input[axis]);
  }
  return with_extents(call, call.any_input(0), extents);
}

inline NodeId unsqueeze(Call& call) {
  const Integers input = call.stand_ins.extents(call.any_input(0));
  const Integers axes = call.required_list("axes", 1, 13);
  const std::vector<bool> named = named_axes(axes, std::ssize(input) + std::ssize(axes));
  if (std::count(named.begin(), named.end(), true) != std::ssize(axes)) fail("an axis is named twice");
  Integers extents;
  extents.reserve(named.size());
  for (auto next = input.begin(); const bool is_new : named) extents.push_back(is_new ? 1 : *next++);
  return with_extents(call, call.any_input(0), extents);
}

/// A transposition over any number of axes.
struct Reordering {
  Integers extents;
  Integers order;  ///< The input's axis for each of the output's.

  Integers result() const {
    Integers permuted;
    for (const std::int64_t axis : order) permuted.push_back(extents[axis]);
    return permuted;
  }

  /// Joins the axes that stay neighbours.
  void merge_neighbours() {
    for (std::size_t i = order.size(); i-- > 1;) {
      const std::int64_t axis = order[i];
      if (axis != order[i - 1] + 1) continue;
      extents[axis - 1] *= extents[axis];
      extents.erase(extents.begin() + axis);
      order.erase(order.begin() + static_cast<int>(i));
      for (std::int64_t& other : order) other -= other > axis ? 1 : 0;
    }
  }
};

/// The elements of `x` in their new order, under no particular shape.
inline NodeId reordered(ModelBuilder& model, NodeId x, Reordering all) {
  for (all.merge_neighbours(); std::ssize(all.order) > max_rank; all.merge_neighbours()) {
    // Moving one axis is a transpose over at most four, and makes the first two of the output neighbours.
    Reordering move{all.extents, Integers(all.order.size())};
    std::iota(move.order.begin(), move.order.end(), 0);
    std::erase(move.order, all.order[1]);
    move.order.insert(std::ranges::find(move.order, all.order[0]) + 1, all.order[1]);
    x = reordered(model, x, move);
    all.extents = move.result();
    for (std::int64_t& axis : all.order) axis = std::ranges::find(move.order, axis) - move.order.begin();
  }
  return model.transpose(model.reshape(x, shape_from(all.extents)), shape_from(all.order));
}

inline NodeId transpose(Call& call) {
  ModelBuilder& model = call.model;
  const NodeId x = call.any_input(0);
  Reordering all{call.stand_ins.extents(x), call.integers("perm")};
  const int rank = to_int(std::ssize(all.extents));
  if (all.order.empty()) {
    for (int axis = rank - 1; axis >= 0; --axis) all.order.push_back(axis);
  }
  const std::vector<bool> named = named_axes(all.order, rank);
  if (std::ssize(all.order) != rank || std::count(named.begin(), named.end(), true) != rank) {
    fail("perm must name each of " + std::to_string(rank) + " axes once");
  }
  for (std::int64_t& axis : all.order) axis = checked_axis(axis, rank);
  if (rank > max_rank) return call.stand_ins.add_wide(reordered(model, x, all), all.result());
  return model.is_empty(x) ? model.reshape(x, shape_from(all.result())) : model.transpose(x, shape_from(all.order));
}

inline NodeId shape_of(Call& call) {
  const Integers extents = call.stand_ins.extents(call.any_input(0));
  const int rank = to_int(std::ssize(extents));
  const auto bound = [&](const char* name, int fallback) {
    const int axis = to_int(call.integer(name, fallback));
    return std::clamp(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int start = bound("start", 0);
  const int end = std::max(start, bound("end", rank));
  return integer_list(call.model, Integers(extents.begin() + start, extents.begin() + end));
}

}  // namespace ingot::inline INGOT_ABI::detail::onnx
