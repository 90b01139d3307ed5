// An elementwise layer between conversions as ONNX defines it, in f32, and whether its 8-bit form gives the same.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "ingot/backends/reference/reference.hpp"

namespace ingot::inline INGOT_ABI::detail {

class RealSteps {
 public:
  /// `parameters` are the scale and the zero point of each operand, and last those of the output.
  RealSteps(const Quantised& layer, const std::vector<TensorData>& parameters)
      : layer_(layer), inputs_(with_samples(layer, parameters)), arguments_(layer, inputs_) {}

  /// The stored output for stored operands.
  double operator()(int a, int b = 0) const {
    const auto real = [&](int operand, int stored) {
      return static_cast<float>(stored - arguments_.zero_point(operand)) * arguments_.scale(operand);
    };
    float y = real(0, a);
    if (layer_.is<Elementwise>()) {
      y = static_cast<float>(reference::formula(layer_.as<Elementwise>(), y, real(layer_.operands() - 1, b)));
    }
    const float steps = std::nearbyint(std::clamp(y, layer_.lower, layer_.upper) / arguments_.output_scale());
    const double stored = (std::isnan(steps) ? 0 : steps) + static_cast<float>(arguments_.output_zero_point());
    return static_cast<double>(reference::saturate(stored, arguments_.output_type()));
  }

  /// With one operand they must agree on every value. With two, one pair in a thousand may differ: the roundings of f32
  /// and of fixed point part that often, while scales that make exact ties show far more.
  bool agrees() const {
    const int rows = layer_.operands() == 2 ? sampled_rows : 1;
    TensorData results(TensorInfo{arguments_.output_type(), {rows, 256}});
    std::vector<TensorRef> inputs(inputs_.size());
    std::ranges::transform(inputs_, inputs.begin(), [](const TensorData& input) { return input.ref(); });
    if (reference::evaluate(layer_, inputs, results.output_ref()) != Status::ok) return false;
    int differences = 0;
    for (int i = 0; i < rows * 256; ++i) {
      const auto a = static_cast<int>(reference::load_integer(inputs[0], i % 256));
      const auto b = static_cast<int>(reference::load_integer(inputs[layer_.operands() - 1], i / 256));
      differences += (*this)(a, b) != reference::load_real(results.ref(), i) ? 1 : 0;
    }
    return differences <= rows / 4;
  }

 private:
  static constexpr int sampled_rows = 16;

  /// The first operand has every value, and the second a column of every 17th.
  static std::vector<TensorData> with_samples(const Quantised& layer, std::vector<TensorData> inputs) {
    std::vector<TensorData> samples;
    for (int operand = 0; operand < layer.operands(); ++operand) {
      const Shape shape = operand == 0 ? Shape{1, 256} : Shape{sampled_rows, 1};
      const TensorInfo info{inputs[2 * operand + 1].info().type, shape};
      const OutputRef values = samples.emplace_back(info).output_ref();
      for (int i = 0; i < shape.size(); ++i) reference::store_integer(values, i, operand == 0 ? i : 17 * i);
    }
    inputs.insert(inputs.begin(), samples.begin(), samples.end());
    return inputs;
  }

  Quantised layer_;
  std::vector<TensorData> inputs_;
  QuantisedArguments arguments_;
};

}  // namespace ingot::inline INGOT_ABI::detail
