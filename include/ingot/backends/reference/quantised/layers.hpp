// Reference quantising, dequantising, and the choice among the 8-bit layers.
#pragma once

#include <algorithm>
#include <cmath>
#include <variant>

#include "ingot/backends/reference/quantised/elementwise.hpp"
#include "ingot/backends/reference/quantised/lines.hpp"
#include "ingot/backends/reference/quantised/products.hpp"
#include "ingot/backends/reference/quantised/spatial.hpp"
#include "ingot/layers/quantise.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

inline void evaluate(const Quantise& layer, Inputs inputs, const OutputRef& output) {
  const Broadcasting scale(inputs[1].shape(), output.shape());
  const Broadcasting zero_point(inputs[2].shape(), output.shape());
  for (std::int64_t i = 0, size = output.shape().size(); i < size; ++i) {
    const float steps = inputs[0].as()[i] / inputs[1].as()[scale(i)];
    const double whole = layer.ties == Ties::away ? std::round(steps) : std::nearbyint(steps);
    store_real(output, i, (std::isnan(whole) ? 0 : whole) + load_real(inputs[2], zero_point(i)));
  }
}

inline void evaluate(const Dequantise& /*layer*/, Inputs inputs, const OutputRef& output) {
  const Broadcasting scale(inputs[1].shape(), output.shape());
  const Broadcasting zero_point(inputs[2].shape(), output.shape());
  for (std::int64_t i = 0, size = output.shape().size(); i < size; ++i) {
    store_real(output, i, (load_real(inputs[0], i) - load_real(inputs[2], zero_point(i))) * inputs[1].as()[scale(i)]);
  }
}

inline Status evaluate(const Quantised& layer, Inputs inputs, const OutputRef& output) {
  for (int operand = 0; operand <= layer.operands(); ++operand) {  // Scales may arrive at run time.
    if (!is_valid_scale(worst_scale(inputs[layer.scale_input(operand)]))) return Status::invalid_data;
  }
  const QuantisedCall call{layer, inputs, output};
  std::visit([&call](const auto& inner) { evaluate(inner, call); }, layer.layer);
  return Status::ok;
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
