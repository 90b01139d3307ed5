// The product on weights in blocks for many rows.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view block_tiles_source = R"cl(
// A group of 128 work items takes 64 rows and two sides of 32 columns. With GATED these are the same columns of two
// parts, and else neighbours. It decodes a tile of weights into local memory once for all its rows, and meanwhile
// multiplies the tile before. A work item keeps the sums of four rows, by four columns of each side. The norm's scales
// go into the weights, and its factor is applied to the sums.
// TENSOR_CORES  the tiles are halves, and a warp multiplies 32 rows by 16 columns of each side

#define TILE_K (TENSOR_CORES ? 64 : 32)
#define FOURS (TILE_K / 32)  // What a work item copies of each of four rows. Of one column it decodes four times that.
#define TILE_COLUMNS (GATED ? 32 : 64)
#define TILES(part) DIVIDE_UP(UNITS_##part, TILE_COLUMNS)
#define UNITS(part) ((part) == 0 ? UNITS_0 : (part) == 1 ? UNITS_1 : UNITS_2)

// Sixteen weights from the `k`-th on, with zeros past the last.
INLINE void decode(float4* fours, global const uchar* weights, Format format, uint column, uint k,
                   global const float* norm_scales) {
  const bool exists = DEPTH % TILE_K == 0 || k < DEPTH;
  if (!exists) k = 0;
  const Group group = group_at(weights, format, column, k / group_size(format));
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    fours[i] = four_weights(group, format, k % group_size(format) / 16 * 4 + i);
    if (NORMALISES) fours[i] *= four_f32(norm_scales + k + 4 * i);
    if (!exists) fours[i] = 0.0f;
  }
}

#if TENSOR_CORES
typedef struct {
  uint4 left[64 * ROW_CHUNKS];
  uint4 right[4][4][32];  // By slab, and by 16 columns.
} Tiles;

#define SUM_OF(m, side, j) sums[(m) / 2][2 * (side) + (j) / 2][(m) % 2 * 2 + (j) % 2]
#define OWN_ROW(item, m) ((item) / 64 * 32 + (item) % 32 / 4 + 8 * (m))
#define OWN_COLUMN(item) ((item) / 32 % 2 * 16 + (item) % 4 * 4)

INLINE uint2 halves_of(float4 four) { return (uint2)(pair_of_halves(four.x, four.y), pair_of_halves(four.z, four.w)); }

// The columns lie in such an order that a work item gets the sums of four neighbours.
INLINE void store_tiles(local Tiles* tiles, uint item, float4 left[4][FOURS], float4 right[FOURS][4]) {
#pragma unroll
  for (int m = 0; m < 4; ++m) {
    tiles->left[left_chunk(item / 8 + 16 * m, item % 8)] = (uint4)(halves_of(left[m][0]), halves_of(left[m][1]));
  }
  const uint place = item % 16 / 4 * 2 + item % 2;
#pragma unroll
  for (int i = 0; i < FOURS; ++i) {
    local uint2* to = (local uint2*)(tiles->right[item / 64 * FOURS + i][item % 64 / 16] + 4 * place) + item % 4 / 2;
    const uint4 low = (uint4)(halves_of(right[i][0]), halves_of(right[i][1]));
    const uint4 high = (uint4)(halves_of(right[i][2]), halves_of(right[i][3]));
    to[0] = (uint2)(low.x, high.x);
    to[2] = (uint2)(low.y, high.y);
    to[4] = (uint2)(low.z, high.z);
    to[6] = (uint2)(low.w, high.w);
  }
}

INLINE void multiply_tiles(float sums[2][4][4], local const Tiles* tiles, uint item) {
#pragma unroll
  for (int slab = 0; slab < 4; ++slab) {
    RightFragment rights[4];
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      load_right_fragments(rights + 2 * side, tiles->right[slab][2 * side + item / 32 % 2], item % 32);
    }
#pragma unroll
    for (int m = 0; m < 2; ++m) {
      const LeftFragment left = load_left_fragment(tiles->left, item / 64 * 32 + 16 * m, slab, item % 32);
#pragma unroll
      for (int n = 0; n < 4; ++n) multiply_fragments(sums[m][n], left, rights[n]);
    }
  }
}
#else
typedef struct {
  float4 left[64][9];  // Padded rows start in different banks.
  float4 right[32][16];
} Tiles;

#define SUM_OF(m, side, j) sums[side][m][j]
#define OWN_ROW(item, m) ((item) / 16 * 2 + (item) % 2 + 16 * (m))
#define OWN_COLUMN(item) ((item) / 2 % 8 * 4)

INLINE void store_tiles(local Tiles* tiles, uint item, float4 left[4][FOURS], float4 right[FOURS][4]) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    tiles->left[item / 8 + 16 * i][item % 8] = left[i][0];
    local float* to = (local float*)tiles->right[item / 64 * 16 + 4 * i] + item % 64;
    to[0] = right[0][i].x;
    to[64] = right[0][i].y;
    to[128] = right[0][i].z;
    to[192] = right[0][i].w;
  }
}

INLINE void multiply_tiles(float sums[2][4][4], local const Tiles* tiles, uint item) {
#pragma unroll
  for (int k = 0; k < 8; ++k) {
    float values[4][4];
#pragma unroll
    for (int m = 0; m < 4; ++m) UNPACK(tiles->left[OWN_ROW(item, m)][k], values[m]);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      float weights[4];
      UNPACK(tiles->right[4 * k + i / 2][i % 2 * 8 + OWN_COLUMN(item) / 4], weights);
#pragma unroll
      for (int j = 0; j < 16; ++j) sums[i % 2][j / 4][j % 4] += values[j / 4][i / 2] * weights[j % 4];
    }
  }
}
#endif

#define FOUR_SUMS(m, side) (float4)(SUM_OF(m, side, 0), SUM_OF(m, side, 1), SUM_OF(m, side, 2), SUM_OF(m, side, 3))

KERNEL block_tiles(OUTPUT(output), INPUT(input) OPERAND_PARAMETERS LATER_PARAMETERS) {
  local Tiles tiles __attribute__((aligned(128)));
  const uint item = get_local_id(0) % ITEMS;
  uint group = get_group_id(0);
  const int first_row = take(&group, DIVIDE_UP(ROWS, 64)) * 64;
  const int part = group < TILES(0) || GATED ? 0 : group < TILES(0) + TILES(1) ? 1 : 2;
  const int first_column = (group - (part > 0 ? TILES(0) : 0) - (part > 1 ? TILES(1) : 0)) * TILE_COLUMNS;

  const int panels = DIVIDE_UP(min(TILE_COLUMNS, UNITS(part) - first_column), WIDTH);
  if (first_row == 0) {
    if (part == 0) prefetch_panels(DATA(weights0), FORMAT_0, first_column, panels);
    if (part == 1 || GATED) prefetch_panels(DATA(weights1), FORMAT_1, first_column, panels);
    if (part == 2) prefetch_panels(DATA(weights2), FORMAT_2, first_column, panels);
  }
  const int decoded_part = GATED ? item % 64 / 32 : part;
  const uint decoded_column = min(first_column + (int)(item % TILE_COLUMNS), UNITS(part) - 1);
  global const uchar* weights =
      decoded_part == 0 ? DATA(weights0) : decoded_part == 1 ? DATA(weights1) : DATA(weights2);
  float4 left[4][FOURS], right[FOURS][4];
  float sums[2][4][4] = {{{0}}}, squares[4] = {0};
  BEGIN_SUMS(float, 32);

#define FETCH_TILES(first_k)                                                                                  \
  _Pragma("unroll") for (int i = 0; i < 4 * FOURS; ++i) {                                                     \
    const int m = i / FOURS, row = min(first_row + (int)item / 8 + 16 * m, ROWS - 1);                         \
    const uint k = (first_k) + (item % 8 * FOURS + i % FOURS) * 4;                                            \
    const bool exists = DEPTH % TILE_K == 0 || k < DEPTH;                                                     \
    left[m][i % FOURS] = exists ? JOIN(four_, INPUT_TYPE)(DATA(input) + (row * DEPTH + k)) : (float4)0.0f;    \
  }                                                                                                           \
  _Pragma("unroll") for (int i = 0; i < FOURS; ++i) {                                                         \
    const uint k = (first_k) + (item / 64 * FOURS + i) * 16;                                                  \
    if (DIFFERS_1 && decoded_part == 1) {                                                                     \
      decode(right[i], weights, FORMAT_1, decoded_column, k, DATA(norm));                                     \
    } else if (DIFFERS_2 && decoded_part == 2) {                                                              \
      decode(right[i], weights, FORMAT_2, decoded_column, k, DATA(norm));                                     \
    } else {                                                                                                  \
      decode(right[i], weights, FORMAT_0, decoded_column, k, DATA(norm));                                     \
    }                                                                                                         \
  }

  FETCH_TILES(0)
#pragma unroll 1
  for (uint first_k = 0; first_k < DEPTH; first_k += TILE_K) {
    store_tiles(&tiles, item, left, right);
#pragma unroll
    for (int i = 0; i < (NORMALISES ? 4 * FOURS : 0); ++i) {
      squares[i / FOURS] += dot(left[i / FOURS][i % FOURS], left[i / FOURS][i % FOURS]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    // The last step fetches its own tiles again, since a branch would keep the loads from overlapping the products.
    FETCH_TILES(first_k + TILE_K < DEPTH ? first_k + TILE_K : first_k)
    multiply_tiles(sums, &tiles, item);
    ADDED_TERMS(TILE_K, sums[nth / 16][nth / 4 % 4][nth % 4]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  END_SUMS(sums[nth / 16][nth / 4 % 4][nth % 4]);

  local float* const shares = (local float*)&tiles;  // Of each row's squares: [64, 8].
#if NORMALISES
#pragma unroll
  for (int m = 0; m < 4; ++m) shares[item + ITEMS * m] = squares[m];
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
#pragma unroll
  for (int i = 0; i < (GATED ? 4 : 8); ++i) {
    const int m = i % 4, side = i / 4;
    const int row = first_row + OWN_ROW(item, m), column = first_column + 32 * side + OWN_COLUMN(item);
    const int count = UNITS(part) - column;
    if (row >= ROWS || count <= 0) continue;
    const int place = column + (part > 0 ? UNITS_0 : 0) + (part > 1 ? UNITS_1 : 0);
    float factor = 1.0f;
    if (NORMALISES) {
      const float8 parts = vload8(OWN_ROW(item, m), shares);
      factor = rsqrt(dot(parts.lo + parts.hi, (float4)1.0f) / DEPTH + EPSILON);
    }
    float4 value = FOUR_SUMS(m, side) * factor;
    if (HAS_BIAS) value += load_f32(DATA(bias) + place, count);
    if (GATED) {
      float4 other = FOUR_SUMS(m, 1) * factor;
      if (HAS_BIAS) other += load_f32(DATA(bias) + UNITS_0 + place, count);
      value = later_epilogue(value, 0, 0, 4 CONSTANTS_ARGUMENT) * other;
    }
    store_vector(DATA(output) + (row * COLUMNS + place), count, epilogue(value, row, place, count OPERAND_ARGUMENTS));
  }
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
