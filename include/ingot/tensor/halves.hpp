// The two 16-bit reals as they lie in memory, with their conversions from and to f32.
#pragma once

#include <bit>
#include <cstdint>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// IEEE's binary16. Users see such values as `Eigen::half`, whose header includes streams.
struct [[gnu::may_alias]] Float16 {
  std::uint16_t bits = 0;

  /// Rounds to even.
  static Float16 nearest(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t size = word & 0x7FFFFFFFU;
    // The last place of 0.5 is that of a denormal, so the addition does the rounding.
    const std::uint32_t magnitude =
        size > 0x7F800000U    ? 0x7E00U
        : size >= 0x477FF000U ? 0x7C00U
        : size >= 113U << 23  ? (size - (112U << 23) + 0xFFFU + (size >> 13 & 1U)) >> 13
                              : std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + 0.5F) - (126U << 23);
    return {static_cast<std::uint16_t>(magnitude | (word >> 16 & 0x8000U))};
  }

  explicit operator float() const {
    const std::uint32_t size = bits & 0x7FFFU;
    // A denormal is read with the lowest exponent, and the leading 1 is then taken off.
    const auto small = std::bit_cast<std::uint32_t>(std::bit_cast<float>((size << 13) + (113U << 23)) - 0x1p-14F);
    const std::uint32_t large = (size << 13) + ((size >= 0x7C00U ? 224U : 112U) << 23);
    return std::bit_cast<float>((size < 0x400U ? small : large) | (bits & 0x8000U) << 16);
  }
};

/// The upper half of an f32, which users see as `Eigen::bfloat16`.
struct [[gnu::may_alias]] BrainFloat16 {
  std::uint16_t bits = 0;

  /// Rounds to even.
  static BrainFloat16 nearest(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (word & 0x7FFFFFFFU) > 0x7F800000U;
    return {static_cast<std::uint16_t>(is_nan ? (word >> 16 & 0x8000U) | 0x7FC0U
                                              : (word + 0x7FFFU + (word >> 16 & 1U)) >> 16)};
  }

  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

/// As `static_cast`, which also rounds to these two.
template <class To>
[[gnu::always_inline]] inline To cast_value(auto value) {
  if constexpr (requires { To::nearest(value); }) {
    return To::nearest(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
