// Loads and stores vectors of f32 that lie in memory as bf16 or f16.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "ingot/backends/cpu/isa/integer_vectors.hpp"
#include "ingot/backends/cpu/isa/simd.hpp"
#include "ingot/tensor/halves.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

enum class Bf16 : std::uint16_t {};
enum class Half : std::uint16_t {};

/// Each function takes memory of f32 too, so that a kernel is written once for any of the three.
template <class Arch>
struct NarrowFloats {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  using Words = typename integer::Vectors<4 * S::lanes>::Words;
  using Shorts = typename integer::Vectors<2 * S::lanes>::Halves;

#if defined(__AVX512BF16__) && defined(__AVX512BW__) && defined(__AVX512VL__)
  static constexpr bool has_bf16 = S::lanes == 16;
#else
  static constexpr bool has_bf16 = false;
#endif
#if defined(__F16C__) || defined(INGOT_NEON)
  static constexpr bool has_halves = true;
#else
  static constexpr bool has_halves = false;
#endif

  /// Reads at most `count` values, which may be none, and zeroes the other lanes.
  template <class T>
  [[gnu::always_inline]] static Batch load(const T* from, int count = S::lanes) {
    if constexpr (std::is_same_v<T, float>) {
      return S::load(from, count);
    } else {
      return widened(T{}, load_shorts(from, count));
    }
  }

  /// Rounds to even, and writes at most `count` values, which may be none.
  template <class T>
  [[gnu::always_inline]] static void store(T* to, Batch value, int count = S::lanes) {
    if constexpr (std::is_same_v<T, float>) {
      S::store(to, value, count);
    } else {
      store_shorts(to, narrowed(T{}, value), count);
    }
  }

  /// Two vectors, of which at most `count` values are written. For bf16 that is one instruction and one store.
  template <class T>
  [[gnu::always_inline]] static void store(T* to, Batch first, Batch second, int count) {
#if defined(__AVX512BF16__) && defined(__AVX512BW__)
    if constexpr (has_bf16 && std::is_same_v<T, Bf16>) {
      __m512i both;
      asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both) : "v"(first.data), "v"(second.data));
      if (count >= 32) return _mm512_storeu_si512(to, both);
      return _mm512_mask_storeu_epi16(to, (1U << std::max(count, 0)) - 1, both);
    }
#endif
    store(to, first, count);
    store(to + S::lanes, second, count - S::lanes);
  }

  /// Copies `count` values.
  template <class From, class To>
  [[gnu::always_inline]] static void convert(const From* from, To* to, int count) {
    constexpr int pair = 2 * S::lanes;
    for (; count >= pair; count -= pair, from += pair, to += pair) store(to, load(from), load(from + S::lanes), pair);
    if (count > 0) store(to, load(from, count), load(from + S::lanes, count - S::lanes), count);
  }

  /// Stores `even` and `odd` as bf16, a value of each in turn.
  static void store_pairs(Bf16* to, Batch even, Batch odd) {
    const Words pairs = rounded(even) >> 16 | (rounded(odd) & 0xFFFF0000U);
    std::memcpy(to, &pairs, sizeof pairs);
  }

  /// The same for four vectors of four values.
  static void store_fours(Bf16* to, const Batch (&values)[4]) {
    const Words first = rounded(values[0]) >> 16 | (rounded(values[1]) & 0xFFFF0000U);
    const Words second = rounded(values[2]) >> 16 | (rounded(values[3]) & 0xFFFF0000U);
    const Words fours[] = {__builtin_shufflevector(first, second, 0, 4, 1, 5),
                           __builtin_shufflevector(first, second, 2, 6, 3, 7)};
    std::memcpy(to, fours, sizeof fours);
  }

  /// The even or the odd values of such pairs.
  static Batch load_from_pairs(const Bf16* from, bool odd) {
    Words pairs;
    std::memcpy(&pairs, from, sizeof pairs);
    return batch_of(odd ? pairs & 0xFFFF0000U : pairs << 16);
  }

  /// Whether `T` holds all these values exactly.
  template <class T>
  static bool holds_exactly(const float* values, std::int64_t count) {
    for (; count > 0; count -= S::lanes, values += S::lanes) {
      const Batch value = S::load(values, static_cast<int>(std::min<std::int64_t>(count, S::lanes)));
      if (simd::any(widened(T{}, narrowed(T{}, value)) != value)) return false;
    }
    return true;
  }

 private:
  using Raw = typename Batch::register_type;

  [[gnu::always_inline]] static Batch batch_of(Words bits) { return __builtin_bit_cast(Raw, bits); }

  /// The upper half of each word is the nearest bf16.
  [[gnu::always_inline]] static Words rounded(Batch value) {
    const auto bits = __builtin_bit_cast(Words, value.data);
    return (bits & 0x7FFFFFFFU) > 0x7F800000U ? bits | 0x400000U : bits + 0x7FFFU + (bits >> 16 & 1U);
  }

  [[gnu::always_inline]] static Shorts load_shorts(const void* from, int count) {
    Shorts values = {};
    if (count >= S::lanes) {
      std::memcpy(&values, from, sizeof values);
      return values;
    }
#if defined(__AVX512BW__) && defined(__AVX512VL__)
    if constexpr (S::lanes == 16) {
      return __builtin_bit_cast(Shorts, _mm256_maskz_loadu_epi16((1U << std::max(count, 0)) - 1, from));
    }
#endif
    if (count > 0) std::memcpy(&values, from, sizeof(std::uint16_t) * count);
    return values;
  }

  [[gnu::always_inline]] static void store_shorts(void* to, Shorts values, int count) {
    if (count >= S::lanes) return static_cast<void>(std::memcpy(to, &values, sizeof values));
#if defined(__AVX512BW__) && defined(__AVX512VL__)
    if constexpr (S::lanes == 16) {
      return _mm256_mask_storeu_epi16(to, (1U << std::max(count, 0)) - 1, __builtin_bit_cast(__m256i, values));
    }
#endif
    // Without optimisation GCC does not see that a larger count has returned.
    if (count > 0) std::memcpy(to, &values, sizeof(std::uint16_t) * std::min(count, S::lanes));
  }

  // GCC 12 widens one of its own vectors in two halves, so x86 gets the single instruction.
  [[gnu::always_inline]] static Batch widened(Bf16 /*type*/, Shorts values) {
#if defined(__AVX512F__)
    if constexpr (S::lanes == 16) {
      const __m512i wide = _mm512_maskz_cvtepu16_epi32(0xFFFF, __builtin_bit_cast(__m256i, values));
      return batch_of(__builtin_bit_cast(Words, wide) << 16);
    }
#endif
#if defined(__AVX2__)
    if constexpr (S::lanes == 8) {
      return batch_of(__builtin_bit_cast(Words, _mm256_cvtepu16_epi32(__builtin_bit_cast(__m128i, values))) << 16);
    }
#endif
    return batch_of(__builtin_convertvector(values, Words) << 16);
  }

  [[gnu::always_inline]] static Shorts narrowed(Bf16 /*type*/, Batch value) {
#if defined(__AVX512BF16__)
    if constexpr (has_bf16) {
      Shorts result;
      asm("vcvtneps2bf16 %1, %0" : "=v"(result) : "v"(value.data));
      return result;
    }
#elif defined(INGOT_NEON) && defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
    if constexpr (S::lanes == 4) return __builtin_bit_cast(Shorts, vcvt_bf16_f32(value.data));
#endif
    return __builtin_convertvector(rounded(value) >> 16, Shorts);
  }

#if defined(__F16C__)
  [[gnu::always_inline]] static Batch widened(Half /*type*/, Shorts values) {
    if constexpr (S::lanes == 16) {
      return _mm512_maskz_cvtph_ps(0xFFFF, __builtin_bit_cast(__m256i, values));
    } else if constexpr (S::lanes == 8) {
      return _mm256_cvtph_ps(__builtin_bit_cast(__m128i, values));
    } else {
      return _mm_cvtph_ps(_mm_loadu_si64(&values));
    }
  }
  static Shorts narrowed(Half /*type*/, Batch value) {
    if constexpr (S::lanes == 16) {
      return __builtin_bit_cast(Shorts, _mm512_maskz_cvtps_ph(0xFFFF, value.data, _MM_FROUND_TO_NEAREST_INT));
    } else if constexpr (S::lanes == 8) {
      return __builtin_bit_cast(Shorts, _mm256_cvtps_ph(value.data, _MM_FROUND_TO_NEAREST_INT));
    } else {
      return __builtin_bit_cast(Shorts, _mm_cvtps_ph(value.data, _MM_FROUND_TO_NEAREST_INT)[0]);
    }
  }
#elif defined(INGOT_NEON)
  static Batch widened(Half /*type*/, Shorts values) { return vcvt_f32_f16(__builtin_bit_cast(float16x4_t, values)); }
  static Shorts narrowed(Half /*type*/, Batch value) { return __builtin_bit_cast(Shorts, vcvt_f16_f32(value.data)); }
#else
  static Batch widened(Half /*type*/, Shorts values) {
    const auto bits = __builtin_convertvector(values, Words);
    const Words size = bits & 0x7FFF;
    // A denormal is read with the lowest exponent, and the leading 1 is then taken off.
    const auto small = __builtin_bit_cast(Words, (batch_of((size << 13) + (113U << 23)) - Batch(0x1p-14F)).data);
    const Words large = (size << 13) + (size >= 0x7C00 ? Words{} + (224U << 23) : Words{} + (112U << 23));
    return batch_of((size < 0x400 ? small : large) | (bits & 0x8000) << 16);
  }
  static Shorts narrowed(Half /*type*/, Batch value) {
    Shorts result;
    for (int i = 0; i < S::lanes; ++i) result[i] = Float16::nearest(value.data[i]).bits;
    return result;
  }
#endif
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
