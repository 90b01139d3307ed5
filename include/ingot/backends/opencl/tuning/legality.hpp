// Which configurations the kernels can run, for a problem on a device.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "ingot/backends/opencl/device/limits.hpp"
#include "ingot/backends/opencl/kernels/summation.hpp"
#include "ingot/backends/opencl/lowering/patch.hpp"
#include "ingot/backends/opencl/tuning/configuration.hpp"
#include "ingot/tensor/symbolic/amount.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// The texels in a row of an image of weights.
INGOT_HIDDEN inline constexpr int weight_image_width = 2048;

/// The tiles of depth that one group walks.
constexpr Amount steps_of(const Amount& depth, const Configuration& c) {
  return quotient_up(depth, c.tile_depth() * c.splits);
}
constexpr int steps_of(const Problem& problem, const Configuration& c) {
  return static_cast<int>(steps_of(problem.depth, c).fixed());
}

constexpr std::int64_t row_tiles(const Problem& problem, const Configuration& c) {
  return problem.patched ? problem.images() * block_of(problem, c.tile_rows()).count
                         : divide_up(problem.rows, c.tile_rows());
}

/// The width of the product kernel's vectors.
constexpr int product_lanes(const Problem& problem, const Configuration& c) {
  if (c.stages == 0) return c.n0;
  if (c.tensor_cores) return c.n0 % 8 == 0 && problem.columns % 8 == 0 && !problem.patched ? 8 : 4;
  return problem.columns % 4 == 0 ? 4 : 1;
}

constexpr Amount groups_of(const Amount& batches, const Amount& tiles, const Amount& columns, const Configuration& c) {
  return quotient_up(batches, c.group_batches) * tiles * quotient_up(columns, c.tile_columns()) * c.splits;
}
constexpr std::int64_t groups_of(const Problem& problem, const Configuration& c) {
  return groups_of(problem.batches(), row_tiles(problem, c), problem.columns, c).fixed();
}

constexpr Amount packed_depth(const Amount& depth, const Configuration& c) {
  return c.stages > 0 ? steps_of(depth, c) * c.tile_depth() * c.splits : depth;
}

constexpr Amount packed_floats(const Amount& matrices, const Amount& depth, const Amount& columns,
                               const Configuration& c) {
  return matrices * packed_depth(depth, c) * quotient_up(columns, c.tile_columns()) * c.tile_columns();
}
constexpr std::int64_t packed_floats(const Problem& problem, const Configuration& c) {
  return packed_floats(problem.right_matrices(), problem.depth, problem.columns, c).fixed();
}

/// The sums that pass through a group's local memory.
constexpr int local_sums(const Problem& problem, const Configuration& c) {
  const int tile = c.tile_rows() * c.tile_columns();
  if (c.tensor_cores) return (c.group_k - 1) * tile;
  return c.group_k > 1 || problem.columns % 4 != 0 ? c.group_k * tile : 0;
}

/// The local memory of a group: its stages, which those sums and any patch later overwrite.
constexpr int local_floats(const Problem& problem, const Configuration& c) {
  if (c.stages == 0) return 0;
  const int right_pitch = c.tile_columns() + (problem.transpose_right && !problem.constant_right ? 4 : 0);
  const int stage = c.tensor_cores ? (c.tile_rows() + c.tile_columns()) * (c.tile_depth() / 4) *
                                         static_cast<int>(size_of(problem.type))
                                   : c.tile_rows() * (c.tile_depth() + 4) + c.tile_depth() * right_pitch;
  const int patch = problem.patched ? c.tile_rows() * c.tile_columns() : 0;
  const int stages = problem.has_open_depth ? c.stages : std::min(c.stages, steps_of(problem, c));
  return std::max(stages * stage, local_sums(problem, c) + patch);
}

/// Why no problem of this operation can run so; empty if some can.
constexpr std::string_view malformation(Operation operation, const Configuration& c) {
  const auto within = [](int value, int low, int high) { return value >= low && value <= high; };
  if (!within(c.m0, 1, 16)) return "m0 must be from 1 to 16";
  if (!c.tensor_cores && !within(c.k0, 1, 32)) return "k0 must be from 1 to 32";
  if (!c.warp_groups && !within(c.n0, 1, 16)) return "n0 must be from 1 to 16";
  if (c.warp_groups && (!within(c.n0, 8, 64) || c.n0 % 8 != 0 || c.m0 * c.n0 > 192))
    return "warp_groups needs an n0 of 8, 16 and so on to 64, and at most 192 sums in a work item";
  if (!within(c.group_batches, 1, 1024)) return "group_batches must be from 1 to 1024";
  if (c.group_batches > 1 && c.stages != 0) return "group_batches does not go with stages";
  if (!within(c.group_m, 1, 1024) || !within(c.group_n, 1, 1024) || !within(c.group_k, 1, 1024) ||
      c.group_m * c.group_n * c.group_k > 1024 / c.group_batches) {
    return "a work group must have from 1 to 1024 items";
  }
  if (!within(c.splits, 1, 256)) return "splits must be from 1 to 256";
  if (operation == Operation::depthwise && (c.stages != 0 || c.weight_image || c.winograd)) {
    return "depthwise has no stages, weight_image or winograd";
  }
  if (operation == Operation::depthwise && !c.tensor_cores && c.m0 * c.k0 > 64) {
    return "for depthwise, m0 times k0 must be at most 64";
  }
  if (c.fuse_projection && (!c.fuse_depthwise || !c.tensor_cores))
    return "fuse_projection needs fuse_depthwise and tensor_cores";
  if (c.warp_groups &&
      (!c.tensor_cores || c.fuse_depthwise || c.group_k > 1 || c.group_m % 32 != 0 || (c.k0 != 32 && c.k0 != 64)))
    return "warp_groups needs tensor_cores, a multiple of 32 for group_m, a k0 of 32 or 64, and no group_k or "
           "fuse_depthwise";
  if (c.stages == 0) {
    if (!std::has_single_bit(static_cast<unsigned>(c.n0))) return "without stages, n0 must be a power of two";
    if (c.group_k > 1 || c.splits > 1 || c.async_copy) return "group_k, splits and async_copy need stages";
    if (c.tensor_cores || c.fuse_depthwise) return "tensor_cores and fuse_depthwise need stages";
    if (c.weight_image && c.n0 < 4) return "weight_image needs an n0 of at least 4";
    return {};
  }
  if (!within(c.stages, 2, 8)) return "stages must be 0, or from 2 to 8";
  if (c.n0 % 4 != 0 || c.k0 % 4 != 0) return "with stages, n0 and k0 must be multiples of 4";
  if (c.weight_image || c.dot_product) return "weight_image and dot_product do not go with stages";
  if (c.winograd && c.splits > 1) return "winograd does not go with splits";
  if (c.fuse_depthwise && (c.winograd || c.splits > 1)) return "fuse_depthwise does not go with winograd or splits";
  if (c.fuse_depthwise && c.work_group_size() < c.tile_columns() / 4)
    return "fuse_depthwise needs a work item for every four columns";
  if (!c.tensor_cores) return {};
  if (c.m0 % 2 != 0 || c.group_m % 8 != 0 || c.group_n % 4 != 0)
    return "tensor_cores needs multiples of 2 for m0, of 8 for group_m and of 4 for group_n";
  if (!within(c.k0, 16, 256) || !std::has_single_bit(static_cast<unsigned>(c.tile_depth())))
    return "tensor_cores needs powers of two for k0, from 16 to 256, and for group_k";
  return c.winograd ? "winograd does not go with tensor_cores" : "";
}

/// Why the configuration does not suit the problem's type of element; empty if it does.
constexpr std::string_view type_mismatch(const Problem& problem, const Configuration& c) {
  if (c.warp_groups &&
      (problem.type != ElementType::f16 || !problem.constant_right || problem.depth > longest_plain_product))
    return "warp_groups is for f16 layers with constant weights and a depth of at most 16384";
  if (c.half_sums &&
      (problem.type != ElementType::f16 || problem.operation == Operation::depthwise || c.tensor_cores || c.winograd))
    return "half_sums is for f16 layers but depthwise ones, with no tensor_cores or winograd";
  if (problem.type != ElementType::i8) {
    if (c.dot_product) return "dot_product is for 8-bit layers";
    return c.tensor_cores && problem.type == ElementType::f32 ? "tensor_cores is for f16 and 8-bit layers" : "";
  }
  if (c.winograd || c.weight_image || (c.stages > 0 && !c.tensor_cores))
    return "an 8-bit layer has no winograd or weight_image, and stages only with tensor_cores";
  if ((c.tensor_cores || c.dot_product) && !problem.constant_right)
    return "in 8 bits, tensor_cores and dot_product need constant weights";
  if (c.tensor_cores && c.k0 < 32) return "in 8 bits, tensor_cores needs a k0 of at least 32";
  if (!c.dot_product) return {};
  if (problem.operation != Operation::depthwise)
    return left_lanes(problem) == 4 && c.k0 % 4 == 0 ? "" : "dot_product needs the input channels and k0 in fours";
  const auto is_short = [](const WindowAxis& axis) { return axis.span() <= 7 && axis.stride <= 4; };
  const bool suits = c.n0 == 4 && problem.columns % 4 == 0 && problem.multiplier == 1 && !problem.wide_weights &&
                     is_short(problem.y) && is_short(problem.x);
  return suits ? ""
               : "for depthwise, dot_product needs n0=4, channels in fours, a window of at most 7 and signed weights";
}

/// Why the configuration cannot run this problem on this device; empty if it can.
constexpr std::string_view illegality(const Problem& problem, Configuration c, const Limits& limits) {
  if (const std::string_view reason = malformation(problem.operation, c); !reason.empty()) return reason;
  if (c.work_group_size() > limits.work_group_size) return "the work group is too large for the device";
  if (const std::string_view reason = type_mismatch(problem, c); !reason.empty()) return reason;
  if (problem.operation == Operation::depthwise) return {};
  if (problem.is_open && c.splits > 1) return "splits need fixed extents";
  if (c.fuse_depthwise != problem.patched) return "fuse_depthwise is for a convolution with a depthwise one after it";
  if (problem.patched && row_tiles(problem, c) == 0) return "the tile does not hold one depthwise window";
  if (c.winograd) {
    if (!suits_winograd(problem)) return "winograd needs a constant, ungrouped 3x3 filter with stride and dilation 1";
    const std::int64_t tiles = problem.images() * divide_up(problem.y.output, 4) * divide_up(problem.x.output, 4);
    if (36 * tiles * std::max(problem.channels(), problem.columns) > max_elements)
      return "the transforms are too large";
    c.winograd = false;
    return illegality(winograd_products(problem), c, limits);
  }
  // Some drivers keep a few bytes of local memory for themselves.
  const int local_bytes = problem.patched ? limits.local_bytes : limits.most_local_bytes();
  if (c.stages > 0 && local_floats(problem, c) >= local_bytes / 4) return "the tiles do not fit in local memory";
  if ((c.splits - 1) * steps_of(problem, c) * c.tile_depth() >= problem.depth) return "a split would have no work";
  if (groups_of(problem, c) > max_work_items / c.work_group_size()) return "the launch would have too many work items";
  if (c.splits > 1 && c.splits * problem.output_size() > max_elements / 2) return "the partial sums are too large";
  if ((problem.constant_right || c.tensor_cores) && packed_floats(problem, c) > max_elements) {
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

}  // namespace ingot::inline INGOT_ABI::detail::opencl
