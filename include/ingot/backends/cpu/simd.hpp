// What the kernels need of an instruction set. The only raw intrinsics are here, for what xsimd lacks.
#pragma once

#include <xsimd/xsimd.hpp>

/// Unrolls a loop of a few constant trips completely, which keeps arrays of vectors in registers.
#define INGOT_UNROLL _Pragma("GCC unroll 32")

namespace ingot::detail::cpu {

/// An instruction set as the cost models see it.
struct Machine {
  int lanes = 4;
  int registers = 16;  ///< Those free for a tile: without FMA, one goes to the product.

  constexpr bool operator==(const Machine&) const = default;
};

template <class Arch>
struct Simd {
  using Batch = xsimd::batch<float, Arch>;
  static constexpr int lanes = static_cast<int>(Batch::size);

#if defined(__aarch64__)
  static constexpr Machine machine{lanes, 32};
#elif defined(__FMA__) || defined(__AVX512F__)
  static constexpr Machine machine{lanes, lanes == 16 ? 32 : 16};
#else
  static constexpr Machine machine{lanes, 15};
#endif

  static Batch load(const float* from) { return Batch::load_unaligned(from); }
  static void store(float* to, Batch value) { value.store_unaligned(to); }

  /// Reads at most `count` values, which may be none, and zeroes the other lanes.
  [[gnu::always_inline]] static Batch load(const float* from, int count) {
    if (count >= lanes) return load(from);
    if (count <= 0) return Batch(0.F);
#if defined(__AVX512F__)
    if constexpr (lanes == 16) return _mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << count) - 1), from);
#endif
#if defined(__AVX__)
    if constexpr (lanes == 8) return _mm256_maskload_ps(from, first_of_eight(count));
#endif
    float values[lanes] = {};
    INGOT_UNROLL for (int i = 0; i < lanes - 1; ++i) values[i] = i < count ? from[i] : 0.F;
    return load(values);
  }

  /// Writes at most `count` values, which may be none.
  [[gnu::always_inline]] static void store(float* to, Batch value, int count) {
    if (count >= lanes) return store(to, value);
    if (count <= 0) return;
#if defined(__AVX512F__)
    if constexpr (lanes == 16) return _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1U << count) - 1), value);
#endif
    // AVX's masked store takes dozens of cycles on AMD's cores, so the others go through the stack.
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
#elif defined(__aarch64__)
    if constexpr (lanes == 4) return vfmaq_f32(c, a, b);
#endif
    return a * b + c;
  }

  /// `a / b`, correctly rounded. On NEON xsimd 8 only estimates it, and the square root too.
  static Batch divide(Batch a, Batch b) {
#if defined(__aarch64__)
    if constexpr (lanes == 4) return vdivq_f32(a, b);
#endif
    return a / b;
  }

  static Batch square_root(Batch x) {
#if defined(__aarch64__)
    if constexpr (lanes == 4) return vsqrtq_f32(x);
#endif
    return xsimd::sqrt(x);
  }

  /// The same value, which the compiler must have in a register at this point. Left alone, GCC reorders an unrolled
  /// tile until it runs out of registers, and then loads the weights again for each row.
  static Batch pinned(Batch value) {
    typename Batch::register_type raw = value;
#if defined(__SSE2__)
    asm volatile("" : "+v"(raw));
#elif defined(__aarch64__)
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
#if defined(__SSE2__)
    if constexpr (lanes == 4) return _mm_max_ps(bound, x);
#elif defined(__aarch64__)
    if constexpr (lanes == 4) return vmaxq_f32(bound, x);
#endif
    return xsimd::select(x < bound, bound, x);
  }

  /// `min(x, bound)`, which is NaN where `x` is.
  static Batch at_most(Batch x, Batch bound) {
#if defined(__AVX512F__)
    if constexpr (lanes == 16) return _mm512_maskz_min_ps(0xFFFF, bound, x);
#endif
#if defined(__AVX__)
    if constexpr (lanes == 8) return _mm256_min_ps(bound, x);
#endif
#if defined(__SSE2__)
    if constexpr (lanes == 4) return _mm_min_ps(bound, x);
#elif defined(__aarch64__)
    if constexpr (lanes == 4) return vminq_f32(bound, x);
#endif
    return xsimd::select(x > bound, bound, x);
  }

  /// The larger, or NaN where either is.
  static Batch maximum(Batch a, Batch b) { return xsimd::select(xsimd::isnan(b), b, at_least(a, b)); }
  /// The smaller, or NaN where either is.
  static Batch minimum(Batch a, Batch b) { return xsimd::select(xsimd::isnan(b), b, at_most(a, b)); }

  /// 0, 1, 2 and so on.
  static Batch lane_numbers() {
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

}  // namespace ingot::detail::cpu
