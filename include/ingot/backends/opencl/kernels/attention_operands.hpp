// The OpenCL C that the attention kernels share.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view attention_operands_source = R"cl(
// softmax(Q K^T * scale + mask) V. A group takes a tile of one head's queries and walks over the keys a tile at a time,
// so no score goes to global memory. Each query keeps its largest score so far. Weights are relative to that, and when
// it grows, the sums of earlier tiles are scaled down to match.
// M0, N0            the queries and keys of one work item
// GROUP_M, GROUP_N  the work items of a group along queries and keys
// TILE_DEPTH        the part of KEY_SIZE that a tile holds, padded with zeros
// TILE_VALUES       the part of VALUE_SIZE that a group computes
// BOUNDED           each query has a begin or an end to the keys that it sees
// QUERY_START(member, head) and QUERY_STRIDE say where a head's rows lie, and so on for KEY, VALUE, RESULT and MASK.
// QUERY_ALIGNED and so on say that an operand's rows can be copied in whole vectors.

#define TILE_QUERIES (M0 * GROUP_M)
#define TILE_KEYS (N0 * GROUP_N)

#ifdef BEGIN_START
#define BEGINS_PARAMETER , TENSOR(int, begins)
#define FIRST_VISIBLE(place, query) \
  key_bound(DATA(begins), BEGIN_START(place.member) + query, BEGIN_LATER OPEN_ARGUMENT)
#else
#define BEGINS_PARAMETER
#define FIRST_VISIBLE(place, query) 0
#endif
#ifdef END_START
#define ENDS_PARAMETER , TENSOR(int, ends)
#define FIRST_HIDDEN(place, query) key_bound(DATA(ends), END_START(place.member) + query, END_LATER OPEN_ARGUMENT)
#else
#define ENDS_PARAMETER
#define FIRST_HIDDEN(place, query) KEYS
#endif

// Scores are kept as powers of two, but for masked ones: a mask may hold the lowest float, which would overflow.
#ifdef MASK_START
#define MASK_PARAMETER , TENSOR(float, mask)
#define MASK_ROW(place, query) (DATA(mask) + (MASK_START(place.member, place.head) + query * MASK_STRIDE))
#define SCORE_UNIT 1.0f
#define EXPONENT(score) ((score) * M_LOG2E_F)
#else
#define MASK_PARAMETER
#define MASK_ROW(place, query) 0
#define SCORE_UNIT M_LOG2E_F
#define EXPONENT(score) (score)
#endif

#define ATTENTION_PARAMETERS                                                                        \
  OUTPUT(output), INPUT(queries), TENSOR(Second, keys), TENSOR(VALUE_TYPE, values) BEGINS_PARAMETER \
      ENDS_PARAMETER MASK_PARAMETER PARTIAL_PARAMETER OPERAND_PARAMETERS LATER_PARAMETERS

// The second chain applies the factors that are not constant.
#define SCALE (later_epilogue((Vector)CONSTANT_SCALE, 0, 0, 1 CONSTANTS_ARGUMENT LATER_ARGUMENTS).x * SCORE_UNIT)

typedef struct {
  int member;
  int head;
  int first_query;
  int first_column;
  int split;
} Place;

INLINE Place own_place(uint group OPEN_PARAMETER) {
  Place place;
  place.first_column = take(&group, DIVIDE_UP(VALUE_SIZE, TILE_VALUES)) * TILE_VALUES;
  place.split = take(&group, SPLITS);
#ifdef END_START
  // Under a causal mask the last queries have the most work, so they start first.
  place.head = take(&group, HEADS);
  place.member = take(&group, BATCH);
  place.first_query = (DIVIDE_UP(QUERIES, TILE_QUERIES) - 1 - group) * TILE_QUERIES;
#else
  place.first_query = take(&group, DIVIDE_UP(QUERIES, TILE_QUERIES)) * TILE_QUERIES;
  place.head = take(&group, HEADS);
  place.member = group;
#endif
  return place;
}

// A bound is an i64, read as two ints.
INLINE int key_bound(global const int* bounds, int index, int later OPEN_PARAMETER) {
  const int2 words = vload2(index, bounds);
  const int bound = words.y == words.x >> 31 ? words.x : words.y < 0 ? INT_MIN : INT_MAX;
  return clamp(bound, -later, KEYS - later) + later;
}

// What a work item knows of one query. Those past the last repeat it, and are never stored.
typedef struct {
  global const float* mask;
  int begin;
  int end;
  float largest;
} Query;

#define START_QUERY(own, place, index)                \
  {                                                   \
    const int query = min((int)(index), QUERIES - 1); \
    own.mask = MASK_ROW(place, query);                \
    own.begin = FIRST_VISIBLE(place, query);          \
    own.end = FIRST_HIDDEN(place, query);             \
    own.largest = -INFINITY;                          \
  }

// The keys that a group goes over: from the start of a tile (x) up to y. It skips those that none of its queries sees,
// and takes its split's share of the others.
INLINE int2 keys_of_group(local int* seen, const Query* own, Place place OPEN_PARAMETER) {
  int2 range = (int2)(0, KEYS);
#if BOUNDED
  if (get_local_id(0) == 0) vstore2(range.yx, 0, seen);
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int m = 0; m < M0; ++m) {
    atomic_min(seen, own[m].begin);
    atomic_max(seen + 1, own[m].end);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  range = (int2)(seen[0] / TILE_KEYS * TILE_KEYS, seen[1]);
#endif
#if MAY_SPLIT
  const int share = DIVIDE_UP(max(range.y - range.x, 0), TILE_KEYS * SPLITS) * TILE_KEYS;
  range.x += place.split * share;
  range.y = min(range.y, range.x + share);
#endif
  return range;
}

// Whether any key of the tile that starts here is hidden from one of the work item's queries, or lies past the last.
INLINE bool may_hide(const Query* own, int first_key OPEN_PARAMETER) {
  if (!BOUNDED) return KEYS % TILE_KEYS != 0 && first_key + TILE_KEYS > KEYS;
  bool hides = false;
#pragma unroll
  for (int m = 0; m < M0; ++m) hides |= (first_key < own[m].begin) | (first_key + TILE_KEYS > own[m].end);
  return hides;
}

INLINE bool sees(Query query, int key) { return key >= query.begin && key < query.end; }

// Takes in the largest score of a tile. Gives what to take off its scores (x) and the factor for earlier sums (y).
// Until a query has seen a key its weights are zeros, not NaN.
INLINE float2 advance(Query* query, float largest) {
  const float before = query->largest;
  query->largest = fmax(before, largest);
  const float shift = query->largest == -INFINITY ? 0.0f : query->largest;
  return (float2)(shift, power_of_two(EXPONENT(before - shift)));
}

// Divides sums by the `total` of their weights. Where that is 0 or NaN, the softmax would give NaN for every weight,
// and ZEROES_NAN makes those zeros.
INLINE void store_result(global Output* output, Vector sums, float total, float largest, Place place, int query,
                         int column PARTIAL_PARAMETER OPERAND_PARAMETERS) {
  if (query >= QUERIES || column >= VALUE_SIZE) return;
  const uint start = RESULT_START(place.member, place.head) + query * RESULT_STRIDE;
  const int count = VALUE_SIZE - column;
#if MAY_SPLIT
  if (SPLITS > 1) {
    global float* part = PARTIAL(start / VALUE_SIZE, place.split);
    float lanes[LANES];
    UNPACK(sums, lanes);
#pragma unroll
    for (int i = 0; i < LANES; ++i) {
      if (i < count) part[column + i] = lanes[i];
    }
    if (column == 0) vstore2((float2)(largest, total), 0, part + VALUE_SIZE);
    return;
  }
#endif
  const float factor = (ZEROES_NAN || KEYS == 0) && total == 0.0f ? 1.0f : 1.0f / total;
  const Vector value = ZEROES_NAN && isnan(total) ? (Vector)0.0f : sums * factor;
  store_vector(output + start + column, count, epilogue(value, start / VALUE_SIZE, column, count OPERAND_ARGUMENTS));
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
