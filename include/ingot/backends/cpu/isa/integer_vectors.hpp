// The compilers' own vector types, on which the integer kernels do their plain arithmetic.
#pragma once

#include <cstdint>
#include <cstring>

#include "ingot/backends/cpu/isa/barriers.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

template <int Width>
struct Vectors {
  using Bytes [[gnu::vector_size(Width)]] = std::uint8_t;
  using Shorts [[gnu::vector_size(Width)]] = std::int16_t;
  using Halves [[gnu::vector_size(Width)]] = std::uint16_t;  ///< The bits of bf16 and f16.
  // A type that is wider than the vector goes unused, and only has to be valid.
  using Ints[[gnu::vector_size(Width < 4 ? 4 : Width)]] = std::int32_t;
  using Words[[gnu::vector_size(Width < 4 ? 4 : Width)]] = std::uint32_t;  ///< For sums, which may wrap.
  using Longs[[gnu::vector_size(Width < 8 ? 8 : Width)]] = std::uint64_t;
  using Floats[[gnu::vector_size(Width < 4 ? 4 : Width)]] = float;
  using Doubles[[gnu::vector_size(Width < 8 ? 8 : Width)]] = double;
};

/// The same bits as another type. Unlike `std::bit_cast` it is no call in an unoptimised build.
template <class To, class From>
[[gnu::always_inline]] inline To as(From value) {
  return __builtin_bit_cast(To, value);
}

template <class T>
[[gnu::always_inline]] inline T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
[[gnu::always_inline]] inline void store(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

#if defined(INGOT_NEON)
/// Four bytes in the first lane. As it is `volatile`, such loads are not gathered ahead of their use, which would
/// spill.
template <class Vector>
[[gnu::always_inline]] inline Vector load_first_word(const void* from) {
  Vector value;
  asm volatile("ldr %s0, %1" : "=w"(value) : "m"(*static_cast<const char(*)[4]>(from)));
  return value;
}
#endif

/// Copies fewer than `2 * Run` bytes, or none for a negative count, in two moves that overlap.
template <int Run>
[[gnu::always_inline]] inline void copy_few(std::uint8_t* to, const std::uint8_t* from, int count) {
  if (count >= Run) {
    const auto rest = static_cast<unsigned>(count) % Run;
    std::memcpy(to, from, Run);
    std::memcpy(to + rest, from + rest, Run);
  } else if constexpr (Run > 1) {
    copy_few<Run / 2>(to, from, count);
  }
}

/// The same for less than the widest vector, where it is not worth its code.
[[gnu::noinline]] inline void copy_rest(std::uint8_t* to, const std::uint8_t* from, int count) {
  copy_few<32>(to, from, count);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
