// The convolution and matmul kernel for tensor cores, in halves or 8-bit integers.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view tensor_product_source = R"cl(
// M0, N0            the rows and columns of one work item
// K0                the depth that its warp covers between two barriers
// GROUP_M, GROUP_N  the work items of a group along rows and columns; a warp is 8 by 4 of them
// GROUP_K           the slices of a group that share out the depth and add their sums at the end
// STAGES, SPLITS and STEPS are as in the tiled product.
// UNIT_BYTES        how much of a left row is copied at once; 0 if it has to be gathered and converted
// BY_ROWS           a work item gathers whole rows, so that the place of each element in the window is a constant
// FEW_STEPS         their number is constant and small, so that this also holds from step to step
// WARP_GROUPS       four warps multiply together, in the background and straight from local memory

#define TILE_K (K0 * GROUP_K)
#define EXACT_DEPTH (STEPS * SPLITS * TILE_K == DEPTH)
#define WORD (INTEGER ? 4 : 2)  // In elements.
#define SLABS (K0 / (8 * WORD))
#define VECTORS (N0 / LANES)
#define BLOCK_ROWS (WARP_GROUPS ? 64 : 16)  // Of one instruction.
#define ROW_STEP(m) ((m) / 2 * BLOCK_ROWS + (m) % 2 * 8)

// With enough stages, one step's products are still under way while the next starts, so its tile cannot be refilled.
#define LAG (WARP_GROUPS && STAGES >= 4 ? 1 : 0)
#define AHEAD (STAGES - 1 - LAG)

// A stage holds the left tile, then the right one.
#define LEFT_CHUNKS (TILE_M * ROW_CHUNKS)
#define RIGHT_CHUNKS (TILE_N * ROW_CHUNKS)
#define STAGE_CHUNKS (LEFT_CHUNKS + RIGHT_CHUNKS)

#define UNIT_WORDS (UNIT_BYTES ? UNIT_BYTES / 4 : 4)
#define ROW_UNITS (ROW_CHUNKS * 4 / UNIT_WORDS)
#define LEFT_COPIES (BY_ROWS ? DIVIDE_UP(TILE_M, ITEMS) * ROW_UNITS : DIVIDE_UP(TILE_M * ROW_UNITS, ITEMS))

// The place of a unit in its row (x), and that row (y).
INLINE int2 left_unit(uint item, int copy) {
  return BY_ROWS ? (int2)(copy % ROW_UNITS, item + copy / ROW_UNITS * ITEMS) : deal(item, copy, ROW_UNITS);
}

// One element of a row; in the padding, the number that stands for zero.
INLINE Scalar gather_element(global const Input* left, Row row, uint k OPEN_PARAMETER) {
  int offset;
  const bool inside = locate_left(row, k / CHANNELS, WINDOWED ? k % CHANNELS : k, &offset OPEN_ARGUMENT);
  if (!EXACT_DEPTH && k >= DEPTH) return 0;
  return inside ? load_scalar(left + offset) : INPUT_ZERO;
}

INLINE uint gather_word(global const Input* left, Row row, uint k OPEN_PARAMETER) {
#if INTEGER
  uint word = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) word |= (uint)(gather_element(left, row, k + i OPEN_ARGUMENT) & 255) << 8 * i;
  return word;
#else
  return pair_of_halves(gather_element(left, row, k OPEN_ARGUMENT), gather_element(left, row, k + 1 OPEN_ARGUMENT));
#endif
}

#if !INTEGER
INLINE uint2 convert_four(global const Input* left, Row row, uint k OPEN_PARAMETER) {
  int offset;
  const bool inside = locate_left(row, k / CHANNELS, WINDOWED ? k % CHANNELS : k, &offset OPEN_ARGUMENT) &
                      (EXACT_DEPTH || k < DEPTH);
  const float4 four = inside ? JOIN(four_, INPUT_TYPE)(left + offset) : (float4)0.0f;
  return (uint2)(pair_of_halves(four.x, four.y), pair_of_halves(four.z, four.w));
}
#endif

INLINE void start_stage(local uint4* stage, uint item, uint first_k, global const Input* left, const Row* rows,
                        global const Second* right OPEN_PARAMETER) {
#pragma unroll
  for (int i = 0; i < DIVIDE_UP(RIGHT_CHUNKS, ITEMS); ++i) {
    global const uint4* from = (global const uint4*)(right + first_k * TILE_N) + item + i * ITEMS;
    local uint4* to = stage + LEFT_CHUNKS + item + i * ITEMS;
    if (has_unit(item, i, RIGHT_CHUNKS)) copy_bytes((local uint*)to, from, 16, true, false);
  }
#pragma unroll
  for (int i = 0; i < LEFT_COPIES; ++i) {
    if (BY_ROWS ? !has_unit(item, i / ROW_UNITS, TILE_M) : !has_unit(item, i, TILE_M * ROW_UNITS)) continue;
    const int2 unit = left_unit(item, i);
    const uint word = unit.x * UNIT_WORDS;
    const uint k = first_k + word * WORD;
    local uint* to = (local uint*)(stage + left_chunk(unit.y, word / 4)) + word % 4;
#if UNIT_BYTES
    int offset;
    const bool inside = locate_left(rows[i], k / CHANNELS, WINDOWED ? k % CHANNELS : k, &offset OPEN_ARGUMENT);
    // Spare rows are not read, as so many requests for one address would queue up at the L2 cache.
    const bool exists = (EXACT_DEPTH || k < DEPTH) & !rows[i].is_spare;
    if (INPUT_ZERO != 0 && !inside && exists) {
#pragma unroll
      for (int j = 0; j < UNIT_WORDS; ++j) to[j] = (INPUT_ZERO & 255) * 0x01010101u;
    } else {
      copy_bytes(to, left + offset, UNIT_BYTES, inside & exists, DEPTH > CHANNELS);
    }
#elif LEFT_LANES == 4 && !INTEGER
    *(local uint4*)to = (uint4)(convert_four(left, rows[i], k OPEN_ARGUMENT),
                                convert_four(left, rows[i], k + 4 OPEN_ARGUMENT));
#else
    *(local uint4*)to = (uint4)(gather_word(left, rows[i], k OPEN_ARGUMENT),
                                gather_word(left, rows[i], k + WORD OPEN_ARGUMENT),
                                gather_word(left, rows[i], k + 2 * WORD OPEN_ARGUMENT),
                                gather_word(left, rows[i], k + 3 * WORD OPEN_ARGUMENT));
#endif
  }
}

// The columns were packed in such an order that an item's sums of one row are whole vectors of the output.
INLINE Vector vector_of(Scalar sums[M0 / 2][N0 / 2][4], int m, int n) {
  Scalar lanes[LANES];
#pragma unroll
  for (int i = 0; i < LANES; ++i) lanes[i] = sums[m / 2][(n * LANES + i) / 2][m % 2 * 2 + i % 2];
  return PACK(lanes);
}

typedef struct {
  uint4 chunks[LOCAL_FLOATS / 4] __attribute__((aligned(WARP_GROUPS ? 1024 : 128)));
} Shared;

KERNEL tensor_product(OUTPUT(output), INPUT(left) RIGHT_PARAMETER OPERAND_PARAMETERS LATER_PARAMETERS PHASE_PARAMETER) {
  BEGIN_PHASE;
  local uint4* const storage = shared->chunks;

  uint group = OWN_GROUP;
  const int column_tile = take(&group, COLUMN_TILES);
  const int first_row = take(&group, ROW_TILES) * TILE_M;
  const int split = take(&group, SPLITS);
  const int batch = BATCHES == 1 ? 0 : group;
  const int first_k = split * STEPS * TILE_K;

  const uint item = get_local_id(0) % ITEMS;
  uint place = item;
  const uint lane = take(&place, 32);
  const uint warp_in_block = take(&place, BLOCK_ROWS / 16);
  const uint warp_column = take(&place, GROUP_N / 4) * (4 * N0);
  const uint warp_row = take(&place, 2 * GROUP_M / BLOCK_ROWS) * (BLOCK_ROWS / 2 * M0);
  const uint slice = GROUP_K == 1 ? 0 : place;

  global const Second* right = DATA(right) + locate_right(batch, column_tile OPEN_ARGUMENT);
  Row rows[LEFT_COPIES];
#pragma unroll
  for (int i = 0; i < LEFT_COPIES; ++i) rows[i] = locate_row(batch, first_row + left_unit(item, i).y OPEN_ARGUMENT);
  Scalar sums[M0 / 2][N0 / 2][4] = {{{0}}};
  Scalar row_sums[M0 / 2][4] = {{0}};
  BEGIN_SUMS(float, M0 * N0);
#if MERGED
  if (first_row == 0) prefetch_bytes(right, PACKED_DEPTH * TILE_N * sizeof(Second));
  PREFETCH_OPERANDS;
#endif
  AWAIT_PHASE_BEFORE;

#pragma unroll
  for (int step = 0; step < AHEAD; ++step) {
    local uint4* stage = storage + step * STAGE_CHUNKS;
    if (step < STEPS) start_stage(stage, item, first_k + step * TILE_K, DATA(left), rows, right OPEN_ARGUMENT);
    close_batch_of_copies();
  }
#if !MERGED
  PREFETCH_OPERANDS;
#endif

#if WARP_GROUPS
#pragma unroll
  for (int m = 0; m < M0 / 2; ++m) pin_sums(sums[m]);
#endif

#if BY_ROWS && FEW_STEPS
#pragma unroll
#else
#pragma unroll 1
#endif
  for (uint step = 0; step < STEPS; ++step) {
    // After the barrier this step's tile is whole, and nobody reads the previous one, which is refilled.
    AWAIT_ALL_BATCHES_BUT(AHEAD - 1);
    local const uint4* stage = storage + step % STAGES * STAGE_CHUNKS;
    const uint ahead = step + AHEAD;
    local uint4* refill = storage + ahead % STAGES * STAGE_CHUNKS;
#if WARP_GROUPS
    publish_tiles();
    barrier(CLK_LOCAL_MEM_FENCE);
    open_batch_of_products();
#pragma unroll
    for (int i = 0; i < SLABS * M0 / 2; ++i) {
      const int slab = i / (M0 / 2), m = i % (M0 / 2);
      start_product(sums[m], stage + (warp_row + 64 * m) * ROW_CHUNKS, stage + LEFT_CHUNKS + warp_column * ROW_CHUNKS,
                    slab);
    }
    close_batch_of_products();
    if (ahead < STEPS) start_stage(refill, item, first_k + ahead * TILE_K, DATA(left), rows, right OPEN_ARGUMENT);
    close_batch_of_copies();
    AWAIT_ALL_PRODUCTS_BUT(LAG);
#else
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int i = 0; i < SLABS; ++i) {
      const uint slab = slice * SLABS + i;
      LeftFragment lefts[M0 / 2];
      RightFragment rights[N0 / 2];
#pragma unroll
      for (int m = 0; m < M0 / 2; ++m) lefts[m] = load_left_fragment(stage, warp_row + 16 * m, slab, lane);
#pragma unroll
      for (int n = 0; n < N0 / 2; n += 2) {
        load_right_fragments(rights + n, stage + LEFT_CHUNKS + (slab * TILE_N + warp_column + 8 * n) * 2, lane);
      }
      if (i == 0) {  // The copies start while the first fragments are on their way.
        if (ahead < STEPS) start_stage(refill, item, first_k + ahead * TILE_K, DATA(left), rows, right OPEN_ARGUMENT);
        close_batch_of_copies();
      }
#pragma unroll
      for (int m = 0; m < M0 / 2; ++m) {
#pragma unroll
        for (int n = 0; n < N0 / 2; ++n) multiply_fragments(sums[m][n], lefts[m], rights[n]);
        if (LIFTED) multiply_fragments(row_sums[m], lefts[m], (RightFragment)0x01010101u);
      }
    }
    ADDED_TERMS(K0, sums[nth / (2 * N0)][nth / 4 % (N0 / 2)][nth % 4]);
#endif
  }
#if WARP_GROUPS
  AWAIT_ALL_PRODUCTS_BUT(0);
#pragma unroll
  for (int m = 0; m < M0 / 2; ++m) pin_sums(sums[m]);
#endif
  END_SUMS(sums[nth / (2 * N0)][nth / 4 % (N0 / 2)][nth % 4]);

  const int row = first_row + warp_row + 16 * warp_in_block + lane / 4;
  const int column = column_tile * TILE_N + warp_column + lane % 4 * LANES;
  Vector results[VECTORS][M0];
#pragma unroll
  for (int i = 0; i < VECTORS * M0; ++i) {
    const int n = i / M0, m = i % M0;
    results[n][m] = vector_of(sums, m, n);
#if LIFTED
    results[n][m] -= row_sums[m / 2][m % 2 * 2] * LOAD_LIFTS(batch, column + n * 4 * LANES);
#endif
  }

  if (GROUP_K > 1 || PATCHED) barrier(CLK_LOCAL_MEM_FENCE);
#if GROUP_K > 1
#define SLICE_ITEMS (GROUP_M * GROUP_N)
  local Vector* parts = (local Vector*)storage + item % SLICE_ITEMS;
#pragma unroll
  for (int i = 0; i < VECTORS * M0; ++i) {
    if (slice > 0) parts[((slice - 1) * VECTORS * M0 + i) * SLICE_ITEMS] = results[i / M0][i % M0];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#endif

  if (slice == 0) {
#if GROUP_K > 1
#pragma unroll
    for (int i = 0; i < (GROUP_K - 1) * VECTORS * M0; ++i) results[i / M0 % VECTORS][i % M0] += parts[i * SLICE_ITEMS];
#endif
    // A row's vectors are stored one after another, so that they reach the cache as whole lines.
#define AT_ONCE (WARP_GROUPS && N0 > 32 ? 1 : M0 * N0 <= 64 || M0 % 4 != 0 ? M0 : M0 / 2)
#pragma unroll
    for (int first = 0; first < M0; first += AT_ONCE) {
#pragma unroll
      for (int i = 0; i < AT_ONCE * VECTORS; ++i) {
        const int m = first + i / VECTORS, n = i % VECTORS;
        results[n][m] = complete(results[n][m], batch, row + ROW_STEP(m), column + n * 4 * LANES OPERAND_ARGUMENTS);
      }
#pragma unroll
      for (int i = 0; i < AT_ONCE * VECTORS; ++i) {
        const int m = first + i / VECTORS, n = i % VECTORS;
        store_result(DESTINATION, results[n][m], batch, row + ROW_STEP(m), column + n * 4 * LANES OPEN_ARGUMENT);
      }
    }
  }
#if PATCHED
  filter_patch(DATA(output), DESTINATION, first_row / TILE_M, column_tile * TILE_N CONSTANTS_ARGUMENT LATER_ARGUMENTS);
#endif
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view pack_fragments_source = R"cl(
// Does for a computed right operand what the host does for a constant one. A work item writes two halves.
// MATRICES of [DEPTH, COLUMNS], with these STRIDES, become panels of [PACKED_DEPTH, TILE_N] for vectors of WIDTH.
KERNEL pack_fragments(OUTPUT(output), INPUT(input) OPEN_PARAMETER) {
  uint index = get_global_id(0);
  int k = take(&index, 2) * 8;
  int block = take(&index, 2);
  k += take(&index, 4) * 2;
  const int place = take(&index, 8);
  block += take(&index, TILE_N / 16) * 2;
  k += take(&index, PACKED_DEPTH / 16) * 16;
  const int column = take(&index, DIVIDE_UP(COLUMNS, TILE_N)) * TILE_N + block / (WIDTH / 2) * (4 * WIDTH) +
                     place / 2 * WIDTH + block % (WIDTH / 2) * 2 + place % 2;
  if (index >= MATRICES) return;
  global const Input* first = DATA(input) + (index * (DEPTH * COLUMNS) + column * COLUMN_STRIDE + k * DEPTH_STRIDE);
  const float low = column < COLUMNS && k < DEPTH ? load_scalar(first) : 0.0f;
  const float high = column < COLUMNS && k + 1 < DEPTH ? load_scalar(first + DEPTH_STRIDE) : 0.0f;
  ((global uint*)DATA(output))[get_global_id(0)] = pair_of_halves(low, high);
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
