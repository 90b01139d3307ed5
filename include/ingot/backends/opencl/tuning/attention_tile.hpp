// How attention is cut into work items and groups.
#pragma once

#include <cstdint>

#include "ingot/backends/opencl/device/limits.hpp"
#include "ingot/backends/opencl/kernels/summation.hpp"
#include "ingot/tensor/shape.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// Of an open number of keys this has the most, and of other open extents the usual.
struct AttentionProblem {
  int batch = 1;
  int heads = 1;
  int queries = 1;
  int keys = 1;
  int key_size = 1;
  int value_size = 1;
};

enum class AttentionKernel { tiled, tensor, direct };

/// In the terms of kernels/attention_operands.hpp.
struct AttentionTile {
  AttentionKernel kernel = AttentionKernel::tiled;
  int m0 = 1;
  int n0 = 4;
  int group_m = 1;
  int group_n = 1;
  int depth = 128;  // The most that it holds of a key, and of a value.
  int values = 128;
  double least_load = 0;  // With fewer groups than this for each compute unit, a smaller tile is faster.

  constexpr int queries() const { return m0 * group_m; }
  constexpr int keys() const { return n0 * group_n; }
  constexpr int items() const { return group_m * group_n; }
};

/// In order of preference. The first for tensor cores and the first three tiled ones were measured on an H200, and
/// the direct one with PoCL. The others are there for large heads and small devices.
INGOT_HIDDEN inline constexpr AttentionTile attention_tiles[] = {
    {.kernel = AttentionKernel::tensor, .m0 = 2, .n0 = 16, .group_m = 32, .group_n = 4},
    {.kernel = AttentionKernel::tensor, .m0 = 2, .n0 = 8, .group_m = 32, .group_n = 4},
    {.kernel = AttentionKernel::tensor, .m0 = 2, .n0 = 4, .group_m = 32, .group_n = 4},
    {.kernel = AttentionKernel::direct, .m0 = 16, .n0 = 8},
    {.m0 = 4, .n0 = 8, .group_m = 16, .group_n = 8, .least_load = 4},
    {.m0 = 4, .group_m = 16, .group_n = 8, .least_load = 1.25},
    {.m0 = 2, .group_m = 8, .group_n = 16},
    {.m0 = 4, .group_m = 8, .group_n = 8, .depth = 64, .values = 64},
    {.m0 = 2, .group_m = 8, .group_n = 4, .depth = 32, .values = 64},
    {.depth = 16, .values = 16},
};

/// With no more queries than it needs, and with its depth and values cut to equal parts of a head.
constexpr AttentionTile fitted(AttentionTile tile, const AttentionProblem& p) {
  const auto part = [](int size, int most, int unit) { return round_up(divide_up(size, divide_up(size, most)), unit); };
  const bool is_tensor = tile.kernel == AttentionKernel::tensor;
  while (tile.kernel == AttentionKernel::tiled && tile.m0 > 1 && tile.queries() >= 2 * p.queries) tile.m0 /= 2;
  tile.depth = is_tensor ? round_up(p.key_size, 16) : part(p.key_size, tile.depth, 8);
  tile.values = part(p.value_size, tile.values, is_tensor ? 16 : 4 * tile.group_n);
  return tile;
}

/// Those of the tensor kernel.
constexpr int stages_of(const AttentionTile& tile, const AttentionProblem& p) { return p.keys > tile.keys() ? 2 : 1; }

constexpr int local_bytes(const AttentionTile& tile, const AttentionProblem& p) {
  if (tile.kernel == AttentionKernel::direct) return 0;
  if (tile.kernel == AttentionKernel::tensor) {
    return stages_of(tile, p) * 2 * tile.keys() * (tile.depth + tile.values + 16) + 16 * tile.items();
  }
  return 4 * ((tile.queries() + tile.keys()) * (tile.depth + 4) + tile.keys() * tile.values +
              tile.queries() * (tile.keys() + 4 + tile.group_n));
}

constexpr std::int64_t groups_of(const AttentionTile& tile, const AttentionProblem& p) {
  return std::int64_t{p.batch} * p.heads * divide_up(p.queries, tile.queries()) * divide_up(p.value_size, tile.values);
}

/// `tensor_cores` says that the products may round their operands to halves.
constexpr AttentionTile choose_attention_tile(const AttentionProblem& p, bool tensor_cores, const Limits& limits) {
  // Only the tiled kernel takes a head in parts, and compensates its sums. Halves hide the error of longer ones.
  const bool allows_tensor = tensor_cores && p.key_size <= 256 && p.keys <= 4 * longest_plain_product;
  const bool allows_direct = limits.is_cpu && p.key_size <= 256 && p.keys <= longest_plain_product;
  AttentionTile tile;
  for (const AttentionTile& candidate : attention_tiles) {
    if (candidate.kernel == AttentionKernel::tensor && !allows_tensor) continue;
    if (candidate.kernel == AttentionKernel::direct && !allows_direct) continue;
    tile = fitted(candidate, p);
    const std::int64_t groups = groups_of(tile, p);
    if (tile.items() <= limits.work_group_size && local_bytes(tile, p) + 128 < limits.most_local_bytes() &&
        static_cast<double>(groups) >= tile.least_load * limits.compute_units &&
        groups <= max_work_items / tile.items()) {
      break;
    }
  }
  return tile;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
