// MobileNetV2 in int8, with seeded weights that have a scale for each channel.
#pragma once

#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "ingot/formats/model.hpp"

class QuantisedMobilenet {
 public:
  QuantisedMobilenet(int batch, int resolution) {
    struct Stage {
      int expansion, filters, blocks, stride;
    };
    Value x = signed_value();
    x.node = model.graph.add_input({ingot::ElementType::i8, {batch, resolution, resolution, 3}});
    x = convolve(x, 32, 3, 2, 1, true);
    for (const Stage stage : {Stage{1, 16, 1, 1},
                              {6, 24, 2, 2},
                              {6, 32, 3, 2},
                              {6, 64, 4, 2},
                              {6, 96, 3, 1},
                              {6, 160, 3, 2},
                              {6, 320, 1, 1}}) {
      for (int block = 0; block < stage.blocks; ++block) {
        const int hidden = stage.expansion * shape(x)[3];
        Value y = stage.expansion == 1 ? x : convolve(x, hidden, 1, 1, 1, true);
        y = convolve(y, hidden, 3, block == 0 ? stage.stride : 1, hidden, true);
        y = convolve(y, stage.filters, 1, 1, 1, false);
        x = block == 0 ? y : apply({ingot::Elementwise{ingot::Op::add}}, {x, y}, signed_value());
      }
    }
    x = convolve(x, 1280, 1, 1, 1, true);
    x = apply({ingot::global_pool(ingot::Pooling::average, shape(x))}, {x}, x);
    model.graph.add_output(convolve(x, 1000, 1, 1, 1, false).node);
  }

  ingot::Model model;

 private:
  struct Value {
    ingot::NodeId node = 0;
    std::vector<float> scales;
    std::int8_t zero_point = 0;
  };

  ingot::Shape shape(const Value& value) const { return model.graph.shape(value.node); }
  float draw(float low, float high) { return low + (high - low) * static_cast<float>(random_()) * 0x1p-31F; }
  Value signed_value() { return {0, {draw(0.03F, 0.05F)}, static_cast<std::int8_t>(draw(-9, 9))}; }

  template <class T>
  ingot::NodeId constant(const ingot::Shape& shape, const std::vector<T>& values) {
    const std::string name = "constant" + std::to_string(model.weights.size());
    model.weights.set(name, shape, values);
    return model.graph.add(ingot::Weight{{ingot::element_type<T>, shape}}, {}, name);
  }

  Value apply(const ingot::Quantised& layer, std::vector<Value> operands, Value result, ingot::NodeId bias = -1) {
    std::vector<ingot::NodeId> inputs;
    inputs.reserve(9);
    for (const Value& operand : operands) inputs.push_back(operand.node);
    if (bias >= 0) inputs.push_back(bias);
    operands.push_back(result);
    for (const Value& value : operands) {
      const auto count = static_cast<int>(value.scales.size());
      inputs.push_back(constant(count == 1 ? ingot::Shape{} : ingot::Shape{count}, value.scales));
      inputs.push_back(constant({}, std::vector{value.zero_point}));
    }
    result.node = model.graph.add(layer, inputs);
    return result;
  }

  /// The scales keep the activations spread over their range.
  Value convolve(const Value& x, int filters, int kernel, int stride, int groups, bool relu6) {
    const ingot::Shape filter{filters, kernel, kernel, shape(x)[3] / groups};
    std::vector<std::int8_t> weights(filter.size());
    for (std::int8_t& weight : weights) weight = static_cast<std::int8_t>(draw(-127, 127));
    std::vector<float> scales(filters);
    const float typical = (relu6 ? 1.4F : 0.8F) / 73 / std::sqrt(static_cast<float>(filter.size(1, 4)));
    for (float& scale : scales) scale = typical * draw(0.5F, 1.5F);
    std::vector<std::int32_t> bias(filters);
    for (std::int32_t& value : bias) value = static_cast<std::int32_t>(draw(-0.2F, 0.2F) / typical / x.scales[0]);
    const ingot::Conv2d conv{
        .filters = filters, .kernel = kernel, .stride = stride, .padding = kernel / 2, .groups = groups};
    const Value second{constant(filter, weights), scales};
    const ingot::NodeId added = constant({filters}, bias);
    if (relu6) return apply({conv, 0, 6}, {x, second}, {0, {6.0F / 255}, -128}, added);
    return apply({conv}, {x, second}, signed_value(), added);
  }

  std::minstd_rand random_{1};  // Its values have 31 bits.
};
