// The kernels that reduce along some axes: softmax, normalisation and the plain reductions, and arg max.
#pragma once

#include <string_view>

namespace ingot::detail::opencl {

inline constexpr std::string_view lines_source = R"cl(
// A line is the LENGTH elements that are reduced together. It starts at LINE_START(line) and holds ELEMENT(i).
// SLICES      the work items that share out one line: a power of two
// CONTIGUOUS  the innermost axis is a reduced one

#define GROUP_LINES (ITEMS / SLICES)
// Neighbouring work items read neighbouring floats: along a line if that is contiguous, otherwise across lines.
#define SLICE_DISTANCE (CONTIGUOUS ? 1 : GROUP_LINES)

enum { SUM, MAXIMUM, MINIMUM, PRODUCT };

INLINE float identity(int how) {
  return how == SUM ? 0.0f : how == PRODUCT ? 1.0f : how == MAXIMUM ? -INFINITY : INFINITY;
}

INLINE Scalar combine(Scalar a, Scalar b, int how) {
  if (how == SUM) return a + b;
  if (how == PRODUCT) return a * b;
  return (how == MAXIMUM ? a > b : a < b) || a != a ? a : b;
}

// A work item's share of its line. Past the last line the share is empty, so that all items reach the barriers.
typedef struct {
  uint line;
  uint start;
  uint slice;
  uint length;
} Share;

INLINE Share own_share(void) {
  const uint item = get_local_id(0);
  const uint line = get_group_id(0) * GROUP_LINES + (CONTIGUOUS ? item / SLICES : item % GROUP_LINES);
  const Share share = {line, LINE_START(line), item / SLICE_DISTANCE % SLICES, line < LINES ? LENGTH : 0};
  return share;
}

#define VALUE(i) load_scalar(line + ELEMENT(i))
#define FOR_EACH(i, share) _Pragma("unroll 4") for (uint i = share.slice; i < share.length; i += SLICES)

// Gives every slice the combined value of all the slices of its line.
INLINE Scalar combine_slices(local Scalar* parts, Share share, Scalar value, int how) {
#if SLICES > 1
  const uint item = get_local_id(0);
  parts[item] = value;
#pragma unroll
  for (uint remaining = SLICES / 2; remaining > 0; remaining /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (share.slice < remaining) parts[item] = combine(parts[item], parts[item + remaining * SLICE_DISTANCE], how);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  value = parts[item - share.slice * SLICE_DISTANCE];
#endif
  return value;
}

INLINE void finish(global Output* output, uint index, Scalar value OPERAND_PARAMETERS) {
  store_vector(output + index, 1, epilogue(value, index / COLUMNS, index % COLUMNS, 1 OPERAND_ARGUMENTS));
}
)cl";

inline constexpr std::string_view softmax_source = R"cl(
KERNEL softmax(OUTPUT(output), INPUT(input) OPERAND_PARAMETERS) {
  local float maxima[ITEMS];
  local float sums[ITEMS];
  const Share share = own_share();
  global const Input* line = DATA(input) + share.start;
  float maximum = -INFINITY;
  FOR_EACH(i, share) maximum = fmax(maximum, VALUE(i));
  maximum = combine_slices(maxima, share, maximum, MAXIMUM);
  float sum = 0.0f;
  FOR_EACH(i, share) sum += exp(VALUE(i) - maximum);
  sum = combine_slices(sums, share, sum, SUM);
  const float correction = LOGARITHM ? log(sum) : 1.0f / sum;
  FOR_EACH(i, share) {
    const float shifted = VALUE(i) - maximum;
    const float value = LOGARITHM ? shifted - correction : exp(shifted) * correction;
    finish(DATA(output), share.start + ELEMENT(i), value OPERAND_ARGUMENTS);
  }
}
)cl";

inline constexpr std::string_view normalise_source = R"cl(
// CENTRED  the mean is taken off first. Working from the line's first value keeps a large mean from costing precision.
// L2       divides by the line's length as a vector, and not by its root mean square
KERNEL normalise(OUTPUT(output), INPUT(input) OPERAND_PARAMETERS) {
  local float sums[ITEMS];
  local float squares[ITEMS];
  const Share share = own_share();
  global const Input* line = DATA(input) + share.start;
  float origin = 0.0f;
  float mean = 0.0f;
#if CENTRED
  if (share.length > 0) origin = load_scalar(line);
  FOR_EACH(i, share) mean += VALUE(i) - origin;
  mean = combine_slices(sums, share, mean, SUM) / LENGTH;
#endif
  float energy = 0.0f;
  FOR_EACH(i, share) {
    const float deviation = VALUE(i) - origin - mean;
    energy += deviation * deviation;
  }
  energy = combine_slices(squares, share, energy, SUM);
  const float scale = L2 ? 1.0f / combine(sqrt(energy), EPSILON, MAXIMUM) : rsqrt(energy / LENGTH + EPSILON);
  FOR_EACH(i, share) {
    finish(DATA(output), share.start + ELEMENT(i), (VALUE(i) - origin - mean) * scale OPERAND_ARGUMENTS);
  }
}
)cl";

inline constexpr std::string_view reduce_source = R"cl(
KERNEL reduce(OUTPUT(output), INPUT(input) OPERAND_PARAMETERS) {
  local Scalar parts[ITEMS];
  const Share share = own_share();
  global const Input* line = DATA(input) + share.start;
  Scalar value = identity(HOW);
  FOR_EACH(i, share) value = combine(value, VALUE(i), HOW);
  value = combine_slices(parts, share, value, HOW);
  if (share.slice == 0 && share.length > 0) {
    finish(DATA(output), share.line, MEAN ? value / LENGTH : value OPERAND_ARGUMENTS);
  }
}
)cl";

inline constexpr std::string_view arg_best_source = R"cl(
// Finds the best value, and then the first or the LAST place that has it. An index is written as two ints.
KERNEL arg_best(OUTPUT(output), INPUT(input)) {
  local float values[ITEMS];
  local float places[ITEMS];
  const Share share = own_share();
  global const Input* line = DATA(input) + share.start;
  float best = identity(HOW);
  FOR_EACH(i, share) best = combine(best, VALUE(i), HOW);
  best = combine_slices(values, share, best, HOW);
  const int which = LAST ? MAXIMUM : MINIMUM;
  float place = identity(which);
  FOR_EACH(i, share) {
    if (VALUE(i) == best || isnan(VALUE(i))) place = combine(place, i, which);
  }
  place = combine_slices(places, share, place, which);
  if (share.slice == 0 && share.length > 0) vstore2((int2)((int)place, 0), share.line, DATA(output));
}
)cl";

}  // namespace ingot::detail::opencl
