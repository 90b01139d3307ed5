// Fits 8-bit weights to instructions that multiply raw bytes, which know nothing of zero points.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ingot/backends/opencl/tuning/legality.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// With `w` the weights less their zero point, and `x` the bytes of a row as the instruction reads them:
///
///     sum((x - zero) * w) = sum(x * (w + lift)) - lift * sum(x) - zero * sum(w)
struct LiftedWeights {
  std::vector<float> weights;        // Each with its column's lift, and so within a signed byte.
  std::vector<std::int32_t> lifts;   // [matrices, columns padded to whole tiles]
  std::vector<std::int32_t> totals;  // [matrices, columns]: the last term, with its sign

  LiftedWeights(const Problem& problem, const Configuration& c, std::span<const float> right, int zero)
      : weights(right.begin(), right.end()) {
    const std::size_t depth = problem.depth;
    const std::size_t columns = problem.columns;
    for (std::size_t first = 0; first < weights.size(); first += depth * columns) {
      for (std::size_t column = 0; column < columns; ++column) {
        const auto at = [&](std::size_t k) -> float& {
          return weights[first + (problem.transpose_right ? column * depth + k : k * columns + column)];
        };
        int lift = 0;
        std::int64_t total = 0;
        for (std::size_t k = 0; k < depth; ++k) {
          const auto weight = static_cast<int>(at(k));
          lift = std::clamp(lift, -128 - weight, 127 - weight);
          total += weight;
        }
        for (std::size_t k = 0; k < depth; ++k) at(k) += static_cast<float>(lift);
        lifts.push_back(lift);
        totals.push_back(static_cast<std::int32_t>(-zero * total));
      }
      lifts.resize(round_up(lifts.size(), c.tile_columns()));
    }
  }

  bool is_lifted() const {
    return std::ranges::any_of(lifts, [](std::int32_t lift) { return lift != 0; });
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::opencl
