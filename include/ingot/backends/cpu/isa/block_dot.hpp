// The instructions that multiply a block's codes by activations. A step takes four codes of each of a vector of
// columns.
//
// A trait gives `A`, the activations' type, and these functions for the sums of one group: `start(word)`,
// `multiply(sum, prepare(codes), load_a(values))` for each step, and `total(sum)`. Codes are unsigned, unless it
// `takes_signed`. The start then takes their middle off again: `start_of(middle, even, odd)` gives it from the sums of
// the activations in the first and the second half of each step.
#pragma once

#include <cstdint>

#include "ingot/backends/cpu/isa/dot_neon.hpp"
#include "ingot/backends/cpu/isa/integer_simd.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::blocks {

using integer::as;

/// What all instructions on bytes share. `Full` says that the codes take all eight bits.
template <class Architecture, bool Full>
struct ByteOperands {
  using Arch = Architecture;
  using V = integer::IntegerSimd<Arch>;
  using Bytes = typename V::Bytes;
  using A = std::int8_t;
  using Sum = typename V::Ints;

  static constexpr bool takes_signed = Full;
  static constexpr bool takes_two_rows = false;

  static std::uint32_t start_of(std::uint32_t middle, std::uint32_t even, std::uint32_t odd) {
    return -middle * (even + odd);
  }
  static Sum start(std::uint32_t word) { return as<Sum>(typename V::Words{} + word); }
  static Bytes prepare(Bytes codes) { return in_register(codes); }
  static Bytes load_a(const A* values) { return as<Bytes>(start(integer::load<std::uint32_t>(values))); }
  static typename V::Floats total(Sum sum) { return V::floats_of(sum); }
};

#if (defined(__AVX512VNNI__) && defined(__AVX512VL__)) || defined(__AVXVNNI__)

template <class Arch, bool Full>
struct ByteDot : ByteOperands<Arch, Full> {
  using V = integer::IntegerSimd<Arch>;
  static constexpr bool takes_signed = false;

  static void multiply(typename V::Ints& sum, typename V::Bytes codes, typename V::Bytes values) {
#if defined(__AVX512VNNI__) && defined(__AVX512VL__)
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(codes), "v"(values));
#else
    asm volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(codes), "x"(values));
#endif
  }
};
INGOT_HIDDEN inline constexpr const char* byte_dot_name = "vnni";

#elif defined(__AVX2__)

/// `pmaddubsw` adds pairs of products into 16 bits, and saturates, which no pair here reaches.
template <class Bytes>
[[gnu::always_inline]] inline Bytes pair_sums(Bytes positive, Bytes values) {
  Bytes sums;
  asm volatile("vpmaddubsw %2, %1, %0" : "=v"(sums) : "v"(positive), "v"(values));
  return sums;
}

/// A group's sum of narrow codes less their middle fits 16 bits, so its parts may wrap on the way.
template <class Arch, bool Full>
struct ByteDot : ByteOperands<Arch, Full> {
  using V = integer::IntegerSimd<Arch>;
  using Raw = typename V::Raw;

  static std::uint32_t start_of(std::uint32_t middle, std::uint32_t even, std::uint32_t odd) {
    return (-middle * even & 0xFFFF) | -middle * odd << 16;
  }
  static void multiply(typename V::Ints& sum, typename V::Bytes codes, typename V::Bytes values) {
    asm volatile("vpaddw %1, %0, %0" : "+v"(sum) : "v"(pair_sums(codes, values)));
  }
  static typename V::Floats total(typename V::Ints sum) {
    return V::floats_of(as<typename V::Ints>(V::R::pair_products(as<Raw>(sum), as<Raw>(typename V::Shorts{} + 1))));
  }
};

/// Full codes give their signs to the activations, and each step is widened.
template <class Arch>
struct ByteDot<Arch, true> : ByteOperands<Arch, true> {
  using V = integer::IntegerSimd<Arch>;
  using Bytes = typename V::Bytes;
  using Raw = typename V::Raw;

  struct Codes {
    Bytes signs;
    Bytes sizes;
  };
  static Codes prepare(Bytes codes) {
    Codes both{in_register(codes), {}};
    asm("vpabsb %1, %0" : "=v"(both.sizes) : "v"(both.signs));
    return both;
  }
  static void multiply(typename V::Ints& sum, const Codes& codes, Bytes values) {
    if constexpr (V::width == 64) {
      values = codes.signs > 127 ? -values : values;
    } else {
      asm volatile("vpsignb %2, %1, %0" : "=x"(values) : "x"(values), "x"(codes.signs));
    }
    sum = V::add_pairs(sum, as<Raw>(pair_sums(codes.sizes, values)), as<Raw>(typename V::Shorts{} + 1));
  }
};
INGOT_HIDDEN inline constexpr const char* byte_dot_name = "pmaddubsw";

#elif defined(INGOT_X86)

/// The even and the odd bytes are widened apart.
template <class Arch, bool Full>
struct ByteDot : ByteOperands<Arch, Full> {
  using V = integer::IntegerSimd<Arch>;
  using Raw = typename V::Raw;

  struct Widened {
    Raw even;
    Raw odd;
  };
  static Widened prepare(typename V::Bytes bytes) {
    return {_mm_srai_epi16(_mm_slli_epi16(as<Raw>(bytes), 8), 8), _mm_srai_epi16(as<Raw>(bytes), 8)};
  }
  static Widened load_a(const std::int8_t* values) { return prepare(ByteOperands<Arch, Full>::load_a(values)); }
  static void multiply(typename V::Ints& sum, const Widened& codes, const Widened& values) {
    sum = V::add_pairs(V::add_pairs(sum, codes.even, values.even), codes.odd, values.odd);
  }
};
INGOT_HIDDEN inline constexpr const char* byte_dot_name = "pmaddwd";

#elif defined(INGOT_PORTABLE)

/// Blocks need integer vectors as wide as real ones, so here they are decoded at load.
template <class Arch, bool Full>
struct ByteDot;
INGOT_HIDDEN inline constexpr const char* byte_dot_name = "";

#else

template <class Arch, bool Full>
struct ByteDot : ByteOperands<Arch, Full> {
  using V = integer::IntegerSimd<Arch>;
  using Sum = typename V::Ints;
  using Bytes = typename V::Bytes;

  static void multiply(Sum& sum, Bytes codes, Bytes values) {
    const auto a = as<int8x16_t>(values);
    const auto b = as<int8x16_t>(codes);
    Sum total = sum;  // In assembly, as Clang would put off the additions, and spill the products.
    asm volatile("sadalp %0.4s, %1.8h" : "+w"(total) : "w"(vmlal_s8(vmull_s8(even(a), even(b)), odd(a), odd(b))));
    sum = total;
  }

#if defined(__ARM_FEATURE_DOTPROD)
  /// One load of a row holds four steps, and this multiplies by any of them.
  using Lanes = Sdot<Arch>;
#endif

#if defined(__ARM_FEATURE_MATMUL_INT8)
  /// Two steps of two rows, between two calls of `Pairs::swap_layout`.
  static constexpr bool takes_two_rows = true;
  using Pairs = Smmla<Arch>;
  static typename Pairs::Columns prepare(Bytes first, Bytes second) {
    return {as<int8x16_t>(vzip1q_s32(as<int32x4_t>(first), as<int32x4_t>(second))),
            as<int8x16_t>(vzip2q_s32(as<int32x4_t>(first), as<int32x4_t>(second)))};
  }
  using ByteOperands<Arch, Full>::prepare;
#endif

 private:
  static int8x8_t even(int8x16_t bytes) { return vmovn_s16(as<int16x8_t>(bytes)); }
  static int8x8_t odd(int8x16_t bytes) { return vshrn_n_s16(as<int16x8_t>(bytes), 8); }
};
#if defined(__ARM_FEATURE_MATMUL_INT8)
INGOT_HIDDEN inline constexpr const char* byte_dot_name = "smmla";
#elif defined(__ARM_FEATURE_DOTPROD)
INGOT_HIDDEN inline constexpr const char* byte_dot_name = "sdot";
#else
INGOT_HIDDEN inline constexpr const char* byte_dot_name = "smlal";
#endif

#endif

/// For activations that stay f32. `Middle` is that of the codes, which are unsigned.
template <class Architecture, int Middle>
struct FloatDot {
  using Arch = Architecture;
  using V = integer::IntegerSimd<Arch>;
  using A = float;
  using Sum = typename V::Floats;

  static constexpr bool takes_signed = false;
  static constexpr bool takes_two_rows = false;

  struct Codes {
    Sum at[4];
  };

  static Sum start(std::uint32_t /*word*/) { return Sum{}; }
  static Codes prepare(typename V::Bytes codes) {
    const auto words = as<typename V::Words>(codes - static_cast<std::uint8_t>(Middle));
    Codes reals;
    INGOT_UNROLL for (int k = 0; k < 4; ++k) reals.at[k] =
        V::floats_of(as<typename V::Ints>(words << (24 - 8 * k)) >> 24);
    return reals;
  }
  static Codes prepare(const Codes& reals) { return reals; }
  static const float* load_a(const float* values) { return values; }
  static void multiply(Sum& sum, const Codes& codes, const float* values) {
    sum += (codes.at[0] * values[0] + codes.at[1] * values[1]) + (codes.at[2] * values[2] + codes.at[3] * values[3]);
  }
  static Sum total(Sum sum) { return sum; }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::blocks
