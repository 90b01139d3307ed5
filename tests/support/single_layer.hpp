// Runs one layer or composite on the reference back end, and compares the result with values worked out elsewhere.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "ingot/graph/graph.hpp"
#include "support/run_tensors.hpp"

namespace testing {

template <class T = float>
ingot::TensorData tensor_of(const ingot::Shape& shape, std::initializer_list<std::type_identity_t<T>> values) {
  return {shape, values};
}

/// A tensor of one axis.
template <class T = float>
ingot::TensorData list_of(std::initializer_list<std::type_identity_t<T>> values) {
  return {{static_cast<int>(values.size())}, values};
}

/// The f32 values `((7 * i + offset) % 11 - 5) * scale`, which have no pattern along short axes.
ingot::TensorData pattern(const ingot::Shape& shape, int offset = 0, float scale = 1);

/// Empty if the two have one type and shape, and reals are within 1e-5 of `1 + abs(expected)` while the rest are equal.
std::string difference(const ingot::TensorData& actual, const ingot::TensorData& expected);

template <class L>
ingot::TensorData run_layer(const L& layer, const Tensors& inputs) {
  ingot::Model model;
  std::vector<ingot::NodeId> from;
  from.reserve(inputs.size());
  for (const ingot::TensorData& input : inputs) from.push_back(model.graph.add_input(input.info()));
  model.graph.add_output(model.graph.add(layer, from));
  return run_reference(model, inputs).front();
}

/// Fails the running test, at the caller's line, unless `difference` is empty.
void expect_equal(const ingot::TensorData& actual, const ingot::TensorData& expected, int line = __builtin_LINE());

template <class L>
void expect_layer(const L& layer, const Tensors& inputs, const ingot::TensorData& expected,
                  int line = __builtin_LINE()) {
  expect_equal(run_layer(layer, inputs), expected, line);
}

}  // namespace testing
