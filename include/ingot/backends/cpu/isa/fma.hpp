// The f32 multiply-add, on weights of f32, bf16 or f16.
#pragma once

#include <type_traits>

#include "ingot/backends/cpu/isa/instruction.hpp"
#include "ingot/backends/cpu/isa/narrow_floats.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// 16-bit weights are widened as they are loaded. They serve layers that wait for memory, which have few rows.
template <class Architecture, class Weight = float>
struct Fma {
  using Arch = Architecture;
  using A = float;
  using B = Weight;
  using Sum = typename Simd<Arch>::Batch;

  static constexpr bool widens = !std::is_same_v<B, float>;
  static constexpr bool is_half = std::is_same_v<B, Half>;
  static constexpr const char* name = !widens ? "fma" : is_half ? "fma-f16-weights" : "fma-bf16-weights";
  INGOT_HIDDEN static constexpr Instruction info{.b = !widens   ? ElementType::f32
                                                      : is_half ? ElementType::f16
                                                                : ElementType::bf16,
                                                 .n = Simd<Arch>::lanes,
                                                 .registers = Simd<Arch>::registers,
                                                 .max_rows = widens ? 4 : 8,
                                                 .max_vectors = Simd<Arch>::registers < 8 ? 2 : 4,
                                                 .every_height = !widens,
                                                 .lane_steps = INGOT_HAS(INGOT_NEON) != 0 ? 4 : 1};

  [[gnu::always_inline]] static Sum load_a(const A* row) { return Sum(*row); }
  [[gnu::always_inline]] static Sum load_b(const B* weights) {
    const Sum loaded = NarrowFloats<Arch>::load(weights);
    return info.lane_steps > 1 ? loaded : Simd<Arch>::pinned(loaded);  // By lanes, the tile places each load.
  }
  [[gnu::always_inline]] static void multiply(Sum& sum, Sum a, Sum b) { Simd<Arch>::accumulate(sum, a, b); }

#if defined(INGOT_NEON)
  [[gnu::always_inline]] static float32x4_t load_lanes(const A* row) { return vld1q_f32(row); }
  [[gnu::always_inline]] static float32x4_t load_first_lane(const A* row) {
    return integer::load_first_word<float32x4_t>(row);
  }
  template <int Lane>
  [[gnu::always_inline]] static void multiply_lane(Sum& sum, float32x4_t a, Sum b) {
    float32x4_t raw = sum;
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(raw) : "w"(b.data), "w"(a), "i"(Lane));
    sum = raw;
  }
#endif
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
