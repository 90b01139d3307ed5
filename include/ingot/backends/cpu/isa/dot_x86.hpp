// x86's integer dot products: `pmaddwd`, and VNNI's `vpdpbusd`.
#pragma once

#include "ingot/backends/cpu/isa/instruction.hpp"
#include "ingot/backends/cpu/isa/integer_simd.hpp"

#if defined(INGOT_X86)
#include <cstdint>

namespace ingot::inline INGOT_ABI::detail::cpu {

/// `pmaddubsw` would take bytes, but it saturates. So they are widened to 16 bits.
template <class Architecture>
struct Pmaddwd : integer::WordOperands<Architecture, std::int16_t, std::int16_t> {
  using V = integer::IntegerSimd<Architecture>;

  static constexpr const char* name = "pmaddwd";
  INGOT_HIDDEN static constexpr Instruction info{.a = ElementType::i16,
                                                 .b = ElementType::i16,
                                                 .n = V::lanes,
                                                 .k = 2,
                                                 .interleave = 2,
                                                 .tenths = 7,
                                                 .registers = V::registers - 1,  // One holds the products.
                                                 .max_vectors = V::registers > 16 ? 4 : 3};

  [[gnu::always_inline]] static void multiply(typename V::Ints& sum, typename V::Bytes a, typename V::Bytes b) {
    sum = V::add_pairs(sum, integer::as<typename V::Raw>(a), integer::as<typename V::Raw>(b));
  }
};

/// Unsigned activations by signed weights.
template <class Architecture>
struct Vnni : integer::WordOperands<Architecture, std::uint8_t, std::int8_t> {
  using V = integer::IntegerSimd<Architecture>;

  static constexpr const char* name = "vnni";
  INGOT_HIDDEN static constexpr Instruction info{.a = ElementType::u8,
                                                 .b = ElementType::i8,
                                                 .n = V::lanes,
                                                 .k = 4,
                                                 .interleave = 4,
                                                 .registers = V::registers,
                                                 .max_vectors = V::registers > 16 ? 4 : 3};

  [[gnu::always_inline]] static void multiply(typename V::Ints& sum, typename V::Bytes a, typename V::Bytes b) {
    auto raw = sum;  // GCC would leave a tile in memory if the assembly wrote to it.
#if defined(__AVX512VNNI__) && defined(__AVX512VL__)
    asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(a), "v"(b));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(raw) : "x"(a), "x"(b));
#endif
    sum = raw;
  }
};

/// The best integer instruction on vectors that the compiler's flags allow.
template <class Arch>
#if (defined(__AVX512VNNI__) && defined(__AVX512VL__)) || defined(__AVXVNNI__)
using IntegerDot = Vnni<Arch>;
#else
using IntegerDot = Pmaddwd<Arch>;
#endif

}  // namespace ingot::inline INGOT_ABI::detail::cpu
#endif
