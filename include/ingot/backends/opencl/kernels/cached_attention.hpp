// The kernels of a decoder's attention: rotary embedding, appending to a cache, and attending to it.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view turn_source = R"cl(
// TURNS       the pairs of a head that are turned, perhaps none
// ANGLE_ROWS  the tokens that have angles. The members of a batch may share them.
#if TURNS > 0
#define ANGLE_PARAMETERS , TENSOR(COSINE_TYPE, cosines), TENSOR(SINE_TYPE, sines)
#define TURNED(type, head, i, token)                                                       \
  turned(JOIN(scalar_, type)((head)[i]), JOIN(scalar_, type)((head)[partner(i)]), i, token, \
         DATA(cosines), DATA(sines) OPEN_ARGUMENT)

INLINE bool is_second(int i) { return INTERLEAVED ? i % 2 : i >= TURNS; }
INLINE int partner(int i) { return i >= 2 * TURNS ? i : i + (is_second(i) ? -1 : 1) * (INTERLEAVED ? 1 : TURNS); }

INLINE float turned(float own, float other, int i, uint token, global const COSINE_TYPE* cosines,
                    global const SINE_TYPE* sines OPEN_PARAMETER) {
  if (i >= 2 * TURNS) return own;
  const uint at = token % ANGLE_ROWS * TURNS + (INTERLEAVED ? i / 2 : i % TURNS);
  return own * JOIN(scalar_, COSINE_TYPE)(cosines[at]) +
         (is_second(i) ? other : -other) * JOIN(scalar_, SINE_TYPE)(sines[at]);
}
#else
#define ANGLE_PARAMETERS
#define TURNED(type, head, i, token) JOIN(scalar_, type)((head)[i])
#endif
)cl";

INGOT_HIDDEN inline constexpr std::string_view rotary_source = R"cl(
KERNEL rotary(OUTPUT(output), INPUT(input) ANGLE_PARAMETERS OPERAND_PARAMETERS) {
  uint row = get_global_id(0);
  const int i = take(&row, SIZE);
  if (row >= ROWS) return;
  const float value = TURNED(INPUT_TYPE, DATA(input) + row * SIZE, i, row / HEADS);
  store_vector(DATA(output) + (row * SIZE + i), 1, epilogue(value, row, i, 1 OPERAND_ARGUMENTS));
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view cache_source = R"cl(
// PADDED, POSITIONS  the extents of layers/cache.hpp's layout
// QUERY_START(token, head) and so on say where a head lies. Tokens count through the batch.

#define CACHE_PARAMETERS                                                                                  \
  INPUT(queries), TENSOR(Second, keys), TENSOR(VALUE_TYPE, values), global CACHE_TYPE *cache_buffer,      \
      uint cache_offset, TENSOR(int, length), global int *status_buffer, uint status_offset ANGLE_PARAMETERS

INLINE uint key_start(uint head, uint position) {
  return (head * POSITIONS + position / 16 * 16) * PADDED + position % 16;
}
INLINE uint value_start(uint head, uint position) {
  return ((BATCH * KEY_HEADS + head) * POSITIONS + position) * PADDED;
}

// The length is an i64. It is -1 if the tokens have no room, and the status then says why.
INLINE int checked_length(int2 length, global int* status OPEN_PARAMETER) {
  if (length.y == 0 && within(length.x, max(CAPACITY - TOKENS + 1, 0))) return length.x;
  if (get_local_id(0) == 0) atomic_or(status, length.y < 0 ? INVALID_DATA : CACHE_FULL);
  return -1;
}

// The `i`-th numbers of a token's key and value, with zeros for the padding.
#define NEW_KEY(token, key_head, i) \
  (i < SIZE ? TURNED(SECOND_TYPE, DATA(keys) + KEY_START(token, key_head), i, token) : 0.0f)
#define NEW_VALUE(token, key_head, i) \
  (i < SIZE ? JOIN(scalar_, VALUE_TYPE)(DATA(values)[VALUE_START(token, key_head) + i]) : 0.0f)

INLINE void append(global CACHE_TYPE* cache, uint head, uint position, int i, float key, float value) {
  JOIN(write_one_, CACHE_TYPE)(cache + (key_start(head, position) + 16 * i), key);
  JOIN(write_one_, CACHE_TYPE)(cache + (value_start(head, position) + i), value);
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view append_source = R"cl(
// Appends several tokens, and lays out in scratch memory what a kernel for attention without a cache then needs:
// output  the turned queries, [BATCH, TOKENS, HEADS, SIZE]
// rows    all keys, as the values lie in the cache
// bounds  each token's first visible key, and then each one's first hidden key, as i64
// A group takes one token. The last COPIERS share out the keys of earlier runs.
KERNEL append_to_cache(OUTPUT(output), CACHE_PARAMETERS, global CACHE_TYPE* rows_buffer, uint rows_offset,
                       global int* bounds_buffer, uint bounds_offset OPEN_PARAMETER) {
  const int item = get_local_id(0);
  const uint token = get_group_id(0);
  const int length = checked_length(vload2(0, DATA(length)), DATA(status) OPEN_ARGUMENT);
  const int position = length + token % TOKENS;
  if (token < TOKENS && item == 0) {
    vstore2((int2)(WINDOW > 0 ? max(0, position + 1 - WINDOW) : 0, 0), token, DATA(bounds));
    vstore2((int2)(length < 0 ? 0 : CAUSAL ? position + 1 : length + TOKENS, 0), TOKENS + token, DATA(bounds));
  }
  if (length < 0) return;

  if (token < BATCH * TOKENS) {
    for (int i = item; i < HEADS * SIZE; i += ITEMS) {
      const float query = TURNED(INPUT_TYPE, DATA(queries) + QUERY_START(token, i / SIZE), i % SIZE, token);
      store_vector(DATA(output) + (token * (HEADS * SIZE) + i), 1, query);
    }
    for (int i = item; i < KEY_HEADS * PADDED; i += ITEMS) {
      const int key_head = i / PADDED, k = i % PADDED;
      const uint head = token / TOKENS * KEY_HEADS + key_head;
      const float key = NEW_KEY(token, key_head, k);
      append(DATA(cache), head, position, k, key, NEW_VALUE(token, key_head, k));
      JOIN(write_one_, CACHE_TYPE)(DATA(rows) + ((head * POSITIONS + position) * PADDED + k), key);
    }
    return;
  }

  // Attention reads whole tiles, and gives a weight of 0 to the values past the last, so those must not be NaN.
  const int end = length + TOKENS;
  const int first_chunk = WINDOW > 0 ? max(0, length + 1 - WINDOW) / 16 : 0;
  const int chunks = DIVIDE_UP(end, 64) * 4 - first_chunk;
  for (uint chunk = token - BATCH * TOKENS; chunk < BATCH * KEY_HEADS * chunks; chunk += COPIERS) {
    const uint head = chunk % (BATCH * KEY_HEADS);
    for (int i = item; i < 16 * PADDED; i += ITEMS) {
      const int at = (first_chunk + chunk / (BATCH * KEY_HEADS)) * 16 + i / PADDED, k = i % PADDED;
      if (at < length) DATA(rows)[(head * POSITIONS + at) * PADDED + k] = DATA(cache)[key_start(head, at) + 16 * k];
      if (at >= end) DATA(cache)[value_start(head, at) + k] = 0;
    }
  }
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view cached_attention_source = R"cl(
// For a single token. A work group takes its queries in ROWS heads that share a key head, and every SPLITS-th tile of
// the cache. First the items divide into the tile's keys and slices of their depth, for the scores. Then they divide
// into slices of the keys and quads of a value's columns, and each slice keeps a running softmax of its own, so that
// nothing is reduced until the end. One group adds the new key and value to the cache, and all take them from local
// memory.

#define MEMBERS (HEADS / KEY_HEADS)
#define QUADS (PADDED / 4)
#define DEPTH_SLICES (ITEMS / TILE_KEYS)
#define SLICES (ITEMS / GROUP_QUADS)
#define ROUNDS DIVIDE_UP(QUADS, GROUP_QUADS)

typedef struct {
  float4 queries[ROWS][QUADS];
  float4 new_key[QUADS];
  float4 new_value[QUADS];
  float4 parts[ITEMS];
  float2 softmaxes[SLICES];
  float scores[ROWS][TILE_KEYS][DEPTH_SLICES];
} Shared;

// `four_or_zeros` converts after its choice, so that loads in a row need not wait for each other.
#if CACHE_HAS_HALVES
INLINE float as_cached(float value) { return scalar_f16(pair_of_halves(value, 0.0f)); }
INLINE float4 four_or_zeros(global const f16* at, bool exists) {
  const uint2 pairs = exists ? *(global const uint2*)at : (uint2)0;
  return (float4)(scalar_f16(pairs.x), scalar_f16(pairs.x >> 16), scalar_f16(pairs.y), scalar_f16(pairs.y >> 16));
}
#else
INLINE float as_cached(float value) { return value; }
INLINE float4 four_or_zeros(global const f32* at, bool exists) { return exists ? four_f32(at) : (float4)0.0f; }
#endif

INLINE void prefetch_tile(global const CACHE_TYPE* cache, uint head, int first) {
  prefetch_bytes(cache + key_start(head, first), TILE_KEYS * PADDED * sizeof(CACHE_TYPE));
  prefetch_bytes(cache + value_start(head, first), TILE_KEYS * PADDED * sizeof(CACHE_TYPE));
}

// A work item's part of the scores of one key, which is in the cache or else new.
INLINE void score_key(float* dots, local const Shared* shared, global const CACHE_TYPE* key, bool is_cached,
                      int slice) {
#pragma unroll 8
  for (int step = 0; step < DIVIDE_UP(QUADS, DEPTH_SLICES); ++step) {
    const int i = step * DEPTH_SLICES + slice;
    if (QUADS % DEPTH_SLICES != 0 && i >= QUADS) break;
    CACHE_TYPE stored[4];
#pragma unroll
    for (int j = 0; j < 4; ++j) stored[j] = is_cached ? key[16 * (4 * i + j)] : 0;
    float4 four = (float4)(JOIN(scalar_, CACHE_TYPE)(stored[0]), JOIN(scalar_, CACHE_TYPE)(stored[1]),
                           JOIN(scalar_, CACHE_TYPE)(stored[2]), JOIN(scalar_, CACHE_TYPE)(stored[3]));
    four = is_cached ? four : shared->new_key[i];
    if (SIZE < PADDED) four = 4 * i + (int4)(0, 1, 2, 3) < SIZE ? four : (float4)0.0f;
#pragma unroll
    for (int r = 0; r < ROWS; ++r) dots[r] += dot(shared->queries[r][i], four);
  }
}

INLINE float score_of(local const Shared* shared, int r, int key) {
  float score = shared->scores[r][key][0];
#pragma unroll
  for (int s = 1; s < DEPTH_SLICES; ++s) score += shared->scores[r][key][s];
  return score;
}

KERNEL cached_attention(OUTPUT(output), CACHE_PARAMETERS PARTIAL_PARAMETER OPERAND_PARAMETERS PHASE_PARAMETER) {
  BEGIN_PHASE;
  const int item = get_local_id(0) % ITEMS;
  uint token = OWN_GROUP;
  const int first_head = take(&token, HEADS / ROWS) * ROWS;
  const int split = take(&token, SPLITS);
  const int key_head = first_head / MEMBERS;
  const uint head = token * KEY_HEADS + key_head;
  if (WINDOW == 0) prefetch_tile(DATA(cache), head, split * TILE_KEYS);
  AWAIT_PHASE_BEFORE;

  const int2 stored_length = vload2(0, DATA(length));
  for (int i = item; i < (ROWS + 2) * PADDED; i += ITEMS) {
    const int r = i / PADDED, k = i % PADDED;
    if (r < ROWS) {
      global const Input* query = DATA(queries) + QUERY_START(token, first_head + r);
      ((local float*)shared->queries)[i] = k < SIZE ? TURNED(INPUT_TYPE, query, k, token) * (SCALE * M_LOG2E_F) : 0.0f;
    } else if (r == ROWS) {
      ((local float*)shared->new_key)[k] = as_cached(NEW_KEY(token, key_head, k));
    } else {
      ((local float*)shared->new_value)[k] = as_cached(NEW_VALUE(token, key_head, k));
    }
  }
  const int position = checked_length(stored_length, DATA(status) OPEN_ARGUMENT);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (position >= 0 && split == 0 && first_head % MEMBERS == 0) {
    for (int i = item; i < PADDED; i += ITEMS) {
      append(DATA(cache), head, position, i, ((local float*)shared->new_key)[i], ((local float*)shared->new_value)[i]);
    }
  }

  const int own_quad = item % GROUP_QUADS;
  const int slice = item / GROUP_QUADS;
  float4 sums[ROWS][ROUNDS];
  float largest[ROWS], totals[ROWS];
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    largest[r] = -INFINITY;
    totals[r] = 0.0f;
#pragma unroll
    for (int c = 0; c < ROUNDS; ++c) sums[r][c] = 0.0f;
  }
  const int begin = WINDOW > 0 ? max(0, position + 1 - WINDOW) : 0;
  const int end = position + 1;
  for (int first = (begin / TILE_KEYS + split) * TILE_KEYS; first < end; first += SPLITS * TILE_KEYS) {
    if (first + SPLITS * TILE_KEYS < end) prefetch_tile(DATA(cache), head, first + SPLITS * TILE_KEYS);
    const int scored = first + item % TILE_KEYS;
    float dots[ROWS] = {0};
    score_key(dots, shared, DATA(cache) + key_start(head, scored), scored < position, item / TILE_KEYS);
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
      shared->scores[r][item % TILE_KEYS][item / TILE_KEYS] = scored >= begin && scored < end ? dots[r] : -INFINITY;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float shifts[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
      const float before = largest[r];
#pragma unroll 16
      for (int i = 0; i < TILE_KEYS / SLICES; ++i) {
        largest[r] = fmax(largest[r], score_of(shared, r, i * SLICES + slice));
      }
      shifts[r] = largest[r] == -INFINITY ? 0.0f : largest[r];
      const float decay = power_of_two(before - shifts[r]);
      totals[r] *= decay;
#pragma unroll
      for (int c = 0; c < ROUNDS; ++c) sums[r][c] *= decay;
    }
#pragma unroll 8
    for (int i = 0; i < TILE_KEYS / SLICES; ++i) {
      const int key = first + i * SLICES + slice;
      const bool is_cached = key >= begin && key < position;
      float4 fours[ROUNDS];
#pragma unroll
      for (int c = 0; c < ROUNDS; ++c) {
        const int place = min(c * GROUP_QUADS + own_quad, QUADS - 1);
        fours[c] = four_or_zeros(DATA(cache) + (value_start(head, key) + 4 * place), is_cached);
        fours[c] = key == position ? shared->new_value[place] : fours[c];
      }
#pragma unroll
      for (int r = 0; r < ROWS; ++r) {
        const float weight = power_of_two(score_of(shared, r, key - first) - shifts[r]);
        totals[r] += weight;
#pragma unroll
        for (int c = 0; c < ROUNDS; ++c) sums[r][c] += weight * fours[c];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#pragma unroll
  for (int done = 0; done < ROWS * ROUNDS; ++done) {
    const int r = done / ROUNDS;
    if (done > 0) barrier(CLK_LOCAL_MEM_FENCE);
    shared->parts[item] = sums[r][done % ROUNDS];
    if (own_quad == 0) shared->softmaxes[slice] = (float2)(largest[r], totals[r]);
    barrier(CLK_LOCAL_MEM_FENCE);
    const int first_column = done % ROUNDS * 4 * GROUP_QUADS;
    for (int i = item; i < min(4 * GROUP_QUADS, SIZE - first_column); i += ITEMS) {
      float best = -INFINITY, sum = 0.0f, total = 0.0f;
#pragma unroll
      for (int s = 0; s < SLICES; ++s) best = fmax(best, shared->softmaxes[s].x);
#pragma unroll
      for (int s = 0; s < SLICES; ++s) {
        const float factor = power_of_two(shared->softmaxes[s].x - (best == -INFINITY ? 0.0f : best));
        sum += factor * ((local float*)shared->parts)[4 * s * GROUP_QUADS + i];
        total += factor * shared->softmaxes[s].y;
      }
      const int row = token * HEADS + first_head + r;
      const int column = first_column + i;
#if MAY_SPLIT
      PARTIAL(row, split)[column] = sum;
      if (column == 0) vstore2((float2)(best, total), 0, PARTIAL(row, split) + SIZE);
#else
      store_vector(DATA(output) + (row * SIZE + column), 1, epilogue(sum / total, row, column, 1 OPERAND_ARGUMENTS));
#endif
    }
  }
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
