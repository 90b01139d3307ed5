// The softmax kernel.
#pragma once

#include <string_view>

namespace ingot::detail::opencl {

inline constexpr std::string_view softmax_source = R"cl(
// The tensor is [OUTER, LENGTH, INNER], and a line runs along the middle axis.
// SLICES  the work items that share out one line: a power of two

#define LINES (ITEMS / SLICES)
// Neighbouring work items read neighbouring floats: along a line if that is contiguous, otherwise across lines.
#define SLICE_DISTANCE (INNER == 1 ? 1 : LINES)

// Gives every slice the maximum or the sum over the slices of its line.
INLINE float reduce(local float* parts, uint item, int slice, float value, bool sum) {
#if SLICES > 1
  parts[item] = value;
#pragma unroll
  for (int half_count = SLICES / 2; half_count > 0; half_count /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (slice < half_count) {
      const float other = parts[item + half_count * SLICE_DISTANCE];
      parts[item] = sum ? parts[item] + other : fmax(parts[item], other);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  value = parts[item - slice * SLICE_DISTANCE];
#endif
  return value;
}

KERNEL softmax(OUTPUT(output), INPUT(input) OPERAND_PARAMETERS) {
  local float maxima[ITEMS];
  local float sums[ITEMS];
  const uint item = get_local_id(0);
  const int slice = item / SLICE_DISTANCE % SLICES;
  const uint line = get_group_id(0) * LINES + (INNER == 1 ? item / SLICES : item % LINES);
  const int length = line < OUTER * INNER ? LENGTH : 0;
  const uint first = line / INNER * (LENGTH * INNER) + line % INNER;
  global const float* input = DATA(input) + first;

  float maximum = -INFINITY;
  for (int i = slice; i < length; i += SLICES) maximum = fmax(maximum, input[i * INNER]);
  maximum = reduce(maxima, item, slice, maximum, false);
  float sum = 0.0f;
  for (int i = slice; i < length; i += SLICES) sum += exp(input[i * INNER] - maximum);
  const float scale = 1.0f / reduce(sums, item, slice, sum, true);
  for (int i = slice; i < length; i += SLICES) {
    const uint index = first + i * INNER;
    const float value = exp(input[i * INNER] - maximum) * scale;
    DATA(output)[index] = epilogue(value, index / COLUMNS, index % COLUMNS, 1 OPERAND_ARGUMENTS);
  }
}
)cl";

}  // namespace ingot::detail::opencl
