// Times the network that INGOT_BENCH_MODEL names.
//
//   bench_MODEL [THREADS]       prints the time of each step, on seeded weights
//   bench_MODEL THREADS FOLDER  serves compare.py, on FOLDER/weights and FOLDER/input.npy: for each count on the
//                               standard input it runs so often, writes FOLDER/output.npy and prints the median seconds
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iostream>
#include <random>
#include <vector>

#include "ingot/formats/npy.hpp"
#include "ingot/ingot.hpp"
#include "models/mobilenet_v2.hpp"
#include "models/resnet.hpp"
#include "models/seeded_weights.hpp"

namespace {

constexpr auto model = models::INGOT_BENCH_MODEL<>;
using Net = ingot::Network<model, ingot::Cpu<>>;

double median_seconds(Net& net, int runs) {
  std::vector<double> times(runs);
  for (double& seconds : times) {
    const auto start = std::chrono::steady_clock::now();
    net.run();
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return (times[(runs - 1) / 2] + times[runs / 2]) / 2;
}

void serve(const std::filesystem::path& folder, const ingot::InstanceOptions& options) {
  Net net(ingot::load_npy_folder(folder / "weights", ingot::FilterLayout::oihw), options);
  const ingot::TensorData image = ingot::load_npy(folder / "input.npy");
  net.bind_input<0>(image.values());
  for (int runs = 0; std::cin >> runs && runs > 0;) {
    const double seconds = median_seconds(net, runs);
    ingot::save_npy(folder / "output.npy", net.output<0>());
    std::cout << seconds << '\n' << std::flush;
  }
}

void print_profile(const ingot::InstanceOptions& options) {
  constexpr int runs = 25;
  Net net(models::seeded_weights(ingot::record(model)), options);
  std::mt19937 random(0);
  std::normal_distribution<float> normal;
  for (float& value : net.input<0>()) value = normal(random);
  std::cout << net.profile(runs) << "\nA whole run takes " << median_seconds(net, runs) * 1e3 << " ms.\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const int threads = argc > 1 ? std::atoi(argv[1]) : 1;
  if (threads < 1 || argc > 3) {
    std::cerr << "Usage: " << argv[0] << " [THREADS [FOLDER]]\n";
    return 2;
  }
  ingot::ThreadPool pool(threads);
  if (argc == 3) {
    serve(argv[2], {.executor = pool});
  } else {
    print_profile({.executor = pool});
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
