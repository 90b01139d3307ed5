// Reference layers that pick the best of many: top indices and non-maximum suppression.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "ingot/backends/reference/values.hpp"
#include "ingot/layers/non_max_suppression.hpp"
#include "ingot/layers/top_indices.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

/// Whether the element at `later` ranks before the one at `earlier`.
inline bool overtakes(const TopIndices& top, const TensorRef& values, std::int64_t later, std::int64_t earlier) {
  const bool later_is_nan = std::isnan(load_real(values, later));
  if (later_is_nan != std::isnan(load_real(values, earlier))) return later_is_nan;
  if (is_less(values, later, values, earlier)) return top.smallest;
  return is_less(values, earlier, values, later) ? !top.smallest : top.prefer_last;
}

/// An insertion sort into the output.
inline void evaluate(const TopIndices& top, Inputs inputs, const OutputRef& output) {
  const auto [outer, length, inner] = inputs[0].shape().around(top.axis);
  for (int line = 0; line < outer * inner; ++line) {
    const int start = line / inner * length * inner + line % inner;
    std::int64_t* best = output.as<std::int64_t>() + line / inner * top.count * inner + line % inner;
    for (int i = 0; i < length; ++i) {
      int place = std::min(i, top.count);
      for (; place > 0 && overtakes(top, inputs[0], start + i * inner, start + best[(place - 1) * inner] * inner);
           --place) {
        if (place < top.count) best[place * inner] = best[(place - 1) * inner];
      }
      if (place < top.count) best[place * inner] = i;
    }
  }
}

inline double intersection_over_union(const float* a, const float* b, bool centred) {
  double areas[] = {1, 1};
  double shared = 1;
  for (int axis = 0; axis < 2; ++axis) {
    double low[2];
    double high[2];
    for (int i = 0; i < 2; ++i) {
      const double first = (i == 0 ? a : b)[axis];
      const double second = (i == 0 ? a : b)[axis + 2];
      low[i] = centred ? first - second / 2 : std::min(first, second);
      high[i] = centred ? first + second / 2 : std::max(first, second);
      areas[i] *= high[i] - low[i];
    }
    shared *= std::max(0.0, std::min(high[0], high[1]) - std::max(low[0], low[1]));
  }
  return shared > 0 ? shared / (areas[0] + areas[1] - shared) : 0;
}

/// The best box that is neither kept nor too like one that is, or -1.
inline std::int64_t next_box(const NonMaxSuppression& layer, const float* boxes, std::span<const float> scores,
                             std::span<const std::int64_t> kept) {
  std::int64_t best = -1;
  for (std::int64_t box = 0; box < std::ssize(scores); ++box) {
    if (!(scores[box] > (best < 0 ? layer.score_threshold : scores[best]))) continue;
    bool is_free = true;
    for (std::size_t i = 0; is_free && i < kept.size(); ++i) {
      const double overlap = intersection_over_union(boxes + 4 * box, boxes + 4 * kept[i], layer.centred);
      is_free = kept[i] != box && static_cast<float>(overlap) <= layer.iou_threshold;
    }
    if (is_free) best = box;
  }
  return best;
}

inline void evaluate(const NonMaxSuppression& layer, Inputs inputs, const OutputRef& output) {
  const auto [batches, classes, boxes] = inputs[1].shape().around(1);
  std::fill_n(output.as<std::int64_t>(), output.info.size(), -1);
  for (int line = 0; line < batches * classes; ++line) {
    const std::span scores(inputs[1].as() + line * boxes, boxes);
    std::int64_t* kept = output.as<std::int64_t>() + line * layer.count;
    for (int i = 0; i < layer.count && (i == 0 || kept[i - 1] >= 0); ++i) {
      kept[i] = next_box(layer, inputs[0].as() + line / classes * boxes * 4, scores, {kept, kept + i});
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
