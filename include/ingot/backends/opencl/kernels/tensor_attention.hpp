// The attention kernel for tensor cores.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view tensor_attention_source = R"cl(
// A warp has 8 * M0 queries, which stay in registers, and GROUP_N is 4. The instruction leaves scores in the very
// places from which it takes its left operand, so the weights stay in registers too. Keys and values alternate between
// two STAGES of local memory.

#define BLOCKS (M0 / 2)                   // Of 16 queries.
#define KEY_PITCH (TILE_DEPTH / 8 + 1)    // In chunks. Padded rows start in different banks.
#define VALUE_PITCH (TILE_VALUES / 8 + 1)
#define STAGE_CHUNKS (TILE_KEYS * (KEY_PITCH + VALUE_PITCH))

// The row of a tile that holds a key. In this order a work item gets the scores of four neighbours out of each 16.
INLINE uint row_of_key(uint key) { return (key & ~14u) | (key & 2) << 2 | (key & 12) >> 1; }

#if INLINE_PTX
INLINE LeftFragment left_of_words(local uint4* exchange, uint4 words) { return words; }
INLINE float from_neighbour(local uint4* exchange, float value, int distance) { return swap_in_warp(value, distance); }

INLINE void load_keys(RightFragment* two, local const uint4* corner, uint lane) {
  const uint4 words = load_matrices(corner + lane % 16 * KEY_PITCH + lane / 16);
  two[0] = words.xz;
  two[1] = words.yw;
}

INLINE void load_values(RightFragment* two, local const uint4* corner, uint lane) {
  uint a, b, c, d;
  __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                   : "r"((uint)(size_t)(corner + lane % 16 * VALUE_PITCH + lane / 16)) : "memory");
  two[0] = (uint2)(a, b);
  two[1] = (uint2)(c, d);
}
#else
// What a warp shares through its registers goes through local memory here.
INLINE void share(local uint4* exchange, uint4 words) {
  barrier(CLK_LOCAL_MEM_FENCE);
  exchange[get_local_id(0)] = words;
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE LeftFragment left_of_words(local uint4* exchange, uint4 words) {
  share(exchange, words);
  const uint16 all = vload16(get_local_id(0) / 4, (local const uint*)exchange);
  return (uint16)(all.s048c, all.s26ae, all.s159d, all.s37bf);
}

INLINE float from_neighbour(local uint4* exchange, float value, int distance) {
  share(exchange, (uint4)as_uint(value));
  return as_float(exchange[get_local_id(0) ^ distance].x);
}

INLINE void load_keys(RightFragment* two, local const uint4* corner, uint lane) {
  for (int n = 0; n < 2; ++n) {
    local const uint4* first = corner + (8 * n + lane % 4 * 2) * KEY_PITCH;
    two[n] = (uint16)(first[0], first[1], first[KEY_PITCH], first[KEY_PITCH + 1]);
  }
}

INLINE void load_values(RightFragment* two, local const uint4* corner, uint lane) {
  for (int n = 0; n < 2; ++n) {
    uint words[16];
    for (int i = 0; i < 8; ++i) {
      local const uint* first = (local const uint*)(corner + 2 * i * VALUE_PITCH + n) + lane % 4;
      words[i] = (first[0] & 0xFFFF) | first[4 * VALUE_PITCH] << 16;
      words[8 + i] = first[0] >> 16 | (first[4 * VALUE_PITCH] & 0xFFFF0000);
    }
    two[n] = vload16(0, words);
  }
}
#endif

// Two neighbours of a row as halves, with zeros from the `count`-th on.
#define PAIR_AT(type, at, count) \
  pair_of_halves((count) > 0 ? JOIN(scalar_, type)((at)[0]) : 0.0f, (count) > 1 ? JOIN(scalar_, type)((at)[1]) : 0.0f)

// Fills the rows of a tile, each of `chunks`, with zeros past the last key and past `columns_left`.
#define COPY_TILE(type, aligned, tile, pitch, chunks, from, stride, columns_left)                         \
  _Pragma("unroll") for (int i = 0; i < DIVIDE_UP(TILE_KEYS * (chunks), ITEMS); ++i) {                    \
    if (!has_unit(item, i, TILE_KEYS * (chunks))) continue;                                               \
    const int2 unit = deal(item, i, chunks);                                                              \
    local uint4* to = tile + row_of_key(unit.y) * pitch + unit.x;                                         \
    global const type* at = from + ((uint)(first_key + unit.y) * stride + unit.x * 8);                    \
    const int count = KEYS % TILE_KEYS == 0 || first_key + unit.y < KEYS ? columns_left - unit.x * 8 : 0; \
    if (aligned) {                                                                                        \
      copy_bytes((local uint*)to, at, 16, count > 0, false);                                              \
    } else {                                                                                              \
      *to = (uint4)(PAIR_AT(type, at, count), PAIR_AT(type, at + 2, count - 2),                           \
                    PAIR_AT(type, at + 4, count - 4), PAIR_AT(type, at + 6, count - 6));                  \
    }                                                                                                     \
  }

INLINE void start_stage(local uint4* stage, uint item, int first_key, global const Second* keys,
                        global const VALUE_TYPE* values, int columns_left OPEN_PARAMETER) {
  COPY_TILE(SECOND_TYPE, KEY_ALIGNED, stage, KEY_PITCH, TILE_DEPTH / 8, keys, KEY_STRIDE, KEY_SIZE);
  COPY_TILE(VALUE_TYPE, VALUE_ALIGNED, stage + TILE_KEYS * KEY_PITCH, VALUE_PITCH, TILE_VALUES / 8, values,
            VALUE_STRIDE, columns_left);
  close_batch_of_copies();
}

INLINE uint query_word(global const Input* row, int k) {
  if (QUERY_ALIGNED) return k < KEY_SIZE ? *(global const uint*)(row + k) : 0;
  return PAIR_AT(INPUT_TYPE, row + k, KEY_SIZE - k);
}

// The score of an item's query `m` with its key `n`, and which key of the tile that is.
#define SCORE(m, n) scores[(m) / 2][(n) / 2][(m) % 2 * 2 + (n) % 2]
#define KEY(n) ((n) / 4 * 16 + (int)lane % 4 * 4 + (n) % 4)

#ifdef MASK_START
// The mask of four neighbouring keys, with zeros past the last.
INLINE float4 mask_at(Query query, int key OPEN_PARAMETER) {
  global const float* at = query.mask + key * MASK_KEY_STRIDE;
  if (MASK_KEY_STRIDE == 1 && KEYS % 4 == 0) {
    return KEYS % TILE_KEYS == 0 || key < KEYS ? *(global const float4*)at : (float4)0.0f;
  }
  return (float4)(key < KEYS ? at[0] : 0.0f, key + 1 < KEYS ? at[MASK_KEY_STRIDE] : 0.0f,
                  key + 2 < KEYS ? at[2 * MASK_KEY_STRIDE] : 0.0f, key + 3 < KEYS ? at[3 * MASK_KEY_STRIDE] : 0.0f);
}
#endif

typedef struct {
  uint4 stages[STAGES * STAGE_CHUNKS] __attribute__((aligned(128)));
  int seen[2];
#if INLINE_PTX
  uint4 exchange[1];
#else
  uint4 exchange[ITEMS];
#endif
} Shared;

KERNEL tensor_attention(ATTENTION_PARAMETERS PHASE_PARAMETER) {
  BEGIN_PHASE;
  AWAIT_PHASE_BEFORE;
  local uint4* const storage = shared->stages;
  local uint4* const exchange = shared->exchange;

  const Place place = own_place(OWN_GROUP OPEN_ARGUMENT);
  const uint item = get_local_id(0) % ITEMS;
  const uint lane = item % 32;
  const int first_query = place.first_query + item / 32 * (8 * M0) + lane / 4;  // The item's others are 8 apart.
  global const Second* own_keys = DATA(keys) + KEY_START(place.member, place.head);
  global const VALUE_TYPE* own_values = DATA(values) + (VALUE_START(place.member, place.head) + place.first_column);
  Query own[M0];
#pragma unroll
  for (int m = 0; m < M0; ++m) START_QUERY(own[m], place, first_query + 8 * m);
  const int2 range = keys_of_group(shared->seen, own, place OPEN_ARGUMENT);
  if (range.x < range.y) {
    start_stage(storage, item, range.x, own_keys, own_values, VALUE_SIZE - place.first_column OPEN_ARGUMENT);
  }

  LeftFragment fragments[BLOCKS][TILE_DEPTH / 16];
#pragma unroll
  for (int i = 0; i < BLOCKS * (TILE_DEPTH / 16); ++i) {
    const int block = i % BLOCKS, slab = i / BLOCKS, k = slab * 16 + lane % 4 * 2;
    global const Input* head = DATA(queries) + QUERY_START(place.member, place.head);
    global const Input* upper = head + min(first_query + 16 * block, QUERIES - 1) * QUERY_STRIDE;
    global const Input* lower = head + min(first_query + 16 * block + 8, QUERIES - 1) * QUERY_STRIDE;
    fragments[block][slab] = left_of_words(exchange, (uint4)(query_word(upper, k), query_word(lower, k),
                                                             query_word(upper, k + 8), query_word(lower, k + 8)));
  }

  const float scale = SCALE;
  float sums[BLOCKS][TILE_VALUES / 8][4] = {{{0}}};
  float weight_sums[BLOCKS][4] = {{0}};

#pragma unroll 1
  for (uint step = 0; step < DIVIDE_UP(max(range.y - range.x, 0), TILE_KEYS); ++step) {
    // After the barrier this step's stage is whole, and nobody reads the other, which is refilled.
    AWAIT_ALL_BATCHES_BUT(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    const int first_key = range.x + step * TILE_KEYS;
    if (first_key + TILE_KEYS < range.y) {
      start_stage(storage + (step + 1) % 2 * STAGE_CHUNKS, item, first_key + TILE_KEYS, own_keys, own_values,
                  VALUE_SIZE - place.first_column OPEN_ARGUMENT);
    }
    local const uint4* key_tile = storage + step % 2 * STAGE_CHUNKS;
    local const uint4* value_tile = key_tile + TILE_KEYS * KEY_PITCH;

    float scores[BLOCKS][N0 / 2][4] = {{{0}}};
#pragma unroll
    for (int i = 0; i < TILE_DEPTH / 16 * (N0 / 4); ++i) {
      const int slab = i / (N0 / 4), n = i % (N0 / 4) * 2;
      RightFragment two[2];
      load_keys(two, key_tile + 8 * n * KEY_PITCH + 2 * slab, lane);
#pragma unroll
      for (int j = 0; j < 2 * BLOCKS; ++j) {
        multiply_fragments(scores[j / 2][n + j % 2], fragments[j / 2][slab], two[j % 2]);
      }
    }

#pragma unroll
    for (int i = 0; i < M0 * N0; ++i) SCORE(i / N0, i % N0) *= scale;
    if (may_hide(own, first_key OPEN_ARGUMENT)) {
#pragma unroll
      for (int i = 0; i < M0 * N0; ++i) {
        if (!sees(own[i / N0], first_key + KEY(i % N0))) SCORE(i / N0, i % N0) = -INFINITY;
      }
    }

#pragma unroll
    for (int m = 0; m < M0; ++m) {
#ifdef MASK_START
#pragma unroll
      for (int n = 0; n < N0; n += 4) {
        const float4 mask = mask_at(own[m], first_key + KEY(n) OPEN_ARGUMENT);
        SCORE(m, n) += mask.x;
        SCORE(m, n + 1) += mask.y;
        SCORE(m, n + 2) += mask.z;
        SCORE(m, n + 3) += mask.w;
      }
#endif
      float largest = SCORE(m, 0);
#pragma unroll
      for (int n = 1; n < N0; ++n) largest = fmax(largest, SCORE(m, n));
      largest = fmax(largest, from_neighbour(exchange, largest, 1));
      const float2 change = advance(own + m, fmax(largest, from_neighbour(exchange, largest, 2)));
#pragma unroll
      for (int n = 0; n < N0; ++n) SCORE(m, n) = power_of_two(EXPONENT(SCORE(m, n) - change.x));
      weight_sums[m / 2][m % 2 * 2] *= change.y;
#pragma unroll
      for (int n = 0; n < TILE_VALUES / 4; ++n) sums[m / 2][n / 2][m % 2 * 2 + n % 2] *= change.y;
    }

#pragma unroll
    for (int slab = 0; slab < N0 / 4; ++slab) {
      LeftFragment weights[BLOCKS];
#pragma unroll
      for (int block = 0; block < BLOCKS; ++block) {
        const int m = 2 * block, n = 4 * slab;
        weights[block] = left_of_words(exchange, (uint4)(pair_of_halves(SCORE(m, n), SCORE(m, n + 1)),
                                                         pair_of_halves(SCORE(m + 1, n), SCORE(m + 1, n + 1)),
                                                         pair_of_halves(SCORE(m, n + 2), SCORE(m, n + 3)),
                                                         pair_of_halves(SCORE(m + 1, n + 2), SCORE(m + 1, n + 3))));
        // A product with ones adds up the weights as they were rounded, and across the four items of a row.
        multiply_fragments(weight_sums[block], weights[block], (RightFragment)0x3C003C00u);
      }
#pragma unroll
      for (int n = 0; n < TILE_VALUES / 8; n += 2) {
        RightFragment two[2];
        load_values(two, value_tile + 16 * slab * VALUE_PITCH + n, lane);
#pragma unroll
        for (int j = 0; j < 2 * BLOCKS; ++j) multiply_fragments(sums[j / 2][n + j % 2], weights[j / 2], two[j % 2]);
      }
    }
  }

#pragma unroll
  for (int m = 0; m < M0; ++m) {
#pragma unroll
    for (int n = 0; n < TILE_VALUES / 8; ++n) {
      const float2 pair = (float2)(sums[m / 2][n][m % 2 * 2], sums[m / 2][n][m % 2 * 2 + 1]);
      store_result(DATA(output), pair, weight_sums[m / 2][m % 2 * 2], own[m].largest, place, first_query + 8 * m,
                   place.first_column + 8 * n + lane % 4 * 2 PARTIAL_ARGUMENT OPERAND_ARGUMENTS);
    }
  }
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
