// Says so when a program was compiled for instructions that the CPU lacks.
#pragma once

#include "ingot/tensor/abi.hpp"

#if defined(INGOT_HOSTED)
#include <cstdio>
#endif

#if defined(__x86_64__) && defined(__GNUC__)
/// For a function that any CPU of the architecture must be able to run, whatever its source was compiled for. It may
/// call only others of its kind and the C library.
#define INGOT_ANY_CPU [[gnu::target("no-sse3,no-popcnt,no-lzcnt,no-movbe,no-bmi,no-bmi2"), gnu::noinline]]
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

#define INGOT_ANY_CPU [[gnu::target("arch=armv8-a"), gnu::noinline]]
#else
#define INGOT_ANY_CPU
#endif

namespace ingot::inline INGOT_ABI::detail {

#if defined(__x86_64__) && defined(__GNUC__)

/// The words of CPUID that list features, by leaf and register, and the register files that the system saves.
/// `__builtin_cpu_supports` would not do: GCC 12's finds no feature on a CPU that is not Intel's or AMD's.
struct CpuFeatures {
  unsigned basic_c;       ///< Leaf 1.
  unsigned structured_b;  ///< Leaf 7.
  unsigned structured_c;
  unsigned structured_d;
  unsigned second_structured_a;  ///< Leaf 7, subleaf 1.
  unsigned second_structured_d;
  unsigned extended_c;  ///< Leaf 0x80000001.
  unsigned saved;       ///< XCR0.
};

struct CpuidWords {
  unsigned a, b, c, d;
};

/// The macro `__cpuid` of <cpuid.h> would break Windows' <intrin.h>, which has a function of that name.
INGOT_ANY_CPU inline CpuidWords read_cpuid(unsigned leaf, unsigned subleaf) {
  CpuidWords words{};
  __asm__ volatile("cpuid" : "=a"(words.a), "=b"(words.b), "=c"(words.c), "=d"(words.d) : "a"(leaf), "c"(subleaf));
  return words;
}

/// Fills in what the CPU reports, and leaves the rest.
INGOT_ANY_CPU inline void read_cpu_features(CpuFeatures& cpu) {
  cpu.basic_c = read_cpuid(1, 0).c;
  if (read_cpuid(0, 0).a >= 7) {
    const CpuidWords structured = read_cpuid(7, 0);
    cpu.structured_b = structured.b;
    cpu.structured_c = structured.c;
    cpu.structured_d = structured.d;
    if (structured.a >= 1) {
      const CpuidWords second = read_cpuid(7, 1);
      cpu.second_structured_a = second.a;
      cpu.second_structured_d = second.d;
    }
  }
  cpu.extended_c = read_cpuid(0x80000001, 0).c;  // Every x86-64 CPU has this leaf.
  constexpr unsigned has_xgetbv = 1U << 27;
  if ((cpu.basic_c & has_xgetbv) != 0) __asm__ volatile("xgetbv" : "=a"(cpu.saved) : "c"(0) : "rdx");
}

#define INGOT_REQUIRE(macro, name, word, bit, registers)                                           \
  if (INGOT_HAS(macro) != 0 && ((cpu.word >> (bit) & 1U) == 0 || (~cpu.saved & (registers)) != 0)) \
  return name ", which this CPU lacks"

/// Null if the CPU can run this source. Otherwise the end of a sentence that starts "... was compiled for ".
INGOT_ANY_CPU inline const char* cpu_refusal() {
  // The bits of XCR0 that each register file needs.
  constexpr unsigned none = 0;
  constexpr unsigned ymm = 0x6;
#if defined(__APPLE__)
  constexpr unsigned zmm = ymm;  // macOS sets the other bits only at a thread's first use.
#else
  constexpr unsigned zmm = 0xe6;
#endif
  constexpr unsigned tiles = 0x60000;
  CpuFeatures cpu{};
  read_cpu_features(cpu);
  INGOT_REQUIRE(__AVX512F__, "avx512f", structured_b, 16, zmm);
  INGOT_REQUIRE(__AVX512DQ__, "avx512dq", structured_b, 17, zmm);
  INGOT_REQUIRE(__AVX512IFMA__, "avx512ifma", structured_b, 21, zmm);
  INGOT_REQUIRE(__AVX512CD__, "avx512cd", structured_b, 28, zmm);
  INGOT_REQUIRE(__AVX512BW__, "avx512bw", structured_b, 30, zmm);
  INGOT_REQUIRE(__AVX512VL__, "avx512vl", structured_b, 31, zmm);
  INGOT_REQUIRE(__AVX512VBMI__, "avx512vbmi", structured_c, 1, zmm);
  INGOT_REQUIRE(__AVX512VBMI2__, "avx512vbmi2", structured_c, 6, zmm);
  INGOT_REQUIRE(__AVX512VNNI__, "avx512vnni", structured_c, 11, zmm);
  INGOT_REQUIRE(__AVX512BITALG__, "avx512bitalg", structured_c, 12, zmm);
  INGOT_REQUIRE(__AVX512VPOPCNTDQ__, "avx512vpopcntdq", structured_c, 14, zmm);
  INGOT_REQUIRE(__AVX512BF16__, "avx512bf16", second_structured_a, 5, zmm);
  INGOT_REQUIRE(__AVX512FP16__, "avx512fp16", structured_d, 23, zmm);
  INGOT_REQUIRE(INGOT_AMX_TILE, "amx-tile", structured_d, 24, tiles);
  INGOT_REQUIRE(INGOT_AMX_INT8, "amx-int8", structured_d, 25, tiles);
  INGOT_REQUIRE(INGOT_AMX_BF16, "amx-bf16", structured_d, 22, tiles);
  INGOT_REQUIRE(__AVX2__, "avx2", structured_b, 5, ymm);
  INGOT_REQUIRE(__AVXVNNI__, "avxvnni", second_structured_a, 4, ymm);
  INGOT_REQUIRE(__AVXVNNIINT8__, "avxvnniint8", second_structured_d, 4, ymm);
  INGOT_REQUIRE(__AVX__, "avx", basic_c, 28, ymm);
  INGOT_REQUIRE(__FMA__, "fma", basic_c, 12, ymm);
  INGOT_REQUIRE(__F16C__, "f16c", basic_c, 29, ymm);
  INGOT_REQUIRE(__FMA4__, "fma4", extended_c, 16, ymm);
  INGOT_REQUIRE(__XOP__, "xop", extended_c, 11, ymm);
  INGOT_REQUIRE(__GFNI__, "gfni", structured_c, 8, none);
  INGOT_REQUIRE(__BMI2__, "bmi2", structured_b, 8, none);
  INGOT_REQUIRE(__BMI__, "bmi", structured_b, 3, none);
  INGOT_REQUIRE(__LZCNT__, "lzcnt", extended_c, 5, none);
  INGOT_REQUIRE(__MOVBE__, "movbe", basic_c, 22, none);
  INGOT_REQUIRE(__SSE4_2__, "sse4.2", basic_c, 20, none);
  INGOT_REQUIRE(__SSE4_1__, "sse4.1", basic_c, 19, none);
  INGOT_REQUIRE(__POPCNT__, "popcnt", basic_c, 23, none);
  INGOT_REQUIRE(__SSSE3__, "ssse3", basic_c, 9, none);
  INGOT_REQUIRE(__SSE3__, "sse3", basic_c, 0, none);
  return nullptr;
}

#undef INGOT_REQUIRE

#elif defined(__aarch64__) && defined(__linux__)

#define INGOT_REQUIRE(macro, name, word, bit) \
  if (INGOT_HAS(macro) != 0 && (word >> (bit) & 1U) == 0) return name ", which this CPU lacks"

/// The same from the hardware capabilities that Linux gives each process.
INGOT_ANY_CPU inline const char* cpu_refusal() {
  const unsigned long first = getauxval(AT_HWCAP);
  const unsigned long second = getauxval(AT_HWCAP2);
  INGOT_REQUIRE(__ARM_FEATURE_SVE2, "sve2", second, 1);
  INGOT_REQUIRE(__ARM_FEATURE_SVE, "sve", first, 22);
  INGOT_REQUIRE(__ARM_FEATURE_MATMUL_INT8, "i8mm", second, 13);
  INGOT_REQUIRE(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC, "bf16", second, 14);
  INGOT_REQUIRE(__ARM_FEATURE_DOTPROD, "dotprod", first, 20);
  INGOT_REQUIRE(__ARM_FEATURE_FP16_FML, "fp16fml", first, 23);
  INGOT_REQUIRE(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC, "fp16", first, 10);
  INGOT_REQUIRE(__ARM_FEATURE_SHA3, "sha3", first, 17);
  INGOT_REQUIRE(__ARM_FEATURE_COMPLEX, "fcma", first, 14);
  INGOT_REQUIRE(__ARM_FEATURE_JCVT, "jscvt", first, 13);
  INGOT_REQUIRE(__ARM_FEATURE_QRDMX, "rdm", first, 12);
  INGOT_REQUIRE(__ARM_FEATURE_ATOMICS, "lse", first, 8);
  return nullptr;
}

#undef INGOT_REQUIRE

#else

inline const char* cpu_refusal() { return nullptr; }

#endif

#if defined(INGOT_HOSTED)
/// Prints the refusal, the first time that there is one. Returns whether there is.
INGOT_HIDDEN INGOT_ANY_CPU inline bool report_cpu_refusal() {
  static const char* refusal = nullptr;
  static bool asked = false;
  if (asked) return refusal != nullptr;
  asked = true;
  refusal = cpu_refusal();
  if (refusal != nullptr) {
    std::fputs("ingot: this program was compiled for ", stderr);
    std::fputs(refusal, stderr);
    std::fputs("\n", stderr);
  }
  return refusal != nullptr;
}

#if ((defined(__x86_64__) && defined(__GNUC__)) || (defined(__aarch64__) && defined(__linux__))) && \
    !defined(INGOT_NO_CPU_WARNING)
/// The compiler may put a missing instruction anywhere, so a check at construction could come too late. This only
/// warns, as the program may never call the code that needs it.
INGOT_ANY_CPU [[gnu::constructor(101)]] static void warn_of_cpu() { report_cpu_refusal(); }
#endif
#endif

}  // namespace ingot::inline INGOT_ABI::detail
