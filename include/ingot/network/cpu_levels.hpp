// What some levels of `ARCH` need besides their instructions. cmake/ingot-levels.cmake names one check for each level.
#pragma once

#include "ingot/network/cpu_check.hpp"

#if defined(__x86_64__) && defined(__linux__)
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace ingot::inline INGOT_ABI::detail {

#if defined(__x86_64__) && defined(__linux__)

/// Linux lets a process use the tiles only once it has asked. It declines if it is older than 5.16, or if a thread's
/// signal stack has no room for them.
INGOT_ANY_CPU inline const char* amx_refusal() {
  if (const char* refusal = cpu_refusal()) return refusal;
  constexpr long request_permission = 0x1023;
  constexpr long tile_data = 18;
  return syscall(SYS_arch_prctl, request_permission, tile_data) == 0 ? nullptr
                                                                     : "amx, which the system does not permit";
}

#else

INGOT_ANY_CPU inline const char* amx_refusal() { return "amx, which Ingot uses only on Linux"; }

#endif

#if defined(__x86_64__) && defined(__GNUC__)

/// For `avx512_bf16` where `avx512_vnni` can take its place: `vdpbf16ps` has twice the rate of f32 on AMD's cores, and
/// half of it on Intel's.
INGOT_ANY_CPU inline const char* slow_bf16_refusal() {
  if (const char* refusal = cpu_refusal()) return refusal;
  constexpr unsigned amd = 0x68747541;  // "Auth", of "AuthenticAMD".
  return read_cpuid(0, 0).b == amd ? nullptr : "avx512bf16, which is slow on this CPU";
}

#endif

}  // namespace ingot::inline INGOT_ABI::detail
