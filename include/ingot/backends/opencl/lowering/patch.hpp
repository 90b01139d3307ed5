// How a convolution is cut into patches, so that its kernel can compute the depthwise convolution that follows it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ingot/backends/opencl/lowering/problem.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// The inputs along one axis that a block of this many outputs reads.
constexpr int patch_extent(const WindowAxis& axis, int block) {
  return static_cast<int>(std::min<std::int64_t>(std::int64_t{block - 1} * axis.stride + axis.span(), axis.input));
}

/// The depthwise outputs of one work group.
struct OutputBlock {
  int height = 0;
  int width = 0;
  std::int64_t count = 0;  // In one image. Zero if not even one window fits.
};

/// The block whose patch has at most `pixels`, and of which the fewest cover the image.
constexpr OutputBlock block_of(const Problem& problem, int pixels) {
  const WindowAxis& y = problem.later_y;
  const WindowAxis& x = problem.later_x;
  OutputBlock best;
  for (int width = 1; width <= std::min(x.output, pixels); ++width) {
    const int rows = pixels / patch_extent(x, width);
    if (rows < patch_extent(y, 1)) break;
    const int most = rows >= y.input ? y.output : (rows - static_cast<int>(y.span())) / y.stride + 1;
    const int down = divide_up(y.output, most);
    const std::int64_t count = std::int64_t{down} * divide_up(x.output, width);
    if (best.count == 0 || count < best.count) best = {divide_up(y.output, down), width, count};
  }
  return best;
}

/// The first problem with the second in its kernel, if they are a convolution and a depthwise one that suit this.
constexpr Problem with_depthwise(Problem first, const Problem& second) {
  first.patched = first.operation == Operation::convolution && first.batches() == 1 && first.constant_right &&
                  first.columns % 4 == 0 && second.operation == Operation::depthwise && second.multiplier == 1 &&
                  second.taps() <= 25 && first.type == second.type;
  first.later_y = second.y;
  first.later_x = second.x;
  first.later_zero = second.left_zero;
  return first;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
