// Reference batch norm and softmax.
#pragma once

#include <algorithm>
#include <cmath>

#include "ingot/layers/batch_norm.hpp"
#include "ingot/layers/softmax.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

inline void evaluate(const BatchNorm& norm, Inputs inputs, const OutputRef& output) {
  const auto [outer, channels, inner] = output.shape().around(norm.axis);
  const float* in = inputs[0].as();
  float* out = output.as();
  for (int i = 0; i < outer; ++i) {
    for (int channel = 0; channel < channels; ++channel) {
      const double factor = inputs[1].as()[channel] / std::sqrt(double{inputs[4].as()[channel]} + norm.epsilon);
      const double shift = inputs[2].as()[channel];
      const double mean = inputs[3].as()[channel];
      for (int j = 0; j < inner; ++j) *out++ = static_cast<float>((*in++ - mean) * factor + shift);
    }
  }
}

inline void evaluate(const Softmax& softmax, Inputs inputs, const OutputRef& output) {
  const auto [outer, length, inner] = output.shape().around(softmax.axis);
  for (int line = 0; line < outer * inner; ++line) {
    const int start = line / inner * length * inner + line % inner;
    const float* in = inputs[0].as() + start;
    double largest = in[0];
    for (int i = 1; i < length; ++i) largest = std::max<double>(largest, in[i * inner]);
    double sum = 0;
    for (int i = 0; i < length; ++i) sum += std::exp(in[i * inner] - largest);
    for (int i = 0; i < length; ++i) {
      const double shifted = in[i * inner] - largest;
      output.as()[start + i * inner] =
          static_cast<float>(softmax.log ? shifted - std::log(sum) : std::exp(shifted) / sum);
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
