// The OpenCL C that reads and writes vectors in each type that a tensor can be stored in.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view storage_names_source = R"cl(
typedef float f32;
typedef ushort f16;  // Halves are only converted, which every device can do, and are held as their bits.
typedef int i32;
typedef short i16;
typedef char i8;
typedef uchar u8;
#if defined(STORES_i64) || MERGED
typedef long i64;
#endif
)cl";

INGOT_HIDDEN inline constexpr std::string_view storage_source = R"cl(
// OUTPUT_TYPE, INPUT_TYPE, SECOND_TYPE  the types of a kernel's first three tensors
// STORES_f16 and the like               say which types any of its tensors has
// INLINE_PTX                            the device has passed the probe of NVIDIA's tensor cores

// Each type has scalar_TYPE, and read_TYPE, write_TYPE and four_TYPE for aligned vectors.
#define DEFINE_READS(name, type)                                                                                  \
  INLINE Scalar scalar_##name(type value) { return value; }                                                       \
  INLINE Four four_##name(global const type* at) { return CONVERT(JOIN(SCALAR, 4), *(global const type##4*)at); } \
  INLINE Vector read_##name(global const type* at) { return CONVERT(WIDE(SCALAR), *(global const WIDE(type)*)at); }

#define DEFINE_PLAIN_TYPE(name, type)                                                                               \
  DEFINE_READS(name, type)                                                                                          \
  INLINE void write_one_##name(global type* at, Scalar value) { *at = value; }                                      \
  INLINE void write_##name(global type* at, Vector value) { *(global WIDE(type)*)at = CONVERT(WIDE(type), value); } \
  DEFINE_ACCESS(name)

// Bytes saturate. NVIDIA does that and packs them in one instruction for two.
#if INLINE_PTX && INTEGER && (LANES == 4 || LANES == 8)
#define PACK_BYTES(word, four, ptx)                                         \
  __asm__("{ .reg .b32 high; cvt.pack.sat." ptx ".s32.b32 high, %4, %3, 0;" \
          "cvt.pack.sat." ptx ".s32.b32 %0, %2, %1, high; }"                \
          : "=r"(word) : "r"(four.x), "r"(four.y), "r"(four.z), "r"(four.w))
#if LANES == 4
#define WRITE_BYTES(type, ptx) uint word; PACK_BYTES(word, value, ptx); *(global uint*)at = word
#else
#define WRITE_BYTES(type, ptx)     \
  uint low, high;                  \
  PACK_BYTES(low, value.lo, ptx);  \
  PACK_BYTES(high, value.hi, ptx); \
  *(global uint2*)at = (uint2)(low, high)
#endif
#else
#define WRITE_BYTES(type, ptx) *(global WIDE(type)*)at = CONVERT(JOIN(WIDE(type), _sat), value)
#endif
#define DEFINE_BYTE_TYPE(name, type, ptx)                                                           \
  DEFINE_READS(name, type)                                                                          \
  INLINE void write_one_##name(global type* at, Scalar value) { *at = CONVERT(type##_sat, value); } \
  INLINE void write_##name(global type* at, Vector value) { WRITE_BYTES(type, ptx); }               \
  DEFINE_ACCESS(name)

// `count` is the number of columns left in the row. Past them, a load repeats the last.
#define DEFINE_ACCESS(name)                                                                                        \
  INLINE Vector gather_##name(global const name* first, int stride, int count) {                                   \
    Scalar lanes[LANES];                                                                                           \
    _Pragma("unroll") for (int i = 0; i < LANES; ++i) lanes[i] = scalar_##name(first[min(i, count - 1) * stride]); \
    return PACK(lanes);                                                                                            \
  }                                                                                                                \
  INLINE Vector load_##name(global const name* first, int count) {                                                 \
    if (RAGGED) return gather_##name(first, 1, count);                                                             \
    return read_##name(first);                                                                                     \
  }                                                                                                                \
  INLINE void store_##name(global name* first, int count, Vector value) {                                          \
    if (RAGGED) {                                                                                                  \
      Scalar lanes[LANES];                                                                                         \
      UNPACK(value, lanes);                                                                                        \
      _Pragma("unroll") for (int i = 0; i < LANES; ++i) if (i < count) write_one_##name(first + i, lanes[i]);      \
    } else {                                                                                                       \
      write_##name(first, value);                                                                                  \
    }                                                                                                              \
  }

#if LONGS
// A real is only read by a cast, which truncates and saturates.
INLINE long scalar_f32(float x) { return fabs(x) < 0x1p63f ? (long)x : isnan(x) ? 0 : x < 0.0f ? LONG_MIN : LONG_MAX; }
INLINE long load_f32(global const float* at, int count) { return scalar_f32(*at); }
#else
DEFINE_PLAIN_TYPE(f32, float)
#endif
#ifdef STORES_i64
DEFINE_PLAIN_TYPE(i64, long)
#endif
#ifdef STORES_i32
DEFINE_PLAIN_TYPE(i32, int)
#endif
#ifdef STORES_i16
DEFINE_PLAIN_TYPE(i16, short)
#endif
#ifdef STORES_i8
DEFINE_BYTE_TYPE(i8, char, "s8")
#endif
#ifdef STORES_u8
DEFINE_BYTE_TYPE(u8, uchar, "u8")
#endif

#ifdef STORES_f16
#if INLINE_PTX
INLINE float scalar_f16(f16 bits) {
  float value;
  __asm__("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
INLINE uint pair_of_halves(float low, float high) {
  uint pair;
  __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}
INLINE float4 four_f16(global const f16* at) {
  const uint2 pairs = *(global const uint2*)at;
  return (float4)(scalar_f16(pairs.x), scalar_f16(pairs.x >> 16), scalar_f16(pairs.y), scalar_f16(pairs.y >> 16));
}
#else
INLINE float scalar_f16(f16 bits) { return vload_half(0, (const half*)&bits); }
INLINE uint pair_of_halves(float low, float high) {
  uint pair;
  vstore_half2((float2)(low, high), 0, (half*)&pair);
  return pair;
}
INLINE float4 four_f16(global const f16* at) { return vloada_half4(0, (global const half*)at); }
#endif
INLINE void write_one_f16(global f16* at, float value) { vstore_half(value, 0, (global half*)at); }

#if LANES == 1
INLINE float read_f16(global const f16* at) { return scalar_f16(*at); }
INLINE void write_f16(global f16* at, float value) { write_one_f16(at, value); }
#elif INLINE_PTX && LANES <= 8
// Moved as words, a vector takes one instruction.
#if LANES == 2
typedef uint Pairs;
#else
typedef JOIN(uint, PAIRS) Pairs;
#endif
INLINE Vector read_f16(global const f16* at) {
  const Pairs pairs = *(global const Pairs*)at;
  float lanes[LANES];
#pragma unroll
  for (int i = 0; i < LANES; ++i) lanes[i] = scalar_f16(((const uint*)&pairs)[i / 2] >> i % 2 * 16);
  return PACK(lanes);
}
INLINE void write_f16(global f16* at, Vector value) {
  float lanes[LANES];
  UNPACK(value, lanes);
  Pairs pairs;
#pragma unroll
  for (int i = 0; i < PAIRS; ++i) ((uint*)&pairs)[i] = pair_of_halves(lanes[2 * i], lanes[2 * i + 1]);
  *(global Pairs*)at = pairs;
}
#else
INLINE Vector read_f16(global const f16* at) { return WIDE(vloada_half)(0, (global const half*)at); }
INLINE void write_f16(global f16* at, Vector value) { WIDE(vstorea_half)(value, 0, (global half*)at); }
#endif
DEFINE_ACCESS(f16)
#endif

typedef OUTPUT_TYPE Output;
typedef INPUT_TYPE Input;
typedef SECOND_TYPE Second;
#define store_vector JOIN(store_, OUTPUT_TYPE)
#define load_vector JOIN(load_, INPUT_TYPE)
#define gather_vector JOIN(gather_, INPUT_TYPE)
#define load_scalar(at) JOIN(scalar_, INPUT_TYPE)(*(at))
#define load_second JOIN(load_, SECOND_TYPE)
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
