// Which configurations the kernels can run, for a problem on a device.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <string_view>

#include "ingot/backends/opencl/configuration.hpp"
#include "ingot/backends/opencl/problem.hpp"

namespace ingot::detail::opencl {

/// The texels in a row of an image of weights.
inline constexpr int weight_image_width = 2048;

/// The tiles of depth that one group walks.
constexpr int steps_of(const Problem& problem, const Configuration& c) {
  return divide_up(problem.depth, c.tile_depth() * c.splits);
}

constexpr std::int64_t groups_of(const Problem& problem, const Configuration& c) {
  return std::int64_t{c.splits} * problem.batches() * divide_up(problem.rows, c.tile_rows()) *
         divide_up(problem.columns, c.tile_columns());
}

constexpr int packed_depth(const Problem& problem, const Configuration& c) {
  return c.stages > 0 ? steps_of(problem, c) * c.tile_depth() * c.splits : problem.depth;
}

constexpr std::int64_t packed_floats(const Problem& problem, const Configuration& c) {
  return std::int64_t{problem.right_matrices()} * packed_depth(problem, c) *
         round_up(problem.columns, c.tile_columns());
}

/// The local memory of a group: its stages, which its sums later overwrite if they pass through there.
constexpr int local_floats(const Problem& problem, const Configuration& c) {
  if (c.stages == 0) return 0;
  const int right_pitch = c.tile_columns() + (problem.transpose_right && !problem.constant_right ? 4 : 0);
  const int stage = c.tile_rows() * (c.tile_depth() + 4) + c.tile_depth() * right_pitch;
  const int sums = c.group_k > 1 || problem.columns % 4 != 0 ? c.group_k * c.tile_rows() * c.tile_columns() : 0;
  return std::max(std::min(c.stages, steps_of(problem, c)) * stage, sums);
}

/// Why no problem of this operation can run so; empty if some can.
constexpr std::string_view malformation(Operation operation, const Configuration& c) {
  const auto within = [](int value, int low, int high) { return value >= low && value <= high; };
  if (!within(c.m0, 1, 16) || !within(c.k0, 1, 32)) return "m0 must be from 1 to 16, and k0 from 1 to 32";
  if (!within(c.n0, 1, 16)) return "n0 must be from 1 to 16";
  if (!within(c.group_m, 1, 1024) || !within(c.group_n, 1, 1024) || !within(c.group_k, 1, 1024) ||
      c.work_group_size() > 1024) {
    return "a work group must have from 1 to 1024 items";
  }
  if (!within(c.splits, 1, 256)) return "splits must be from 1 to 256";
  if (operation == Operation::depthwise && (c.stages != 0 || c.weight_image || c.winograd)) {
    return "depthwise has no stages, weight_image or winograd";
  }
  if (c.stages == 0) {
    if (!std::has_single_bit(static_cast<unsigned>(c.n0))) return "without stages, n0 must be a power of two";
    if (c.group_k > 1 || c.splits > 1 || c.async_copy) return "group_k, splits and async_copy need stages";
    if (c.weight_image && c.n0 < 4) return "weight_image needs an n0 of at least 4";
    return {};
  }
  if (!within(c.stages, 2, 8)) return "stages must be 0, or from 2 to 8";
  if (c.n0 % 4 != 0 || c.k0 % 4 != 0) return "with stages, n0 and k0 must be multiples of 4";
  if (c.weight_image) return "weight_image does not go with stages";
  if (c.winograd && c.splits > 1) return "winograd does not go with splits";
  return {};
}

/// Why the configuration cannot run this problem on this device; empty if it can.
constexpr std::string_view illegality(const Problem& problem, Configuration c, const Limits& limits) {
  if (const std::string_view reason = malformation(problem.operation, c); !reason.empty()) return reason;
  if (c.work_group_size() > limits.work_group_size) return "the work group is too large for the device";
  if (problem.operation == Operation::depthwise) return {};
  if (c.winograd) {
    if (!suits_winograd(problem)) return "winograd needs a constant, ungrouped 3x3 filter with stride and dilation 1";
    const std::int64_t tiles = problem.images() * divide_up(problem.y.output, 4) * divide_up(problem.x.output, 4);
    if (36 * tiles * std::max(problem.channels(), problem.columns) > max_elements)
      return "the transforms are too large";
    c.winograd = false;
    return illegality(winograd_products(problem), c, limits);
  }
  // Some drivers keep a few bytes of local memory for themselves.
  if (c.stages > 0 && local_floats(problem, c) * 4 >= limits.local_bytes) return "the tiles do not fit in local memory";
  if ((c.splits - 1) * steps_of(problem, c) * c.tile_depth() >= problem.depth) return "a split would have no work";
  if (c.splits * problem.output_size() > max_elements) return "the partial sums are too large";
  if (problem.constant_right && packed_floats(problem, c) > std::numeric_limits<int>::max()) {
    return "the packed weights are too large";
  }
  if (c.weight_image) {
    if (!problem.constant_right) return "weight_image needs constant weights";
    if (limits.image_width < weight_image_width ||
        packed_floats(problem, c) > std::int64_t{4} * weight_image_width * limits.image_height) {
      return "the weights do not fit in an image";
    }
  }
  return {};
}

}  // namespace ingot::detail::opencl
