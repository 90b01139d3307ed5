// NEON's multiplies of 16-bit reals: `fmla` on halves, and `bfmmla`.
#pragma once

#include "ingot/backends/cpu/isa/instruction.hpp"
#include "ingot/backends/cpu/isa/narrow_floats.hpp"

#if defined(INGOT_NEON)
namespace ingot::inline INGOT_ABI::detail::cpu {

#if defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)
/// One register holds the sums of two vectors of columns, as halves. Their rounding grows with the number of terms,
/// so the tile moves them into f32 sums after every `partial_steps`.
template <class Architecture>
struct FmlaHalves {
  using Arch = Architecture;
  using A = Half;
  using B = Half;
  using Sum = typename Simd<Arch>::Batch;
  using Partial = float16x8_t;

  static constexpr const char* name = "fmla-f16";
  INGOT_HIDDEN static constexpr Instruction info{.a = ElementType::f16,
                                                 .b = ElementType::f16,
                                                 .n = 4,
                                                 .registers = 32,
                                                 .max_rows = 6,
                                                 .max_vectors = 8,
                                                 .lane_steps = 8,
                                                 .joined = 2};
  static constexpr int partial_steps = 64;

  [[gnu::always_inline]] static Partial load_a(const A* row) { return vdupq_n_f16(integer::load<float16_t>(row)); }
  [[gnu::always_inline]] static Partial load_lanes(const A* row) { return integer::load<Partial>(row); }
  [[gnu::always_inline]] static Partial load_b(const B* weights) { return integer::load<Partial>(weights); }
  /// For an odd vector at the end of a panel.
  [[gnu::always_inline]] static Partial load_last_b(const B* weights) {
    return vcombine_f16(integer::load<float16x4_t>(weights), float16x4_t{});
  }

  [[gnu::always_inline]] static void multiply(Partial& sum, Partial a, Partial b) { sum = vfmaq_f16(sum, a, b); }
  /// The lane of a half can come only from the first 16 registers. This keeps sums out of enough of them for the rows.
  [[gnu::always_inline]] static void free_lane_registers() {
    asm volatile("" ::: "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "memory");
  }
  [[gnu::always_inline]] static Partial load_first_lane(const A* row) {
    Partial value;
    asm volatile("ldr %h0, %1" : "=x"(value) : "m"(*row));
    return value;
  }
  template <int Lane>
  [[gnu::always_inline]] static void multiply_lane(Partial& sum, Partial a, Partial b) {
    Partial raw = sum;  // GCC would leave a tile in memory if this wrote to it.
    asm volatile("fmla %0.8h, %1.8h, %2.h[%3]" : "+w"(raw) : "w"(b), "x"(a), "i"(Lane));
    sum = raw;
  }

  [[gnu::always_inline]] static Sum widened(Partial sums, int half) {
    return half == 0 ? vcvt_f32_f16(vget_low_f16(sums)) : vcvt_high_f32_f16(sums);
  }
};
#endif

#if defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
/// One instruction gives 2×2 sums of four products each, so a step of two rows by four columns takes two.
template <class Architecture>
struct Bfmmla {
  using Arch = Architecture;
  using A = Bf16;
  using B = Bf16;
  using Sum = typename Simd<Arch>::Batch;

  static constexpr const char* name = "bfmmla";
  INGOT_HIDDEN static constexpr Instruction info{.a = ElementType::bf16,
                                                 .b = ElementType::bf16,
                                                 .m = 2,
                                                 .n = 4,
                                                 .k = 4,
                                                 .interleave = 4,
                                                 .tenths = 7,
                                                 .registers = 32};

  struct Columns {
    uint16x8_t first_two;
    uint16x8_t last_two;
  };

  [[gnu::always_inline]] static uint16x8_t load_a(const A* upper, const A* lower) {
    return vcombine_u16(integer::load<uint16x4_t>(upper), integer::load<uint16x4_t>(lower));
  }
  [[gnu::always_inline]] static Columns load_b(const B* weights) {
    return {integer::load<uint16x8_t>(weights), integer::load<uint16x8_t>(weights + 8)};
  }
  [[gnu::always_inline]] static void multiply(Sum& left, Sum& right, uint16x8_t a, const Columns& b) {
    float32x4_t first = left;
    float32x4_t second = right;
    asm volatile("bfmmla %0.4s, %2.8h, %3.8h; bfmmla %1.4s, %2.8h, %4.8h"
                 : "+&w"(first), "+w"(second)
                 : "w"(a), "w"(b.first_two), "w"(b.last_two));
    left = first;
    right = second;
  }
  [[gnu::always_inline]] static void swap_layout(Sum& first, Sum& second) {
    const float32x4_t upper = __builtin_shufflevector(first.data, second.data, 0, 1, 4, 5);
    second = __builtin_shufflevector(first.data, second.data, 2, 3, 6, 7);
    first = upper;
  }
};
#endif

}  // namespace ingot::inline INGOT_ABI::detail::cpu
#endif
