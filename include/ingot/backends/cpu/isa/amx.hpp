// Intel's AMX, whose `tdpbf16ps` and `tdpbusd` multiply matrices of 16 rows by 64 bytes.
#pragma once

#include "ingot/backends/cpu/isa/instruction.hpp"

#if defined(__x86_64__)
#include <cstddef>
#include <cstdint>

#if defined(__linux__)
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Linux lends the tile registers only to a process that has asked. It refuses without AMX, or where a signal stack is
/// too small to hold them.
INGOT_HIDDEN inline bool may_use_amx() {
#if defined(__linux__)
  constexpr int request_permission = 0x1023;
  constexpr int tile_data = 18;
  static const bool granted = syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
  return granted;
#else
  return false;
#endif
}

/// `Dot` is the vector instruction with the same operands. One AMX instruction is 16 of its steps on 16 rows, with the
/// same layout of B, so it can stand in where the system refuses AMX.
///
/// Tile registers 0 to 3 hold 2×2 blocks of sums, 4 and 5 hold A, and 6 and 7 hold B.
template <class Dot>
struct Amx {
  using Vector = Dot;
  using Arch = typename Dot::Arch;
  using A = typename Dot::A;
  using B = typename Dot::B;
  using Sum = typename Dot::Sum;

  static constexpr const char* name = Dot::info.is_integer() ? "amx-int8" : "amx-bf16";
  INGOT_HIDDEN static constexpr Instruction info{.a = Dot::info.a,
                                                 .b = Dot::info.b,
                                                 .m = 16,
                                                 .n = 16,
                                                 .k = 16 * Dot::info.k,
                                                 .interleave = Dot::info.k,
                                                 .tenths = 160,
                                                 .max_vectors = 2};

  static bool is_usable() { return may_use_amx(); }

  /// Shapes the calling thread's tile registers for its lifetime. Other libraries shape them too, so it is not kept.
  class Scope {
   public:
    Scope() {
      if (is_usable()) asm volatile("ldtilecfg %0" : : "m"(configuration));
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      if (is_usable()) asm volatile("tilerelease");
    }
  };

  /// A thread's first use of a tile traps into the kernel, which then makes room to save them.
  static void warm_up() {
    const Scope scope;
    if (is_usable()) zero();
  }

  static void zero() { asm volatile("tilezero %tmm0\n\ttilezero %tmm1\n\ttilezero %tmm2\n\ttilezero %tmm3"); }

  /// One step on `Blocks` blocks of 16 rows, which lie `stride` bytes apart, and `Vectors` of 16 columns. `keeps_a`
  /// says that these rows are soon read again.
  template <int Blocks, int Vectors>
  [[gnu::always_inline]] static void step(const A* a, std::ptrdiff_t stride, const B* b, bool keeps_a) {
    load<4>(a, stride, keeps_a);
    load<6>(b, row_bytes);
    multiply<0, 4, 6>();
    if constexpr (Vectors > 1) {
      load<7>(b + info.k * info.n, row_bytes);
      multiply<1, 4, 7>();
    }
    if constexpr (Blocks > 1) {
      load<5>(a + info.m * stride / std::ptrdiff_t{sizeof(A)}, stride, keeps_a);
      multiply<2, 5, 6>();
      if constexpr (Vectors > 1) multiply<3, 5, 7>();
    }
  }

  template <int Blocks, int Vectors>
  [[gnu::always_inline]] static void spill(Sum (*sums)[2]) {
    store<0>(&sums[0][0]);
    if constexpr (Vectors > 1) store<1>(&sums[0][1]);
    if constexpr (Blocks > 1) store<2>(&sums[info.m][0]);
    if constexpr (Blocks > 1 && Vectors > 1) store<3>(&sums[info.m][1]);
  }

 private:
  static constexpr std::ptrdiff_t row_bytes = 64;

  struct alignas(64) Configuration {
    std::uint8_t palette = 1;
    std::uint8_t reserved[15] = {};
    std::uint16_t bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
    std::uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
  };
  INGOT_HIDDEN static constexpr Configuration configuration = {};

  /// With the hint that the lines are not needed again soon, loads from the second-level cache are a sixth faster.
  template <int Register>
  [[gnu::always_inline]] static void load(const void* from, std::ptrdiff_t stride, bool keeps = false) {
    if (keeps) {
      asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(Register) : "memory");
    } else {
      asm volatile("tileloaddt1 (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(Register) : "memory");
    }
  }

  template <int Register>
  [[gnu::always_inline]] static void store(Sum* to) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(to), "r"(2 * sizeof(Sum)), "i"(Register) : "memory");
  }

  template <int Sums, int Left, int Right>
  [[gnu::always_inline]] static void multiply() {
    if constexpr (info.is_integer()) {
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sums), "i"(Left), "i"(Right));
    } else {
      asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sums), "i"(Left), "i"(Right));
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
#endif
