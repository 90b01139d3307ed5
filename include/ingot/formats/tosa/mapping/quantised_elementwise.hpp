// The mapping of quantising, dequantising and the 8-bit elementwise layers.
#pragma once

#include <vector>

#include "ingot/formats/tosa/mapping/elementwise.hpp"
#include "ingot/formats/tosa/mapping/quantised_site.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

/// The nearest i32, or 0 for NaN. Values far beyond 16 bits are cut short.
inline Term nearest_steps(Term x, Ties ties) {
  x = clamped(chosen(equal(x, x), x, scalar(x, 0)), -0x1p17, 0x1p17);
  if (ties == Ties::away) x = with_sign_of(x, unary(Code::floor, magnitude(x) + 0.5));
  return converted(x, ElementType::i32);
}

inline Term map_layer(const Quantise& layer, const Site& site) {
  const Term steps = nearest_steps(site[0] / site[1], layer.ties) + converted(site[2], ElementType::i32);
  return rescaled(steps, {.to = carried_as(site.output.type)});  // It saturates.
}

inline Term map_layer(const Dequantise& /*layer*/, const Site& site) {
  // A difference of wide integers that may overflow is taken in f32.
  const ElementType type =
      (site.ranges[0] + -site.ranges[2]).fits(ElementType::i32) ? ElementType::i32 : ElementType::f32;
  return converted(converted(site[0], type) - converted(site[2], type), ElementType::f32) * site[1];
}

/// `value + offset`, limited to a range that holds the offset.
inline Term saturated_sum(Term x, double offset, const Range& range) {
  return clamped(x, range.low - offset, range.high - offset) + offset;
}

/// RESCALE takes zero points only for bytes, and no large factor of a large value.
inline Term map_layer(const Rescale& layer, const Site& site) {
  const Range all = Range::of(ElementType::i32);
  const Range range = Range::of(layer.to);
  if (!range.holds(layer.output_zero) || layer.input_zero == all.low) fail("a zero point is out of range");
  Term x = widened(site, 0);
  if (layer.input_zero != 0) x = saturated_sum(x, -layer.input_zero, all);
  if (layer.shift < 0) {
    x = rescaled(x, {{{layer.multiplier, layer.shift}}, RoundingMode::twice});
  } else {
    const double raise = std::ldexp(1.0, layer.shift);
    const double most = 0x1p31 / raise - 1;
    x = chosen(greater(x, most), scalar(x, all.high), clamped(x, -most - 1, most) * raise);
    x = product(x, scalar(x, layer.multiplier), 31);
  }
  return narrowed(saturated_sum(x, layer.output_zero, range), layer.to);
}

/// The layer's carried output for every carried value of its one or two operands, by the reference back end.
inline Term all_results(const QuantisedSite& at) {
  const int operands = at.layer.operands();
  std::vector<TensorData> inputs = at.site.constants;
  for (int operand = 0; operand < operands; ++operand) {
    const ElementType type = at.arguments.type(operand);
    inputs[operand] = tabulated({type, operand + 1 < operands ? Shape{256, 1} : Shape{256}},
                                [&](int i) { return i - 128 + carry_offset(type); });
  }
  std::vector<TensorRef> references;
  references.reserve(inputs.size());
  for (const TensorData& input : inputs) references.push_back(input.ref());
  TensorData results({at.site.output.type, Shape::filled(operands, 256)});
  reference::evaluate_layer(at.layer, references, results.output_ref());
  return constant(at.site[0], {ElementType::i8, results.shape()},
                  [&](int i) { return at.carried(static_cast<int>(reference::load_integer(results.ref(), i))); });
}

inline Term by_table_of_pairs(const QuantisedSite& at) {
  const Shape& shape = at.site.output.shape;
  const auto place = [&](int operand) { return rescaled(at.site[operand], {.input_zero = -128}); };
  const Term places = reshaped(place(0) * 256 + place(1), {1, static_cast<int>(shape.size())});
  return reshaped(gathered(reshaped(all_results(at), {1, 256 * 256, 1}), places), shape);
}

inline Term quantised_sum(Op op, const QuantisedSite& at) {
  const SumRescaling sum = at.arguments.sum();
  if (!at.is_exact()) {
    const Term total = at.steps(0) * sum.first_factor + at.steps(1) * sum.second_factor;
    return at.stored(total, {{1 << 30, 1 - sum.bits}}, RoundingMode::single);
  }
  const auto raised = [&](int operand, FixedScale scale) {
    const bool is_half = scale.multiplier == 1 << 30 && scale.shift == 0;
    const Term x = at.steps(operand, {1 << 30, SumRescaling::headroom + (is_half ? 0 : 1)});
    return is_half ? x : rescaled(x, {{scale}, RoundingMode::twice});
  };
  const Term x = raised(0, sum.first);
  const Term y = raised(1, sum.second);
  return at.stored(op == Op::add ? x + y : x - y, {sum.output}, RoundingMode::twice);
}

inline Term map_quantised(const Elementwise& layer, const QuantisedSite& at) {
  const QuantisedArguments& arguments = at.arguments;
  if (!is_binary(layer.op)) return emit(Code::table, {at.site[0], all_results(at)}, at.site[0].info());
  if (layer.op == Op::add || layer.op == Op::subtract) return quantised_sum(layer.op, at);
  if (layer.op == Op::multiply) return at.stored(at.steps(0) * at.steps(1), arguments.product());
  if (layer.op == Op::prelu) {
    const Term x = at.steps(0);
    return chosen(is_negative(x), at.stored(x * at.steps(1), arguments.product()), at.stored(x, arguments.kept()));
  }
  const bool has_one_scale = arguments.scale(0) == arguments.scale(1) && arguments.scale(0) == arguments.output_scale();
  if (has_one_scale && (layer.op == Op::minimum || layer.op == Op::maximum)) {
    return at.stored(formula(layer, at.steps(0), at.steps(1)));
  }
  return by_table_of_pairs(at);
}

inline Term map_quantised(const Requantise& /*layer*/, const QuantisedSite& at) {
  if (at.arguments.scale(0) == at.arguments.output_scale() && at.zero(0) == at.output_zero())
    return at.bounded(at.site[0]);
  const FixedScale scale = at.scale_of(at.arguments.mean(1));
  return at.bounded(rescaled(at.site[0], {{scale}, at.rounding(), ElementType::i8, at.zero(0), at.output_zero()}));
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
