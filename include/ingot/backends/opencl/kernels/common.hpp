// The OpenCL C that opens every program: vectors, tensor arguments and index arithmetic.
#pragma once

#include <string_view>

namespace ingot::detail::opencl {

inline constexpr std::string_view common_source = R"cl(
// A kernel sees its output as a matrix and works on vectors of neighbouring columns.
// LANES   the floats in a vector: 1, 2, 4, 8 or 16
// RAGGED  whether a row can end inside a vector, so that vectors are neither whole nor aligned
// ITEMS   the work-group size

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define DIVIDE_UP(value, divisor) (((value) + (divisor) - 1) / (divisor))
#define KERNEL kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))

// A tensor is passed as a buffer and an offset in floats.
#define INPUT(name) global const float* restrict name##_buffer, uint name##_offset
#define OUTPUT(name) global float* name##_buffer, uint name##_offset
#define DATA(name) (name##_buffer + name##_offset)

#if LANES == 1
typedef float Vector;
#define PACK(lanes) (lanes)[0]
#define UNPACK(value, lanes) (lanes)[0] = (value)
#else
typedef JOIN(float, LANES) Vector;
#define PACK(lanes) JOIN(vload, LANES)(0, lanes)
#define UNPACK(value, lanes) JOIN(vstore, LANES)(value, 0, lanes)
#endif

// Reads `count` floats that lie `stride` apart. The remaining lanes repeat the last of them.
INLINE Vector gather_vector(global const float* first, int stride, int count) {
  float lanes[LANES];
#pragma unroll
  for (int i = 0; i < LANES; ++i) lanes[i] = first[min(i, count - 1) * stride];
  return PACK(lanes);
}

// `count` is the number of columns left in the row.
INLINE Vector load_vector(global const float* first, int count) {
#if RAGGED
  return gather_vector(first, 1, count);
#else
  return *(global const Vector*)first;
#endif
}

INLINE Vector load_bools(global const uchar* first, int count) {
  float lanes[LANES];
#pragma unroll
  for (int i = 0; i < LANES; ++i) lanes[i] = first[min(i, count - 1)];
  return PACK(lanes);
}

INLINE void store_vector(global float* first, int count, Vector value) {
#if RAGGED
  float lanes[LANES];
  UNPACK(value, lanes);
#pragma unroll
  for (int i = 0; i < LANES; ++i) {
    if (i < count) first[i] = lanes[i];
  }
#else
  *(global Vector*)first = value;
#endif
}

// Splits the next coordinate off a flat index, innermost axis first.
INLINE int take(uint* index, uint extent) {
  const uint coordinate = *index % extent;
  *index /= extent;
  return coordinate;
}

// The offset of the `index`-th element of up to six axes, listed innermost first. The lists are constants, so unused
// axes cost nothing.
INLINE int strided_offset(uint index, int8 extents, int8 strides) {
  int offset = take(&index, extents.s0) * strides.s0;
  offset += take(&index, extents.s1) * strides.s1;
  offset += take(&index, extents.s2) * strides.s2;
  offset += take(&index, extents.s3) * strides.s3;
  offset += take(&index, extents.s4) * strides.s4;
  return offset + take(&index, extents.s5) * strides.s5;
}

// Unlike `clamp`, this keeps a NaN.
INLINE Vector limit(Vector x, float low, float high) { return x < low ? (Vector)low : x > high ? (Vector)high : x; }

INLINE bool within(int coordinate, int extent) { return (uint)coordinate < (uint)extent; }
)cl";

}  // namespace ingot::detail::opencl
