// Names the subject of a photo with ResNet-18.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <exception>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "chosen_backend.hpp"
#include "ingot/formats/safetensors.hpp"
#include "models/resnet.hpp"
#include "photo/preprocess.hpp"

namespace {

// How timm evaluates resnet18.a1_in1k.
constexpr int resolution = 224;
constexpr double crop_fraction = 0.95;

using Net = ChosenNetwork<models::resnet18<1, resolution>>;

/// The names of the classes, from a Hugging Face model's config.json.
std::vector<std::string> load_labels(const std::string& path, std::size_t count) try {
  const nlohmann::json config = nlohmann::json::parse(std::ifstream(path));
  std::vector<std::string> labels(count);
  for (std::size_t i = 0; i < count; ++i) config.at("id2label").at(std::to_string(i)).get_to(labels[i]);
  return labels;
} catch (const nlohmann::json::exception& error) {
  throw std::runtime_error("cannot load labels from '" + path + "': " + error.what());
}

void print_top_five(std::span<const float> logits, const std::vector<std::string>& labels) {
  std::vector<int> ranking(logits.size());
  std::iota(ranking.begin(), ranking.end(), 0);
  std::ranges::partial_sort(ranking, ranking.begin() + 5, std::greater(), [&](int index) { return logits[index]; });
  const float largest = logits[ranking[0]];
  float total = 0;
  for (const float logit : logits) total += std::exp(logit - largest);
  for (const int index : std::span(ranking).first(5)) {
    std::cout << std::setw(5) << 100 * std::exp(logits[index] - largest) / total << "%  " << labels[index] << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::string image;
  std::string weights;
  std::string labels;
  std::string saved_logits;
  CLI::App app("Names the subject of a photo with ResNet-18");
  app.add_option("photo", image, "A JPEG, PNG, BMP or GIF file")->required();
  app.add_option("--weights", weights, "The model.safetensors of timm/resnet18.a1_in1k")->required();
  app.add_option("--labels", labels, "The config.json of microsoft/resnet-50")->required()->check(CLI::ExistingFile);
  app.add_option("--save-logits", saved_logits, "Also write the network's output to this .npy file");
  CLI11_PARSE(app, argc, argv);

  const std::vector<float> pixels = photo::preprocess(photo::load_image(image), resolution, crop_fraction);
  Net net(ingot::load_safetensors(weights, ingot::FilterLayout::oihw));
  std::ranges::copy(pixels, net.input<"image">().begin());

  const auto start = std::chrono::steady_clock::now();
  net.run();
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;

  const auto logits = net.output<"logits">();
  std::cout << std::fixed << std::setprecision(1);
  print_top_five(logits, load_labels(labels, logits.size()));
  std::cout << "The first run took " << elapsed.count() << " ms.\n";
  if (!saved_logits.empty()) ingot::save_npy(saved_logits, logits);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
