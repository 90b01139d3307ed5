// The OpenCL C that opens every program: vectors, tensor arguments and index arithmetic.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view common_source = R"cl(
// A kernel sees its output as a matrix and works on vectors of neighbouring columns.
// LANES    the numbers in a vector: 1, 2, 4, 8 or 16
// INTEGER  whether they are ints or floats, whatever type a tensor is stored in
// LONGS    whether those ints have 64 bits. There is then one lane
// RAGGED   whether a row can end inside a vector, so that vectors are neither whole nor aligned
// ITEMS    the work-group size

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define DIVIDE_UP(value, divisor) (((value) + (divisor) - 1) / (divisor))
#define INLINE static inline __attribute__((always_inline))

// A tensor is passed as a buffer and an offset in elements. A MERGED kernel is a function, and may read what was
// written in the same launch.
#if MERGED
#define KERNEL INLINE void
#define TENSOR(type, name) global const type *name##_buffer, uint name##_offset
#else
#define KERNEL kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
#define TENSOR(type, name) global const type* restrict name##_buffer, uint name##_offset
#endif
#define INPUT(name) TENSOR(Input, name)
#define OUTPUT(name) global Output* name##_buffer, uint name##_offset
#define DATA(name) (name##_buffer + name##_offset)

// The numbers that a run sets are one argument, and their macros name its members. A function that uses any of them
// takes it on its own, or with the constants.
#if OPEN_EXTENTS
typedef struct {
  int at[OPEN_EXTENTS];
} Extents;
#define OPEN_PARAMETER , const Extents present
#define OPEN_ARGUMENT , present
#else
#define OPEN_PARAMETER
#define OPEN_ARGUMENT
#endif

// Weights and tables lie in one buffer, at offsets that are compiled in.
#if INLINE_PTX
#define RESTRICT restrict
#else
#define RESTRICT  // Oclgrind cannot run a function that has it and is inlined.
#endif
#if HAS_CONSTANTS
#define CONSTANTS_PARAMETER OPEN_PARAMETER, global const uchar* RESTRICT constants
#define CONSTANTS_ARGUMENT OPEN_ARGUMENT, constants
#else
#define CONSTANTS_PARAMETER OPEN_PARAMETER
#define CONSTANTS_ARGUMENT OPEN_ARGUMENT
#endif

// An epilogue's constants are the last in the buffer, and are needed last. In a short kernel, the wait for them to come
// from memory would show, so the first work items ask for a line each as they start.
#if INLINE_PTX && OPERAND_BYTES
#define OWN_ITEM ((uint)OWN_GROUP * ITEMS + (uint)get_local_id(0))
#define PREFETCH_OPERANDS                       \
  if (OWN_ITEM < DIVIDE_UP(OPERAND_BYTES, 128)) \
  __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(constants + OPERAND_START + OWN_ITEM * 128))
#else
#define PREFETCH_OPERANDS
#endif
#define OPERAND_PARAMETERS CONSTANTS_PARAMETER FIRST_PARAMETERS
#define OPERAND_ARGUMENTS CONSTANTS_ARGUMENT FIRST_ARGUMENTS

#if LANES == 1
#define WIDE(name) name
#define PACK(lanes) (lanes)[0]
#define UNPACK(value, lanes) (lanes)[0] = (value)
#else
#define WIDE(name) JOIN(name, LANES)
#define PACK(lanes) WIDE(vload)(0, lanes)
#define UNPACK(value, lanes) WIDE(vstore)(value, 0, lanes)
#endif

#if LONGS
#define SCALAR long
#elif INTEGER
#define SCALAR int
#else
#define SCALAR float
#endif
typedef SCALAR Scalar;
typedef JOIN(SCALAR, 4) Four;
typedef WIDE(SCALAR) Vector;
#define CONVERT(type, value) JOIN(convert_, type)(value)

enum { INVALID_DATA = 1, CACHE_FULL = 2 };  // The bits of a run's status.

// Splits the next coordinate off a flat index, innermost axis first.
INLINE int take(uint* index, uint extent) {
  const uint coordinate = *index % extent;
  *index /= extent;
  return coordinate;
}

// The offset of the `index`-th element of up to six axes, listed innermost first. Unused axes are constants, and so
// cost nothing.
INLINE int strided_offset(uint index, int8 extents, int8 strides) {
  int offset = take(&index, extents.s0) * strides.s0;
  offset += take(&index, extents.s1) * strides.s1;
  offset += take(&index, extents.s2) * strides.s2;
  offset += take(&index, extents.s3) * strides.s3;
  offset += take(&index, extents.s4) * strides.s4;
  return offset + take(&index, extents.s5) * strides.s5;
}

// Unlike `clamp`, this keeps a NaN.
INLINE Vector limit(Vector x, Scalar low, Scalar high) { return x < low ? (Vector)low : x > high ? (Vector)high : x; }

// A product that is rounded on its own: a compiler may fuse `a * b` into a later sum, but not this.
#define UNFUSED_PRODUCT(a, b) fma(a, b, (Vector)0.0f)

#if !INTEGER
// OpenCL lets a quotient be 2.5 units off in its last place, so that 21 / 7 may round down to 2. This corrects it by
// the remainder, which `fma` gives exactly.
INLINE Vector quotient(Vector a, Vector b) {
  const Vector rough = a / b;
  const Vector better = rough + fma(-rough, b, a) / b;
  return isfinite(better) ? copysign(better, rough) : rough;
}
#endif

#if INLINE_PTX
// One instruction, within two units in the last place. It flushes denormals.
INLINE float power_of_two(float exponent) {
  float power;
  __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
  return power;
}

#if !LONGS
// The value of the work item whose number differs in the bits of `distance`. All 32 of a warp must call it.
INLINE Scalar swap_in_warp(Scalar value, int distance) {
  uint other;
  __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=r"(other) : "r"(as_uint(value)), "r"(distance));
  return JOIN(as_, SCALAR)(other);
}
#endif
#else
INLINE float power_of_two(float exponent) { return exp2(exponent); }
#endif

INLINE bool within(int coordinate, int extent) { return (uint)coordinate < (uint)extent; }
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
