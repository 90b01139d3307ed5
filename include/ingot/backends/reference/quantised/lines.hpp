// Reference 8-bit reductions, norms and softmax.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "ingot/backends/reference/quantised/steps.hpp"
#include "ingot/backends/reference/reductions.hpp"
#include "ingot/layers/quantisation/softmax.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

inline void evaluate(const Reduce& reduce, const QuantisedCall& call) {
  const Groups groups(call.inputs[0].shape(), reduce.axes);
  const bool divides = reduce.reduction == Reduction::mean && groups.size() > 0;
  const Rescaling rescaling = call.arguments.mean(divides ? static_cast<int>(groups.size()) : 1);
  for (std::int64_t group = 0; group < groups.count(); ++group) {
    std::int64_t sum = 0;
    for (std::int64_t i = 0; i < groups.size(); ++i) sum += call.steps(0, groups.start(group) + groups.member(i));
    call.store_steps(group, call.rescaled(sum, rescaling));
  }
}

/// The factor is spread over the steps, each of which takes 15 bits of it and rounds halves up.
inline void evaluate(const RunningProduct& layer, const QuantisedCall& call) {
  const Groups groups(call.inputs[0].shape(), layer.axes);
  if (groups.size() == 0) {
    const auto one = saturated<std::int32_t>(std::round(1 / double{call.arguments.output_scale()}));
    for (std::int64_t group = 0; group < groups.count(); ++group) call.store_steps(group, one);
    return;
  }
  const double root = std::pow(double{call.arguments.output_scale()}, 1 / static_cast<double>(groups.size()));
  const FixedScale share = FixedScale::of(std::min(call.arguments.scale(0) / root, 0x1p13));
  const std::int64_t multiplier = std::min<std::int32_t>(((share.multiplier >> 15) + 1) >> 1, 0x7FFF);
  const auto scaled = [&](std::int64_t value) {
    return saturated<std::int32_t>((((value * multiplier) >> (14 - share.shift)) + 1) >> 1);
  };
  for (std::int64_t group = 0; group < groups.count(); ++group) {
    const auto factor = [&](std::int64_t i) { return call.steps(0, groups.start(group) + groups.member(i)); };
    std::int64_t product = factor(0);
    for (std::int64_t i = 1; i < groups.size(); ++i) product = scaled(product * factor(i));
    call.store_steps(group, scaled(product));
  }
}

inline void evaluate(const Normalise& layer, const QuantisedCall& call) {
  const Groups groups(call.output.shape(), layer.axes);
  // For u8 seven bits of the factor go to the value before the product, which then rounds twice.
  const int early = call.inputs[0].info.type == ElementType::u8 ? 7 : 0;
  const FixedScale steps = FixedScale::of(1.0 / call.arguments.output_scale());
  const bool is_power_of_two = steps.multiplier == 1 << 30;
  for (std::int64_t group = 0; group < groups.count(); ++group) {
    const auto at = [&](std::int64_t i) { return groups.start(group) + groups.member(i); };
    std::int64_t squares = 0;
    for (std::int64_t i = 0; i < groups.size(); ++i) squares += call.steps(0, at(i)) * call.steps(0, at(i));
    FixedScale factor = fixed_inverse_root(squares);
    if (!is_power_of_two) factor.multiplier = fraction_product(factor.multiplier, steps.multiplier);
    factor.shift += steps.shift - early - (is_power_of_two ? 1 : 0);
    for (std::int64_t i = 0; i < groups.size(); ++i) {
      call.store_steps(at(i), factor.times(call.steps(0, at(i)) * (1 << early)));
    }
  }
}

/// The output's steps for a value that lies `distance` steps below its line's greatest.
inline std::int64_t log_softmax_steps(const QuantisedArguments& arguments, int distance, std::int32_t log_of_total) {
  const FixedScale scale = FixedScale::of(arguments.scale(0) * 0x1p26);
  const double log_part = log_of_total * 0x1p-26;
  // What lies beyond the table's reach counts as -16 at most.
  const double real = distance <= SoftmaxTable::reach(scale)
                          ? scale.times(-distance) * 0x1p-26 - log_part
                          : std::min(-distance * double{arguments.scale(0)} - log_part, -16.0);
  return std::llround(std::max(real / arguments.output_scale(), -512.0));
}

inline void evaluate(const Softmax& softmax, const QuantisedCall& call) {
  const Groups lines(call.output.shape(), {softmax.axis});
  const SoftmaxTable table(call.arguments.scale(0));
  for (std::int64_t line = 0; line < lines.count(); ++line) {
    const auto at = [&](std::int64_t i) { return lines.start(line) + lines.member(i); };
    int largest = -128;
    for (std::int64_t i = 0; i < lines.size(); ++i) largest = std::max(largest, call.stored(0, at(i)));
    const auto distance = [&](std::int64_t i) { return largest - call.stored(0, at(i)); };
    std::int64_t total = 0;
    for (std::int64_t i = 0; i < lines.size(); ++i) total += SoftmaxTable::share(table.by_distance[distance(i)]);
    const SoftmaxDivision division(total, SoftmaxDivision::steps_of(call.arguments.output_scale()));
    const std::int32_t log_of_total = softmax.log ? fixed_logarithm(total, 19) : 0;
    for (std::int64_t i = 0; i < lines.size(); ++i) {
      call.store_steps(at(i), softmax.log ? log_softmax_steps(call.arguments, distance(i), log_of_total)
                                          : division.steps(table.by_distance[distance(i)]));
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
