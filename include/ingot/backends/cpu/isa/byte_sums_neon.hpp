// The weighted sum of two vectors of bytes on NEON, without widening them to 32 bits.
#pragma once

#include <cstdint>
#include <utility>

#include "ingot/backends/cpu/isa/integer_simd.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

#if defined(INGOT_NEON)
/// `(a * first + b * second + constant) >> bits` of signed bytes, exactly. The factors are split into digits of seven
/// bits, and the products are added digit by digit in 16 bits, each sum carrying into the next.
class WeightedByteSum {
 public:
  WeightedByteSum() = default;
  WeightedByteSum(std::int32_t first, std::int32_t second, std::int64_t constant, int bits)
      : low_(vdupq_n_s16(static_cast<std::int16_t>(constant & 0x3FFF))),
        high_(vdupq_n_s16(static_cast<std::int16_t>(constant >> 14))),
        shift_(vdupq_n_s16(static_cast<std::int16_t>(15 - bits))),
        applies_(bits >= 15 && std::in_range<std::int16_t>(constant >> 14)) {
    for (int side = 0; side < 2; ++side) {
      std::int32_t rest = side == 0 ? first : second;
      for (int place = 0; place < 2; ++place) {
        const std::int32_t digit = ((rest + 64) & 127) - 64;
        digits_[place][side] = vdupq_n_s8(static_cast<std::int8_t>(digit));
        rest = (rest - digit) >> 7;
      }
      digits_[2][side] = vdupq_n_s8(static_cast<std::int8_t>(rest));
      applies_ = applies_ && rest >= -127 && rest <= 127;
    }
  }

  /// False for the few numbers whose sums could overflow.
  bool applies() const { return applies_; }

  /// The results for the lower or the upper eight bytes.
  template <bool Upper>
  [[gnu::always_inline]] Vectors<16>::Shorts half(Vectors<16>::Bytes a, Vectors<16>::Bytes b) const {
    const auto products = [&](int place) __attribute__((always_inline)) {
      const int8x16_t values[] = {as<int8x16_t>(a), as<int8x16_t>(b)};
      const auto& digits = digits_[place];
      if constexpr (Upper) return vmlal_high_s8(vmull_high_s8(values[0], digits[0]), values[1], digits[1]);
      return vmlal_s8(vmull_s8(vget_low_s8(values[0]), vget_low_s8(digits[0])), vget_low_s8(values[1]),
                      vget_low_s8(digits[1]));
    };
    const int16x8_t sum = vsraq_n_s16(products(2), vsraq_n_s16(products(1), products(0) + low_, 7), 7);
    return as<Vectors<16>::Shorts>(vshlq_s16(vhaddq_s16(sum, high_), shift_));
  }

 private:
  int8x16_t digits_[3][2] = {};
  int16x8_t low_ = {};
  int16x8_t high_ = {};
  int16x8_t shift_ = {};
  bool applies_ = false;
};
#endif

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
