// The vector of f32 and its functions: xsimd's on x86 and AArch64, and portable ones on any other target.
#pragma once

#include <type_traits>

#include "ingot/tensor/abi.hpp"

#if defined(INGOT_PORTABLE)
#include "ingot/backends/cpu/isa/portable_batch.hpp"
#else
// GCC 12 warns of the vectors that its own AVX-512 intrinsics leave undefined, wherever xsimd inlines one.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop
#endif

namespace ingot::inline INGOT_ABI {

/// The best instruction set that the compiler's flags allow.
#if defined(INGOT_PORTABLE)
using DefaultArch = Portable<>;
#else
using DefaultArch = xsimd::default_arch;
#endif

namespace detail::cpu {

#if defined(INGOT_PORTABLE)
template <class Arch>
using BatchOf = simd::PortableBatch<Arch>;
template <class Arch, int Lanes>
using NarrowerArch = Portable<Lanes>;
#else
namespace simd = xsimd;
template <class Arch>
using BatchOf = xsimd::batch<float, Arch>;
/// The instruction set whose vectors have so many f32, which are no more than those of `Arch` have.
template <class Arch, int Lanes>
using NarrowerArch =
    std::conditional_t<BatchOf<Arch>::size == Lanes, Arch, std::conditional_t<Lanes == 8, xsimd::avx2, xsimd::sse2> >;
#endif

}  // namespace detail::cpu
}  // namespace ingot::inline INGOT_ABI
