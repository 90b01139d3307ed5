// A user's smallest program. It succeeds if a one-layer network gives the right answer.
#include <algorithm>
#include <array>
#include <ingot/ingot.hpp>

using namespace ingot;

constexpr void model(Builder& graph) { output(relu(dense<{.units = 2}>(input<float, Shape{1, 2}>(graph), "fc"))); }

int main() {
  Weights weights;
  weights.set("fc.weight", {2, 2}, std::array{1.0F, 2.0F, -3.0F, -4.0F});
  weights.set("fc.bias", {2}, std::array{0.5F, 0.5F});
  Network<model, Cpu<>> network(weights);
  std::ranges::copy(std::array{10.0F, 100.0F}, network.input<0>().begin());
  network.run();
  return std::ranges::equal(network.output<0>(), std::array{210.5F, 0.0F}) ? 0 : 1;
}
