// The kernels that only feed an epilogue: from one tensor, or from the partial sums of a split product.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view elementwise_source = R"cl(
// The chain's first step loads the first operand, so every operand is broadcast in the same way.
KERNEL elementwise(OUTPUT(output) OPERAND_PARAMETERS) {
  uint row = get_global_id(0);
  const int column = take(&row, COLUMNS / LANES) * LANES;
  if (row >= ROWS) return;
  const Vector value = epilogue(0, row, column, LANES OPERAND_ARGUMENTS);
  store_vector(DATA(output) + (row * COLUMNS + column), LANES, value);
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view add_splits_source = R"cl(
KERNEL add_splits(OUTPUT(output), INPUT(partial) OPERAND_PARAMETERS) {  // partial: [SPLITS, ROWS, COLUMNS]
  uint row = get_global_id(0);
  const int column = take(&row, COLUMNS / LANES) * LANES;
  if (row >= ROWS) return;
  const int offset = row * COLUMNS + column;
  Vector sum = 0;
#pragma unroll 16
  for (int split = 0; split < SPLITS; ++split) {
    sum += load_vector(DATA(partial) + offset + split * ROWS * COLUMNS, LANES);
  }
  store_vector(DATA(output) + offset, LANES, epilogue(sum, row, column, LANES OPERAND_ARGUMENTS));
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
