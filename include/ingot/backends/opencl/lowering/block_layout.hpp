// How an inverted-residual block is cut into work groups when it is one kernel, and when that pays.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "ingot/backends/opencl/device/limits.hpp"
#include "ingot/backends/opencl/lowering/patch.hpp"
#include "ingot/backends/opencl/tuning/configuration.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

struct BlockLayout {
  OutputBlock block = {};
  int depth_shares = 1;  // The warps that share out the depth of one panel of the projection.
  int first_chunks = 0;  // The two parts of local memory, in 16 bytes.
  int second_chunks = 0;
  std::int64_t waves = 0;  // The groups of one compute unit.
};

/// `pair` is patched. Nothing if the layers do not suit the kernel, or not even one output pixel fits.
constexpr std::optional<BlockLayout> block_layout(const Problem& pair, const Problem& projection, int items,
                                                  const Limits& limits) {
  const auto suits = [&](const Problem& p) {
    return p.operation == Operation::convolution && p.batches() == 1 && p.constant_right && !p.windowed() &&
           p.type == pair.type && !p.wide_weights && p.depth % 4 == 0 && p.columns % 4 == 0 && p.columns <= 4096;
  };
  const int slab = pair.type == ElementType::i8 ? 32 : 16;
  // The expansion holds a whole panel in registers.
  if (pair.type == ElementType::f32 || !suits(pair) || !suits(projection) || pair.depth > 16 * slab)
    return std::nullopt;
  const int panels = divide_up(projection.columns, 16);
  const int slabs = divide_up(pair.columns, slab);
  std::optional<BlockLayout> best;
  std::int64_t least = 0;
  for (int height = 1; height <= std::min(8, pair.later_y.output); ++height) {
    for (int width = 1; width <= std::min(8, pair.later_x.output); ++width) {
      const std::int64_t count =
          std::int64_t{divide_up(pair.later_y.output, height)} * divide_up(pair.later_x.output, width);
      const std::int64_t pixels = std::int64_t{patch_extent(pair.later_y, height)} * patch_extent(pair.later_x, width);
      const int outputs = height * width;
      const int shares = std::clamp(items / 32 / panels, 1, divide_up(slabs, 2));
      const std::int64_t first =
          std::max<std::int64_t>(divide_up(pixels * (pair.columns + 16), 8), shares * outputs * panels * 4);
      const std::int64_t second =
          std::max<std::int64_t>(pixels * (2 * divide_up(pair.depth, slab) + 1), outputs * (2 * slabs + 1));
      const std::int64_t waves = divide_up(count * pair.images(), limits.compute_units);
      // Reading the weights takes about as long as 48 pixels do.
      const std::int64_t cost = waves * (48 + round_up(pixels, 16) + outputs);
      if (16 * (first + second + 16) > limits.local_bytes || (best && cost > least)) continue;
      best = {{height, width, count}, shares, static_cast<int>(first), static_cast<int>(second), waves};
      least = cost;
    }
  }
  return best;
}

/// Each group reads all the weights, so one launch beats two only while the groups are few and the weights small.
constexpr bool pays_to_fuse(const BlockLayout& layout, const Problem& pair, const Problem& projection) {
  const std::int64_t weights = right_size(pair) + right_size(projection);
  return layout.waves <= 2 && layout.waves * weights * static_cast<int>(size_of(pair.type)) <= 1 << 20;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
