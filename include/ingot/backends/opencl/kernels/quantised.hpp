// The 8-bit kernels that have no float form to share: softmax and linear resize.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view quantised_softmax_source = R"cl(
// Takes the steps of layers/quantisation/softmax.hpp. The table has the exponentials by distance from the largest.
// MULTIPLIER, BITS  the inverse of the output's scale; the first is 0 if that is a power of two
KERNEL quantised_softmax(OUTPUT(output), INPUT(input) OPERAND_PARAMETERS) {
  local int parts[3][ITEMS];
  const Share share = own_share(get_group_id(0) OPEN_ARGUMENT);
  global const Input* line = DATA(input) + share.start;
  int largest = -128;
  FOR_EACH(i, 0) largest = max(largest, VALUE(i));
  largest = combine_slices(parts[0], share, largest, MAXIMUM);

  // The total can pass 32 bits, so it is added up in two halves.
  int high = 0;
  int low = 0;
  FOR_EACH(i, 1) {
    const int part = rounded_shift(DATA(table)[largest - VALUE(i)], 12);
    high += part >> 10;
    low += part & 1023;
  }
  high = combine_slices(parts[1], share, high, SUM);
  const ulong total = ((ulong)high << 10) + combine_slices(parts[2], share, low, SUM);

  const int width = 64 - clz(total);
  const int halved = total << (64 - width) >> 33;
  int guess = 1515870810 + fraction_product(halved, -1010580540);
  for (int step = 0; step < 3; ++step) {
    guess += 4 * fraction_product(guess, (1 << 29) - fraction_product(halved, guess));
  }
  const int reciprocal = add_sat(guess, guess);
  const int bits = width + BITS;
  FOR_EACH(i, 2) {
    int part = fraction_product(reciprocal, DATA(table)[largest - VALUE(i)]);
    if (MULTIPLIER != 0) part = fraction_product(part, MULTIPLIER);
    const int steps = bits > 31 ? 0 : min(rounded_shift(part, max(bits, 0)), 255);
    finish(DATA(output), share.start + ELEMENT(i), steps OPERAND_ARGUMENTS);
  }
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view quantised_resize_source = R"cl(
// The table has, for each output row and then each output column, two positions and their weights: 1,024ths if the
// kernel is INTEGER, or else floats. The order of the sum is that of layers/quantisation/resize.hpp.
KERNEL quantised_resize(OUTPUT(output), INPUT(input) TABLE_PARAMETER CONSTANTS_PARAMETER) {
  uint index = get_global_id(0);
  const int channel = take(&index, CHANNELS / LANES) * LANES;
  const int pixel = index;
  const int4 columns = vload4(OUTPUT_HEIGHT + take(&index, OUTPUT_WIDTH), DATA(table));
  const int4 rows = vload4(take(&index, OUTPUT_HEIGHT), DATA(table));
  if (index >= IMAGES) return;
  global const Input* image = DATA(input) + index * (HEIGHT * WIDTH * CHANNELS) + channel;

  Vector sum = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int2 row = i % 2 == 0 ? rows.xz : rows.yw;
    const int2 column = i < 2 ? columns.xz : columns.yw;
    const Vector value = load_vector(image + (row.x * WIDTH + column.x) * CHANNELS, LANES);
#if INTEGER
    sum += value * row.y * column.y;
#else
    sum += UNFUSED_PRODUCT(value * as_float(row.y), (Vector)as_float(column.y));
#endif
  }
#if INTEGER
  sum = rounded_shift(sum, 20);
#else
  sum = limit(trunc(sum + 0.5f), 0, 255);
#endif
  store_vector(DATA(output) + (pixel * CHANNELS + channel), LANES, sum);
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
