// Says so when a program was compiled for instructions that the CPU lacks.
#pragma once

#include <cstdio>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail {

// The answer depends on the flags of one source, so each has its own copy of these functions. They must not use the
// instructions that they look for.
#if defined(__x86_64__) && defined(__GNUC__)

// A feature's macro turns into "1" where the compiler may use it.
#define INGOT_SPELL(macro) #macro
#define INGOT_FIND_MISSING(macro, feature) \
  if (sizeof(INGOT_SPELL(macro)) == 2 && !__builtin_cpu_supports(feature)) return feature

/// An instruction set that this source was compiled for and the CPU lacks, or null.
[[gnu::target("no-sse3,no-bmi,no-bmi2"), gnu::noinline, maybe_unused]] static const char* missing_instructions() {
  __builtin_cpu_init();  // This may run before main.
  INGOT_FIND_MISSING(__AVX512F__, "avx512f");
  INGOT_FIND_MISSING(__AVX512BW__, "avx512bw");
  INGOT_FIND_MISSING(__AVX512DQ__, "avx512dq");
  INGOT_FIND_MISSING(__AVX512VL__, "avx512vl");
  INGOT_FIND_MISSING(__AVX512VNNI__, "avx512vnni");
  INGOT_FIND_MISSING(__AVX512VBMI__, "avx512vbmi");
  INGOT_FIND_MISSING(__AVX512VBMI2__, "avx512vbmi2");
  INGOT_FIND_MISSING(__AVX2__, "avx2");
  INGOT_FIND_MISSING(__AVXVNNI__, "avxvnni");
  INGOT_FIND_MISSING(__AVX__, "avx");
  INGOT_FIND_MISSING(__FMA__, "fma");
  INGOT_FIND_MISSING(__F16C__, "f16c");
  INGOT_FIND_MISSING(__BMI2__, "bmi2");
  INGOT_FIND_MISSING(__BMI__, "bmi");
  INGOT_FIND_MISSING(__LZCNT__, "lzcnt");
  INGOT_FIND_MISSING(__MOVBE__, "movbe");
  INGOT_FIND_MISSING(__SSE4_2__, "sse4.2");
  INGOT_FIND_MISSING(__SSE4_1__, "sse4.1");
  INGOT_FIND_MISSING(__SSSE3__, "ssse3");
  return nullptr;
}

#undef INGOT_FIND_MISSING
#undef INGOT_SPELL

#if !defined(INGOT_NO_CPU_WARNING)
inline bool warned_of_cpu = false;

/// The compiler may put such an instruction anywhere, so a check at construction could come too late. This only warns,
/// as the program may never call the code that needs it.
[[gnu::target("no-sse3,no-bmi,no-bmi2"), gnu::constructor(101)]] static void warn_of_missing_instructions() {
  const char* missing = missing_instructions();
  if (missing == nullptr || warned_of_cpu) return;
  warned_of_cpu = true;
  std::fputs("ingot: this program was compiled for ", stderr);
  std::fputs(missing, stderr);
  std::fputs(", which this CPU lacks\n", stderr);
}
#endif

#else

[[maybe_unused]] static const char* missing_instructions() { return nullptr; }

#endif

}  // namespace ingot::inline INGOT_ABI::detail
