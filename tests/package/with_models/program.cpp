// Prints what a generated model makes of 1 and 2, and the weight of another.
#include <embedded.hpp>
#include <iostream>

float weight_beside();

int main() {
  ingot::Network<embedded::graph, ingot::Cpu<>> network(embedded::weights());
  network.input<"x">()[0] = 1;
  network.input<"x">()[1] = 2;
  network.run();
  std::cout << network.output<"y">()[0] << " " << network.output<"y">()[1] << " " << weight_beside() << "\n";
}
