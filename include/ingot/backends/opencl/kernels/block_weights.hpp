// The kernels on weights in blocks: a product for few rows, and a gather.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view block_reader_source = R"cl(
// The weights lie as layers/blocks/panel_layout.hpp describes, in panels of WIDTH columns.
// DEPTH  the weights of one column

enum { NO_OFFSET, ADDED, SUBTRACTED, ZERO_POINT };
enum { HALF_SCALES, BFLOAT_SCALES, FLOAT_SCALES };

// All of it is constant, so each use compiles to one format's code.
typedef struct {
  int bits;
  int has_table;
  int groups;  // In a block.
  int scales;
  int offsets;
  int block_bytes;  // Of all of a panel's columns.
} Format;

// A weight is `scale * value + offset`.
typedef struct {
  global const uint* planes;
  uint column;
  float scale;
  float offset;
} Group;

INLINE int group_size(Format format) { return format.bits == 6 ? 16 : 32; }

INLINE float real_at(global const uchar* reals, int index, int type) {
  if (type == HALF_SCALES) return vload_half(index, (global const half*)reals);
  if (type == BFLOAT_SCALES) return as_float((uint)((global const ushort*)reals)[index] << 16);
  return ((global const float*)reals)[index];
}

INLINE Group group_at(global const uchar* weights, Format format, uint column, uint index) {
  const int kinds = format.offsets == NO_OFFSET ? 1 : 2;
  const int factors = format.groups > 1 ? kinds : 0;
  const uint blocks = DEPTH / group_size(format) / format.groups;
  const uint own = column % WIDTH;
  global const uchar* block = weights + (column / WIDTH * blocks + index / format.groups) * format.block_bytes;
  if (format.bits == 16) return (Group){(global const uint*)block, own, 1.0f, 0.0f};
  global const char* start =
      (global const char*)block + WIDTH * (kinds * (format.scales == FLOAT_SCALES ? 4 : 2) +
                                           index % format.groups * (factors + group_size(format) * format.bits / 8));
  Group group = {(global const uint*)(start + WIDTH * factors), own, real_at(block, own, format.scales), 0.0f};
  if (factors > 0) group.scale *= start[own];
  if (kinds == 1) return group;
  const float stored = real_at(block, WIDTH + own, format.scales) * (factors > 0 ? start[WIDTH + own] : 1);
  const float middle = 1 << (format.bits - 1);
  group.offset = format.offsets == ZERO_POINT ? group.scale * (middle - stored)
                                              : group.scale * middle + (format.offsets == ADDED ? stored : -stored);
  return group;
}

// Asks for so many panels, from that of a column on.
INLINE void prefetch_panels(global const uchar* weights, Format format, uint column, int count) {
  const int bytes = DEPTH / group_size(format) / format.groups * format.block_bytes;
  prefetch_bytes(weights + column / WIDTH * (size_t)bytes, count * bytes);
}

// Each byte in the last bits of 2^23. That needs no conversion, which is slow on many GPUs.
INLINE float4 as_large_floats(uint bytes) {
#if INLINE_PTX
  uint words[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    __asm__("prmt.b32 %0, %1, 0x4B000000, %2;" : "=r"(words[i]) : "r"(bytes), "r"(0x7440 + i));
  }
  return as_float4((uint4)(words[0], words[1], words[2], words[3]));
#else
  return as_float4(convert_uint4(as_uchar4(bytes)) | 0x4B000000);
#endif
}

INLINE float4 four_weights(Group group, Format format, int step) {
  if (format.bits == 16) {
    float reals[4];
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      reals[k] = real_at((global const uchar*)group.planes, (4 * step + k) * WIDTH + group.column, format.scales);
    }
    return (float4)(reals[0], reals[1], reals[2], reals[3]);
  }
  global const uint* planes = group.planes + group.column;
  uint codes = format.bits == 8 ? planes[step * WIDTH] : planes[step / 2 * WIDTH] >> step % 2 * 4 & 0x0F0F0F0F;
  if (format.bits == 5) codes |= (planes[4 * WIDTH] >> step & 0x01010101) << 4;
  if (format.bits == 6) codes |= (planes[2 * WIDTH] >> 2 * step & 0x03030303) << 4;
  const float bias = 0x800000 + (1 << (format.bits - 1));
  const float4 values =
      format.has_table ? convert_float4(shuffle(CODE_TABLE, as_uchar4(codes))) : as_large_floats(codes) - bias;
  return values * group.scale + group.offset;
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view block_dense_source = R"cl(
// A work group takes one panel for M0 rows. Its items share out the depth in slices, so that even a narrow layer has
// many reads under way. The norm's factor is applied to the sums, so its squares are added up on the same pass.
// FORMAT_0, UNITS_0, PANELS_0 and so on describe the parts. With GATED the first two give one result.
// PREFETCHES says that the launch is so small that the wait for its first weights would show.

#define SLICES (ITEMS / WIDTH)
#define SUMS (GATED ? 3 : 2)  // The squares, and the sums of one or two parts.

typedef struct {
  float sums[SUMS][M0][ITEMS];
} Shared;

INLINE float add_four(float sum, float4 a, float4 b) { return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

// With GATED it adds those of the second part too, whose groups are as large, so that the input is read once.
INLINE void add_products(float sums[3][M0], global const uchar* weights, Format format, uint column,
                         global const Input* input, int first_row CONSTANTS_PARAMETER) {
  const int size = group_size(format);
  for (uint index = get_local_id(0) / WIDTH; index < DEPTH / size; index += SLICES) {
    const Group group = group_at(weights, format, column, index);
    const Group second = GATED ? group_at(DATA(weights1), FORMAT_1, column, index) : group;
    float parts[2][M0] = {{0}};
#pragma unroll
    for (int step = 0; step < 8; ++step) {
      if (4 * step >= size) continue;
      const uint k = index * size + 4 * step;
      const float4 scales = NORMALISES ? four_f32(DATA(norm) + k) : (float4)1.0f;
      const float4 four = four_weights(group, format, step);
      const float4 other = GATED ? four_weights(second, FORMAT_1, step) : four;
#pragma unroll
      for (int m = 0; m < M0; ++m) {
        if (OPEN_EXTENTS && m > 0 && first_row + m >= ROWS) continue;
        const float4 values = JOIN(four_, INPUT_TYPE)(input + (min(first_row + m, ROWS - 1) * DEPTH + k));
        if (NORMALISES) sums[0][m] = add_four(sums[0][m], values, values);
        parts[0][m] = add_four(parts[0][m], values * scales, four);
        if (GATED) parts[1][m] = add_four(parts[1][m], values * scales, other);
      }
    }
#pragma unroll
    for (int i = 0; i < 2 * M0; ++i) sums[1 + i / M0][i % M0] += parts[i / M0][i % M0];
  }
}

#define ADD_PART(part) \
  add_products(sums, DATA(weights##part), FORMAT_##part, column, DATA(input), first_row CONSTANTS_ARGUMENT)

KERNEL block_dense(OUTPUT(output), INPUT(input) OPERAND_PARAMETERS LATER_PARAMETERS PHASE_PARAMETER) {
  BEGIN_PHASE;
  const int item = get_local_id(0);
  uint tile = OWN_GROUP;
  const int panel = take(&tile, PANELS_0 + (GATED ? 0 : PANELS_1 + PANELS_2));
  const int first_row = tile * M0;
  const int part = panel < PANELS_0 ? 0 : panel < PANELS_0 + PANELS_1 ? 1 : 2;
  const int column = (panel - (part > 0 ? PANELS_0 : 0) - (part > 1 ? PANELS_1 : 0)) * WIDTH + item % WIDTH;
  if (PREFETCHES) {
    if (part == 0) prefetch_panels(DATA(weights0), FORMAT_0, column, 1);
    if (part == 1 || GATED) prefetch_panels(DATA(weights1), FORMAT_1, column, 1);
    if (part == 2) prefetch_panels(DATA(weights2), FORMAT_2, column, 1);
    if (NORMALISES) prefetch_bytes(DATA(norm), 4 * DEPTH);
  }
  AWAIT_PHASE_BEFORE;
  float sums[3][M0] = {{0}};
  if (part == 0) ADD_PART(0);
  if (!GATED && PANELS_1 > 0 && part == 1) ADD_PART(1);
  if (PANELS_2 > 0 && part == 2) ADD_PART(2);
#pragma unroll
  for (int i = NORMALISES ? 0 : M0; i < SUMS * M0; ++i) shared->sums[i / M0][i % M0][item] = sums[i / M0][i % M0];
  barrier(CLK_LOCAL_MEM_FENCE);

  if (column >= (part == 0 ? UNITS_0 : part == 1 ? UNITS_1 : UNITS_2)) return;
  const int place = column + (part > 0 ? UNITS_0 : 0) + (part > 1 ? UNITS_1 : 0);
  for (int m = item / WIDTH; m < min(M0, ROWS - first_row); m += SLICES) {
    float totals[3] = {0};
#pragma unroll
    for (int i = NORMALISES ? 0 : SLICES; i < SUMS * SLICES; ++i) {
      totals[i / SLICES] += shared->sums[i / SLICES][m][i % SLICES * WIDTH + item % WIDTH];
    }
    const float factor = NORMALISES ? rsqrt(totals[0] / DEPTH + EPSILON) : 1.0f;
    float value = totals[1] * factor + (HAS_BIAS ? DATA(bias)[place] : 0.0f);
    if (GATED) {
      value = later_epilogue(value, 0, 0, 1 CONSTANTS_ARGUMENT) *
              (totals[2] * factor + (HAS_BIAS ? DATA(bias)[UNITS_0 + place] : 0.0f));
    }
    const int row = first_row + m;
    store_vector(DATA(output) + (row * COLUMNS + place), 1, epilogue(value, row, place, 1 OPERAND_ARGUMENTS));
  }
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view block_rows_source = R"cl(
KERNEL block_rows(OUTPUT(output) INDEX_PARAMETERS OPERAND_PARAMETERS) {
  uint pick = get_global_id(0);
  const int column = take(&pick, DEPTH / 4) * 4;
  if (pick >= PICKS) return;
  const int size = group_size(FORMAT_0);
  const Group group = group_at(DATA(weights0), FORMAT_0, INDEX(pick), column / size);
  const Vector value = four_weights(group, FORMAT_0, column % size / 4);
  store_vector(DATA(output) + (pick * DEPTH + column), 4, epilogue(value, pick, column, 4 OPERAND_ARGUMENTS));
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
