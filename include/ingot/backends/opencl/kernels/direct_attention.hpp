// The attention kernel for CPU devices, on which barriers are dear.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view direct_attention_source = R"cl(
// A group is one work item, whose 16 queries are the lanes of its vectors. Keys and values are read where they lie, one
// number at a time for all lanes.

KERNEL direct_attention(ATTENTION_PARAMETERS) {
  local int seen[2];
  const Place place = own_place(get_group_id(0) OPEN_ARGUMENT);
  global const Second* own_keys = DATA(keys) + KEY_START(place.member, place.head);
  global const VALUE_TYPE* own_values = DATA(values) + (VALUE_START(place.member, place.head) + place.first_column);
  const float scale = SCALE;
  Query own[16];
  float columns[KEY_SIZE][16];
  for (int m = 0; m < 16; ++m) {
    START_QUERY(own[m], place, place.first_query + m);
    const int row = QUERY_START(place.member, place.head) + min(place.first_query + m, QUERIES - 1) * QUERY_STRIDE;
    for (int k = 0; k < KEY_SIZE; ++k) columns[k][m] = load_scalar(DATA(queries) + row + k);
  }
  float16 largest = -INFINITY, total = 0.0f;
  float sums[TILE_VALUES][16] = {{0}};

  const int2 range = keys_of_group(seen, own, place OPEN_ARGUMENT);
  for (int first_key = range.x; first_key < range.y; first_key += N0) {
    float16 scores[N0];
#pragma unroll
    for (int n = 0; n < N0; ++n) scores[n] = 0.0f;
    for (int k = 0; k < KEY_SIZE; ++k) {
      const float16 column = vload16(0, columns[k]);
#pragma unroll
      for (int n = 0; n < N0; ++n) {
        scores[n] += column * JOIN(scalar_, SECOND_TYPE)(own_keys[min(first_key + n, KEYS - 1) * KEY_STRIDE + k]);
      }
    }

    const float16 before = largest;
    const bool hides = may_hide(own, first_key OPEN_ARGUMENT);
#pragma unroll
    for (int n = 0; n < N0; ++n) {
      const int key = first_key + n;
      float lanes[16];
      vstore16(scores[n] * scale, 0, lanes);
      for (int m = 0; m < 16; ++m) {
        if (hides && !sees(own[m], key)) lanes[m] = -INFINITY;
#ifdef MASK_START
        if (key < KEYS) lanes[m] += own[m].mask[key * MASK_KEY_STRIDE];
#endif
      }
      scores[n] = vload16(0, lanes);
      largest = scores[n] > largest ? scores[n] : largest;
    }
    const float16 shift = largest == -INFINITY ? (float16)0.0f : largest;
    const float16 factor = exp2(EXPONENT(before - shift));
    total *= factor;
#pragma unroll
    for (int n = 0; n < N0; ++n) total += scores[n] = exp2(EXPONENT(scores[n] - shift));

    for (int i = 0; i < min(TILE_VALUES, VALUE_SIZE - place.first_column); ++i) {
      float16 sum = vload16(0, sums[i]) * factor;
#pragma unroll
      for (int n = 0; n < N0; ++n) {
        if (KEYS % N0 != 0 && first_key + n >= KEYS) continue;
        sum += scores[n] * JOIN(scalar_, VALUE_TYPE)(own_values[(first_key + n) * VALUE_STRIDE + i]);
      }
      vstore16(sum, 0, sums[i]);
    }
  }

  float totals[16];
  vstore16(total, 0, totals);
  for (int m = 0; m < 16; ++m) {
    for (int i = 0; i < TILE_VALUES; i += 4) {
      const float4 four = (float4)(sums[i][m], sums[i + 1][m], sums[i + 2][m], sums[i + 3][m]);
      store_result(DATA(output), four, totals[m], 0.0f, place, place.first_query + m,
                   place.first_column + i OPERAND_ARGUMENTS);
    }
  }
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
