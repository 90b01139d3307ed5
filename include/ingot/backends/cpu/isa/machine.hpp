// A core as the cost models see it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/isa/instruction.hpp"
#include "ingot/backends/cpu/options.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

struct Machine {
  int lanes = 4;  ///< The f32 in a vector.
  int registers = 16;
  CpuOptions options = {};  ///< With the cache sizes filled in.
  int instruction_count = 0;
  /// Of each kind of operand, the plainest stands first: f32's, and then the integer instruction on vectors.
  Instruction instructions[8] = {};

  constexpr const Instruction& fma() const { return instructions[0]; }
  constexpr const Instruction& integer_dot() const { return instructions[1]; }

  /// The instruction that widens weights of this type, or null.
  constexpr const Instruction* widening(ElementType type) const {
    for (int i = 0; i < instruction_count; ++i) {
      if (instructions[i].widens() && instructions[i].b == type) return &instructions[i];
    }
    return nullptr;
  }

  /// The bytes that a block may keep in the second-level cache. The rest is for what streams by.
  constexpr int block_bytes() const { return options.caches.second / 2; }
  constexpr bool exceeds_cache(std::int64_t bytes) const { return !options.saves_memory && bytes > block_bytes(); }

  /// What one core reads from main memory in a cycle. Those that have bf16 are recent, and twice as fast at it.
  constexpr int memory_bytes_per_cycle() const {
    return instructions[instruction_count - 1].a == ElementType::bf16 ? 8 : 4;
  }

  /// The cycles of a layer with the wait for its weights. In a network of any size they come from main memory on each
  /// run, and prefetching hides half of the wait.
  constexpr std::int64_t with_weights(std::int64_t cycles, std::size_t bytes) const {
    const auto fetching = static_cast<std::int64_t>(bytes) / memory_bytes_per_cycle();
    return std::max(cycles, fetching) + std::min(cycles, fetching) / 2;
  }

  /// The instruction for integers or for reals that takes the fewest `cycles(instruction)`, which is negative for one
  /// that cannot be used. A later one must gain a tenth, since it rounds more or the estimate may be off by that.
  constexpr Instruction fastest(bool integers, const auto& cycles) const {
    const Instruction* best = &instructions[integers ? 1 : 0];
    std::int64_t least = -1;
    for (int i = 2; i < instruction_count; ++i) {
      if (instructions[i].is_integer() != integers || instructions[i].widens()) continue;
      if (instructions[i].pairs && !options.winograd) continue;
      if (least < 0) least = cycles(*best);
      const std::int64_t own = cycles(instructions[i]);
      if (own < 0 || own > least - least / 10) continue;
      best = &instructions[i];
      least = own;
    }
    return *best;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
