// Names Ingot's symbols so that no linker or loader can take one build's code for another's. It is valid C++17.
//
// Of equally named inline functions a linker keeps any one, although one source may have been compiled for AVX-512 and
// another for SSE2. So Ingot stands in the inline namespace INGOT_ABI, whose name holds the version and a bit for each
// instruction set that the compiler may use. The few types that such sources pass to each other stand directly in
// `ingot`, and their member functions carry the name as an ABI tag.
#pragma once

#include "ingot/tensor/platform.hpp"
#include "ingot/tensor/version.hpp"

#define INGOT_PASTE_TOKENS(a, b, c, d) a##b##c##d
#define INGOT_PASTE(a, b, c, d) INGOT_PASTE_TOKENS(a, b, c, d)

/// 1 if a feature's macro is defined as 1, and otherwise 0. Only then does the paste give a macro, and so a comma.
#define INGOT_HAS(feature) INGOT_SECOND(INGOT_PASTE(INGOT_COMMA_IF_, feature, , ) 1, 0, )
#define INGOT_COMMA_IF_1 ,
#define INGOT_SECOND(...) INGOT_SECOND_OF(__VA_ARGS__)
#define INGOT_SECOND_OF(first, second, ...) second

/// Three features as an octal digit.
#define INGOT_DIGIT(a, b, c) INGOT_PASTE(INGOT_OCTAL_, INGOT_HAS(a), INGOT_HAS(b), INGOT_HAS(c))
#define INGOT_OCTAL_000 0
#define INGOT_OCTAL_001 1
#define INGOT_OCTAL_010 2
#define INGOT_OCTAL_011 3
#define INGOT_OCTAL_100 4
#define INGOT_OCTAL_101 5
#define INGOT_OCTAL_110 6
#define INGOT_OCTAL_111 7

#if defined(INGOT_PORTABLE)
#define INGOT_FEATURES INGOT_PASTE(portable_, INGOT_HAS(__ARM_FEATURE_SIMD32), , )
#elif defined(__x86_64__) || defined(__i386__)
#define INGOT_FEATURES                                                                                                 \
  INGOT_PASTE(                                                                                                         \
      INGOT_PASTE(INGOT_DIGIT(__SSE3__, __SSSE3__, __SSE4_1__), INGOT_DIGIT(__SSE4_2__, __POPCNT__, __AVX__),          \
                  INGOT_DIGIT(__AVX2__, __FMA__, __F16C__), INGOT_DIGIT(__BMI__, __BMI2__, __LZCNT__)),                \
      INGOT_PASTE(INGOT_DIGIT(__MOVBE__, __AVXVNNI__, __GFNI__), INGOT_DIGIT(__AVX512F__, __AVX512BW__, __AVX512DQ__), \
                  INGOT_DIGIT(__AVX512VL__, __AVX512CD__, __AVX512VNNI__),                                             \
                  INGOT_DIGIT(__AVX512BF16__, __AVX512FP16__, __AVX512IFMA__)),                                        \
      INGOT_PASTE(INGOT_DIGIT(__AVX512VBMI__, __AVX512VBMI2__, __AVX512BITALG__),                                      \
                  INGOT_DIGIT(__AVX512VPOPCNTDQ__, __AVXVNNIINT8__, __APX_F__),                                        \
                  INGOT_DIGIT(__SSE4A__, __FMA4__, __XOP__),                                                           \
                  INGOT_DIGIT(INGOT_AMX_TILE, INGOT_AMX_INT8, INGOT_AMX_BF16)), )
// Older releases of Clang spell these without the second underscore.
#if defined(__AMX_TILE__) || defined(__AMXTILE__)
#define INGOT_AMX_TILE 1
#endif
#if defined(__AMX_INT8__) || defined(__AMXINT8__)
#define INGOT_AMX_INT8 1
#endif
#if defined(__AMX_BF16__) || defined(__AMXBF16__)
#define INGOT_AMX_BF16 1
#endif
#else
#define INGOT_FEATURES                                                                                                 \
  INGOT_PASTE(                                                                                                         \
      INGOT_DIGIT(__ARM_NEON, __ARM_FEATURE_DOTPROD, __ARM_FEATURE_MATMUL_INT8),                                       \
      INGOT_DIGIT(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC, __ARM_FEATURE_FP16_VECTOR_ARITHMETIC, __ARM_FEATURE_FP16_FML), \
      INGOT_DIGIT(__ARM_FEATURE_ATOMICS, __ARM_FEATURE_QRDMX, __ARM_FEATURE_COMPLEX),                                  \
      INGOT_DIGIT(__ARM_FEATURE_SVE, __ARM_FEATURE_SVE2, __ARM_FEATURE_SHA3))
#endif

#define INGOT_RELEASE \
  INGOT_PASTE(INGOT_PASTE(v, INGOT_VERSION_MAJOR, _, INGOT_VERSION_MINOR), _, INGOT_VERSION_PATCH, _)

/// Such as `v0_1_0_777740000000`.
#if defined(INGOT_KERNELS_ONLY)  // See `fail`.
#define INGOT_ABI INGOT_PASTE(INGOT_RELEASE, INGOT_FEATURES, _kernels, )
#else
#define INGOT_ABI INGOT_PASTE(INGOT_RELEASE, INGOT_FEATURES, , )
#endif

/// For a member function of a type that stands outside INGOT_ABI, unless a parameter's type stands inside.
#define INGOT_ABI_TAG [[gnu::abi_tag(INGOT_QUOTE(INGOT_ABI))]]

#if defined(__ELF__)
/// Keeps a symbol inside its shared library. GCC makes any other inline variable one for the whole process, even across
/// plug-ins that were opened with RTLD_LOCAL.
#define INGOT_HIDDEN [[gnu::visibility("hidden")]]
/// For a class whose code depends on a model: each shared library uses its own, whatever the models are named. A hidden
/// class would do that too, but GCC then warns of every user's class that holds one.
#define INGOT_PROTECTED [[gnu::visibility("protected")]]
#else
#define INGOT_HIDDEN
#define INGOT_PROTECTED
#endif

namespace ingot {
inline namespace INGOT_ABI {}
}  // namespace ingot
