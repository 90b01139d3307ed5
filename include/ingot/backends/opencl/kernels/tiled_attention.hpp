// The portable attention kernel, which shares tiles through local memory.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view tiled_attention_source = R"cl(
// Both products are as in the tiled product: a work item's queries and keys are interleaved with its neighbours', and
// it reads local memory four floats at a time. The weights pass through local memory between the two. Values arrive
// while the scores are computed, and the next keys while the values are summed. A head deeper than a tile goes in
// parts.

#define PARTS DIVIDE_UP(KEY_SIZE, TILE_DEPTH)
#define VECTORS (TILE_VALUES / 4 / GROUP_N)
#define DEPTH_PITCH (TILE_DEPTH / 4 + 1)  // In vectors. Padded rows start in different banks.
#define WEIGHT_PITCH (TILE_KEYS / 4 + 1)

// Fills a tile of `rows` by `vectors`, with zeros past `rows_left` and `columns_left`.
#define COPY_TILE(type, aligned, tile, pitch, rows, vectors, from, stride, rows_left, columns_left)   \
  _Pragma("unroll") for (int i = 0; i < DIVIDE_UP(rows * (vectors), ITEMS); ++i) {                    \
    if (!has_unit(item, i, rows * (vectors))) continue;                                               \
    const int2 unit = deal(item, i, vectors);                                                         \
    local float* to = (local float*)(tile + unit.y * (pitch) + unit.x);                               \
    const int floats = aligned ? 4 : 1;                                                               \
    _Pragma("unroll") for (int j = 0; j < 4; j += floats) {                                           \
      const bool valid = (unit.y < (rows_left)) & (unit.x * 4 + j < (columns_left));                  \
      float4 held = 0.0f;                                                                             \
      START_COPY(type, to + j, from + ((uint)unit.y * stride + unit.x * 4 + j), floats, valid, held); \
      finish_copy(to + j, floats, held);                                                              \
    }                                                                                                 \
  }                                                                                                   \
  close_batch_of_copies()

#define COPY_QUERIES(part)                                                                    \
  COPY_TILE(INPUT_TYPE, QUERY_ALIGNED, query_tile, DEPTH_PITCH, TILE_QUERIES, TILE_DEPTH / 4, \
            own_queries + (part) * TILE_DEPTH, QUERY_STRIDE, QUERIES - place.first_query,     \
            KEY_SIZE - (part) * TILE_DEPTH)
#define COPY_KEYS(first, part)                                                                   \
  COPY_TILE(SECOND_TYPE, KEY_ALIGNED, key_tile, DEPTH_PITCH, TILE_KEYS, TILE_DEPTH / 4,          \
            own_keys + ((first) * KEY_STRIDE + (part) * TILE_DEPTH), KEY_STRIDE, KEYS - (first), \
            KEY_SIZE - (part) * TILE_DEPTH)

INLINE void add_scores(float scores[M0][N0], local const float4* queries, local const float4* keys) {
#pragma unroll 2
  for (int k = 0; k < TILE_DEPTH / 4; ++k) {
    float4 left[M0];
#pragma unroll
    for (int m = 0; m < M0; ++m) left[m] = queries[m * GROUP_M * DEPTH_PITCH + k];
#pragma unroll
    for (int n = 0; n < N0; ++n) {
      const float4 key = keys[n * GROUP_N * DEPTH_PITCH + k];
#pragma unroll
      for (int m = 0; m < M0; ++m) {
        scores[m][n] = scores[m][n] + left[m].x * key.x + left[m].y * key.y + left[m].z * key.z + left[m].w * key.w;
      }
    }
  }
}

INLINE void add_values(float4 sums[M0][VECTORS + 1], local const float4* weights, local const float4* values) {
#pragma unroll 2
  for (int k = 0; k < TILE_KEYS / 4; ++k) {
    float4 left[M0];
#pragma unroll
    for (int m = 0; m < M0; ++m) left[m] = weights[m * GROUP_M * WEIGHT_PITCH + k];
#pragma unroll
    for (int i = 0; i < 4 * VECTORS; ++i) {
      const int key = i / VECTORS, n = i % VECTORS;
      const float4 value = values[((4 * k + key) * VECTORS + n) * GROUP_N];
#pragma unroll
      for (int m = 0; m < M0; ++m) {
        sums[m][n] += (key == 0 ? left[m].x : key == 1 ? left[m].y : key == 2 ? left[m].z : left[m].w) * value;
      }
    }
  }
}

KERNEL tiled_attention(ATTENTION_PARAMETERS) {
  local float4 query_tile[TILE_QUERIES * DEPTH_PITCH];
  local float4 key_tile[TILE_KEYS * DEPTH_PITCH];
  local float4 value_tile[TILE_KEYS * TILE_VALUES / 4];
  local float4 weight_tile[TILE_QUERIES * WEIGHT_PITCH];
  // The work items' shares of a query's largest score, and in the end of its total.
  local float shares[TILE_QUERIES][GROUP_N] __attribute__((aligned(16)));
  local int seen[2];

  const Place place = own_place(get_group_id(0) OPEN_ARGUMENT);
  const uint item = get_local_id(0) % ITEMS;
  const int pair = GROUP_M % 2 == 0 ? 2 : 1;
  uint rest = item;
  int item_m = take(&rest, pair);
  const int item_n = take(&rest, GROUP_N);
  item_m += rest * pair;

  global const Input* own_queries =
      DATA(queries) + (QUERY_START(place.member, place.head) + place.first_query * QUERY_STRIDE);
  global const Second* own_keys = DATA(keys) + KEY_START(place.member, place.head);
  global const VALUE_TYPE* own_values = DATA(values) + (VALUE_START(place.member, place.head) + place.first_column);
  COPY_QUERIES(0);

  const float scale = SCALE;
  Query own[M0];
  float4 sums[M0][VECTORS + 1];  // The last starts with the sum of the item's own weights.
#pragma unroll
  for (int m = 0; m < M0; ++m) {
    START_QUERY(own[m], place, place.first_query + item_m + m * GROUP_M);
#pragma unroll
    for (int n = 0; n <= VECTORS; ++n) sums[m][n] = 0.0f;
  }
  BEGIN_SUMS(float4, M0 * (VECTORS + 1));
  const int2 range = keys_of_group(seen, own, place OPEN_ARGUMENT);
  COPY_KEYS(range.x, 0);

#pragma unroll 1
  for (int first_key = range.x; first_key < range.y; first_key += TILE_KEYS) {
    float scores[M0][N0] = {{0}};
    AWAIT_ALL_BATCHES_BUT(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    COPY_TILE(VALUE_TYPE, VALUE_ALIGNED, value_tile, TILE_VALUES / 4, TILE_KEYS, TILE_VALUES / 4,
              own_values + first_key * VALUE_STRIDE, VALUE_STRIDE, KEYS - first_key, VALUE_SIZE - place.first_column);
    add_scores(scores, query_tile + item_m * DEPTH_PITCH, key_tile + item_n * DEPTH_PITCH);
#if PARTS > 1
#pragma unroll 1
    for (int part = 1; part < PARTS; ++part) {
      barrier(CLK_LOCAL_MEM_FENCE);
      COPY_QUERIES(part);
      COPY_KEYS(first_key, part);
      AWAIT_ALL_BATCHES_BUT(0);
      barrier(CLK_LOCAL_MEM_FENCE);
      add_scores(scores, query_tile + item_m * DEPTH_PITCH, key_tile + item_n * DEPTH_PITCH);
    }
#endif

    const bool hides = may_hide(own, first_key OPEN_ARGUMENT);
#pragma unroll
    for (int m = 0; m < M0; ++m) {
      float largest = -INFINITY;
#pragma unroll
      for (int n = 0; n < N0; ++n) {
        const int key = first_key + item_n + n * GROUP_N;
        scores[m][n] *= scale;
        if (hides && !sees(own[m], key)) scores[m][n] = -INFINITY;
#ifdef MASK_START
        if (KEYS % TILE_KEYS == 0 || key < KEYS) scores[m][n] += own[m].mask[key * MASK_KEY_STRIDE];
#endif
        largest = fmax(largest, scores[m][n]);
      }
      shares[item_m + m * GROUP_M][item_n] = largest;
    }
    AWAIT_ALL_BATCHES_BUT(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (first_key + TILE_KEYS < range.y) {
      COPY_KEYS(first_key + TILE_KEYS, 0);
#if PARTS > 1
      COPY_QUERIES(0);
#endif
    }

#pragma unroll
    for (int m = 0; m < M0; ++m) {
      const int row = item_m + m * GROUP_M;
      float largest = shares[row][0];
#pragma unroll
      for (int n = 1; n < GROUP_N; ++n) largest = fmax(largest, shares[row][n]);
      const float2 change = advance(own + m, largest);
#pragma unroll
      for (int n = 0; n <= VECTORS; ++n) {
        sums[m][n] *= change.y;
#if LONG_SUMS
        totals[m * (VECTORS + 1) + n] *= change.y;
#endif
      }
#pragma unroll
      for (int n = 0; n < N0; ++n) {
        const float weight = power_of_two(EXPONENT(scores[m][n] - change.x));
        ((local float*)(weight_tile + row * WEIGHT_PITCH))[item_n + n * GROUP_N] = weight;
        sums[m][VECTORS].x += weight;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    add_values(sums, weight_tile + item_m * WEIGHT_PITCH, value_tile + item_n);
    ADDED_TERMS(TILE_KEYS, sums[nth / (VECTORS + 1)][nth % (VECTORS + 1)]);
  }
  END_SUMS(sums[nth / (VECTORS + 1)][nth % (VECTORS + 1)]);

#pragma unroll
  for (int m = 0; m < M0; ++m) shares[item_m + m * GROUP_M][item_n] = sums[m][VECTORS].x;
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int m = 0; m < M0; ++m) {
    const int row = item_m + m * GROUP_M;
    float total = 0.0f;
#pragma unroll
    for (int n = 0; n < GROUP_N; ++n) total += shares[row][n];
#pragma unroll
    for (int n = 0; n < VECTORS; ++n) {
      store_result(DATA(output), sums[m][n], total, own[m].largest, place, place.first_query + row,
                   place.first_column + (item_n + n * GROUP_N) * 4 PARTIAL_ARGUMENT OPERAND_ARGUMENTS);
    }
  }
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
