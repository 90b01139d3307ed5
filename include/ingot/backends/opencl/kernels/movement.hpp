// The kernels that move values: one for pad, slice and transpose, two for gathers, and one that copies a part.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view rearrange_source = R"cl(
// Along each axis of the output, the positions from BEFORE on, as many as INSIDE, read the input STRIDES apart. The
// others are PADDING. The lists start with the innermost axis.
// ALIGNED  the lanes of a vector are one aligned vector of the input
enum { NONE, CONSTANT, REFLECT, SYMMETRIC, EDGE, WRAP };

INLINE int8 wrap(int8 position, int8 period) {
  const int8 rest = position % period;
  return rest + (period & (rest < 0));
}

// The position in the input that a position in the padding repeats.
INLINE int8 fold(int8 position OPEN_PARAMETER) {
  if (PADDING == EDGE) return clamp(position, (int8)0, INSIDE - 1);
  if (PADDING == WRAP) return wrap(position, INSIDE);
  const int8 period = PADDING == SYMMETRIC ? INSIDE + INSIDE : max(INSIDE - 1 + (INSIDE - 1), (int8)1);
  const int8 forward = wrap(position, period);
  return min(forward, period - forward - (PADDING == SYMMETRIC ? 1 : 0));
}

KERNEL rearrange(OUTPUT(output), INPUT(input) OPERAND_PARAMETERS) {
  uint index = get_global_id(0);
  const int column = take(&index, COLUMNS / LANES) * LANES;
  const int row = index;
  if (row >= ROWS) return;
  int8 position = 0;
  position.s0 = column;
  position.s1 = take(&index, EXTENTS.s1);
  position.s2 = take(&index, EXTENTS.s2);
  position.s3 = take(&index, EXTENTS.s3);
  position.s4 = take(&index, EXTENTS.s4);
  position.s5 = index;
  position -= BEFORE;
  if (PADDING > CONSTANT) position = fold(position OPEN_ARGUMENT);

  Vector value = (Scalar)FILL;
  if (PADDING != CONSTANT || all((position >= 0) & (position < INSIDE))) {
    const int8 offsets = position * STRIDES;
    global const Input* first =
        DATA(input) + (START + offsets.s0 + offsets.s1 + offsets.s2 + offsets.s3 + offsets.s4 + offsets.s5);
    value = ALIGNED ? load_vector(first, LANES) : gather_vector(first, STRIDES.s0, LANES);
  }
  store_vector(DATA(output) + (row * COLUMNS + column), LANES, epilogue(value, row, column, LANES OPERAND_ARGUMENTS));
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view index_source = R"cl(
// INDEX(at) reads an index along an axis of EXTENT.
// COMPUTED      they are not known to be in range. One that is not sets the status, and reads any first line.
// WIDE_INDICES  they are then stored as two ints each, the lower first
#if COMPUTED
#define INDEX_PARAMETERS , TENSOR(int, indices), global int* status_buffer, uint status_offset
INLINE int checked_index(global const int* indices, uint at, global int* status OPEN_PARAMETER) {
  const int stored = indices[WIDE_INDICES ? 2 * at : at];
  const int index = stored < 0 ? stored + EXTENT : stored;
  if (within(index, EXTENT) && (!WIDE_INDICES || indices[2 * at + 1] == (stored < 0 ? -1 : 0))) return index;
  atomic_or(status, INVALID_DATA);
  return 0;
}
#define INDEX(at) checked_index(DATA(indices), at, DATA(status) OPEN_ARGUMENT)
#else
#define INDEX_PARAMETERS
#define INDEX(at) DATA(indices)[at]
#endif
)cl";

INGOT_HIDDEN inline constexpr std::string_view gather_elements_source = R"cl(
// OTHER_AXES(element) is where the input's line for an element starts, along which values lie INNER apart.
KERNEL gather_elements(OUTPUT(output), INPUT(input) INDEX_PARAMETERS OPERAND_PARAMETERS) {
  const uint element = get_global_id(0);
  if (element >= PICKS) return;
  const int index = INDEX(element);
  if (EXTENT == 0) return;
  const Vector value = load_scalar(DATA(input) + (OTHER_AXES(element) + index * INNER));
  store_vector(DATA(output) + element, 1, epilogue(value, element / COLUMNS, element % COLUMNS, 1 OPERAND_ARGUMENTS));
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view gather_source = R"cl(
// From [OUTER, EXTENT, INNER] to [OUTER, PICKS, INNER], by the indices [BATCHES, PICKS].
KERNEL gather(OUTPUT(output), INPUT(input) INDEX_PARAMETERS OPERAND_PARAMETERS) {
  uint outer = get_global_id(0);
  const uint element = outer * LANES;
  const int inner = take(&outer, INNER / LANES) * LANES;
  const int pick = take(&outer, PICKS);
  if (outer >= OUTER) return;
  const int index = INDEX(outer / (OUTER / BATCHES) * PICKS + pick);
  if (EXTENT == 0) return;
  const Vector value = load_vector(DATA(input) + ((outer * EXTENT + index) * INNER + inner), LANES);
  store_vector(DATA(output) + element, LANES,
               epilogue(value, element / COLUMNS, element % COLUMNS, LANES OPERAND_ARGUMENTS));
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view place_part_source = R"cl(
// Copies [ROWS, COLUMNS] into rows of OUTPUT_COLUMNS. The output's offset says where in the row.
KERNEL place_part(OUTPUT(output), INPUT(input) OPEN_PARAMETER) {
  uint row = get_global_id(0);
  const int column = take(&row, COLUMNS / LANES) * LANES;
  if (row >= ROWS) return;
  const Vector value = load_vector(DATA(input) + (row * COLUMNS + column), LANES);
  store_vector(DATA(output) + (row * OUTPUT_COLUMNS + column), LANES, value);
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
