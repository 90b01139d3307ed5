// Estimates a configuration's time, to choose among the candidates of one table row.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "ingot/backends/opencl/tuning/legality.hpp"
#include "ingot/backends/opencl/tuning/shape_class.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// The costs of the local-memory kernel in cycles. They are a least-squares fit to 4,000 timings of 129 shapes on an
/// H200. On 48 other shapes, the model's picks were on average 4% slower than the best that was timed.
namespace cycles {

INGOT_HIDDEN inline constexpr double multiply = 1.24;      // For a warp, as are the next seven.
INGOT_HIDDEN inline constexpr double local_read = 0.61;    // A vector.
INGOT_HIDDEN inline constexpr double copy = 10.8;          // A unit of a tile.
INGOT_HIDDEN inline constexpr double window_copy = 19.8;   // On top of that, to find a unit in the window.
INGOT_HIDDEN inline constexpr double step = 34;            // The loop and its barrier.
INGOT_HIDDEN inline constexpr double sum_in_local = 6.8;   // A sum that passes through local memory.
INGOT_HIDDEN inline constexpr double ragged_store = 20.7;  // An output that is stored on its own.
INGOT_HIDDEN inline constexpr double finish = 20;

INGOT_HIDDEN inline constexpr double tile_float = 0.086;  // For a compute unit, from the L2 cache.
INGOT_HIDDEN inline constexpr double group_start = 139;
INGOT_HIDDEN inline constexpr double tile_latency = 818;

INGOT_HIDDEN inline constexpr double memory_float = 0.0023;     // For the whole device.
INGOT_HIDDEN inline constexpr double transform_float = 0.0018;  // In a Winograd transform or in the adding of splits.
INGOT_HIDDEN inline constexpr double first_launch = 5200;
INGOT_HIDDEN inline constexpr double further_launch = 3700;
INGOT_HIDDEN inline constexpr double enqueue = 11000;  // On the host, which sets the pace when kernels are short.

}  // namespace cycles

/// The same for the tensor kernel, fitted to 1,900 timings of 261 shapes, on which its picks were about 4% slower than
/// the best.
namespace tensor_cycles {

INGOT_HIDDEN inline constexpr double step = 40;
INGOT_HIDDEN inline constexpr double multiply = 4.9;  // One instruction.
INGOT_HIDDEN inline constexpr double fragment = 2.7;  // A read of 16 rows or columns.
INGOT_HIDDEN inline constexpr double copy = 12.9;
INGOT_HIDDEN inline constexpr double window_copy = 6.8;
INGOT_HIDDEN inline constexpr double gather = 9.5;  // An element that is copied on its own.
INGOT_HIDDEN inline constexpr double store = 8.1;
INGOT_HIDDEN inline constexpr double rescale = 16.7;  // In place of that, in 8 bits.
INGOT_HIDDEN inline constexpr double sum_in_local = 9.2;
INGOT_HIDDEN inline constexpr double tap = 28;  // A vector of a patch.
INGOT_HIDDEN inline constexpr double tile_latency = 870;
INGOT_HIDDEN inline constexpr double memory_byte = 0.00032;

}  // namespace tensor_cycles

/// The same for warp groups, fitted to 1,000 timings of 72 shapes of transformers and convolutional networks, with the
/// weights of dense layers out of the cache. On those, the table's picks were on average 3% slower than the best.
namespace warp_group_cycles {

INGOT_HIDDEN inline constexpr double multiply = 0.000412;  // One, for a compute unit.
INGOT_HIDDEN inline constexpr double tile_byte = 0.0105;
INGOT_HIDDEN inline constexpr double step = 210;
INGOT_HIDDEN inline constexpr double copy = 9.7;
INGOT_HIDDEN inline constexpr double window_copy = 15;
INGOT_HIDDEN inline constexpr double gather = 11;
INGOT_HIDDEN inline constexpr double store = 13.4;
INGOT_HIDDEN inline constexpr double tile_latency = 780;
INGOT_HIDDEN inline constexpr double memory_byte = 0.00034;

}  // namespace warp_group_cycles

/// The groups that one of Hopper's compute units holds at once, going by its local memory and its registers.
inline int resident_groups(const Problem& problem, const Configuration& c) {
  const int registers =
      std::min(255, 36 + (c.warp_groups ? 13 : 17) * c.m0 * c.n0 / 10) * round_up(c.work_group_size(), 32);
  return std::clamp(std::min(228 * 1024 / (4 * local_floats(problem, c) + 1024), 64 * 1024 / registers), 1, 32);
}

/// What a warp spends on the depthwise convolution of its patch, if there is one.
inline double patch_cycles(const Problem& p, const Configuration& c) {
  if (!p.patched) return 0;
  const OutputBlock block = block_of(p, c.tile_rows());
  const int outputs = divide_up(block.height * block.width, c.work_group_size() / (c.tile_columns() / 4));
  return outputs * p.later_y.kernel * p.later_x.kernel * tensor_cycles::tap;
}

/// Limits that overlap imperfectly are combined by `hypot`, a soft maximum.
inline double tiled_kernel_cycles(const Problem& p, const Configuration& c, const Limits& limits) {
  const int items = c.work_group_size();
  const bool ragged = p.columns % 4 != 0;
  const int left_copies = divide_up(c.tile_rows() * c.tile_depth() / left_lanes(p), items);
  const int right_copies = divide_up(c.tile_columns() * c.tile_depth() / right_lanes(p), items);
  const double sums = c.m0 * c.n0;
  const double step = cycles::step + c.k0 * (sums * cycles::multiply + (c.m0 + c.n0) * cycles::local_read / 4) +
                      (left_copies + right_copies) * cycles::copy +
                      (p.windowed() ? left_copies * cycles::window_copy : 0);
  const double finish = cycles::finish + (ragged || c.group_k > 1 ? sums * cycles::sum_in_local : 0) +
                        (ragged ? sums / c.group_k * cycles::ragged_store : 0) + patch_cycles(p, c);

  // A compute unit issues for four warps at once, and each stays with one of its four schedulers.
  const std::int64_t groups = divide_up(groups_of(p, c), limits.compute_units);
  const double turns = static_cast<double>(divide_up(groups * divide_up(items, 32), 4)) / static_cast<double>(groups);
  const double loading = (c.tile_rows() + c.tile_columns()) * c.tile_depth() * cycles::tile_float;
  const double work = steps_of(p, c) * std::hypot(turns * step, loading) + turns * finish;
  const double latency =
      cycles::group_start + steps_of(p, c) * std::max(cycles::tile_latency / (c.stages - 1), step) + finish;

  const std::int64_t waves = divide_up(groups, resident_groups(p, c));
  const std::int64_t floats = left_size(p) + right_size(p) + c.splits * p.output_size();
  return std::hypot(static_cast<double>(groups) * work, static_cast<double>(waves) * latency,
                    static_cast<double>(floats) * cycles::memory_float);
}

inline double tensor_kernel_cycles(const Problem& p, const Configuration& c, const Limits& limits) {
  namespace each = tensor_cycles;
  const int items = c.work_group_size();
  const auto bytes = static_cast<int>(size_of(p.type));
  const int unit = unit_bytes(p, p.type);
  const double sums = c.m0 * c.n0;
  const double left = unit == 0 ? each::gather * c.tile_rows() * c.tile_depth() / items
                                : (each::copy + (p.windowed() ? each::window_copy : 0)) *
                                      divide_up(c.tile_rows() * c.tile_depth() * bytes / unit, items);
  const double right = each::copy * divide_up(c.tile_columns() * c.tile_depth() * bytes / 16, items);
  const double step =
      each::step + (each::multiply * sums + each::fragment * (2 * c.m0 + c.n0)) * c.k0 * bytes / 128 + left + right;
  // Four neighbours that store under 32 bytes between them leave half a sector of the cache to another group.
  const bool halves_sectors = !p.patched && 4 * product_lanes(p, c) * bytes < 32 && p.columns > c.tile_columns();
  const double output = (p.type == ElementType::i8 ? each::rescale : each::store) * (halves_sectors ? 1.3 : 1);
  const double finish =
      sums * output / c.group_k + (c.group_k > 1 ? sums * each::sum_in_local : 0) + patch_cycles(p, c);
  const double work = (steps_of(p, c) * step + finish) * items / 128;
  const double latency = steps_of(p, c) * std::max(each::tile_latency / (c.stages - 1), step) + finish;
  const std::int64_t groups = divide_up(groups_of(p, c), limits.compute_units);
  const std::int64_t waves = divide_up(groups, resident_groups(p, c));
  const std::int64_t elements = left_size(p) + right_size(p) + (p.patched ? 0 : c.splits * p.output_size());
  return std::hypot(static_cast<double>(groups) * work, static_cast<double>(waves) * latency,
                    static_cast<double>(elements) * bytes * each::memory_byte);
}

inline double warp_group_kernel_cycles(const Problem& p, const Configuration& c, const Limits& limits) {
  namespace each = warp_group_cycles;
  const double items = c.work_group_size();
  const double rows = c.tile_rows();
  const double columns = c.tile_columns();
  const int unit = unit_bytes(p, p.type);
  const double left = unit == 0 ? each::gather : (each::copy + (p.windowed() ? each::window_copy : 0)) * 2 / unit;
  const double copies = (left * rows + each::copy * columns / 8) * c.k0 / items;
  const double finish = c.m0 * c.n0 * each::store;
  const double step = std::hypot(each::multiply * rows * columns * c.k0, each::tile_byte * (rows + columns) * c.k0 * 2,
                                 copies * items / 128);
  const double work = steps_of(p, c) * step + finish * items / 128;
  const int ahead = c.stages - (c.stages >= 4 ? 2 : 1);
  const double latency = steps_of(p, c) * std::max(each::tile_latency / ahead, each::step + copies) + finish;
  const std::int64_t groups = divide_up(groups_of(p, c), limits.compute_units);
  const std::int64_t waves = divide_up(groups, resident_groups(p, c));
  const std::int64_t elements = left_size(p) + right_size(p) + c.splits * p.output_size();
  return std::hypot(static_cast<double>(groups) * work, static_cast<double>(waves) * latency,
                    static_cast<double>(elements) * 2 * each::memory_byte);
}

/// The floats that Winograd's two transforms read and write.
inline double transformed_floats(const Problem& p) {
  const Problem products = winograd_products(p);
  return static_cast<double>(left_size(p) + left_size(products) + products.output_size() + p.output_size());
}

inline double tiled_cost(const Problem& p, const Configuration& c, const Limits& limits) {
  const auto kernel_cycles = c.warp_groups    ? warp_group_kernel_cycles
                             : c.tensor_cores ? tensor_kernel_cycles
                                              : tiled_kernel_cycles;
  const double kernel = cycles::first_launch + kernel_cycles(c.winograd ? winograd_products(p) : p, c, limits);
  if (!c.winograd && c.splits == 1) return kernel;
  const int launches = c.winograd ? 3 : 2;
  const double floats = c.winograd ? transformed_floats(p) : static_cast<double>((c.splits + 1) * p.output_size());
  const double total = kernel + floats * cycles::transform_float + (launches - 1) * cycles::further_launch;
  return std::max(1.04 * total, launches * cycles::enqueue);  // Scratch memory must buy more than the model's error.
}

/// In multiplies, those of padded tiles included. A load is charged at several, and a transformed float at many.
inline double direct_cost(const Problem& problem, const Configuration& c) {
  const Problem p = c.winograd ? winograd_products(problem) : problem;
  const double multiplies = 1.0 * p.batches() * round_up(p.rows, c.m0) * round_up(p.columns, c.n0) * p.depth;
  return multiplies * (1 + 1.0 / c.m0 + 4.0 / c.n0) + (c.winograd ? 16 * transformed_floats(problem) : 0);
}

/// In pixels loaded, with charges for the registers that hold a work item's patch and, as measured, for its width.
inline double depthwise_cost(const Problem& p, const Configuration& c) {
  const auto reach = [](const WindowAxis& axis, int outputs) {
    return std::min(1.0 * (outputs - 1) * axis.stride + axis.span(), 1.0 * outputs * axis.kernel);
  };
  const double patch = reach(p.y, c.k0) * reach(p.x, c.m0);
  const double loads = divide_up(p.y.output, c.k0) * divide_up(p.x.output, c.m0) * patch;
  return loads * (1 + patch * (c.dot_product ? 1 : c.n0) / 100) * (1 + c.m0 / 10.0);
}

/// In instructions, for windows so large that those set the pace. Beyond 49 taps, an item's rows share no loads. Until
/// each scheduler has two warps, the time is that of one.
inline double wide_depthwise_cost(const Problem& p, const Configuration& c, const Limits& limits) {
  const double rows = p.taps() <= 49 ? (c.k0 - 1.0) * p.y.stride + p.y.kernel : 1.0 * c.k0 * p.y.kernel;
  const double loads = rows * ((c.m0 - 1.0) * p.x.stride + p.x.kernel) + p.taps();
  const double items =
      1.0 * p.images() * divide_up(p.y.output, c.k0) * divide_up(p.x.output, c.m0) * divide_up(p.columns, c.n0);
  return (1.0 * c.m0 * c.n0 * c.k0 * p.taps() + 4 * loads) * std::hypot(items / 128 / limits.compute_units, 2);
}

/// In steps along the depth, padded rows and columns included, with a charge for the loads of each.
inline double narrow_batches_cost(const Problem& p, const Configuration& c) {
  // Many rows share their weights. With few, neighbours that read one matrix together use more of each cache line.
  const double loads = p.rows < 64 ? c.m0 / 4.0 : 4.0 / c.m0;
  return 1.0 * round_up(p.rows, c.tile_rows()) * round_up(p.columns, c.tile_columns()) * (1 + loads + 8.0 / c.n0);
}

/// Whether one kernel beats two for a patched problem. Its patches overlap, so it pays where a launch costs more than
/// the work, and where a stride lets it skip a float tensor that is too large for the cache.
constexpr bool pays_to_fuse(const Problem& p, const Limits& limits) {
  const std::int64_t outputs = p.output_size() / limits.compute_units;
  const std::int64_t most_multiplies = p.type == ElementType::f32 ? 500'000 : 1'200'000;
  if (outputs <= 20'000) return outputs * p.depth <= most_multiplies;
  return outputs >= 200'000 && p.depth <= 32 && p.type != ElementType::i8 && p.later_y.stride * p.later_x.stride > 1;
}

/// Only costs of the same kernel can be compared.
inline double estimate_cost(const Problem& problem, const Configuration& c, const Limits& limits) {
  if (c.group_batches > 1) return narrow_batches_cost(problem, c);
  if (special_class(problem) == ShapeClass::wide_window) return wide_depthwise_cost(problem, c, limits);
  if (problem.operation == Operation::depthwise) return depthwise_cost(problem, c);
  return c.stages > 0 ? tiled_cost(with_merged_taps(problem), c, limits) : direct_cost(problem, c);
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
