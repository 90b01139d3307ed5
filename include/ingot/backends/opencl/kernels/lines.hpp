// The kernels that reduce along some axes: softmax, normalisation and the plain reductions, and arg max.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view lines_source = R"cl(
// A line is the LENGTH elements that are reduced together. It starts at LINE_START(line) and holds ELEMENT(i).
// SLICES      the work items of a group that share out one line: a power of two
// PARTS       the groups that do so. With several, each pass over the line is a launch, and PASS says which.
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
  return (how == MAXIMUM ? a > b : a < b) || isnan((float)a) ? a : b;
}

// A work item's share of its line. Past the last line the share is empty, so that all items reach the barriers.
typedef struct {
  uint line;
  uint start;
  uint part;
  uint slice;
  uint length;
  bool is_line;
} Share;

INLINE Share own_share(uint group OPEN_PARAMETER) {
  const uint item = get_local_id(0);
  const uint part = take(&group, PARTS);
  const uint line = group * GROUP_LINES + (CONTIGUOUS ? item / SLICES : item % GROUP_LINES);
  const bool is_line = line < LINES;
  const Share share = {line, LINE_START(line), part, item / SLICE_DISTANCE % SLICES, is_line ? LENGTH : 0, is_line};
  return share;
}

#define VALUE(i) load_scalar(line + ELEMENT(i))
#define FOR_EACH(i, pass)                                              \
  _Pragma("unroll 4") for (uint i = share.part * SLICES + share.slice; \
                           i < (PARTS == 1 || PASS == (pass) ? share.length : 0); i += PARTS * SLICES)

// Adds `term` to `sum` for each element `i` of the share.
#define ADD_UP(i, pass, sum, term) \
  {                                \
    BEGIN_SUMS(Scalar, 1);         \
    FOR_EACH(i, pass) {            \
      sum += term;                 \
      ADDED_TERMS(1, sum);         \
    }                              \
    END_SUMS(sum);                 \
  }

INLINE bool leads_line(Share share) { return share.part == 0 && share.slice == 0 && share.is_line; }

// Gives every slice the combined value of all the slices of its line.
INLINE Scalar combine_slices(local Scalar* parts, Share share, Scalar value, int how) {
#if INLINE_PTX && CONTIGUOUS && SLICES <= 32 && ITEMS % 32 == 0
#pragma unroll
  for (int distance = SLICES / 2; distance > 0; distance /= 2) {
    value = combine(value, swap_in_warp(value, distance), how);
  }
#elif SUB_GROUPS
  const uint item = get_local_id(0);
  const uint near = min(swapping_items(), (uint)SLICES);
  for (uint distance = 1; distance < near; distance *= 2) {
    value = combine(value, swap_in_sub_group(value, distance), how);
  }
  if (near == SLICES) return value;
  parts[item] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  value = parts[item - share.slice];
  for (uint slice = near; slice < SLICES; slice += near) value = combine(value, parts[item - share.slice + slice], how);
#elif SLICES > 1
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

// Makes `value` that of the whole line. A launch ends with its own pass, and later ones combine what its groups left.
#if PARTS == 1
#define PARTIAL_PARAMETER
#define END_PASS(pass, value, how) value = combine_slices(parts[pass], share, value, how)
#else
#define PARTIAL_PARAMETER , global Scalar* partial_buffer, uint partial_offset
#define PARTIAL(pass, part) DATA(partial)[((pass) * PARTS + (part)) * LINES + share.line]
#define END_PASS(pass, value, how)                                                                      \
  for (uint part = share.slice; part < (PASS > (pass) && share.length > 0 ? PARTS : 0); part += SLICES) \
    value = combine(value, PARTIAL(pass, part), how);                                                   \
  value = combine_slices(parts[pass], share, value, how);                                               \
  if (PASS == (pass) && share.slice == 0 && share.length > 0) PARTIAL(pass, share.part) = value;        \
  if (PASS == (pass)) return
#endif

INLINE void finish(global Output* output, uint index, Scalar value OPERAND_PARAMETERS) {
  store_vector(output + index, 1, epilogue(value, index / COLUMNS, index % COLUMNS, 1 OPERAND_ARGUMENTS));
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view softmax_source = R"cl(
KERNEL softmax(OUTPUT(output), INPUT(input) PARTIAL_PARAMETER OPERAND_PARAMETERS) {
  local float parts[2][ITEMS];
  const Share share = own_share(get_group_id(0) OPEN_ARGUMENT);
  global const Input* line = DATA(input) + share.start;
  float maximum = -INFINITY;
  FOR_EACH(i, 0) maximum = fmax(maximum, VALUE(i));
  END_PASS(0, maximum, MAXIMUM);
  float sum = 0.0f;
  ADD_UP(i, 1, sum, exp(VALUE(i) - maximum));
  END_PASS(1, sum, SUM);
  const float correction = LOGARITHM ? log(sum) : 1.0f / sum;
  FOR_EACH(i, 2) {
    const float shifted = VALUE(i) - maximum;
    const float value = LOGARITHM ? shifted - correction : exp(shifted) * correction;
    finish(DATA(output), share.start + ELEMENT(i), value OPERAND_ARGUMENTS);
  }
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view normalise_scale_source = R"cl(
// CENTRED  the mean is taken off first. Working from the line's first value keeps a large mean from costing precision.
// L2       divides by the line's length as a vector, and not by its root mean square
#define SCALE(energy) (L2 ? 1.0f / combine(sqrt(energy), EPSILON, MAXIMUM) : rsqrt((energy) / LENGTH + EPSILON))
)cl";

INGOT_HIDDEN inline constexpr std::string_view normalise_source = R"cl(
#define DEVIATION(i) (VALUE(i) - origin - mean)
KERNEL normalise(OUTPUT(output), INPUT(input) PARTIAL_PARAMETER OPERAND_PARAMETERS) {
  local float parts[2][ITEMS];
  const Share share = own_share(get_group_id(0) OPEN_ARGUMENT);
  global const Input* line = DATA(input) + share.start;
  float origin = 0.0f;
  float mean = 0.0f;
#if CENTRED
  if (share.length > 0) origin = load_scalar(line);
  ADD_UP(i, 0, mean, VALUE(i) - origin);
  END_PASS(0, mean, SUM);
  mean /= LENGTH;
#endif
  float energy = 0.0f;
  ADD_UP(i, CENTRED, energy, DEVIATION(i) * DEVIATION(i));
  END_PASS(CENTRED, energy, SUM);
  const float scale = SCALE(energy);
  FOR_EACH(i, CENTRED + 1) finish(DATA(output), share.start + ELEMENT(i), DEVIATION(i) * scale OPERAND_ARGUMENTS);
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view normalise_rows_source = R"cl(
// The same for lines of neighbours that are short enough to stay in registers, so that each is read once, in vectors.
#define HELD DIVIDE_UP(LENGTH / LANES, SLICES)
#define PLACE(i) ((share.slice + (i) * SLICES) * LANES)
#define FOR_EACH_HELD(i) \
  _Pragma("unroll") for (int i = 0; i < HELD; ++i) if ((i + 1) * SLICES * LANES <= LENGTH || PLACE(i) < LENGTH)

INLINE float add_lanes(Vector value) {
  float lanes[LANES], sum = 0.0f;
  UNPACK(value, lanes);
#pragma unroll
  for (int i = 0; i < LANES; ++i) sum += lanes[i];
  return sum;
}

typedef struct {
  float parts[2][ITEMS];
} Shared;

KERNEL normalise(OUTPUT(output), INPUT(input) OPERAND_PARAMETERS PHASE_PARAMETER) {
  BEGIN_PHASE;
  const Share share = own_share(OWN_GROUP OPEN_ARGUMENT);
  const uint start = share.length > 0 ? share.start : 0;  // Past the last line, the first is read and not stored.
  global const Input* line = DATA(input) + start;
  PREFETCH_OPERANDS;
  AWAIT_PHASE_BEFORE;
  Vector held[HELD] = {0};
  FOR_EACH_HELD(i) held[i] = load_vector(line + PLACE(i), LANES);
#if CENTRED
  const float origin = load_scalar(line);
  Vector sum = 0.0f;
  FOR_EACH_HELD(i) sum += held[i] -= origin;
  const float mean = combine_slices(shared->parts[0], share, add_lanes(sum), SUM) / LENGTH;
  FOR_EACH_HELD(i) held[i] -= mean;
#endif
  Vector squares = 0.0f;
  FOR_EACH_HELD(i) squares += held[i] * held[i];
  const float scale = SCALE(combine_slices(shared->parts[1], share, add_lanes(squares), SUM));
  FOR_EACH_HELD(i) {
    const uint index = start + PLACE(i);
    held[i] = epilogue(held[i] * scale, index / COLUMNS, index % COLUMNS, LANES OPERAND_ARGUMENTS);
  }
  if (share.length > 0) FOR_EACH_HELD(i) store_vector(DATA(output) + (start + PLACE(i)), LANES, held[i]);
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view reduce_source = R"cl(
KERNEL reduce(OUTPUT(output), INPUT(input) PARTIAL_PARAMETER OPERAND_PARAMETERS) {
  local Scalar parts[1][ITEMS];
  const Share share = own_share(get_group_id(0) OPEN_ARGUMENT);
  global const Input* line = DATA(input) + share.start;
  Scalar value = identity(HOW);
  if (HOW == SUM) {
    ADD_UP(i, 0, value, VALUE(i));
  } else {
    FOR_EACH(i, 0) value = combine(value, VALUE(i), HOW);
  }
  END_PASS(0, value, HOW);
  if (leads_line(share)) finish(DATA(output), share.line, MEAN ? value / LENGTH : value OPERAND_ARGUMENTS);
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view arg_best_source = R"cl(
// Finds the best value, and then the first or the LAST place that has it. An index is written as two ints.
KERNEL arg_best(OUTPUT(output), INPUT(input) PARTIAL_PARAMETER OPEN_PARAMETER) {
  local float parts[2][ITEMS];
  const Share share = own_share(get_group_id(0) OPEN_ARGUMENT);
  global const Input* line = DATA(input) + share.start;
  float best = identity(HOW);
  FOR_EACH(i, 0) best = combine(best, VALUE(i), HOW);
  END_PASS(0, best, HOW);
  const int which = LAST ? MAXIMUM : MINIMUM;
  float place = identity(which);
  FOR_EACH(i, 1) {
    if (VALUE(i) == best || isnan(VALUE(i))) place = combine(place, i, which);
  }
  END_PASS(1, place, which);
  if (leads_line(share)) vstore2((int2)((int)place, 0), share.line, DATA(output));
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
