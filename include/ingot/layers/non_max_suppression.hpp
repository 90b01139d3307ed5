// Greedy choice of boxes that do not overlap much.
#pragma once

#include <limits>

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Inputs, f32: boxes [B, N, 4], each two opposite corners as (y, x, y, x), and scores [B, classes, N].
///
/// Gives i64 [B, classes, count]: for each class the indices of the boxes kept, best first, and then -1 for the rest.
struct NonMaxSuppression {
  Extent count = 1;
  float iou_threshold = 0.5F;  ///< A box goes if its intersection over union with a kept one is above this.
  float score_threshold = -std::numeric_limits<float>::infinity();  ///< Only scores above this are kept.
  bool centred = false;                                             ///< A box is its centre and then its two sides.
  bool reads_thresholds = false;  ///< Two more inputs, of one value each, stand for the two thresholds.

  static constexpr bool checks_types = true;

  constexpr const char* kind() const { return "non_max_suppression"; }
  constexpr int arity() const { return reads_thresholds ? 4 : 2; }
  constexpr Inferred infer(InputInfos inputs) const {
    if (const char* error = detail::check_f32(inputs)) return error;
    const Shape& scores = inputs[1].shape;
    constexpr const char* unfit = "the boxes must be [batch, boxes, 4] and the scores [batch, classes, boxes]";
    if (scores.rank != 3) return unfit;
    const Shape boxes{scores.at(0), scores.at(2), 4};
    if (const char* error = detail::require_same_shape(inputs[0].shape, boxes, inputs.pool, unfit)) return error;
    if (reads_thresholds && (!inputs[2].shape.has_size(1) || !inputs[3].shape.has_size(1))) {
      return "each threshold must be one value";
    }
    const bool is_fraction = iou_threshold >= 0 && iou_threshold <= 1;
    if (!is_fraction) return "the overlap threshold must be from 0 to 1";
    return TensorInfo{ElementType::i64, {scores.at(0), scores.at(1), count}};
  }
  constexpr void visit_extents(auto&& visit) { visit(count.code); }
  static constexpr void list_fields(auto& fields) {
    fields.add("count", &NonMaxSuppression::count)
        .add("iou_threshold", &NonMaxSuppression::iou_threshold)
        .add("score_threshold", &NonMaxSuppression::score_threshold)
        .add("centred", &NonMaxSuppression::centred);
  }
  constexpr bool operator==(const NonMaxSuppression&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
