// Refuses compiler flags that give up IEEE 754 arithmetic.
//
// Kernels pass NaN and infinity on, round by adding and taking away a constant, and promise equal integers on every
// back end. So every flag that lets the compiler change a result is refused, whichever formula it would harm. Fusing a
// multiply with an add is allowed.
#pragma once

#include <bit>
#include <cstdint>

#include "ingot/tensor/abi.hpp"

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || \
    defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__)
#error "Ingot is wrong under -ffast-math and its parts: add -fno-fast-math, or use the ARCH of ingot_add_model"
#elif defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
// Clang has no macro for most parts, but under those that rewrite formulas it rejects this pragma, and shows its line.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma float_control(except, on, push)  // Ingot is wrong under -ffast-math and its parts: add -fno-fast-math
#pragma float_control(pop)
#pragma clang diagnostic pop
#endif

// 16 and 32 widen nothing but halves.
#if defined(__FLT_EVAL_METHOD__) && __FLT_EVAL_METHOD__ != 0 && __FLT_EVAL_METHOD__ != 16 && __FLT_EVAL_METHOD__ != 32
#error "Ingot is wrong where floats are evaluated in a wider type: on x86, compile with -msse2 -mfpmath=sse"
#endif

static_assert(sizeof(1.0) == sizeof(double), "Ingot is wrong under -fsingle-precision-constant");

namespace ingot::inline INGOT_ABI::detail {

/// Null, or what is wrong with this source's arithmetic. It finds what the preprocessor cannot: Clang's
/// `-fno-honor-nans` and `-fno-honor-infinities`, a `#pragma GCC optimize`, and Clang's other flags on other targets.
inline const char* float_model_refusal() {
  const volatile std::uint32_t bits[] = {0x7fc00000, 0x7f800000, 0x3fa00000};
  const auto nan = std::bit_cast<float>(+bits[0]);
  const auto infinity = std::bit_cast<float>(+bits[1]);
  const auto one_and_a_quarter = std::bit_cast<float>(+bits[2]);
  const float shifted = one_and_a_quarter + 0x1p23F;
  if (__builtin_isnan(nan) != 0 && __builtin_isinf(infinity) != 0 && shifted - 0x1p23F != one_and_a_quarter) {
    return nullptr;
  }
  return "Ingot is wrong under -ffast-math and its parts: compile this source with -fno-fast-math";
}

}  // namespace ingot::inline INGOT_ABI::detail
