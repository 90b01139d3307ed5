// The OpenCL C by which a convolution's kernel also computes the depthwise convolution that follows it.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view patch_geometry_source = R"cl(
// A group's rows are a patch of the image: the pixels that a block of the depthwise outputs reads. Its results stay in
// local memory. Each constant here has an _X and a _Y form, and describes the depthwise convolution.
// SOURCE, TARGET            the extents of its input and its output
// TAPS, STEP, SPREAD, EDGE  its kernel, stride, dilation and leading padding
// BLOCK, PATCH              the extents of a group's outputs, and of the pixels that they read
// LATER_ZERO                the zero point of its input

#define BLOCKS_X DIVIDE_UP(TARGET_X, BLOCK_X)
#define BLOCKS_Y DIVIDE_UP(TARGET_Y, BLOCK_Y)

typedef struct {
  int image;
  int2 block;  // The first output.
  int2 corner;  // The first pixel. A patch at the edge is moved inwards, so none holds any padding.
} Patch;

INLINE Patch locate_patch(uint index) {
  Patch patch;
  patch.block.x = take(&index, BLOCKS_X) * BLOCK_X;
  patch.block.y = take(&index, BLOCKS_Y) * BLOCK_Y;
  patch.image = index;
  patch.corner.x = clamp(patch.block.x * STEP_X - EDGE_X, 0, SOURCE_X - PATCH_X);
  patch.corner.y = clamp(patch.block.y * STEP_Y - EDGE_Y, 0, SOURCE_Y - PATCH_Y);
  return patch;
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view patch_source = R"cl(
#define IS_SPARE(row) ((uint)(row) % (M0 * GROUP_M) >= PATCH_X * PATCH_Y)
#define PATCH_VECTORS (N0 * GROUP_N / LANES)

// The row of the product that a row of this group's tile stands for.
INLINE int pixel_of(uint row) {
  const Patch patch = locate_patch((uint)get_group_id(0) / DIVIDE_UP(COLUMNS, N0 * GROUP_N));
  const uint place = min(row % (M0 * GROUP_M), PATCH_X * PATCH_Y - 1u);
  return (patch.image * SOURCE_Y + patch.corner.y + place / PATCH_X) * SOURCE_X + patch.corner.x + place % PATCH_X;
}

// A work item keeps to one vector of channels, whose weights it holds. filter: [TAPS_Y, TAPS_X, COLUMNS]
INLINE void filter_patch(global Output* output, local const Vector* pixels, uint index, int first_column
                         CONSTANTS_PARAMETER LATER_PARAMETERS) {
#define PIXELS_AT_ONCE (ITEMS / PATCH_VECTORS)
  const Patch patch = locate_patch(index);
  const uint item = get_local_id(0) % ITEMS;
  const int column = first_column + item % PATCH_VECTORS * LANES;
  Vector weights[TAPS_Y * TAPS_X];
#pragma unroll
  for (int tap = 0; tap < TAPS_Y * TAPS_X; ++tap) {
    weights[tap] = *(global const Vector*)(DATA(filter) + tap * COLUMNS + min(column, COLUMNS - LANES));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (column >= COLUMNS || item >= PIXELS_AT_ONCE * PATCH_VECTORS) return;
#pragma unroll 2
  for (uint place = item / PATCH_VECTORS; place < BLOCK_X * BLOCK_Y; place += PIXELS_AT_ONCE) {
    const int x = patch.block.x + place % BLOCK_X;
    const int y = patch.block.y + place / BLOCK_X;
    if (x >= TARGET_X || y >= TARGET_Y) continue;
    const int left = x * STEP_X - EDGE_X;
    const int top = y * STEP_Y - EDGE_Y;
    const int first = ((top - patch.corner.y) * PATCH_X + left - patch.corner.x) * PATCH_VECTORS + item % PATCH_VECTORS;
    Vector sum = 0;
#pragma unroll
    for (int tap = 0; tap < TAPS_Y * TAPS_X; ++tap) {
      const int down = tap / TAPS_X * SPREAD_Y;
      const int across = tap % TAPS_X * SPREAD_X;
      if (within(top + down, SOURCE_Y) & within(left + across, SOURCE_X)) {
        sum += pixels[first + (down * PATCH_X + across) * PATCH_VECTORS] * weights[tap];
      }
    }
    const int pixel = (patch.image * TARGET_Y + y) * TARGET_X + x;
    store_vector(output + (pixel * COLUMNS + column), LANES,
                 later_epilogue(sum, pixel, column, LANES CONSTANTS_ARGUMENT LATER_ARGUMENTS));
  }
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
