// The end of an SSD detector: boxes decoded against anchors, then non-maximum suppression.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "ingot/graph/value.hpp"

namespace ingot::inline INGOT_ABI {

/// Inputs, f32: box encodings [1, N, 4 or more] and anchors [N, 4], both as (y, x, height, width), with the scores
/// [1, N, classes] between them. The scores may have a first column more, for the background.
///
/// Gives [rows, 7], best first: top, left, bottom, right, class, score and 1. The rows left over are 0.
struct DetectionPostProcess {
  int classes = 0;
  int max_detections = 10;
  float score_threshold = 0;  ///< Scores from this on are kept.
  float iou_threshold = 0.5F;
  float scales[4] = {10, 10, 5, 5};  ///< What the encodings are divided by.
  int classes_per_detection = 1;     ///< Each box is given once for each of this many of its best classes.
  /// Unless 0, each class suppresses its own boxes and keeps this many. Otherwise a box competes by its best class.
  int detections_per_class = 0;

  constexpr const char* kind() const { return "detection_post_process"; }
  constexpr int arity() const { return 3; }
  constexpr const char* check(InputInfos inputs) const {
    if (const char* error = detail::check_f32(inputs)) return error;
    const Shape& boxes = inputs[0].shape;
    const Shape& scores = inputs[1].shape;
    if (boxes.rank != 3 || boxes[0] != 1 || boxes[2] < 4 || inputs[2].shape != Shape{boxes[1], 4}) {
      return "the encodings must be [1, boxes, 4] and the anchors [boxes, 4]";
    }
    if (classes < 1 || scores.rank != 3 || scores.first(2) != boxes.first(2) ||
        (scores[2] != classes && scores[2] - 1 != classes)) {
      return "the scores must be [1, boxes, classes], or have one class more";
    }
    if (max_detections < 1 || classes_per_detection < 1 || classes_per_detection > classes ||
        detections_per_class < 0 || !detail::within_limits({max_detections, classes_per_detection, 7})) {
      return "there must be at least one detection, each with from one to all of the classes";
    }
    return iou_threshold >= 0 && iou_threshold <= 1 ? nullptr : "the overlap threshold must be from 0 to 1";
  }

  constexpr Value expand(Values inputs) const {
    const Value boxes = decoded(inputs[0].part(2, 0, 4), inputs[2]);
    const Value scores = inputs[1].part(2, inputs[1].shape()[2] - classes, classes);
    const Value rows = detections_per_class > 0 ? by_class(boxes, scores) : by_box(boxes, scores);
    return rows.padded(0, 0, max_detections * classes_per_detection - rows.shape()[0]);
  }

 private:
  constexpr Value decoded(Value encodings, Value anchors) const {
    Value low[2];
    Value high[2];
    for (int axis = 0; axis < 2; ++axis) {
      const Value side = anchors.part(1, axis + 2, 1);
      const Value offset = encodings.part(2, axis, 1);
      const Value growth = encodings.part(2, axis + 2, 1);
      const Value moved = offset / side.scalar(scales[axis]) * side;
      const Value centre = moved + anchors.part(1, axis, 1);
      const Value grown = (growth / side.scalar(scales[axis + 2])).map(Op::exp) * side;
      const Value half = grown * side.scalar(0.5);
      low[axis] = centre - half;
      high[axis] = centre + half;
    }
    return low[0].then(Concat{}, low[1], high[0], high[1]);
  }

  /// `NonMaxSuppression` wants scores above its threshold, so it gets the next float down.
  constexpr NonMaxSuppression suppression(int count) const {
    constexpr float lowest = -std::numeric_limits<float>::infinity();
    if (score_threshold == lowest) return {count, iou_threshold, lowest};
    if (score_threshold == 0) return {count, iou_threshold, -std::numeric_limits<float>::min()};
    const auto bits = std::bit_cast<std::uint32_t>(score_threshold);
    return {count, iou_threshold, std::bit_cast<float>(score_threshold > 0 ? bits - 1 : bits + 1)};
  }

  /// `kept` is [D], with -1 for no box. `labels` and `scores` are [D, K].
  static constexpr Value table(Value boxes, Value kept, Value labels, Value scores) {
    const Shape column{scores.shape()[0], scores.shape()[1], 1};
    const Value corners = boxes.then(Gather{1}, kept).reshaped({-1, 1, 4}).then(Broadcast{column});
    const Value label = labels.cast(ElementType::f32).reshaped(column);
    const Value score = scores.reshaped(column);
    const Value rows = corners.then(Concat{}, label, score, scores.filled(column, 1));
    const Value is_box = kept.then(Compare{Relation::greater_equal}, kept.scalar(0)).reshaped({-1, 1, 1});
    return is_box.then(Select{}, rows, rows.scalar(0)).reshaped({-1, 7});
  }

  constexpr Value by_box(Value boxes, Value scores) const {
    const Value best = scores.then(Reduce{Reduction::max, {2}}).reshaped({1, 1, -1});
    const Value kept = boxes.then(suppression(max_detections), best).reshaped({-1});
    const Value own = scores.then(Gather{1}, kept).reshaped({max_detections, classes});
    const Value labels = own.then(TopIndices{classes_per_detection});
    return table(boxes, kept, labels, own.then(GatherElements{1}, labels));
  }

  constexpr Value by_class(Value boxes, Value scores) const {
    const int count = std::min(detections_per_class, boxes.shape()[1]);
    const Value lines = scores.transposed({0, 2, 1});
    const Value found = boxes.then(suppression(count), lines);
    const Value own = lines.then(GatherElements{2}, found);
    const Value is_box = found.then(Compare{Relation::greater_equal}, found.scalar(0));
    const Value ranked =
        is_box.then(Select{}, own, own.scalar(-std::numeric_limits<double>::infinity())).reshaped({-1});
    const Value order = ranked.then(TopIndices{std::min(max_detections, classes * count)});
    const Value kept = found.reshaped({-1}).then(Gather{}, order);
    const Value labels = order / order.scalar(count);
    return table(boxes, kept, labels, ranked.then(Gather{}, order).reshaped({-1, 1}));
  }
};

}  // namespace ingot::inline INGOT_ABI
