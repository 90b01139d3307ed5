// Turns sums into stored bytes, in registers.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "ingot/backends/cpu/isa/integer_simd.hpp"
#include "ingot/layers/quantisation/arguments.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// The room that an `OutputStage` has at the start of packed data, for any width.
INGOT_HIDDEN inline constexpr int stage_bytes = 320;

enum class FactorSize : unsigned char {
  small,
  middling,  ///< An `exact` factor of a quarter or more.
  large,     ///< `Factors::scaled` cannot apply it: that needs a shift, and for `fast` no overflow.
};

/// What rescales one vector of sums. For `Rescaling::in_f64`, its bytes are one double for each lane: twice the factor.
template <class Arch>
struct Factors {
  using Ints = typename IntegerSimd<Arch>::Ints;

  Ints multiplier;  ///< For `fast`, the bits of the f32.
  Ints shift;       ///< One less than the bits to the right. For `fast`, 0 if `BoundedRescaling` can take the lane.

  FactorSize set(int lane, const Rescaling& rescaling, Rounding rounding) {
    const bool is_exact = rounding == Rounding::exact;
    if (is_exact && rescaling.in_f64 != 0) {
      const double doubled = 2 * rescaling.in_f64;
      std::memcpy(reinterpret_cast<std::byte*>(this) + lane * sizeof doubled, &doubled, sizeof doubled);
      return FactorSize::large;
    }
    multiplier[lane] = is_exact ? rescaling.exact.multiplier : std::bit_cast<std::int32_t>(rescaling.fast);
    shift[lane] = !is_exact || rescaling.exact.multiplier == 0 ? 1 : -rescaling.exact.shift - 1;
    if (is_exact ? shift[lane] < 0 : rescaling.fast >= 1) return FactorSize::large;
    return is_exact && shift[lane] == 0 ? FactorSize::middling : FactorSize::small;
  }

  /// The output's steps. For `exact` they are doubled, and `OutputStage` does the last of the rounding on 16 bits.
  template <Rounding R>
  [[gnu::always_inline]] Ints scaled(Ints sums) const {
    using I = IntegerSimd<Arch>;
    if constexpr (R == Rounding::fast) {
      return I::nearest(I::floats_of(sums) * as<typename I::Floats>(multiplier));
    } else {
      const Ints product = I::fraction_product(sums, multiplier);
      return (product + (product >> 31)) >> shift;
    }
  }

  /// The same `exact` steps for a small factor, in 7 instructions where those take 12. Negative ones may be 1 too high.
  [[gnu::always_inline]] Ints scaled_if_positive(Ints sums) const {
    return IntegerSimd<Arch>::half_fraction_product(sums, multiplier) >> (shift - 1);
  }

  /// The same for `Rescaling::in_f64`. Dropping the fraction of the doubled steps leaves just the bit that rounds them.
  [[gnu::always_inline]] void scale_in_f64(Ints& sums) const {
    if constexpr (IntegerSimd<Arch>::lanes == 1) {
      const auto steps = static_cast<std::int32_t>(std::clamp(sums[0] * load<double>(this), -1024.0, 1024.0));
      sums[0] = steps + (steps >> 31);
    } else {
      using Half = typename Vectors<sizeof(Ints) / 2>::Ints;
      using Doubles = typename Vectors<sizeof(Ints)>::Doubles;
      const auto scale_half = [&sums](int half, const Ints& factors) {
        std::byte* const place = reinterpret_cast<std::byte*>(&sums) + half * sizeof(Half);
        Half part;
        std::memcpy(&part, place, sizeof part);
        const Doubles limit = Doubles{} + 1024;
        Doubles steps = __builtin_convertvector(part, Doubles) * as<Doubles>(factors);
        steps = steps < limit ? steps : limit;
        part = __builtin_convertvector(steps > -limit ? steps : -limit, Half);
        part += part >> 31;
        std::memcpy(place, &part, sizeof part);
      };
      scale_half(0, multiplier);
      scale_half(1, shift);
    }
  }

  /// The same for any other factor.
  [[gnu::noinline, gnu::cold]] void scale_large(Ints& sums, Rounding rounding) const {
    for (int lane = 0; lane < IntegerSimd<Arch>::lanes; ++lane) {
      if (rounding == Rounding::exact) {
        sums[lane] =
            2 * std::clamp<std::int32_t>(FixedScale{multiplier[lane], -shift[lane] - 1}.times(sums[lane]), -512, 512);
      } else {
        const float steps = static_cast<float>(sums[lane]) * std::bit_cast<float>(+multiplier[lane]);
        sums[lane] =
            IntegerSimd<Arch>::nearest(std::clamp(steps, -512.F, 512.F) - typename IntegerSimd<Arch>::Floats{})[0];
      }
    }
  }
};

/// Adds the zero point, and applies the bounds.
template <class Arch>
struct OutputStage {
  using I = IntegerSimd<Arch>;
  using Bytes = typename I::Bytes;
  using Shorts = typename I::Shorts;
  using Ints = typename I::Ints;

  Shorts offset = {};
  Bytes lower = {};
  Bytes upper = {};
  Bytes flip = {};
  FactorSize largest = FactorSize::small;
  bool drops_negatives = false;  ///< As after a ReLU.
  bool in_f64 = false;
  bool has_weight_zero_points = false;
  bool has_one_weight_zero_point = true;  ///< All columns have the same.

  OutputStage(ElementType type, int zero_point, int least, int greatest, Rounding rounding) {
    const int raise = flip_of(type);
    const auto shifted =
        static_cast<std::int16_t>(rounding == Rounding::exact ? 2 * (zero_point + raise) + 1 : zero_point + raise);
    offset += shifted;
    lower += static_cast<std::uint8_t>(least + raise);
    upper += static_cast<std::uint8_t>(greatest + raise);
    flip += flip_of(type);
    drops_negatives = least >= zero_point;
  }
  /// Given `fast` it takes plain steps, whatever gave them.
  OutputStage(const QuantisedArguments& arguments, Rounding rounding)
      : OutputStage(arguments.output_type(), arguments.output_zero_point(), arguments.lower(), arguments.upper(),
                    rounding) {
    in_f64 = arguments.rescales_in_f64();
  }

  /// Call it with what `Factors::set` gives for each of the layer's factors.
  void admit(FactorSize size) { largest = std::max(largest, size); }

  /// Rescales sums in place. `factors(i)` gives those for the `i`-th vector, and repeats after `Period`.
  template <Rounding R, int Period, int Count>
  [[gnu::always_inline]] void scale(Ints (&sums)[Count], const auto& factors) const {
    // Only one way is unrolled, to keep the code small. Most of a network's values pass a ReLU.
    constexpr bool has_shortcut = R == Rounding::exact && INGOT_HAS(INGOT_X86) != 0;
    if (has_shortcut ? largest != FactorSize::small || !drops_negatives : largest == FactorSize::large) [[unlikely]] {
      Ints spilled[Count];
      INGOT_UNROLL for (int i = 0; i < Count; ++i) spilled[i] = sums[i];
      if (has_shortcut && largest != FactorSize::large) {
        _Pragma("GCC unroll 1") for (int i = 0; i < Count; i += Period) {
          INGOT_UNROLL for (int j = 0; j < Period; ++j) spilled[i + j] = factors(j).template scaled<R>(spilled[i + j]);
        }
      } else if (R == Rounding::exact && in_f64) {
        for (int i = 0; i < Count; ++i) factors(i).scale_in_f64(spilled[i]);
      } else {
        for (int i = 0; i < Count; ++i) factors(i).scale_large(spilled[i], R);
      }
      INGOT_UNROLL for (int i = 0; i < Count; ++i) sums[i] = spilled[i];
    } else if constexpr (has_shortcut) {
      INGOT_UNROLL for (int i = 0; i < Count; ++i) sums[i] = factors(i).scaled_if_positive(sums[i]);
    } else {
      INGOT_UNROLL for (int i = 0; i < Count; ++i) sums[i] = factors(i).template scaled<R>(sums[i]);
    }
  }

  /// The bytes of four vectors, in the order that packing leaves them.
  template <Rounding R>
  [[gnu::always_inline]] Bytes packed(Ints a, Ints b, Ints c, Ints d) const {
    if constexpr (I::lanes == 1) {
      constexpr int bits = R == Rounding::exact ? 1 : 0;
      return I::bounded(I::template bytes_of<bits>(offset[0], a, b, c, d), lower, upper) ^ flip;
    } else {
      return packed<R>(I::pack(a, b), I::pack(c, d));
    }
  }

  template <Rounding R>
  [[gnu::always_inline]] Bytes packed(Shorts first, Shorts second) const {
    constexpr int bits = R == Rounding::exact ? 1 : 0;
    Bytes bytes = I::pack(I::add_saturated(first, offset) >> bits, I::add_saturated(second, offset) >> bits);
    const Bytes least = lower;
    const Bytes greatest = upper;
    bytes = bytes < least ? least : bytes;
    return (bytes > greatest ? greatest : bytes) ^ flip;
  }

  template <Rounding R = Rounding::fast>
  [[gnu::always_inline]] Bytes bytes(Ints a, Ints b, Ints c, Ints d) const {
    return I::order_ints(packed<R>(a, b, c, d));
  }

  /// `bytes` as a function object.
  template <Rounding R>
  [[gnu::always_inline]] auto packer() const {
    return [this](Ints a, Ints b, Ints c, Ints d) __attribute__((always_inline)) { return bytes<R>(a, b, c, d); };
  }
};

/// All of a node's inputs from the `first` on.
constexpr unsigned inputs_from(int first, int count) { return (1U << count) - (1U << first); }

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
