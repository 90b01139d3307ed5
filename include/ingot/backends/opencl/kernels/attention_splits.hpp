// The OpenCL C by which several work groups share out the keys of one head, and the kernel that joins their results.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view attention_splits_source = R"cl(
// SPLITS     the groups that share out the keys. Where it is more than 1 they leave their results in `partial`.
// MAY_SPLIT  whether that is so on any run
// For each row of the result and each split, `partial` has VALUE_SIZE sums, the largest score, and the sum of the
// weights, which are relative to that score.
#if MAY_SPLIT
#define PARTIAL_PARAMETER , global float* partial_buffer, uint partial_offset
#define PARTIAL_ARGUMENT , partial_buffer, partial_offset
#define PARTIAL(row, split) (DATA(partial) + ((row) * SPLITS + (split)) * (VALUE_SIZE + 2))
#else
#define PARTIAL_PARAMETER
#define PARTIAL_ARGUMENT
#endif
)cl";

INGOT_HIDDEN inline constexpr std::string_view join_splits_source = R"cl(
// TO_BASE_TWO  the factor that makes a difference of scores an exponent of two
typedef struct {
  int unused;  // A phase must have some local memory.
} Shared;

KERNEL join_splits(OUTPUT(output) PARTIAL_PARAMETER OPERAND_PARAMETERS PHASE_PARAMETER) {
  uint row = OWN_GROUP * ITEMS + get_local_id(0);
  const int column = take(&row, VALUE_SIZE);
  AWAIT_PHASE_BEFORE;
  if (row >= ROWS) return;
  float largest = -INFINITY, sum = 0.0f, total = 0.0f;
#pragma unroll 16
  for (int split = 0; split < SPLITS; ++split) {
    global const float* part = PARTIAL(row, split);
    const float before = largest;
    largest = fmax(before, part[VALUE_SIZE]);
    const float shift = largest == -INFINITY ? 0.0f : largest;
    const float decay = power_of_two((before - shift) * TO_BASE_TWO);
    const float factor = power_of_two((part[VALUE_SIZE] - shift) * TO_BASE_TWO);
    sum = sum * decay + part[column] * factor;
    total = total * decay + part[VALUE_SIZE + 1] * factor;
  }
  const float value = ZEROES_NAN && isnan(total) ? 0.0f : ZEROES_NAN && total == 0.0f ? sum : sum / total;
  store_vector(DATA(output) + (row * VALUE_SIZE + column), 1, epilogue(value, row, column, 1 OPERAND_ARGUMENTS));
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
