// The exponential, logarithm, reciprocals and gate functions in fixed point, to the bit as LiteRT's kernels have them.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "ingot/layers/quantisation/fixed_point.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Numbers that fill a `Word` of 16 or 32 bits. Qn has n bits before the point, so Q0 is a fraction from -1 to 1.
template <class Word>
struct FixedFunctions {
  static constexpr int bits = std::numeric_limits<Word>::digits;
  static constexpr std::int32_t one = std::numeric_limits<Word>::max();  ///< The Q0 nearest to 1.

  /// `exp(x)` in Q0, for an `x` in Q`whole` that is not positive.
  static constexpr std::int32_t exponential(std::int32_t x, int whole) {
    if (x == 0) return one;
    if (whole > 5 && x < -(1 << (bits + 5 - whole))) return 0;
    const std::int32_t quarter = 1 << (bits - whole - 2);
    const std::int32_t small = (x & (quarter - 1)) - quarter;
    // A Taylor series of fourth order round -1/8.
    constexpr std::int32_t at_centre = narrowed(1895147668);
    constexpr std::int32_t third = narrowed(715827883);
    const std::int32_t d = small * (1 << whole) + (1 << (bits - 3));
    const std::int32_t square = product(d, d);
    const std::int32_t higher = rounded_shift(product(square, square), 2) + product(square, d);
    const std::int32_t curve = rounded_shift(product(higher, third) + square, 1);
    std::int32_t result = saturated<Word>(std::int64_t{at_centre} + product(at_centre, d + curve));
    // exp(-1/4), exp(-1/2) and so on up to exp(-16)
    constexpr std::int32_t factors[] = {1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242};
    for (int bit = 0; bit < std::min(7, whole + 2); ++bit) {
      if (((small - x) & (quarter << bit)) != 0) result = product(result, narrowed(factors[bit]));
    }
    return result;
  }

  /// `1 / (1 + x)` in Q0, for an `x` in Q0 that is not negative.
  static constexpr std::int32_t inverse_of_one_plus(std::int32_t x) {
    return saturated<Word>(2 * std::int64_t{doubled_inverse(x)});
  }

  /// In Q0, for an `x` in Q`whole`.
  static constexpr std::int32_t sigmoid(std::int32_t x, int whole) {
    if (x == 0) return 1 << (bits - 1);
    const std::int32_t upper = inverse_of_one_plus(exponential(x < 0 ? x : -x, whole));
    return x > 0 ? upper : one - upper;
  }
  static constexpr std::int32_t tanh(std::int32_t x, int whole) {
    if (x == 0) return 0;
    const std::int32_t decay = exponential(x < 0 ? x : -x, whole + 1);
    const std::int32_t size = saturated<Word>(4 * (std::int64_t{doubled_inverse(decay)} - (1 << (bits - 2))));
    return x > 0 ? size : -size;
  }

 private:
  static constexpr std::int32_t narrowed(std::int32_t constant) { return rounded_shift(constant, 31 - bits); }
  static constexpr std::int32_t product(std::int32_t a, std::int32_t b) {
    return saturated<Word>((std::int64_t{a} * b + (1 << (bits - 1))) >> bits);
  }

  /// `2 / (1 + x)` in Q2, by three of Newton's steps from 48/17 - 32/17 d.
  static constexpr std::int32_t doubled_inverse(std::int32_t x) {
    const auto half = static_cast<std::int32_t>((std::int64_t{x} + one + 1) / 2);
    std::int32_t guess = narrowed(1515870810) + product(half, narrowed(-1010580540));
    for (int step = 0; step < 3; ++step) guess += 4 * product(guess, (1 << (bits - 2)) - product(half, guess));
    return guess;
  }
};

/// The first 32 bits of a positive number, from its highest one on.
constexpr std::uint32_t leading_bits(std::int64_t value) {
  const auto word = static_cast<std::uint64_t>(value);
  return static_cast<std::uint32_t>((word << std::countl_zero(word)) >> 32);
}

constexpr int width_of(std::int64_t value) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value)));
}

/// `1 / value`, for a positive one.
constexpr FixedScale fixed_inverse(std::int64_t value) {
  const auto fraction = static_cast<std::int32_t>(leading_bits(value) & 0x7FFFFFFFU);
  return {FixedFunctions<std::int32_t>::inverse_of_one_plus(fraction), 1 - width_of(value)};
}

/// `1 / sqrt(value)`, by five of Newton's steps from 1, in Q3. It takes 0 as 1.
constexpr FixedScale fixed_inverse_root(std::int64_t value) {
  if (value <= 1) return {0x7FFFFFFF, 0};
  const int pairs = (29 - width_of(value)) >> 1;  // By which the value moves to lie from 2^27 to 2^29.
  const auto normal = static_cast<std::int32_t>(pairs >= 0 ? value << (2 * pairs) : value >> (-2 * pairs));
  const std::int32_t half = rounded_shift(normal >> 1, 1);
  std::int32_t x = 1 << 28;
  for (int step = 0; step < 5; ++step) {
    const auto cube = saturated<std::int32_t>(std::int64_t{64} * fraction_product(fraction_product(x, x), x));
    x = saturated<std::int32_t>(std::int64_t{8} * (fraction_product(3 << 27, x) - fraction_product(half, cube)));
  }
  constexpr std::int32_t root_of_half = 1518500250;
  const int shift = pairs - 11;
  return {fraction_product(x, root_of_half) << std::max(shift, 0), std::min(shift, 0)};
}

/// `log(value / 2^point)` in Q5, where that is not negative. The value is split into a power of the square root of 2
/// and a rest `r` near 2^(-1/4), whose logarithm a rational function of third order gives.
constexpr std::int32_t fixed_logarithm(std::int64_t value, int point) {
  constexpr std::int32_t root_of_half = 1518500250;
  constexpr std::int32_t centre = 1805811301;
  constexpr std::int32_t log_of_two = 1488522236;
  const auto mantissa = static_cast<std::int32_t>(leading_bits(value) >> 1);
  const int excess = std::max(0, width_of(value) - 31);
  const std::int32_t lowered = fraction_product(static_cast<std::int32_t>(value >> excess), root_of_half);
  const bool is_high = width_of(lowered) + excess == width_of(value);
  const std::int32_t r =
      is_high ? mantissa : saturated<std::int32_t>(2 * std::int64_t{fraction_product(mantissa, root_of_half)});
  const std::int32_t power = (4 * (width_of(value) - point) - (is_high ? 1 : 3)) * (1 << 23);  // In Q6.

  const auto mean = static_cast<std::int32_t>((std::int64_t{r} + centre + 1) / 2);
  const std::int32_t q = 2 * (r - centre);
  const std::int32_t square = fraction_product(q, q);
  const std::int32_t above = fraction_product(q, r) + fraction_product(fraction_product(q, square), 117049297);
  const std::int32_t below =
      fraction_product(mean, 1057819769 + q + fraction_product(127690142, square)) + fraction_product(638450708, q);
  const std::int32_t rest =
      fraction_product(rounded_shift(above, 6), FixedFunctions<std::int32_t>::inverse_of_one_plus(below));
  return 2 * (fraction_product(power, log_of_two) + rest);
}

}  // namespace ingot::inline INGOT_ABI::detail
