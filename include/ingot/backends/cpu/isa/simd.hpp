// What the kernels need of an instruction set. The only raw intrinsics are here, for what xsimd lacks.
#pragma once

#include <algorithm>

#include "ingot/backends/cpu/isa/batch.hpp"

/// Unrolls a loop of a few constant trips completely, which keeps arrays of vectors in registers.
#define INGOT_UNROLL _Pragma("GCC unroll 32")

namespace ingot::inline INGOT_ABI::detail::cpu {

template <class Arch>
struct Simd {
  using Batch = BatchOf<Arch>;
  INGOT_HIDDEN static constexpr int lanes = static_cast<int>(Batch::size);

  /// The vector registers that are free for a kernel: without FMA, one goes to the product.
#if defined(INGOT_PORTABLE)
  static constexpr int registers = 7;  // Of 32 scalar ones.
#elif defined(INGOT_NEON)
  static constexpr int registers = 32;
#elif defined(__FMA__) || defined(__AVX512F__)
  static constexpr int registers = lanes == 16 ? 32 : 16;
#else
  static constexpr int registers = 15;
#endif

#if defined(__FMA__) || defined(INGOT_NEON)
  static constexpr bool has_fma = true;
#else
  static constexpr bool has_fma = false;
#endif

  static Batch load(const float* from) { return Batch::load_unaligned(from); }
  static void store(float* to, Batch value) { value.store_unaligned(to); }

#if defined(__AVX__)
  static constexpr bool has_masked_loads = lanes > 4;
#else
  static constexpr bool has_masked_loads = false;
#endif

  /// Reads at most `count` values, which may be none, and zeroes the other lanes.
  [[gnu::always_inline]] static Batch load(const float* from, int count) {
    return count >= lanes ? load(from) : count <= 0 ? Batch(0.F) : load_masked(from, count);
  }

  /// The same for any `count`, with no branch where there are masked loads.
  [[gnu::always_inline]] static Batch load_masked(const float* from, int count) {
#if defined(__AVX512F__)
    if constexpr (lanes == 16) {
      return _mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << std::clamp(count, 0, lanes)) - 1), from);
    }
#endif
#if defined(__AVX__)
    if constexpr (lanes == 8) return _mm256_maskload_ps(from, first_of_eight(count));
#endif
    if (count >= lanes) return load(from);
    float values[lanes] = {};
    INGOT_UNROLL for (int i = 0; i < lanes - 1; ++i) values[i] = i < count ? from[i] : 0.F;
    return load(values);
  }

  /// Calls `work(start, count)` for each vector of a run. For all but the last, the compiler knows the count.
  [[gnu::always_inline]] static void for_each_vector(int length, const auto& work) {
    int start = 0;
    for (; start + lanes <= length; start += lanes) work(start, lanes);
    if (start < length) work(start, length - start);
  }

  /// Writes at most `count` values, which may be none.
  [[gnu::always_inline]] static void store(float* to, Batch value, int count) {
    if (count >= lanes) return store(to, value);
    if (count <= 0) return;
#if defined(__AVX512F__)
    if constexpr (lanes == 16) return _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1U << count) - 1), value);
#endif
#if defined(__AVX512VL__)
    if constexpr (lanes == 8) return _mm256_mask_storeu_ps(to, static_cast<__mmask8>((1U << count) - 1), value);
#elif defined(__AVX__)
    if constexpr (lanes == 8) {  // AVX's masked store takes dozens of cycles on AMD's cores.
      __m128 rest = _mm256_castps256_ps128(value);
      if ((count & 4) != 0) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(value, 1);
      }
      if ((count & 2) != 0) {
        _mm_storeu_si64(to + (count & 4), _mm_castps_si128(rest));
        rest = _mm_movehl_ps(rest, rest);
      }
      if ((count & 1) != 0) _mm_store_ss(to + (count & 6), rest);
      return;
    }
#endif
    float values[lanes];
    store(values, value);
    int done = 0;
    INGOT_UNROLL for (int run = lanes / 2; run > 0; run /= 2) {
      if ((count & run) == 0) continue;
      __builtin_memcpy(to + done, values + done, sizeof(float) * run);
      done += run;
    }
  }

  /// `a * b + c`. Some releases of xsimd do not fuse this on every instruction set that can.
  static Batch multiply_add(Batch a, Batch b, Batch c) {
#if defined(__AVX512F__)
    if constexpr (lanes == 16) return _mm512_fmadd_ps(a, b, c);
#endif
#if defined(__FMA__)
    if constexpr (lanes == 8) return _mm256_fmadd_ps(a, b, c);
    if constexpr (lanes == 4) return _mm_fmadd_ps(a, b, c);
#elif defined(INGOT_NEON)
    if constexpr (lanes == 4) return vfmaq_f32(c, a, b);
#endif
    return a * b + c;
  }

  /// `sum += a * b`, in order and in the register that `sum` has. Free to choose among the three forms of x86's
  /// instruction, GCC moves a tile's sums from register to register until some spill.
  [[gnu::always_inline]] static void accumulate(Batch& sum, Batch a, Batch b) {
#if defined(__FMA__) && !defined(__clang__)
    typename Batch::register_type raw = sum;
    asm volatile("vfmadd231ps {%2, %1, %0|%0, %1, %2}" : "+v"(raw) : "v"(a.data), "vm"(b.data));
    sum = raw;
#elif defined(INGOT_NEON) && !defined(__clang__)
    typename Batch::register_type raw = sum;
    asm volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(raw) : "w"(a.data), "w"(b.data));
    sum = raw;
#else
    sum = pinned(multiply_add(a, b, sum));
#endif
  }

  /// `a / b`, correctly rounded. On NEON xsimd 8 only estimates it, and the square root too.
  static Batch divide(Batch a, Batch b) {
#if defined(INGOT_NEON)
    if constexpr (lanes == 4) return vdivq_f32(a, b);
#endif
    return a / b;
  }

  /// `a / b` for a finite `b` far from zero, to about 1e-7. AVX-512's own division has a low throughput.
  static Batch divide_quickly(Batch a, Batch b) {
#if defined(__AVX512F__)
    if constexpr (lanes == 16) {
      const Batch inverse = _mm512_maskz_rcp14_ps(0xFFFF, b);
      const Batch quotient = a * inverse;
      return multiply_add(_mm512_fnmadd_ps(b, quotient, a), inverse, quotient);
    }
#endif
    return divide(a, b);
  }

  static Batch square_root(Batch x) {
#if defined(INGOT_NEON)
    if constexpr (lanes == 4) return vsqrtq_f32(x);
#endif
    return simd::sqrt(x);
  }

  /// The same value, which the compiler must have in a register at this point. Left alone, GCC reorders an unrolled
  /// tile until it runs out of registers, and then loads the weights again for each row.
  static Batch pinned(Batch value) {
    typename Batch::register_type raw = value;
#if defined(INGOT_X86)
    asm volatile("" : "+v"(raw));
#elif defined(INGOT_NEON)
    asm volatile("" : "+w"(raw));
#endif
    return raw;
  }

  /// `max(x, bound)`, which is NaN where `x` is. Releases of xsimd differ on that.
  static Batch at_least(Batch x, Batch bound) {
#if defined(__AVX512F__)
    if constexpr (lanes == 16) return _mm512_maskz_max_ps(0xFFFF, bound, x);
#endif
#if defined(__AVX__)
    if constexpr (lanes == 8) return _mm256_max_ps(bound, x);
#endif
#if defined(INGOT_X86)
    if constexpr (lanes == 4) return _mm_max_ps(bound, x);
#elif defined(INGOT_NEON)
    if constexpr (lanes == 4) return vmaxq_f32(bound, x);
#endif
    return simd::select(x < bound, bound, x);
  }

  /// `min(x, bound)`, which is NaN where `x` is.
  static Batch at_most(Batch x, Batch bound) {
#if defined(__AVX512F__)
    if constexpr (lanes == 16) return _mm512_maskz_min_ps(0xFFFF, bound, x);
#endif
#if defined(__AVX__)
    if constexpr (lanes == 8) return _mm256_min_ps(bound, x);
#endif
#if defined(INGOT_X86)
    if constexpr (lanes == 4) return _mm_min_ps(bound, x);
#elif defined(INGOT_NEON)
    if constexpr (lanes == 4) return vminq_f32(bound, x);
#endif
    return simd::select(x > bound, bound, x);
  }

  /// The larger, or NaN where either is.
  static Batch maximum(Batch a, Batch b) {
#if defined(INGOT_NEON)
    if constexpr (lanes == 4) return at_least(a, b);
#endif
    return simd::select(simd::isnan(b), b, at_least(a, b));
  }
  /// The smaller, or NaN where either is.
  static Batch minimum(Batch a, Batch b) { return simd::select(simd::isnan(b), b, at_most(a, b)); }

  /// 0, 1, 2 and so on.
  INGOT_HIDDEN static Batch lane_numbers() {
    static constexpr float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load(numbers);
  }

  /// Folds the lanes into one value, in pairs.
  static float reduce(Batch value, auto combine) {
    float values[lanes];
    store(values, value);
    INGOT_UNROLL for (int half = lanes / 2; half > 0; half /= 2) {
      INGOT_UNROLL for (int i = 0; i < half; ++i) values[i] = combine(values[i], values[i + half]);
    }
    return values[0];
  }

 private:
#if defined(__AVX__)
  static __m256i first_of_eight(int count) {
    return _mm256_castps_si256(
        _mm256_cmp_ps(_mm256_setr_ps(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_ps(static_cast<float>(count)), _CMP_LT_OQ));
  }
#endif
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
