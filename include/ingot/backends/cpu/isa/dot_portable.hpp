// The integer dot product of a core without vectors: Arm's `smlad`, or plain multiplies.
#pragma once

#include "ingot/backends/cpu/isa/instruction.hpp"
#include "ingot/backends/cpu/isa/integer_simd.hpp"

#if defined(INGOT_PORTABLE)
#include <cstdint>

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Bytes are widened to 16 bits. A step takes four, which are one `ldrd` for each operand, and must be aligned to a
/// word. A tile of 2×2 then fills the 14 registers of a Cortex-M. Both forms have one layout, so that any build machine
/// can pack for either.
template <class Architecture>
struct ScalarDot {
  using Arch = Architecture;
  using A = std::int16_t;
  using B = std::int16_t;
  using Sum = typename integer::IntegerSimd<Arch>::Ints;

  INGOT_HIDDEN static constexpr Instruction info{.a = ElementType::i16,
                                                 .b = ElementType::i16,
                                                 .k = 4,
                                                 .interleave = 2,
                                                 .tenths = 20,
                                                 .registers = 7,
                                                 .max_rows = 4,
                                                 .max_vectors = 2};

#if defined(__ARM_FEATURE_SIMD32)
  static constexpr const char* name = "smlad";

  using Four = std::uint64_t;

  [[gnu::always_inline]] static Four load_a(const A* values) {
    using Stored [[gnu::may_alias]] = Four;
    Four four = 0;
    asm volatile("ldrd %Q0, %R0, %1" : "=r"(four) : "m"(*reinterpret_cast<const Stored*>(values)));
    return four;
  }
  [[gnu::always_inline]] static void multiply(Sum& sum, Four a, Four b) {
    std::int32_t value = sum[0];
    asm volatile("smlad %0, %Q1, %Q2, %0; smlad %0, %R1, %R2, %0" : "+&r"(value) : "r"(a), "r"(b));
    sum = Sum{value};
  }
#else
  static constexpr const char* name = "scalar";

  struct Four {
    std::int32_t at[4];
  };

  [[gnu::always_inline]] static Four load_a(const A* values) { return {{values[0], values[1], values[2], values[3]}}; }
  [[gnu::always_inline]] static void multiply(Sum& sum, const Four& a, const Four& b) {
    const std::int32_t step = a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2] + a.at[3] * b.at[3];
    sum = integer::as<Sum>(integer::as<std::uint32_t>(sum) + static_cast<std::uint32_t>(step));
  }
#endif

  [[gnu::always_inline]] static Four load_b(const B* weights) { return load_a(weights); }
};

template <class Arch>
using IntegerDot = ScalarDot<Arch>;

}  // namespace ingot::inline INGOT_ABI::detail::cpu
#endif
