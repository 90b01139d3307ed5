// A layer of your own: one function gives its shape, and another its values.
#include <algorithm>
#include <array>
#include <ingot/ingot.hpp>
#include <iostream>

using namespace ingot;

/// A sentence in place of a shape becomes a compile error at the line that uses the layer.
constexpr Inferred decimated_shape(const Custom& layer, InputInfos inputs) {
  if (inputs[0].shape.rank != 1) return "the input must be a vector";
  return Shape{inputs[0].shape[0] / layer.integers[0]};
}

Status decimate_values(const Custom& layer, Inputs inputs, const OutputRef& result) {
  for (int i = 0; i < result.shape()[0]; ++i) result.as<float>()[i] = inputs[0].as<float>()[i * layer.integers[0]];
  return Status::ok;
}

/// Keeps every `integers[0]`-th value.
inline constexpr CustomFunctions decimate{.kind = "decimate", .infer = decimated_shape, .evaluate = decimate_values};

constexpr void model(Builder& graph) {
  const auto signal = input<float, Shape{6}>(graph, "signal");
  output(custom<{&decimate, {2}}>(signal) * 10);
}

int main() {
  Network<model, Cpu<>> net;
  std::ranges::copy(std::array{0.F, 1.F, 2.F, 3.F, 4.F, 5.F}, net.input<0>().begin());
  net.run();

  std::cout << net.plan << "result:";
  for (const float value : net.output<0>()) std::cout << " " << value;
  std::cout << "\n";
}
