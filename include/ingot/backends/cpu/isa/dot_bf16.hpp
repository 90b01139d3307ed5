// AVX-512's `vdpbf16ps`, which adds two bf16 products to each f32 sum.
#pragma once

#include <cstring>

#include "ingot/backends/cpu/isa/instruction.hpp"
#include "ingot/backends/cpu/isa/narrow_floats.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// It doubles the rate of f32 on Zen 4 and 5. A Xeon runs it at half the rate of f32, and has AMX for the job.
template <class Architecture>
struct DotBf16 {
  using Arch = Architecture;
  using A = Bf16;
  using B = Bf16;
  using Sum = typename Simd<Arch>::Batch;

  static constexpr const char* name = "vdpbf16ps";
  INGOT_HIDDEN static constexpr Instruction info{.a = ElementType::bf16,
                                                 .b = ElementType::bf16,
                                                 .n = 16,
                                                 .k = 2,
                                                 .interleave = 2,
                                                 .registers = 32,
                                                 .every_height = true};

  [[gnu::always_inline]] static Sum load_a(const A* row) {
    float pair;
    std::memcpy(&pair, row, sizeof pair);
    return Sum(pair);
  }
  [[gnu::always_inline]] static Sum load_b(const B* weights) {
    return Simd<Arch>::pinned(Simd<Arch>::load(reinterpret_cast<const float*>(weights)));
  }
  [[gnu::always_inline]] static void multiply([[maybe_unused]] Sum& sum, [[maybe_unused]] Sum a,
                                              [[maybe_unused]] Sum b) {
#if defined(__AVX512BF16__)
    typename Sum::register_type raw = sum;
    asm volatile("vdpbf16ps %2, %1, %0" : "+v"(raw) : "v"(a.data), "v"(b.data));
    sum = raw;
#endif
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
