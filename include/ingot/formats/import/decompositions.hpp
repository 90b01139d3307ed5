// Operators that ONNX and TFLite both have, and that take several layers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "ingot/formats/import/model_builder.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The most rounds of a loop, all of which are unrolled.
INGOT_HIDDEN inline constexpr int max_rounds = 4096;

/// The one number in a constant.
inline double only_number(ModelBuilder& model, NodeId id, const std::string& what) {
  if (model.info(id).size() != 1) fail(what + " must be one number");
  return numbers_of<double>(model.value(id, what)).front();
}

/// The precision in which a format divides to count the steps of an f32 range. It decides whether 0.3 / 0.1 is 3.
enum class RangeCount { in_f32, in_f64 };

/// The number of values in a range of integers, whose ends a double may not tell apart.
inline double integer_range_count(ModelBuilder& model, NodeId start, NodeId limit, NodeId step) {
  const auto only = [&](NodeId id, const std::string& what) {
    if (model.info(id).size() != 1) fail(what + " must be one number");
    return model.integers(id, what).front();
  };
  const std::int64_t first = only(start, "the start");
  const std::int64_t end = only(limit, "the limit");
  const std::int64_t stride = only(step, "the step");
  if (stride == 0) return std::numeric_limits<double>::infinity();
  if (stride > 0 ? end <= first : end >= first) return 0;
  const auto distance = [](std::int64_t a, std::int64_t b) {
    return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
  };
  const std::uint64_t count = (distance(first, end) - 1) / distance(stride, 0) + 1;
  return static_cast<double>(count);
}

inline double real_range_count(ModelBuilder& model, NodeId start, NodeId limit, NodeId step, RangeCount counting) {
  const auto rounded = [&](double value) {
    return model.type(start) == ElementType::f32 ? double{static_cast<float>(value)} : value;
  };
  const double span = rounded(only_number(model, limit, "the limit") - only_number(model, start, "the start"));
  const double steps = span / only_number(model, step, "the step");
  return std::ceil(counting == RangeCount::in_f32 ? rounded(steps) : steps);
}

inline NodeId add_range(ModelBuilder& model, NodeId start, NodeId limit, NodeId step, RangeCount counting) {
  const ElementType type = model.type(start);
  const double count = is_real(type) ? real_range_count(model, start, limit, step, counting)
                                     : integer_range_count(model, start, limit, step);
  if (!std::isfinite(count) || count > max_elements) fail("the range has no end, or over 2^30 values");
  if (count < 1) return model.constant(TensorData(TensorInfo{type, {0}}));
  // A narrow type may not hold the count. Its positions then wrap, and so do the sums, which come out right.
  const bool is_narrow = size_of(type) < 4;
  NodeId counted = model.add(Iota{static_cast<int>(count), is_narrow ? ElementType::i32 : type}, {});
  if (is_narrow) counted = model.add(Cast{type}, {counted});
  const NodeId offsets = model.add(Elementwise{Op::multiply}, {counted, model.reshape(step, {})});
  return model.add(Elementwise{Op::add}, {offsets, model.reshape(start, {})});
}

/// Pads with the one value in a node. A value that the descriptor cannot hold is selected into the border.
inline NodeId add_padding(ModelBuilder& model, Pad layer, NodeId x, NodeId value) {
  if (model.is_constant(value) && model.type(value) == ElementType::f32) {
    layer.value = static_cast<float>(only_number(model, value, "the padding's value"));
    return model.add(layer, {x});
  }
  const NodeId inside = model.add(layer, {model.add(Fill{model.shape(x), 1, ElementType::boolean}, {})});
  return model.add(Select{}, {inside, model.add(layer, {x}), model.reshape(value, {})});
}

/// A list of values reshaped so that it broadcasts along one axis of a tensor of the given rank.
inline NodeId along_axis(ModelBuilder& model, NodeId list, int axis, int rank) {
  Shape shape = Shape::filled(rank - axis, 1);
  shape[0] = static_cast<int>(model.info(list).size());
  return model.reshape(list, shape);
}

/// 0, 1, 2, ... as i64 along one axis of a tensor of the given rank.
inline NodeId positions_along(ModelBuilder& model, int extent, int axis, int rank) {
  return along_axis(model, model.add(Iota{extent, ElementType::i64}, {}), axis, rank);
}

/// Reverses the first `lengths` steps of each sequence. The two axes are counted from the front.
inline NodeId add_reversed_sequences(ModelBuilder& model, NodeId x, NodeId lengths, int time_axis, int batch_axis) {
  const Shape shape = model.shape(x);
  if (time_axis == batch_axis) fail("the time axis and the batch axis must differ");
  if (model.shape(lengths) != Shape{shape[batch_axis]}) fail("there must be one length for each sequence");
  const NodeId steps = positions_along(model, shape[time_axis], time_axis, shape.rank);
  const NodeId ends = along_axis(model, model.add(Cast{ElementType::i64}, {lengths}), batch_axis, shape.rank);
  const NodeId next = model.add(Elementwise{Op::add}, {steps, model.add(Fill{{}, 1, ElementType::i64}, {})});
  const NodeId mirrored = model.add(Elementwise{Op::subtract}, {ends, next});
  const NodeId sources = model.add(Select{}, {model.add(Compare{Relation::less}, {steps, ends}), mirrored, steps});
  return model.add(GatherElements{time_axis}, {x, model.add(Broadcast{shape}, {sources})});
}

}  // namespace ingot::inline INGOT_ABI::detail
