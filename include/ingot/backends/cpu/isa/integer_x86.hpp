// The integer vector operations of SSE2, AVX2 and AVX-512.
#pragma once

#include "ingot/tensor/platform.hpp"

#if defined(INGOT_X86)
#include <immintrin.h>

#include <cstdint>
#include <utility>

#include "ingot/backends/cpu/isa/integer_vectors.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// What differs between the widths. Packing and interleaving stay within blocks of 16 bytes.
template <class Arch, int Width>
struct Register;

template <class Arch>
struct Register<Arch, 16> {
  using Raw = __m128i;
  static Raw shorts_of(const void* bytes) { return _mm_unpacklo_epi8(_mm_loadu_si64(bytes), Raw{}); }
  static Raw ints_of(const void* bytes) {
    return _mm_unpacklo_epi16(_mm_unpacklo_epi8(_mm_cvtsi32_si128(load<int>(bytes)), Raw{}), Raw{});
  }
  static Raw pair_products(Raw a, Raw b) { return _mm_madd_epi16(a, b); }
  static Raw interleave_low(Raw a, Raw b) { return _mm_unpacklo_epi16(a, b); }
  static Raw interleave_high(Raw a, Raw b) { return _mm_unpackhi_epi16(a, b); }
  static Raw pack_ints(Raw a, Raw b) { return _mm_packs_epi32(a, b); }
  static Raw pack_shorts(Raw a, Raw b) { return _mm_packus_epi16(a, b); }
  static Raw add_shorts(Raw a, Raw b) { return _mm_adds_epi16(a, b); }
  static Raw order_ints(Raw packed) { return packed; }
  static Raw order_shorts(Raw packed) { return packed; }
  static Raw nearest(__m128 x) { return _mm_cvtps_epi32(x); }
  static Raw odd_from(Raw even, Raw odd) {
    return (even & Raw{0xFFFFFFFF, 0xFFFFFFFF}) | (odd & ~Raw{0xFFFFFFFF, 0xFFFFFFFF});
  }
  /// `b` is not negative.
  static Raw even_products(Raw a, Raw b) {
    return _mm_sub_epi64(_mm_mul_epu32(a, b), _mm_slli_epi64(_mm_srai_epi32(a, 31) & b, 32));
  }
};

#if defined(__AVX2__)
template <class Arch>
struct Register<Arch, 32> {
  using Raw = __m256i;
  static Raw shorts_of(const void* bytes) { return _mm256_cvtepu8_epi16(load<__m128i>(bytes)); }
  static Raw ints_of(const void* bytes) { return _mm256_cvtepu8_epi32(_mm_loadu_si64(bytes)); }
  static Raw pair_products(Raw a, Raw b) { return _mm256_madd_epi16(a, b); }
  static Raw interleave_low(Raw a, Raw b) { return _mm256_unpacklo_epi16(a, b); }
  static Raw interleave_high(Raw a, Raw b) { return _mm256_unpackhi_epi16(a, b); }
  static Raw pack_ints(Raw a, Raw b) { return _mm256_packs_epi32(a, b); }
  static Raw pack_shorts(Raw a, Raw b) { return _mm256_packus_epi16(a, b); }
  static Raw add_shorts(Raw a, Raw b) { return _mm256_adds_epi16(a, b); }
  static Raw order_ints(Raw packed) {
    return _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  }
  static Raw order_shorts(Raw packed) { return _mm256_permute4x64_epi64(packed, 0b11011000); }
  static Raw nearest(__m256 x) { return _mm256_cvtps_epi32(x); }
  static Raw odd_from(Raw even, Raw odd) { return _mm256_blend_epi32(even, odd, 0xAA); }
  static Raw even_products(Raw a, Raw b) { return _mm256_mul_epi32(a, b); }
  /// Looks up the bytes that are below 16, and gives 0 for the others.
  static Raw look_up_16(const void* table, Raw x) {
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load<__m128i>(table)),
                               _mm256_adds_epu8(x, _mm256_set1_epi8(112)));
  }
};
#endif

#if defined(__AVX512BW__)
/// The forms with a full mask spare GCC 12 a false warning.
template <class Arch>
struct Register<Arch, 64> {
  using Raw = __m512i;
  static Raw shorts_of(const void* bytes) { return _mm512_cvtepu8_epi16(load<__m256i>(bytes)); }
  static Raw ints_of(const void* bytes) { return _mm512_maskz_cvtepu8_epi32(0xFFFF, load<__m128i>(bytes)); }
  static Raw pair_products(Raw a, Raw b) { return _mm512_madd_epi16(a, b); }
  static Raw interleave_low(Raw a, Raw b) { return _mm512_unpacklo_epi16(a, b); }
  static Raw interleave_high(Raw a, Raw b) { return _mm512_unpackhi_epi16(a, b); }
  static Raw pack_ints(Raw a, Raw b) { return _mm512_packs_epi32(a, b); }
  static Raw pack_shorts(Raw a, Raw b) { return _mm512_packus_epi16(a, b); }
  static Raw add_shorts(Raw a, Raw b) { return _mm512_adds_epi16(a, b); }
  static Raw order_ints(Raw packed) {
    return _mm512_maskz_permutexvar_epi32(
        0xFFFF, _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), packed);
  }
  static Raw order_shorts(Raw packed) {
    return _mm512_maskz_permutexvar_epi64(0xFF, Raw{0, 2, 4, 6, 1, 3, 5, 7}, packed);
  }
  static Raw nearest(__m512 x) { return _mm512_maskz_cvtps_epi32(0xFFFF, x); }
  static Raw odd_from(Raw even, Raw odd) { return _mm512_mask_blend_epi32(0xAAAA, even, odd); }
  static Vectors<64>::Bytes load_first(const void* from, int count) {
    return as<Vectors<64>::Bytes>(_mm512_maskz_loadu_epi8((__mmask64{1} << count) - 1, from));
  }
  static void store_first(void* to, Vectors<64>::Bytes values, int count) {
    _mm512_mask_storeu_epi8(to, count > 0 ? (__mmask64{1} << count) - 1 : 0, as<Raw>(values));
  }
  static Raw even_products(Raw a, Raw b) { return _mm512_maskz_mul_epi32(0xFF, a, b); }
  static Raw look_up_16(const void* table, Raw x) {
    return _mm512_shuffle_epi8(_mm512_maskz_broadcast_i32x4(0xFFFF, load<__m128i>(table)),
                               _mm512_adds_epu8(x, _mm512_set1_epi8(112)));
  }
};
#endif

/// The widest registers with integer instructions, of at most `Wanted` bytes.
template <int Wanted>
INGOT_HIDDEN inline constexpr int register_width =
#if defined(__AVX512BW__)
    Wanted;
#elif defined(__AVX2__)
    Wanted < 32 ? Wanted : 32;
#else
    16;
#endif

/// See `IntegerSimd` in integer_simd.hpp for what each member means.
template <class Arch, int Wanted>
struct Native {
  static constexpr int width = register_width<Wanted>;
  using R = Register<Arch, width>;
  using Raw = typename R::Raw;
  using Bytes = typename Vectors<width>::Bytes;
  using Shorts = typename Vectors<width>::Shorts;
  using Ints = typename Vectors<width>::Ints;
  using Words = typename Vectors<width>::Words;
  using Longs = typename Vectors<width>::Longs;
  using Floats = typename Vectors<width>::Floats;

#if defined(__AVX512VNNI__) && defined(__AVX512VL__)
  static Ints add_pairs(Ints sums, Raw a, Raw b) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
  }
#elif defined(__AVXVNNI__)
  static Ints add_pairs(Ints sums, Raw a, Raw b) {
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
    return sums;
  }
#else
  static Ints add_pairs(Ints sums, Raw a, Raw b) {
    const Raw products = R::pair_products(a, b);
    // Left to add them itself, GCC takes all products first and runs out of registers.
#if defined(__AVX__)
    asm volatile("vpaddd %1, %0, %0" : "+v"(sums) : "v"(products));
#else
    asm volatile("paddd %1, %0" : "+x"(sums) : "x"(products));
#endif
    return sums;
  }
#endif

  static constexpr int registers = width == 64 ? 32 : 16;

  static constexpr int tap_place(int channel, int tap) {
    return channel % 8 / 4 * (width / 2) + channel / 8 * 8 + channel % 4 * 2 + tap;
  }
  static constexpr int channel_place(int channel) {
    return channel % 8 / 4 * (width / 4) + channel / 8 * 4 + channel % 4;
  }

  static void add_taps(Ints& low, Ints& high, Shorts a, Shorts b, Shorts first, Shorts second) {
    low = add_pairs(low, R::interleave_low(as<Raw>(a), as<Raw>(b)), as<Raw>(first));
    high = add_pairs(high, R::interleave_high(as<Raw>(a), as<Raw>(b)), as<Raw>(second));
  }

  static Shorts shorts_of(const void* bytes) { return as<Shorts>(R::shorts_of(bytes)); }
  static Ints ints_of(const void* bytes) { return as<Ints>(R::ints_of(bytes)); }
  static Shorts pack(Ints a, Ints b) { return as<Shorts>(R::pack_ints(as<Raw>(a), as<Raw>(b))); }
  static Bytes pack(Shorts a, Shorts b) { return as<Bytes>(R::pack_shorts(as<Raw>(a), as<Raw>(b))); }
  static Bytes order_ints(Bytes packed) { return as<Bytes>(R::order_ints(as<Raw>(packed))); }
  static Bytes order_shorts(Bytes packed) { return as<Bytes>(R::order_shorts(as<Raw>(packed))); }
  static Shorts add_saturated(Shorts a, Shorts b) { return as<Shorts>(R::add_shorts(as<Raw>(a), as<Raw>(b))); }
  static Ints nearest(Floats x) { return as<Ints>(R::nearest(x)); }

  static Ints fraction_product(Ints a, Ints b) {
    const auto products = [](Longs x, Longs y) {
      return as<Longs>(R::even_products(as<Raw>(x), as<Raw>(y))) + (1U << 30);
    };
    const Longs odd = products(as<Longs>(a) >> 32, as<Longs>(b) >> 32);
    return as<Ints>(R::odd_from(as<Raw>(products(as<Longs>(a), as<Longs>(b)) >> 31), as<Raw>(odd + odd)));
  }

  /// Half of that, rounded down. It is the upper half of each product, and so needs no shifts.
  static Ints half_fraction_product(Ints a, Ints b) {
    const auto products = [](Longs x, Longs y) {
      return as<Ints>(as<Longs>(R::even_products(as<Raw>(x), as<Raw>(y))) + (1U << 30));
    };
    return [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
      return __builtin_shufflevector(products(as<Longs>(a), as<Longs>(b)),
                                     products(as<Longs>(a) >> 32, as<Longs>(b) >> 32),
                                     ((Lane | 1) + Lane % 2 * (width / 4))...);
    }(std::make_integer_sequence<int, width / 4>{});
  }

  static constexpr bool looks_up = width > 16;
  static Bytes look_up(const std::uint8_t* table, Bytes x) {
#if defined(__AVX512VBMI__)
    if constexpr (width == 64) {
      const auto half = [&](int start) {
        return as<Bytes>(_mm512_permutex2var_epi8(load<Raw>(table + start), as<Raw>(x), load<Raw>(table + start + 64)));
      };
      return x < 128 ? half(0) : half(128);
    }
#endif
    Raw found = {};
    for (int start = 0; start < 256; start += 16, x -= 16) found |= R::look_up_16(table + start, as<Raw>(x));
    return as<Bytes>(found);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
#endif
