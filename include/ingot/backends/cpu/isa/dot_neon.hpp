// NEON's integer dot products: `smlal`, `sdot` and `smmla`.
#pragma once

#include "ingot/backends/cpu/isa/instruction.hpp"
#include "ingot/backends/cpu/isa/integer_simd.hpp"

#if defined(INGOT_NEON)
#include <cstdint>

namespace ingot::inline INGOT_ABI::detail::cpu {

#if defined(__ARM_FEATURE_MATMUL_INT8)

/// One instruction gives 2×2 sums, so a step of two rows by four columns takes two.
template <class Architecture>
struct Smmla {
  using Arch = Architecture;
  using A = std::int8_t;
  using B = std::int8_t;
  using Sum = typename integer::IntegerSimd<Arch>::Ints;

  static constexpr const char* name = "smmla";
  INGOT_HIDDEN static constexpr Instruction info{
      .a = ElementType::i8, .b = ElementType::i8, .m = 2, .n = 4, .k = 8, .interleave = 8, .registers = 32};

  struct Columns {
    int8x16_t first_two;
    int8x16_t last_two;
  };

  static int8x16_t load_a(const A* upper, const A* lower) { return vcombine_s8(vld1_s8(upper), vld1_s8(lower)); }
  static Columns load_b(const B* weights) {
    return {in_register(vld1q_s8(weights)), in_register(vld1q_s8(weights + 16))};
  }
  /// In assembly, as Clang would gather the loads of several steps ahead of the intrinsic, and spill sums.
  static void multiply(Sum& left, Sum& right, int8x16_t a, const Columns& b) {
    Sum first = left;
    Sum second = right;
    asm volatile("smmla %0.4s, %2.16b, %3.16b; smmla %1.4s, %2.16b, %4.16b"
                 : "+&w"(first), "+w"(second)
                 : "w"(a), "w"(b.first_two), "w"(b.last_two));
    left = first;
    right = second;
  }
  static void swap_layout(Sum& first, Sum& second) {
    const Sum upper = __builtin_shufflevector(first, second, 0, 1, 4, 5);
    second = __builtin_shufflevector(first, second, 2, 3, 6, 7);
    first = upper;
  }
};

#endif
#if defined(__ARM_FEATURE_DOTPROD)

template <class Architecture>
struct Sdot : integer::WordOperands<Architecture, std::int8_t, std::int8_t> {
  using V = integer::IntegerSimd<Architecture>;

  static constexpr const char* name = "sdot";
  INGOT_HIDDEN static constexpr Instruction info{
      .a = ElementType::i8, .b = ElementType::i8, .n = 4, .k = 4, .interleave = 4, .registers = 32, .lane_steps = 4};

  static void multiply(typename V::Ints& sum, typename V::Bytes a, typename V::Bytes b) {
    using integer::as;
    sum = as<typename V::Ints>(vdotq_s32(as<int32x4_t>(sum), as<int8x16_t>(a), as<int8x16_t>(b)));
  }
  [[gnu::always_inline]] static auto load_first_lane(const void* row) {
    return integer::load_first_word<typename V::Bytes>(row);
  }
  template <int Lane>
  [[gnu::always_inline]] static void multiply_lane(typename V::Ints& sum, typename V::Bytes a, typename V::Bytes b) {
    auto raw = sum;
    asm volatile("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(raw) : "w"(b), "w"(a), "i"(Lane));
    sum = raw;
  }
};

#endif
#if defined(__ARM_FEATURE_MATMUL_INT8)

/// The best integer instruction on vectors that the compiler's flags allow.
template <class Arch>
using IntegerDot = Smmla<Arch>;

#elif defined(__ARM_FEATURE_DOTPROD)

template <class Arch>
using IntegerDot = Sdot<Arch>;

#else

/// Bytes are widened to 16 bits, and a step is two multiplies by lane.
template <class Architecture>
struct Smlal : integer::WordOperands<Architecture, std::int16_t, std::int16_t> {
  using V = integer::IntegerSimd<Architecture>;

  static constexpr const char* name = "smlal";
  INGOT_HIDDEN static constexpr Instruction info{
      .a = ElementType::i16, .b = ElementType::i16, .n = 4, .k = 2, .tenths = 10, .registers = 32, .lane_steps = 4};

  static void multiply(typename V::Ints& sum, typename V::Bytes a, typename V::Bytes b) {
    using integer::as;
    const auto values = as<int16x8_t>(a);
    const auto weights = as<int16x8_t>(b);
    const int32x4_t first = vmlal_laneq_s16(as<int32x4_t>(sum), vget_low_s16(weights), values, 0);
    sum = as<typename V::Ints>(vmlal_high_laneq_s16(first, weights, values, 1));
  }
  [[gnu::always_inline]] static auto load_first_lane(const void* row) {
    return integer::load_first_word<typename V::Bytes>(row);
  }
  template <int Lane>
  [[gnu::always_inline]] static void multiply_lane(typename V::Ints& sum, typename V::Bytes a, typename V::Bytes b) {
    auto raw = sum;
    asm volatile("smlal %0.4s, %1.4h, %2.h[%3]; smlal2 %0.4s, %1.8h, %2.h[%4]"
                 : "+&w"(raw)
                 : "w"(b), "x"(a), "i"(2 * Lane), "i"(2 * Lane + 1));
    sum = raw;
  }
};

template <class Arch>
using IntegerDot = Smlal<Arch>;

#endif

}  // namespace ingot::inline INGOT_ABI::detail::cpu
#endif
