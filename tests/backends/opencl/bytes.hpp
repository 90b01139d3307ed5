// Records 8-bit graphs with random values, and checks them on the device.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "backends/opencl/forced.hpp"
#include "support/random_quantised.hpp"
#include "support/run_tensors.hpp"

namespace testing::forced {

/// Its values take in both extremes.
class Bytes : public Random {
 public:
  struct Value {
    ingot::NodeId node = 0;
    ingot::NodeId scale = 0;
    ingot::NodeId zero_point = 0;
  };

  Bytes(std::uint32_t seed, ingot::ElementType type, ingot::Rounding rounding)
      : Random(seed), type_(type), rounding_(rounding) {}

  ingot::Graph& graph() { return model_.graph; }

  ingot::NodeId input(const ingot::TensorData& values) {
    return graph().add_input(inputs_.emplace_back(values).info());
  }
  ingot::NodeId constant(const ingot::TensorData& values) {
    const std::string name = "constant" + std::to_string(model_.weights.size());
    model_.weights.set(name, values);
    return graph().add(ingot::Weight{values.info()}, {}, name);
  }
  ingot::TensorData bytes(const ingot::Shape& shape) {
    ingot::TensorData values(ingot::TensorInfo{type_, shape});
    for (std::byte& value : values.bytes())
      value = static_cast<std::byte>(one_in(8) ? among({0, 127, 128, 255}) : between(0, 255));
    return values;
  }

  /// Parameters for a tensor that is yet to be made.
  Value like(float scale, const ingot::Shape& channels = {}) {
    return {0, constant({channels, values(channels.size(), scale / 2, scale)}), constant(bytes(channels))};
  }
  Value input(const ingot::Shape& shape) { return with(like(0.1F), input(bytes(shape))); }
  static Value with(Value parameters, ingot::NodeId node) { return {node, parameters.scale, parameters.zero_point}; }

  Value apply(ingot::Quantised layer, const std::vector<Value>& operands, Value result) {
    layer.rounding = rounding_;
    std::vector<ingot::NodeId> from(operands.size());
    std::ranges::transform(operands, from.begin(), &Value::node);
    if (layer.has_bias()) {
      std::vector<std::int32_t> bias(graph().shape(from[1])[0]);
      for (std::int32_t& value : bias) value = between(-9999, 9999);
      from.push_back(constant({{static_cast<int>(bias.size())}, bias}));
    }
    for (const Value& value : operands) from.insert(from.end(), {value.scale, value.zero_point});
    from.insert(from.end(), {result.scale, result.zero_point});
    return with(result, graph().add(layer, from));
  }

  Value convolve(const ingot::Conv2d& conv, Value x, float lower = -ingot::unbounded, bool is_symmetric = false) {
    const ingot::Shape filter = conv.parameters(graph().shape(x.node)).items[0].shape;
    const float scale = 0.004F / std::sqrt(static_cast<float>(filter.size(1, 4)));
    Value weights = with(like(scale, one_in(3) ? ingot::Shape{} : ingot::Shape{conv.filters}), constant(bytes(filter)));
    if (is_symmetric)
      weights.zero_point =
          constant(type_ == ingot::ElementType::i8 ? ingot::TensorData({}, std::vector<std::int8_t>{0})
                                                   : ingot::TensorData({}, std::vector<std::uint8_t>{128}));
    return apply({conv, lower}, {x, weights}, like(0.1F));
  }

  /// Checks that the graph stays on the device and gives the reference's bytes. Returns the number of launches.
  int check(const std::vector<ingot::NodeId>& outputs, const std::optional<Configuration>& configuration = {}) {
    for (const ingot::NodeId output : outputs) graph().add_output(output);
    DeviceNet net(
        DeviceNet::prepare(model_.graph, model_.weights, options_for(ingot::opencl::Precision::f32, configuration)));
    INFO(table_of(net.plan()) << name_of(type_) << (rounding_ == ingot::Rounding::fast ? " fast" : " exact"));
    for (const ingot::Node& node : net.plan().graph.nodes) CHECK(node.refusal == nullptr);
    if (configuration) REQUIRE(has_forced(net.device<ingot::OpenCl<>>().launches()));
    CHECK(differing_bytes(run_instance(net, inputs_), run_reference(model_, inputs_)) == 0);
    return static_cast<int>(net.device<ingot::OpenCl<>>().launches().size());
  }

 private:
  ingot::ElementType type_;
  ingot::Rounding rounding_;
  ingot::Model model_;
  Tensors inputs_;
};

/// Each two draws in a row have both types and both roundings.
inline Bytes draw_bytes(unsigned seed) {
  return {seed, seed % 2 == 0 ? ingot::ElementType::i8 : ingot::ElementType::u8,
          (seed + seed / 2) % 2 == 0 ? ingot::Rounding::exact : ingot::Rounding::fast};
}

}  // namespace testing::forced
