// The typed builder's layers that end an object detector.
#pragma once

#include "ingot/builder/tensor.hpp"
#include "ingot/graph/composites/detection.hpp"

namespace ingot::inline INGOT_ABI {

/// The indices of the boxes kept for each class, padded with -1.
template <NonMaxSuppression L>
constexpr auto non_max_suppression(AnyTensor auto boxes, AnyTensor auto scores) {
  return add_layer<L>(*boxes.graph, {}, boxes, scores);
}

/// The table of detections of an SSD.
template <DetectionPostProcess L>
constexpr auto detection_post_process(AnyTensor auto encodings, AnyTensor auto scores, AnyTensor auto anchors) {
  return add_layer<L>(*encodings.graph, {}, encodings, scores, anchors);
}

}  // namespace ingot::inline INGOT_ABI
