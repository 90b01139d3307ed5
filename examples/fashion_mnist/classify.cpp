// Classifies Fashion-MNIST's test images, and prints the plan, the accuracy and the time per image.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <exception>
#include <iomanip>
#include <iostream>
#include <string>

#include "chosen_backend.hpp"
#include "fashion_mnist/dataset.hpp"
#include "ingot/formats.hpp"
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
  std::string weights;
  std::string data = "/usr/share/datasets/fashion-mnist";
  double required_accuracy = 0;
  CLI::App app("Classifies Fashion-MNIST's test images");
  app.add_option("--weights", weights, "The safetensors file that train.py wrote")->required();
  app.add_option("--data", data, "The folder of the data set")->capture_default_str();
  app.add_option("--require-accuracy", required_accuracy, "Fail below this percentage");
  CLI11_PARSE(app, argc, argv);

  Net net(ingot::load_safetensors(weights, ingot::FilterLayout::oihw));
  const fashion_mnist::TestSet test_set = fashion_mnist::load_test_set(data);
  std::cout << Net::plan << '\n';

  const auto start = std::chrono::steady_clock::now();
  const int correct = count_correct(net, test_set);
  const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;

  const double accuracy = 100.0 * correct / fashion_mnist::image_count;
  std::cout << std::fixed << std::setprecision(2) << "Accuracy: " << accuracy << "% (" << correct << " of "
            << fashion_mnist::image_count << " images)\n"
            << std::setprecision(0) << "Time per image: " << elapsed.count() / fashion_mnist::image_count << " us\n";
  if (accuracy >= required_accuracy) return 0;
  std::cerr << "The accuracy is below the required " << required_accuracy << "%.\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
