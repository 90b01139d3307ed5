// Reference quantising, dequantising, and the choice among the 8-bit layers.
#pragma once

#include <algorithm>
#include <cmath>

#include "ingot/backends/reference/quantised/elementwise.hpp"
#include "ingot/backends/reference/quantised/lines.hpp"
#include "ingot/backends/reference/quantised/lstm.hpp"
#include "ingot/backends/reference/quantised/products.hpp"
#include "ingot/backends/reference/quantised/spatial.hpp"
#include "ingot/layers/quantise.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

inline void evaluate(const Quantise& layer, Inputs inputs, const OutputRef& output) {
  for_each_element(inputs, output.shape(), [&](auto at, auto /*x*/, auto scale, auto zero_point) {
    const float steps = inputs[0].as()[at] / inputs[1].as()[scale];
    const double whole = layer.ties == Ties::away ? std::round(steps) : std::nearbyint(steps);
    store_real(output, at, (std::isnan(whole) ? 0 : whole) + load_real(inputs[2], zero_point));
  });
}

inline void evaluate(const Dequantise& /*layer*/, Inputs inputs, const OutputRef& output) {
  const auto by = [&](auto load) {
    for_each_element(inputs, output.shape(), [&](auto at, auto /*x*/, auto scale, auto zero_point) {
      const double steps = load(inputs[0], at) - load(inputs[2], zero_point);
      output.as()[at] = static_cast<float>(steps * inputs[1].as()[scale]);
    });
  };
  if (inputs[0].info.type == ElementType::i8)
    return by([](const TensorRef& x, auto i) { return x.as<std::int8_t>()[i]; });
  if (inputs[0].info.type == ElementType::u8)
    return by([](const TensorRef& x, auto i) { return x.as<std::uint8_t>()[i]; });
  by(load_real);
}

inline void evaluate(const Rescale& layer, Inputs inputs, const OutputRef& output) {
  const FixedScale factor{layer.multiplier, layer.shift};
  for (std::int64_t i = 0, size = output.shape().size(); i < size; ++i) {
    const auto steps = saturated<std::int32_t>(load_integer(inputs[0], i) - layer.input_zero);
    store_real(output, i, static_cast<double>(factor.times(steps)) + layer.output_zero);
  }
}

INGOT_HIDDEN inline Status evaluate(const Quantised& layer, Inputs inputs, const OutputRef& output) {
  for (int operand = 0; operand <= layer.operands(); ++operand) {  // Scales may arrive at run time.
    if (!is_valid_scale(worst_scale(inputs[layer.scale_input(operand)]))) return Status::invalid_data;
  }
  const QuantisedCall call{layer, inputs, output};
  layer.layer.visit([&call](const auto& inner) { evaluate(inner, call); });
  return Status::ok;
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
