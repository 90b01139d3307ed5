// The most that one core does with each multiply instruction of the CPU back end.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <random>
#include <string_view>

#include "ingot/backends/cpu/cpu.hpp"

namespace bench {

double seconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Operations a second, over about a tenth of a millisecond. Operands are random, as zeros draw less power.
template <class I>
[[gnu::noinline, gnu::flatten]] double peak_of() {
  namespace cpu = ingot::detail::cpu;
  constexpr cpu::Instruction info = I::info;
  alignas(64) static std::uint16_t bits[1024];
  std::ranges::generate(bits, [random = std::minstd_rand()]() mutable { return 0x3C00U | (random() & 0x81FFU); });
  const auto* a = reinterpret_cast<const typename I::A*>(bits);
  const auto* b = reinterpret_cast<const typename I::B*>(bits);
  constexpr int chains = info.is_matrix() ? 4 : info.registers > 16 ? 16 : 12;
  constexpr int steps = info.is_matrix() ? 4000 : 40000;
  double seconds = 0;
  if constexpr (info.is_matrix()) {
    if (!I::is_usable()) return 0;
    const typename I::Scope registers;
    I::zero();
    seconds = seconds_of([&] {
      for (int step = 0; step < steps; ++step) I::template step<2, 2>(a, 64, b, true);
    });
  } else {
    typename I::Sum sums[chains * info.m];
    INGOT_UNROLL for (int i = 0; i < chains * info.m; ++i)
        std::memcpy(static_cast<void*>(sums + i), bits + i, sizeof sums[i]);
    seconds = seconds_of([&] {
      const auto weights = I::load_b(b);
      for (int step = 0; step < steps; ++step) {
        if constexpr (info.m == 2) {
          INGOT_UNROLL for (int i = 0; i < chains; ++i)
              I::multiply(sums[2 * i], sums[2 * i + 1], I::load_a(a, a), weights);
        } else {
          const auto value = I::load_a(a + step % 2 * info.k);
          INGOT_UNROLL for (auto& sum : sums) I::multiply(sum, value, weights);
        }
      }
    });
    INGOT_UNROLL for (int i = 1; i < chains * info.m; ++i) sums[0] = cpu::add_sums<I>(sums[0], sums[i]);
    auto total = sums[0];
    benchmark::DoNotOptimize(total);
  }
  return 2.0 * chains * steps * info.m * info.n * info.k / seconds;
}

/// The peak of the instruction that a plan names. A kernel that names none multiplies in f32.
template <class... Is>
double peak_named(std::string_view name, ingot::detail::cpu::InstructionList<Is...> /*list*/) {
  double peak = 0;
  ((peak = (name.empty() ? "fma" : name) == Is::name ? peak_of<Is>() : peak), ...);
  return peak;
}

inline double measure_peak(std::string_view instruction = "") {
  return peak_named(instruction, ingot::detail::cpu::InstructionsOf<ingot::DefaultArch, ingot::Precision::bf16>{});
}

}  // namespace bench
