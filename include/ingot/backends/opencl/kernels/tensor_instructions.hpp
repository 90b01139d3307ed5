// NVIDIA's tensor-core instructions as inline PTX, the same in plain OpenCL C, and the probe that compares the two.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view tensor_instructions_source = R"cl(
// A warp of 32 work items multiplies 16 rows by 8 columns over a slab: 32 bytes of depth, in halves or 8-bit integers.
// An item gets the sums of the rows lane / 4 and 8 + lane / 4, each in the columns lane % 4 * 2 and the next.
// ROW_CHUNKS     the 16-byte chunks in a row of the left tile: a power of two
// LEFT_UNSIGNED  the left integers have no sign; the right ones always have

// Chunks trade places within their row, so that any eight rows of one chunk lie in different banks.
INLINE uint left_chunk(uint row, uint chunk) {
  return row * ROW_CHUNKS + (chunk ^ (ROW_CHUNKS >= 8 ? row % 8 : row % 8 * ROW_CHUNKS / 8));
}

// The right tile is stored as the instruction wants it. For 16 columns and one slab each lane has a chunk: the words
// lane % 4 and 4 + lane % 4 of column lane / 4, then the same of column 8 + lane / 4.

#if INLINE_PTX
typedef uint4 LeftFragment;
typedef uint2 RightFragment;

// Each lane names a chunk: of the row lane % 16, the first or from lane 16 on the second.
INLINE LeftFragment load_matrices(local const uint4* chunk) {
  uint a, b, c, d;
  __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"((uint)(size_t)chunk) : "memory");
  return (uint4)(a, b, c, d);
}

INLINE LeftFragment load_left_fragment(local const uint4* tile, uint first_row, uint slab, uint lane) {
  return load_matrices(tile + first_row * ROW_CHUNKS + left_chunk(lane % 16, 2 * slab + lane / 16));
}

// For a tile whose rows are `pitch` chunks apart, with no trading of places. Rows past the last repeat it.
INLINE LeftFragment load_padded_fragment(local const uint4* slab, uint pitch, uint first_row, uint last_row,
                                         uint lane) {
  return load_matrices(slab + min(first_row + lane % 16, last_row) * pitch + lane / 16);
}

#define READ_RIGHT_FRAGMENTS(space) \
  const uint4 words = chunks[lane]; \
  two[0] = words.xy;                \
  two[1] = words.zw

#if !INTEGER
#define MMA "m16n8k16.row.col.f32.f16.f16.f32"
#define SUM(i) "+f"(sums[i])
#elif LEFT_UNSIGNED
#define MMA "m16n8k32.row.col.s32.u8.s8.s32"
#define SUM(i) "+r"(sums[i])
#else
#define MMA "m16n8k32.row.col.s32.s8.s8.s32"
#define SUM(i) "+r"(sums[i])
#endif

INLINE void multiply_fragments(Scalar* sums, LeftFragment left, RightFragment right) {
  __asm__ volatile("mma.sync.aligned." MMA " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                   : SUM(0), SUM(1), SUM(2), SUM(3)
                   : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right.x), "r"(right.y));
}
#else
// With no instruction that shares registers, an item holds the whole of its two rows and of its two columns.
typedef uint16 LeftFragment;
typedef uint16 RightFragment;

INLINE LeftFragment load_left_fragment(local const uint4* tile, uint first_row, uint slab, uint lane) {
  const uint row = first_row + lane / 4;
  return (uint16)(tile[left_chunk(row, 2 * slab)], tile[left_chunk(row, 2 * slab + 1)],
                  tile[left_chunk(row + 8, 2 * slab)], tile[left_chunk(row + 8, 2 * slab + 1)]);
}

INLINE LeftFragment load_padded_fragment(local const uint4* slab, uint pitch, uint first_row, uint last_row,
                                         uint lane) {
  local const uint4* upper = slab + min(first_row + lane / 4, last_row) * pitch;
  local const uint4* lower = slab + min(first_row + lane / 4 + 8, last_row) * pitch;
  return (uint16)(upper[0], upper[1], lower[0], lower[1]);
}

#define READ_RIGHT_FRAGMENTS(space)                                                          \
  space const uint16* columns = (space const uint16*)chunks + lane % 4 * 2;                  \
  two[0] = (uint16)(columns[0].s048c, columns[0].s159d, columns[1].s048c, columns[1].s159d); \
  two[1] = (uint16)(columns[0].s26ae, columns[0].s37bf, columns[1].s26ae, columns[1].s37bf)

static __attribute__((noinline)) Scalar dot_slab(uint8 row, uint8 column) {
#if INTEGER
#define WIDEN_LEFT(words) (LEFT_UNSIGNED ? convert_int16(as_uchar16(words)) : convert_int16(as_char16(words)))
  const int16 products = WIDEN_LEFT(row.lo) * convert_int16(as_char16(column.lo)) +
                         WIDEN_LEFT(row.hi) * convert_int16(as_char16(column.hi));
#else
  const float16 products = vload_half16(0, (const half*)&row) * vload_half16(0, (const half*)&column);
#endif
  const Four parts = products.lo.lo + products.lo.hi + products.hi.lo + products.hi.hi;
  return parts.x + parts.y + parts.z + parts.w;
}

INLINE void multiply_fragments(Scalar* sums, LeftFragment left, RightFragment right) {
#pragma unroll
  for (int i = 0; i < 4; ++i) sums[i] += dot_slab(i < 2 ? left.lo : left.hi, i % 2 == 0 ? right.lo : right.hi);
}
#endif

INLINE void load_right_fragments(RightFragment* two, local const uint4* chunks, uint lane) {
  READ_RIGHT_FRAGMENTS(local);
}
INLINE void fetch_right_fragments(RightFragment* two, global const uint4* chunks, uint lane) {
  READ_RIGHT_FRAGMENTS(global);
}

// Starts to copy 4, 8 or 16 bytes, or to write zeros where they are not `valid`. `reused` keeps them in the L1 cache.
INLINE void copy_bytes(local uint* to, global const void* from, int bytes, bool valid, bool reused) {
#if ASYNC_COPY
#define COPY(cache, size)                                                        \
  __asm__ volatile("cp.async." cache ".shared.global [%0], [%1], " #size ", %2;" \
                   ::"r"((uint)(size_t)to), "l"(from), "r"(valid ? size : 0) : "memory")
  if (bytes == 4) COPY("ca", 4);
  if (bytes == 8) COPY("ca", 8);
  if (bytes == 16 && reused) COPY("ca", 16);
  if (bytes == 16 && !reused) COPY("cg", 16);
#else
#pragma unroll
  for (int i = 0; i < bytes / 4; ++i) to[i] = valid ? ((global const uint*)from)[i] : 0;
#endif
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view tensor_probe_source = R"cl(
// Replaces a left and a right tile of one slab, 32 chunks each, by their product: eight sums for each lane.
KERNEL probe(global uint4* data) {
  local uint4 tiles[64] __attribute__((aligned(128)));
  const uint lane = get_local_id(0);
  tiles[lane] = data[lane];
  tiles[32 + lane] = data[32 + lane];
  barrier(CLK_LOCAL_MEM_FENCE);
  RightFragment right[2];
  load_right_fragments(right, tiles + 32, lane);
#pragma unroll
  for (int n = 0; n < 2; ++n) {
    Scalar sums[4] = {0, 0, 0, 0};
    multiply_fragments(sums, load_left_fragment(tiles, 0, 0, lane), right[n]);
    data[n * 32 + lane] = (uint4)(pair_of_halves(sums[0], sums[1]), pair_of_halves(sums[2], sums[3]), 0, 0);
  }
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
