// Classifies Fashion-MNIST's test images, and prints the plan, the accuracy and the time per image.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <exception>
#include <iomanip>
#include <iostream>

#include "chosen_backend.hpp"
#include "fashion_mnist/dataset.hpp"
#include "fashion_mnist/options.hpp"
#include "ingot/formats/safetensors.hpp"
#include "models/fashion_net.hpp"

using Net = ChosenNetwork<models::fashion_net>;

namespace {

int count_correct(Net& net, const fashion_mnist::TestSet& test_set) {
  const auto image = net.input<"image">();
  const auto probabilities = net.output<"probabilities">();
  const std::uint8_t* pixel = test_set.images.data();
  int correct = 0;
  for (const int label : test_set.labels) {
    for (float& value : image) value = static_cast<float>(*pixel++) / 255;
    net.run();
    if (std::ranges::max_element(probabilities) - probabilities.begin() == label) ++correct;
  }
  return correct;
}

}  // namespace

int main(int argc, char** argv) try {
  const fashion_mnist::Options options = fashion_mnist::parse_options(argc, argv);
  Net net(ingot::load_safetensors(options.weights, ingot::FilterLayout::oihw));
  const fashion_mnist::TestSet test_set = fashion_mnist::load_test_set(options.data);
  std::cout << Net::plan << '\n';

  const auto start = std::chrono::steady_clock::now();
  const int correct = count_correct(net, test_set);
  const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;

  const double accuracy = 100.0 * correct / fashion_mnist::image_count;
  std::cout << std::fixed << std::setprecision(2) << "Accuracy: " << accuracy << "% (" << correct << " of "
            << fashion_mnist::image_count << " images)\n"
            << std::setprecision(0) << "Time per image: " << elapsed.count() / fashion_mnist::image_count << " us\n";
  if (accuracy >= options.required_accuracy) return 0;
  std::cerr << "The accuracy is below the required " << options.required_accuracy << "%.\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
