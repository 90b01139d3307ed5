// Checks an imported model against values worked out by hand.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "files.hpp"
#include "onnx_writer.hpp"
#include "readers.hpp"
#include "support/run_tensors.hpp"

namespace onnx_writer {

struct Expected {
  ingot::Shape shape;
  Floats values;
};

inline Floats ramp(int count, float first = 1) {
  Floats values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Runs the model, whose inputs and outputs are f32, on the reference and the CPU back end.
inline void check_outputs(const ingot::Model& model, const std::vector<Floats>& given,
                          const std::vector<Expected>& expected) {
  testing::Tensors inputs;
  for (const ingot::Port& port : model.graph.inputs) {
    inputs.emplace_back(model.graph.shape(port.node), given.at(inputs.size()));
  }
  for (const auto& outputs : {testing::run_reference(model, inputs), testing::run_cpu(model, inputs)}) {
    REQUIRE(outputs.size() == expected.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Floats actual = values_of(outputs[i]);
      CAPTURE(i, actual, expected[i].values);
      CHECK(to_name(outputs[i].shape()).str() == to_name(expected[i].shape).str());
      CHECK(std::ranges::equal(actual, expected[i].values,
                               [](float a, float b) { return std::abs(a - b) <= 1e-5F * (1 + std::abs(b)); }));
    }
  }
}

inline void check_outputs(const OnnxGraph& graph, const std::vector<Floats>& given,
                          const std::vector<Expected>& expected, int opset = 17) {
  check_outputs(compiled::read_onnx(graph.model(opset)), given, expected);
}

/// The kinds of the layers that run, in order.
inline std::string layers_of(const ingot::Model& model) {
  std::string kinds;
  for (const ingot::Node& node : model.graph.nodes) {
    if (!node.constant && node.inputs.count > 0) kinds += (kinds.empty() ? "" : " ") + std::string(kind_of(node.layer));
  }
  return kinds;
}

}  // namespace onnx_writer
