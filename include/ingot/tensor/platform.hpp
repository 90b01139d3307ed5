// What the target offers: which vector instructions, and whether an operating system. It is valid C++17.
#pragma once

// INGOT_PORTABLE takes the portable kernels on any target, so that a build machine can pack weights for them.
#if defined(INGOT_PORTABLE) && (defined(__SSE3__) || defined(__ARM_FEATURE_DOTPROD))
#error "INGOT_PORTABLE needs the target's baseline, with no -march"
#elif defined(INGOT_PORTABLE)
#elif defined(__SSE2__)
#define INGOT_X86 1
#elif defined(__aarch64__) && defined(__ARM_NEON)
#define INGOT_NEON 1
#else
#define INGOT_PORTABLE 1
#endif

// Without it there are no threads, streams or files.
#if __STDC_HOSTED__ && (defined(__unix__) || defined(__APPLE__) || defined(_WIN32))
#define INGOT_HOSTED 1
#endif

// Eigen includes streams, and only `matrix()` on a view needs it.
#if defined(INGOT_HOSTED) && !defined(INGOT_KERNELS_ONLY) && !defined(INGOT_NO_EIGEN)
#define INGOT_EIGEN 1
#endif
