// Reference 8-bit elementwise operations. Those that TFLite defines in fixed point take its steps.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "ingot/backends/reference/elementwise.hpp"
#include "ingot/backends/reference/quantised/steps.hpp"
#include "ingot/layers/quantisation/functions.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

/// Sets each output to `steps(a, b)`, given the steps of the operands.
inline void fill_elements(const QuantisedCall& call, const auto& steps) {
  const int last = call.layer.operands() - 1;
  for_each_element(call.inputs.first(last + 1), call.output.shape(), [&](auto at, auto i, auto j, auto) {
    call.store_steps(at, steps(call.steps(0, i), call.steps(last, j)));
  });
}

inline void add_steps(const QuantisedCall& call, int sign) {
  const SumRescaling sum = call.arguments.sum();
  fill_elements(call, [&](int a, int b) {
    if (call.layer.rounding == Rounding::fast) {
      return (a * sum.first_factor + b * sum.second_factor + (1 << (sum.bits - 1))) >> sum.bits;
    }
    constexpr int raised = 1 << SumRescaling::headroom;
    return sum.output.times(sum.first.times(a * raised) + sign * sum.second.times(b * raised));
  });
}

/// In 16 bits: `x` in the output's scale, times a gate that runs from 0 at -3 to 1 at 3.
inline int hard_swish_steps(int steps, float input_scale, float output_scale) {
  const auto narrowed = [](FixedScale scale) {
    scale.multiplier = std::min<std::int32_t>(((scale.multiplier >> 15) + 1) >> 1, 0x7FFF);
    return scale;
  };
  const auto product = [](int value, const FixedScale& scale) { return (value * scale.multiplier + (1 << 14)) >> 15; };
  const auto raised = [](int value, int bits) { return saturated<std::int16_t>(value * (std::int64_t{1} << bits)); };
  const float fine_scale = input_scale / 128;
  const FixedScale to_output = narrowed(FixedScale::of(fine_scale / output_scale));
  const FixedScale to_gate = narrowed(FixedScale::of(fine_scale / (3.0F / 32768)));
  const int x = steps * 128;
  const int ramp = to_gate.shift > 0 ? raised(product(raised(x, to_gate.shift - 1), to_gate), 1)
                                     : rounded_shift(product(x, to_gate), -to_gate.shift);
  const int gated = ((ramp + (1 << 15)) >> 1) * product(x, to_output) / (1 << 15);
  return to_output.shift > 0 ? raised(gated, to_output.shift) : rounded_shift(gated, -to_output.shift);
}

inline void squared_difference_steps(const QuantisedCall& call) {
  const QuantisedArguments& arguments = call.arguments;
  const double common = 2.0 * std::max(arguments.scale(0), arguments.scale(1));
  const FixedScale first = FixedScale::of(arguments.scale(0) / common);
  const FixedScale second = FixedScale::of(arguments.scale(1) / common);
  const FixedScale output = FixedScale::of(common * common / (0x1p14 * arguments.output_scale()));
  fill_elements(call, [&](int a, int b) {
    const int difference = first.times(a * 128) - second.times(b * 128);
    return output.times(difference * difference);
  });
}

/// The quotient with as many bits as fit, rescaled. A divisor of 0 saturates it.
inline void divide_steps(const QuantisedCall& call) {
  const QuantisedArguments& arguments = call.arguments;
  const FixedScale factor =
      FixedScale::of(arguments.scale(0) / (arguments.precise_scale(1) * arguments.output_scale()));
  fill_elements(call, [&](int a, int b) {
    if (b == 0) return a * 512;
    const int dividend = b < 0 ? -a : a;
    const int room = 31 - width_of(dividend < 0 ? ~dividend : dividend);
    const FixedScale inverse = fixed_inverse(std::abs(b));
    const std::int32_t quotient = FixedScale{inverse.multiplier, room}.times(dividend);
    return static_cast<int>(FixedScale{factor.multiplier, factor.shift + inverse.shift - room}.times(quotient));
  });
}

/// The root of the steps has 20 bits after the point. That of 0 saturates, and a negative one gives 0.
inline void inverse_root_steps(const QuantisedCall& call) {
  const float unit = std::sqrt(call.arguments.scale(0)) * call.arguments.output_scale();
  const FixedScale factor = FixedScale::of(1.0 / unit);
  fill_elements(call, [&](int a, int /*b*/) -> std::int32_t {
    if (a <= 0) return a == 0 ? 512 : 0;
    const FixedScale root = fixed_inverse_root(a);
    return FixedScale{factor.multiplier, factor.shift - 20}.times(
        FixedScale{root.multiplier, root.shift + 20}.times(1));
  });
}

/// The fraction is dropped, not rounded.
inline void root_steps(const QuantisedCall& call) {
  fill_elements(call, [&](int a, int /*b*/) {
    const float root = std::sqrt(call.arguments.scale(0) * static_cast<float>(std::max(a, 0)));
    return static_cast<int>(std::min(root / call.arguments.output_scale(), 512.0F));
  });
}

/// The float operation on the reals that the operands stand for.
inline void real_steps(const Elementwise& layer, const QuantisedCall& call) {
  const float first = call.arguments.scale(0);
  const float second = call.arguments.scale(call.layer.operands() - 1);
  const float inverse = 1 / call.arguments.output_scale();
  fill_elements(call, [&](int a, int b) {
    const float x = first * static_cast<float>(a);
    const double real = layer.op == Op::gelu ? 0.5F * x * std::erfc(x * -std::sqrt(0.5F))
                                             : formula(layer, x, second * static_cast<float>(b));
    if (layer.op == Op::log && a < 0) return std::int64_t{-512};  // As for 0.
    return saturate(std::round(static_cast<float>(real) * inverse), ElementType::i32);
  });
}

inline void evaluate(const Elementwise& layer, const QuantisedCall& call) {
  const QuantisedArguments& arguments = call.arguments;
  const auto kept = [&call, rescaling = arguments.kept()](int a) { return call.rescaled(a, rescaling); };
  const auto multiplied = [&](int a, int b) { return call.rescaled(a * b, arguments.product()); };
  const auto bound = [&](float real) -> std::int64_t { return arguments.stored(real) - call.zero_point; };
  switch (layer.op) {
    case Op::add: return add_steps(call, 1);
    case Op::subtract: return add_steps(call, -1);
    case Op::multiply: return fill_elements(call, multiplied);
    case Op::prelu: return fill_elements(call, [&](int a, int b) { return a < 0 ? multiplied(a, b) : kept(a); });
    case Op::squared_difference: return squared_difference_steps(call);
    case Op::relu: return fill_elements(call, [&](int a, int /*b*/) { return kept(std::max(a, 0)); });
    case Op::abs: return fill_elements(call, [&](int a, int /*b*/) { return kept(std::abs(a)); });
    case Op::clamp:
      return fill_elements(
          call, [&](int a, int /*b*/) { return std::clamp(kept(a), bound(layer.alpha), bound(layer.beta)); });
    case Op::leaky_relu: {
      if (std::isnan(layer.alpha)) break;
      const Rescaling slope = arguments.kept(layer.alpha);
      return fill_elements(call, [&](int a, int /*b*/) { return a < 0 ? call.rescaled(a, slope) : kept(a); });
    }
    case Op::hard_swish:
      if (call.layer.rounding == Rounding::fast) break;
      return fill_elements(
          call, [&](int a, int /*b*/) { return hard_swish_steps(a, arguments.scale(0), arguments.output_scale()); });
    case Op::divide:
    case Op::rsqrt:
    case Op::sqrt:
      if (call.layer.rounding == Rounding::fast) break;
      return (layer.op == Op::divide ? divide_steps : layer.op == Op::sqrt ? root_steps : inverse_root_steps)(call);
    default: break;
  }
  real_steps(layer, call);
}

inline void evaluate(const Requantise& /*layer*/, const QuantisedCall& call) {
  const Rescaling rescaling = call.arguments.mean(1);
  fill_elements(call, [&](int a, int /*b*/) { return call.rescaled(a, rescaling); });
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
