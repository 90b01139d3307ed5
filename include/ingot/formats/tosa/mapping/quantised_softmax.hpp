// The mapping of the 8-bit softmax, which takes the steps of `SoftmaxTable` and `SoftmaxDivision` in TOSA's integers.
#pragma once

#include <cstdint>
#include <limits>

#include "ingot/formats/tosa/mapping/quantised_elementwise.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

/// The most values whose total is sure to fit an i32.
INGOT_HIDDEN inline constexpr int longest_quantised_softmax = 4095;

inline Term shifted_right(Term x, Term bits) {
  return pointwise(Code::arithmetic_right_shift, {x, bits}, {.round = true});
}

/// TABLE gives one byte, so four of them make up each exponential.
inline Term exponentials(Term distance, const SoftmaxTable& table) {
  const Term index = rescaled(distance, {.to = ElementType::i8, .output_zero = -128});
  const auto byte = [&](int place) {
    const auto entry = [&](int value) { return (table.by_distance[value + 128] >> (8 * place) & 255) - 128; };
    return rescaled(looked_up(index, entry), {.input_zero = -128});
  };
  Term result = byte(3);
  for (int place = 2; place >= 0; --place) result = result * 256 + byte(place);
  return result;
}

/// For a fraction of 31 bits from a half to 1, half its reciprocal in the same form.
inline Term newton_reciprocal(Term half) {
  Term guess = product(half, scalar(half, -1010580540), 31) + 1515870810;
  for (int step = 0; step < 3; ++step) guess = guess + product(guess, (1 << 29) - product(half, guess, 31), 31) * 4;
  const Term limited = smaller(guess, scalar(guess, (1 << 30) - 1));
  return chosen(equal(guess, limited), limited * 2, scalar(guess, std::numeric_limits<std::int32_t>::max()));
}

inline Term map_quantised(const Softmax& softmax, const QuantisedSite& at) {
  const Term x = converted(at.site[0], ElementType::i32);
  const Term distance = reduced(Code::reduce_max, x, {softmax.axis}) - x;
  const Term powers = exponentials(distance, SoftmaxTable(at.arguments.scale(0)));
  const Term total = reduced(Code::reduce_sum, shifted_right(powers, scalar(powers, 12)), {softmax.axis});
  if (softmax.log) {
    const Term real = converted(distance, ElementType::f32) * -at.arguments.scale(0) -
                      unary(Code::log, converted(total, ElementType::f32) * 0x1p-19);
    return at.stored(nearest_steps(real * (1.0 / at.arguments.output_scale()), Ties::away));
  }
  const Term zeros = unary(Code::clz, total);
  Term share = product(newton_reciprocal(pointwise(Code::logical_left_shift, {total, zeros - 1})), powers, 31);
  const FixedScale steps = FixedScale::of(1.0 / at.arguments.output_scale());
  const bool is_power_of_two = steps.multiplier == 1 << 30;
  if (!is_power_of_two) share = product(share, scalar(share, steps.multiplier), 31);
  const Term bits = 43 - steps.shift + (is_power_of_two ? 1 : 0) - zeros;
  const Term result = chosen(greater(bits, 31), scalar(share, 0), shifted_right(share, clamped(bits, 0, 31)));
  return at.stored(result);
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
