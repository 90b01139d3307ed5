// Keeps the compiler from rearranging an inner loop. None of these makes an instruction.
#pragma once

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Makes a loop step this variable itself. GCC would derive it from others, and multiply after the loop to find its
/// end.
[[gnu::always_inline]] inline void keep_counting(auto& variable) { asm("" : "+r"(variable)); }

/// A bound or an address that the compiler may neither reason about nor hoist. Where GCC sees that a loop runs at least
/// once, it keeps two copies of each sum that an `asm` writes, and spills them. It also spills addresses that it
/// derives, and constants that it loads ahead of a loop.
template <class T>
[[gnu::always_inline]] inline T opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// Keeps each load on its side. On Arm a tile has no register to spare for one that a compiler would move ahead.
[[gnu::always_inline]] inline void hold_loads() {
#if defined(INGOT_NEON)
  asm volatile("" ::: "memory");
#endif
}

/// The same vector, loaded once into a register and not again by each instruction that reads it. A product so kept
/// is not contracted into a later sum.
template <class Vector>
[[gnu::always_inline]] inline Vector in_register(Vector value) {
#if defined(INGOT_X86)
  asm("" : "+v"(value));
#elif defined(INGOT_NEON)
  asm("" : "+w"(value));
#else
  if constexpr (sizeof value == 4) {
    auto word = __builtin_bit_cast(unsigned, value);
    asm("" : "+r"(word));
    value = __builtin_bit_cast(Vector, word);
  } else {
    asm("" : "+m"(value));
  }
#endif
  return value;
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
