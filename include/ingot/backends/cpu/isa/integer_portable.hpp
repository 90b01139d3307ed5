// The integer operations of a core without vectors. A 32-bit register stands for one, as in Arm's DSP extension.
#pragma once

#include "ingot/backends/cpu/isa/integer_vectors.hpp"

#if defined(INGOT_PORTABLE)
#include <algorithm>
#include <cstdint>

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// See `IntegerSimd` in integer_simd.hpp for what each member means. With one lane nothing is packed in steps, so
/// `bytes_of` and `bounded` stand in for `pack`.
template <class Arch, int Wanted>
struct Native {
  static constexpr int width = 4;
  using Bytes = Vectors<width>::Bytes;
  using Shorts = Vectors<width>::Shorts;
  using Ints = Vectors<width>::Ints;
  using Words = Vectors<width>::Words;
  using Floats = Vectors<width>::Floats;

  static constexpr int tap_place(int channel, int tap) { return tap * 2 + channel; }
  static constexpr int channel_place(int channel) { return channel; }

  [[gnu::always_inline]] static void add_tap(Ints& low, Ints& high, Shorts values, Shorts weights) {
#if defined(__ARM_FEATURE_SIMD32)
    std::int32_t first = low[0];
    std::int32_t second = high[0];
    asm volatile("smlabb %0, %2, %3, %0; smlatt %1, %2, %3, %1"
                 : "+&r"(first), "+r"(second)
                 : "r"(as<std::uint32_t>(values)), "r"(as<std::uint32_t>(weights)));
    low = Ints{first};
    high = Ints{second};
#else
    low = as<Ints>(as<std::uint32_t>(low) + static_cast<std::uint32_t>(values[0] * weights[0]));
    high = as<Ints>(as<std::uint32_t>(high) + static_cast<std::uint32_t>(values[1] * weights[1]));
#endif
  }

  [[gnu::always_inline]] static void add_taps(Ints& low, Ints& high, Shorts a, Shorts b, Shorts first, Shorts second) {
    add_tap(low, high, a, first);
    add_tap(low, high, b, second);
  }

  [[gnu::always_inline]] static Shorts shorts_of(const void* bytes) {
    const auto* both = static_cast<const std::uint8_t*>(bytes);
    return as<Shorts>(std::uint32_t{both[0]} | std::uint32_t{both[1]} << 16);
  }
  [[gnu::always_inline]] static Ints ints_of(const void* bytes) { return Ints{load<std::uint8_t>(bytes)}; }

  /// Each of `(steps + offset) >> Bits`, saturated to a byte.
  template <int Bits>
  [[gnu::always_inline]] static Bytes bytes_of(std::int32_t offset, Ints a, Ints b, Ints c, Ints d) {
    return as<Bytes>(byte_of<Bits>(a[0], offset) | byte_of<Bits>(b[0], offset) << 8 |
                     byte_of<Bits>(c[0], offset) << 16 | byte_of<Bits>(d[0], offset) << 24);
  }

  [[gnu::always_inline]] static Bytes bounded(Bytes bytes, Bytes least, Bytes greatest) {
#if defined(__ARM_FEATURE_SIMD32)
    auto word = as<std::uint32_t>(bytes);
    std::uint32_t unused = 0;
    asm("usub8 %1, %0, %2; sel %0, %0, %2; usub8 %1, %0, %3; sel %0, %3, %0"
        : "+&r"(word), "=&r"(unused)
        : "r"(as<std::uint32_t>(least)), "r"(as<std::uint32_t>(greatest))
        : "cc");
    return as<Bytes>(word);
#else
    bytes = bytes < least ? least : bytes;
    return bytes > greatest ? greatest : bytes;
#endif
  }

  static Bytes order_ints(Bytes packed) { return packed; }
  static Bytes order_shorts(Bytes packed) { return packed; }

  /// Halves go to even. It saturates well beyond what a byte holds.
  static Ints nearest(Floats x) {
    constexpr float rounder = 0x1.8p23F;
    const float bounded = x[0] > -0x1p21F ? std::min<float>(x[0], 0x1p21F) : -0x1p21F;
    return Ints{as<std::int32_t>(in_register(bounded) + rounder) - as<std::int32_t>(rounder)};
  }

  [[gnu::always_inline]] static Ints fraction_product(Ints a, Ints b) {
#if defined(__ARM_FEATURE_SIMD32)
    // Twice `b` is 2^32 too low as a signed number where its top bit is set, and adding `a` makes up for that.
    const auto doubled = as<std::int32_t>(as<std::uint32_t>(b) << 1);
    std::int32_t product = 0;
    asm("smmlar %0, %1, %2, %3" : "=r"(product) : "r"(a[0]), "r"(doubled), "r"(a[0] & doubled >> 31));
    return Ints{product};
#else
    return Ints{static_cast<std::int32_t>((std::int64_t{a[0]} * b[0] + (1 << 30)) >> 31)};
#endif
  }

  static constexpr bool looks_up = false;

 private:
  template <int Bits>
  [[gnu::always_inline]] static std::uint32_t byte_of(std::int32_t steps, std::int32_t offset) {
#if defined(__ARM_FEATURE_SIMD32)
    asm("qadd %0, %1, %2; usat %0, #8, %0, asr %3" : "=r"(steps) : "r"(steps), "r"(offset), "n"(Bits) : "cc");
    return steps;
#else
    return std::clamp<std::int32_t>((std::clamp<std::int32_t>(steps, -1024, 1024) + offset) >> Bits, 0, 255);
#endif
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
#endif
