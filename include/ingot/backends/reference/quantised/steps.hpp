// Reading 8-bit operands as steps from their zero points, and storing a result in the output's steps.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "ingot/backends/reference/values.hpp"
#include "ingot/layers/quantisation/arguments.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

/// One evaluation of a quantised layer.
struct QuantisedCall {
  const Quantised& layer;
  Inputs inputs;
  const OutputRef& output;
  QuantisedArguments arguments{layer, inputs};
  int zero_point = arguments.output_zero_point();
  int lower = arguments.lower();
  int upper = arguments.upper();

  int stored(int operand, std::int64_t index) const { return static_cast<int>(load_integer(inputs[operand], index)); }
  int steps(int operand, std::int64_t index) const { return stored(operand, index) - arguments.zero_point(operand); }

  void store_steps(std::int64_t index, std::int64_t count) const {
    store_integer(output, index, std::clamp<std::int64_t>(count + zero_point, lower, upper));
  }

  static std::int64_t in_f32(std::int32_t sum, float factor) { return std::llrint(static_cast<float>(sum) * factor); }

  /// The sum wraps at 32 bits first.
  std::int64_t rescaled(std::int64_t sum, const Rescaling& rescaling) const {
    const auto wrapped = static_cast<std::int32_t>(sum);
    if (layer.rounding == Rounding::fast) return in_f32(wrapped, rescaling.fast);
    return rescaling.in_f64 == 0 ? rescaling.exact.times(wrapped) : std::llround(wrapped * rescaling.in_f64);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::reference
