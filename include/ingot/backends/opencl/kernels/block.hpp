// The tensor-core kernel for a whole inverted-residual block: a 1x1 expansion, a depthwise convolution, a 1x1
// projection.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view block_source = R"cl(
// A group computes all channels of a few output pixels, and so reads all the weights once, straight into registers.
// The geometry is that of kernels/patch.hpp. Vectors have four lanes, and a panel is 16 columns of weights.
// CHANNELS, HIDDEN, FILTERS    the channels of the input, of the depthwise convolution, and of the output
// INPUT_SHIFT, FILTERED_SHIFT  128 where the bytes that a product reads are unsigned, and so are made signed
// FIRST_CHUNKS, SECOND_CHUNKS  the two parts of local memory, in 16 bytes

#define WARPS (ITEMS / 32)
#define PIXELS (PATCH_X * PATCH_Y)
#define OUTPUTS (BLOCK_X * BLOCK_Y)
#define SLAB (INTEGER ? 32 : 16)
#define SLABS(depth) DIVIDE_UP(depth, SLAB)
#define PITCH(depth) (2 * SLABS(depth) + 1)  // In chunks. Being odd, it spreads the rows over the banks.
#define HIDDEN_PITCH (HIDDEN / 4 + 4)        // In vectors.
#define SHARES(count, among) ((among) / (count) > 1 ? (among) / (count) : 1)

// The expanded patch takes 16 bits for each number: a half, or an integer less its zero point.
#if INTEGER
INLINE uint2 narrowed(Vector value) { return as_uint2(convert_short4(value)); }
INLINE Vector widened(uint2 bits) { return convert_int4(as_short4(bits)); }
INLINE void put_left(local uint4* row, int column, Vector value) {
  ((local char4*)row)[column / 4] = convert_char4(value);
}
#else
INLINE uint2 narrowed(Vector value) {
  return (uint2)(pair_of_halves(value.x, value.y), pair_of_halves(value.z, value.w));
}
INLINE Vector widened(uint2 bits) {
  return (Vector)(scalar_f16(bits.x), scalar_f16(bits.x >> 16), scalar_f16(bits.y), scalar_f16(bits.y >> 16));
}
INLINE void put_left(local uint4* row, int column, Vector value) { ((local uint2*)row)[column / 4] = narrowed(value); }
#endif

// The sums of one panel, for the row lane / 4 or the one 8 after it.
INLINE Vector row_of(Scalar sums[2][4], int lower) {
  return (Vector)(sums[0][2 * lower], sums[0][2 * lower + 1], sums[1][2 * lower], sums[1][2 * lower + 1]);
}

INLINE int source_pixel(Patch patch, uint place) {
  return (patch.image * SOURCE_Y + patch.corner.y + place / PATCH_X) * SOURCE_X + patch.corner.x + place % PATCH_X;
}

// Outside the image it gives a pixel of the edge.
INLINE int target_pixel(Patch patch, uint place) {
  const int y = min(patch.block.y + (int)(place / BLOCK_X), TARGET_Y - 1);
  return (patch.image * TARGET_Y + y) * TARGET_X + min(patch.block.x + (int)(place % BLOCK_X), TARGET_X - 1);
}

// A warp takes a panel, and of its rows a share.
INLINE void expand(local uint2* hidden, local const uint4* left, Patch patch, uint item OPERAND_PARAMETERS) {
#define HIDDEN_PANELS DIVIDE_UP(HIDDEN, 16)
#define ROW_SHARES SHARES(HIDDEN_PANELS, WARPS)
  const uint lane = item % 32;
  for (uint task = item / 32; task < HIDDEN_PANELS * ROW_SHARES; task += WARPS) {
    const int panel = task % HIDDEN_PANELS;
    const int column = panel * 16 + lane % 4 * 4;
    RightFragment rights[SLABS(CHANNELS)][2];
#pragma unroll
    for (int slab = 0; slab < SLABS(CHANNELS); ++slab) {
      global const uint4* chunks = (global const uint4*)DATA(expansion) + (panel * SLABS(CHANNELS) + slab) * 32;
      fetch_right_fragments(rights[slab], chunks, lane);
    }
    for (uint first = task / HIDDEN_PANELS * 16; first < PIXELS; first += ROW_SHARES * 16) {
      Scalar sums[2][4] = {{0}};
#pragma unroll
      for (int slab = 0; slab < SLABS(CHANNELS); ++slab) {
        const LeftFragment rows = load_padded_fragment(left + 2 * slab, PITCH(CHANNELS), first, PIXELS - 1, lane);
        multiply_fragments(sums[0], rows, rights[slab][0]);
        multiply_fragments(sums[1], rows, rights[slab][1]);
      }
#pragma unroll
      for (int lower = 0; lower < 2; ++lower) {
        const uint place = first + 8 * lower + lane / 4;
        const Vector value = epilogue(row_of(sums, lower), source_pixel(patch, min(place, PIXELS - 1u)),
                                      min(column, HIDDEN - 4), 4 OPERAND_ARGUMENTS);
        if (place < PIXELS && column < HIDDEN) hidden[place * HIDDEN_PITCH + column / 4] = narrowed(value - LATER_ZERO);
      }
    }
  }
}

// A work item takes a vector of channels, and of its pixels a share. Columns that fill the last slab become zero.
INLINE void convolve(local uint4* left, local const uint2* hidden, Patch patch, uint item
                     CONSTANTS_PARAMETER LATER_PARAMETERS) {
#define HIDDEN_VECTORS (SLABS(HIDDEN) * SLAB / 4)
#define PIXEL_SHARES SHARES(HIDDEN_VECTORS, ITEMS)
  for (uint task = item; task < HIDDEN_VECTORS * PIXEL_SHARES; task += ITEMS) {
    const int padded_column = task % HIDDEN_VECTORS * 4;
    const int column = min(padded_column, HIDDEN - 4);
    Vector weights[TAPS_Y * TAPS_X];
#pragma unroll
    for (int tap = 0; tap < TAPS_Y * TAPS_X; ++tap) {
      weights[tap] = *(global const Vector*)(DATA(filter) + tap * HIDDEN + column);
    }
    for (uint place = task / HIDDEN_VECTORS; place < OUTPUTS; place += PIXEL_SHARES) {
      const int x = min(patch.block.x + (int)(place % BLOCK_X), TARGET_X - 1) * STEP_X - EDGE_X;
      const int y = min(patch.block.y + (int)(place / BLOCK_X), TARGET_Y - 1) * STEP_Y - EDGE_Y;
      const int first = ((y - patch.corner.y) * PATCH_X + x - patch.corner.x) * HIDDEN_PITCH + column / 4;
      Vector sum = 0;
#pragma unroll
      for (int tap = 0; tap < TAPS_Y * TAPS_X; ++tap) {
        const int down = tap / TAPS_X * SPREAD_Y;
        const int across = tap % TAPS_X * SPREAD_X;
        if (within(y + down, SOURCE_Y) & within(x + across, SOURCE_X)) {
          sum += widened(hidden[first + (down * PATCH_X + across) * HIDDEN_PITCH]) * weights[tap];
        }
      }
      sum = later_epilogue(sum, target_pixel(patch, place), column, 4 CONSTANTS_ARGUMENT LATER_ARGUMENTS);
      put_left(left + place * PITCH(HIDDEN), padded_column, padded_column < HIDDEN ? sum - FILTERED_SHIFT : (Vector)0);
    }
  }
}

// A warp takes a panel, and of its depth a share. parts: [DEPTH_SHARES, OUTPUTS, FILTER_PANELS * 4]
#define FILTER_PANELS DIVIDE_UP(FILTERS, 16)
INLINE void project(local Vector* parts, local const uint4* left, uint item CONSTANTS_PARAMETER) {
#define SHARE_SLABS DIVIDE_UP(SLABS(HIDDEN), DEPTH_SHARES)
#define AT_ONCE DIVIDE_UP(SHARE_SLABS, DIVIDE_UP(SHARE_SLABS, 15))
#define ROW_BLOCKS DIVIDE_UP(OUTPUTS, 16)
  const uint lane = item % 32;
  for (uint task = item / 32; task < FILTER_PANELS * DEPTH_SHARES; task += WARPS) {
    const int panel = task % FILTER_PANELS;
    const int share = task / FILTER_PANELS;
    const int end = min((share + 1) * SHARE_SLABS, SLABS(HIDDEN));
    global const uint4* weights = (global const uint4*)DATA(projection) + panel * SLABS(HIDDEN) * 32;
    Scalar sums[ROW_BLOCKS][2][4] = {{{0}}};
#pragma unroll 1
    for (int first = share * SHARE_SLABS; first < end; first += AT_ONCE) {
      RightFragment rights[AT_ONCE][2];
#pragma unroll
      for (int i = 0; i < AT_ONCE; ++i) fetch_right_fragments(rights[i], weights + min(first + i, end - 1) * 32, lane);
#pragma unroll
      for (int i = 0; i < AT_ONCE * ROW_BLOCKS; ++i) {
        const int slab = i / ROW_BLOCKS, m = i % ROW_BLOCKS;
        if (SLABS(HIDDEN) != SHARE_SLABS * DEPTH_SHARES || SHARE_SLABS % AT_ONCE != 0) {
          if (first + slab >= end) continue;
        }
        const LeftFragment rows =
            load_padded_fragment(left + 2 * (first + slab), PITCH(HIDDEN), 16 * m, OUTPUTS - 1, lane);
        multiply_fragments(sums[m][0], rows, rights[slab][0]);
        multiply_fragments(sums[m][1], rows, rights[slab][1]);
      }
    }
#pragma unroll
    for (int i = 0; i < 2 * ROW_BLOCKS; ++i) {
      const uint place = 8 * i + lane / 4;
      const uint index = ((share * OUTPUTS + place) * FILTER_PANELS + panel) * 4 + lane % 4;
      if (place < OUTPUTS) parts[index] = row_of(sums[i / 2], i % 2);
    }
  }
}

KERNEL block(OUTPUT(output), INPUT(input) OPERAND_PARAMETERS LATER_PARAMETERS LAST_PARAMETERS) {
  local uint4 first[FIRST_CHUNKS] __attribute__((aligned(128)));    // The expanded patch, then the projection's sums.
  local uint4 second[SECOND_CHUNKS] __attribute__((aligned(128)));  // The left operand of each product.
  const uint item = get_local_id(0) % ITEMS;
  const Patch patch = locate_patch(get_group_id(0));

#define INPUT_VECTORS (SLABS(CHANNELS) * SLAB / 4)
  for (uint i = item; i < PIXELS * INPUT_VECTORS; i += ITEMS) {
    const int column = i % INPUT_VECTORS * 4;
    global const Input* pixel = DATA(input) + source_pixel(patch, i / INPUT_VECTORS) * CHANNELS;
    const Vector value = column < CHANNELS ? load_vector(pixel + column, 4) - INPUT_SHIFT : (Vector)0;
    put_left(second + i / INPUT_VECTORS * PITCH(CHANNELS), column, value);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  expand((local uint2*)first, second, patch, item OPERAND_ARGUMENTS);
  barrier(CLK_LOCAL_MEM_FENCE);
  convolve(second, (local const uint2*)first, patch, item CONSTANTS_ARGUMENT LATER_ARGUMENTS);
  barrier(CLK_LOCAL_MEM_FENCE);
  project((local Vector*)first, second, item CONSTANTS_ARGUMENT);
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint i = item; i < OUTPUTS * FILTERS / 4; i += ITEMS) {
    const uint place = i / (FILTERS / 4);
    const int column = i % (FILTERS / 4) * 4;
    if (patch.block.x + place % BLOCK_X >= TARGET_X || patch.block.y + place / BLOCK_X >= TARGET_Y) continue;
    Vector sum = 0;
#pragma unroll
    for (int share = 0; share < DEPTH_SHARES; ++share) {
      sum += ((local const Vector*)first)[(share * OUTPUTS + place) * FILTER_PANELS * 4 + column / 4];
    }
    const int pixel = target_pixel(patch, place);
    store_vector(DATA(output) + (pixel * FILTERS + column), 4,
                 last_epilogue(sum, pixel, column, 4 CONSTANTS_ARGUMENT LAST_ARGUMENTS));
  }
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
