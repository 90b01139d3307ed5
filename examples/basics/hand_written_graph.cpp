// A network written by hand: two dense layers that compute exclusive or.
#include <algorithm>
#include <array>
#include <ingot/ingot.hpp>
#include <iostream>

using namespace ingot;

constexpr void exclusive_or(Builder& graph) {
  const auto bits = input<float, Shape{4, 2}>(graph, "bits");
  const auto hidden = relu(dense<{.units = 2}>(bits, "hidden"));
  output(dense<{.units = 1, .bias = false}>(hidden, "sum"), "result");
}

using Net = Network<exclusive_or, Cpu<>>;
static_assert(Net::plan.count("dense+relu") == 1, "the compiler has fused the layers");

int main() {
  Weights weights;  // Trained ones come from load_safetensors or load_npy_folder.
  weights.set("hidden.weight", {2, 2}, std::array{1.F, 1.F, 1.F, 1.F});
  weights.set("hidden.bias", {2}, std::array{0.F, -1.F});
  weights.set("sum.weight", {1, 2}, std::array{1.F, -2.F});

  Net net(weights);
  std::ranges::copy(std::array{0.F, 0.F, 0.F, 1.F, 1.F, 0.F, 1.F, 1.F}, net.input<"bits">().begin());
  net.run();

  std::cout << "result:";
  for (const float value : net.output<"result">()) std::cout << " " << value;
  std::cout << "\n";
}
