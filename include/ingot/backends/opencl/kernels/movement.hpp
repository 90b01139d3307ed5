// The kernels that move values: one for pad, slice and transpose, and one for the parts of a concat.
#pragma once

#include <string_view>

namespace ingot::detail::opencl {

inline constexpr std::string_view rearrange_source = R"cl(
// Along each axis of the output, the positions from BEFORE on, as many as INSIDE, read the input STRIDES apart. The
// others hold FILL. The lists start with the innermost axis.
// ALIGNED  the lanes of a vector are one aligned vector of the input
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

  Vector value = FILL;
  if (!PADDED || all((position >= 0) & (position < INSIDE))) {
    const int8 offsets = position * STRIDES;
    global const float* first =
        DATA(input) + (START + offsets.s0 + offsets.s1 + offsets.s2 + offsets.s3 + offsets.s4 + offsets.s5);
    value = ALIGNED ? load_vector(first, LANES) : gather_vector(first, STRIDES.s0, LANES);
  }
  store_vector(DATA(output) + (row * COLUMNS + column), LANES, epilogue(value, row, column, LANES OPERAND_ARGUMENTS));
}
)cl";

inline constexpr std::string_view place_part_source = R"cl(
// Copies [ROWS, COLUMNS] into rows of OUTPUT_COLUMNS. The output's offset says where in the row.
KERNEL place_part(OUTPUT(output), INPUT(input)) {
  uint row = get_global_id(0);
  const int column = take(&row, COLUMNS / LANES) * LANES;
  if (row >= ROWS) return;
  const Vector value = load_vector(DATA(input) + (row * COLUMNS + column), LANES);
  store_vector(DATA(output) + (row * OUTPUT_COLUMNS + column), LANES, value);
}
)cl";

}  // namespace ingot::detail::opencl
