// The `fast` rescaling of sums that are known to be small, with no conversion between integers and reals.
//
// Arm's cores convert and narrow at a half or a quarter of the rate at which they add. From 2^23 to 2^24 the reals are
// the integers, so a sum that starts from the bits of the *carrier*, 1.5 * 2^23, ends as the real `carrier + sum`.
// Adding the carrier to a product likewise rounds it, and leaves the steps in its low 16 bits. The bytes are those of
// `OutputStage`.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <type_traits>

#include "ingot/backends/cpu/epilogue/output_stage.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

constexpr bool rescales_bounded_sums(Rounding rounding) {
  return INGOT_HAS(INGOT_NEON) != 0 && rounding == Rounding::fast;
}

/// The most that `bias + sum of (activation - its zero point) * (weight - zero)` can be in size, whatever the
/// activations and their zero point. The weights are taken as unsigned bytes once `flip` is applied, and so is `zero`.
inline std::int64_t largest_sum(const std::uint8_t* weights, int count, std::uint8_t flip, std::uint8_t zero,
                                std::int32_t bias) {
  using Bytes = Vectors<16>::Bytes;
  using Halves = Vectors<16>::Halves;
  if (count > 2048) return max_elements;  // More would overflow these totals, and leave rescaling little to gain.
  const Bytes zeros = Bytes{} + zero;
  Halves totals[2] = {};
  int k = 0;
  for (; k + 16 <= count; k += 16) {
    const Bytes values = load<Bytes>(weights + k) ^ flip;
    const Bytes larger = values > zeros ? values : zeros;
    const Halves distances[] = {as<Halves>(larger - zeros), as<Halves>(larger - values)};
    INGOT_UNROLL for (int side = 0; side < 2; ++side) totals[side] += (distances[side] & 255) + (distances[side] >> 8);
  }
  int above = 0;
  int below = 0;
  for (int lane = 0; lane < 8; ++lane) {
    above += totals[0][lane];
    below += totals[1][lane];
  }
  for (; k < count; ++k) {
    above += std::max((weights[k] ^ flip) - zero, 0);
    below += std::max(zero - (weights[k] ^ flip), 0);
  }
  return std::abs(std::int64_t{bias}) + std::int64_t{255} * std::max(above, below);
}

/// Notes that a lane's sums are at most `largest` in size, after `Factors::set`.
template <class Arch>
void bound_sums(Factors<Arch>& factors, int lane, std::int64_t largest) {
  const float factor = std::abs(std::bit_cast<float>(+factors.multiplier[lane]));
  if (largest < 1 << 22 && static_cast<float>(largest) * factor < 32767) factors.shift[lane] = 0;
}

template <class Arch>
class BoundedRescaling {
  using I = IntegerSimd<Arch>;
  using Bytes = typename I::Bytes;
  using Shorts = typename I::Shorts;
  using Ints = typename I::Ints;
  using Floats = typename I::Floats;
  static constexpr float carrier = 0x1.8p23F;

 public:
  /// For `count` vectors of columns, of which `factors(i)` gives the `i`-th one's.
  [[gnu::always_inline]] BoundedRescaling(const OutputStage<Arch>& stage, int count, const auto& factors)
      : least_(I::shorts_of(&stage.lower) - stage.offset),
        greatest_(I::shorts_of(&stage.upper) - stage.offset),
        zero_point_(low_bytes(stage.offset, stage.offset) ^ stage.flip) {
    Ints unbounded = {};
    INGOT_UNROLL for (int i = 0; i < count; ++i) unbounded |= factors(i).shift;
    const auto halves = as<typename Vectors<I::width>::Longs>(unbounded);
    applies_ = (halves[0] | halves[1]) == 0;
  }

  bool applies() const { return applies_; }

  /// What sums start from, in place of `first`.
  [[gnu::always_inline]] Ints start(Ints first) const {
    return as<Ints>(as<typename I::Words>(first) + (applies_ ? std::bit_cast<std::uint32_t>(carrier) : 0));
  }

  /// The steps of such sums, in the low half of each lane.
  [[gnu::always_inline]] static Ints scaled(Ints sums, const Factors<Arch>& factors) {
    const Floats product = in_register(in_register(as<Floats>(sums) - carrier) * as<Floats>(factors.multiplier));
    return as<Ints>(product + carrier);
  }

  [[gnu::always_inline]] Bytes bytes(Ints a, Ints b, Ints c, Ints d) const {
    return low_bytes(clamped(a, b), clamped(c, d)) + zero_point_;
  }

 private:
  [[gnu::always_inline]] static Bytes low_bytes(Shorts a, Shorts b) {
    return __builtin_shufflevector(as<Bytes>(a), as<Bytes>(b), 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28,
                                   30);
  }

  [[gnu::always_inline]] Shorts clamped(Ints a, Ints b) const {
    const Shorts least = least_;
    const Shorts greatest = greatest_;
    Shorts steps = __builtin_shufflevector(as<Shorts>(a), as<Shorts>(b), 0, 2, 4, 6, 8, 10, 12, 14);
    steps = steps < least ? least : steps;
    return steps > greatest ? greatest : steps;
  }

  Shorts least_;
  Shorts greatest_;
  Bytes zero_point_;
  bool applies_ = false;
};

/// Stands in where sums are always converted.
struct NeverBounded {
  NeverBounded(const auto& /*stage*/, int /*count*/, const auto& /*factors*/) {}
  [[gnu::always_inline]] static auto start(auto first) { return first; }
};

template <class Arch, Rounding R>
using BoundedRescalingFor = std::conditional_t<rescales_bounded_sums(R), BoundedRescaling<Arch>, NeverBounded>;

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
