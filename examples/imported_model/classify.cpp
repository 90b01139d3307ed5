// Runs the model that the build has compiled in on a .npy file, and prints the class with the highest score.
#include <algorithm>
#include <classifier.hpp>
#include <iostream>

int main(int count, char** arguments) try {
  if (count != 2) throw ingot::Error("usage: classify INPUT.npy");
  const ingot::TensorData input = ingot::load_npy(arguments[1]);

  ingot::Network<classifier::graph, ingot::Cpu<>> net(classifier::weights());
  net.bind_input<0>(input.values());
  if (net.run() != ingot::Status::ok) throw ingot::Error("the model cannot run on this input");

  const auto scores = net.output<0>();
  const auto best = std::ranges::max_element(scores);
  std::cout << "class " << best - scores.begin() << " scores " << *best << "\n";
} catch (const ingot::Error& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
