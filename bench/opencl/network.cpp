// Ingot's side of compare_with_pytorch.py. It loads a workload, checks its output, and then answers one command a line:
//   resident RUNS, host RUNS   the median seconds of a run, with its data on the device or copied both ways
//   profile                    the time and configuration of each step, then an empty line
#include <algorithm>
#include <chrono>
#include <cmath>
#include <exception>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include "ingot/formats/npy.hpp"
#include "ingot/network/dynamic_network.hpp"
#include "ingot/opencl.hpp"
#include "workloads.hpp"

namespace {

using Backend = ingot::OpenCl<>;
using Net = ingot::DynamicNetwork<Backend>;

double relative_error(const float* actual, std::span<const float> expected) {
  double error = 0;
  double norm = 0;
  for (const double value : expected) {
    error += std::pow(*actual++ - value, 2);
    norm += value * value;
  }
  return std::sqrt(error / norm);
}

double median_seconds(Net& net, int runs) {
  std::vector<double> times;
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    net.run();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times.at(times.size() / 2);
}

void print_profile(Net& net) {
  const ingot::Profile profile = net.profile();
  std::cout << profile;
  for (const ingot::opencl::LaunchInfo& launch : net.device<Backend>().launches()) {
    std::cout << net.plan().graph.name(launch.node) << " " << launch.kernel << " "
              << (launch.choice ? ingot::detail::opencl::to_string(launch.choice->configuration) : "") << "\n";
  }
}

}  // namespace

int main(int count, char** values) try {
  if (count != 4) {
    std::cerr << "Usage: bench_opencl_network WORKLOAD FOLDER table|default\n";
    return 2;
  }
  const std::filesystem::path folder = values[2];
  ingot::opencl::Options options{.tuning_file = ""};
  if (std::string(values[3]) == "default") options.configuration.emplace();
  const ingot::Weights weights = ingot::load_npy_folder(folder, ingot::FilterLayout::oihw);
  const Net::Packed packed = Net::prepare(workload(values[1]), weights, options);
  Net copying(packed);
  Net resident(packed);
  Backend::Instance& device = resident.device<Backend>();

  for (int i = 0; i < copying.input_count(); ++i) {
    const ingot::TensorData input = ingot::load_npy(folder / ("input" + std::to_string(i) + ".npy"));
    if (input.values().size() != copying.input(i).size()) throw ingot::Error("an input has the wrong size");
    std::ranges::copy(input.values(), copying.input(i).begin());
    device.bind_input(i, cl::Buffer(device.queue(), input.values().begin(), input.values().end(), true));
  }
  const ingot::TensorData expected = ingot::load_npy(folder / "expected.npy");
  std::vector<float> result(copying.output(0).size());
  if (expected.values().size() != result.size()) throw ingot::Error("the expected output has the wrong size");
  const cl::Buffer output(device.context(), CL_MEM_READ_WRITE, result.size() * sizeof(float));
  device.bind_output(0, output);
  copying.run();
  resident.run();
  cl::copy(device.queue(), output, result.begin(), result.end());

  const ingot::opencl::BuildStatistics& builds = device.build_statistics();
  std::cout << device.device().getInfo<CL_DEVICE_NAME>() << ", driver " << device.device().getInfo<CL_DRIVER_VERSION>()
            << "\n"
            << relative_error(result.data(), expected.values()) << " "
            << relative_error(copying.output(0).data(), expected.values()) << " " << device.launches().size() << " "
            << builds.compiled << " " << builds.loaded << " " << builds.seconds << "\n"
            << std::flush;
  for (std::string command; std::cin >> command; std::cout << "\n" << std::flush) {
    if (command == "profile") {
      print_profile(resident);
    } else if (int runs = 0; std::cin >> runs) {
      std::cout << median_seconds(command == "host" ? copying : resident, runs);
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
