// Ingot's side of compare_with_pytorch.py. It loads a workload, checks its output, and then answers one command a line:
//   resident RUNS, host RUNS   the median seconds of a run, with its data on the device or copied both ways
//   profile                    the time and configuration of each step, then an empty line
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <future>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "ingot/formats/npy.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "ingot/opencl.hpp"
#include "quantised_mobilenet.hpp"
#include "workloads.hpp"

namespace {

using Backend = ingot::OpenCl<>;
using Net = ingot::DynamicNetwork<Backend>;

/// A model with its inputs and the output that it must give.
struct Task {
  ingot::Model model;
  std::vector<ingot::TensorData> inputs;
  ingot::TensorData expected;
  ingot::TensorData tokens = {};  // A decoder's: those for its cache, and then its input.

  int earlier_tokens() const { return tokens ? static_cast<int>(tokens.shape().size() - inputs[0].shape().size()) : 0; }
};

Task float_task(const std::string& name, const std::filesystem::path& folder, bool is_open) {
  Task task{{workload(name, is_open), ingot::load_npy_folder(folder, ingot::FilterLayout::oihw)},
            {},
            ingot::load_npy(folder / "expected.npy")};
  for (int i = 0; i < task.model.graph.input_count(); ++i) {
    task.inputs.push_back(ingot::load_npy(folder / ("input" + std::to_string(i) + ".npy")));
  }
  if (name.starts_with("decoder")) task.tokens = ingot::load_npy(folder / "tokens.npy");
  return task;
}

/// The reference back end gives the expected integers, with a thread for each image.
Task quantised_task(const std::string& name) {
  if (!name.starts_with("mobilenet_v2:")) throw ingot::Error("only mobilenet_v2 has an 8-bit form here");
  const ingot::Shape shape = workload(name).shape(0);
  std::vector<std::int8_t> images(shape.size());
  std::ranges::generate(images,
                        [random = std::minstd_rand(2)]() mutable { return static_cast<std::int8_t>(random() >> 8); });
  using Reference = ingot::DynamicNetwork<ingot::Reference>;
  const ingot::Model single = QuantisedMobilenet(1, shape[1]).model;
  const Reference::Packed packed =
      Reference::prepare(single.graph, single.weights, ingot::PlanOptions{.optimize = false});
  std::vector<std::int8_t> logits(shape[0] * 1000);
  const auto classify = [&](int image) {
    Reference network(packed);
    network.bind_input(0, std::span(images).subspan(image * shape.size(1, 4), shape.size(1, 4)));
    network.bind_output(0, std::span(logits).subspan(image * 1000, 1000));
    network.run();
  };
  std::vector<std::future<void>> jobs(shape[0]);
  for (int image = 0; image < shape[0]; ++image) jobs[image] = std::async(std::launch::async, classify, image);
  for (std::future<void>& job : jobs) job.get();
  return {QuantisedMobilenet(shape[0], shape[1]).model, {{shape, images}}, {{shape[0], 1000}, logits}};
}

double relative_error(const ingot::TensorRef& actual, const ingot::TensorData& expected) {
  using ingot::detail::reference::load_real;
  if (actual.info.size() != expected.info().size()) throw ingot::Error("the expected output has the wrong size");
  double error = 0;
  double norm = 0;
  for (std::int64_t i = 0, size = actual.shape().size(); i < size; ++i) {
    error += std::pow(load_real(actual, i) - load_real(expected.ref(), i), 2);
    norm += std::pow(load_real(expected.ref(), i), 2);
  }
  return std::sqrt(error / norm);
}

void start_run(Net& net, const Task& task) {
  if (net.cache_capacity() > 0) net.roll_back(task.earlier_tokens());
  net.enqueue();
}

double median_seconds(Net& net, const Task& task, int runs) {
  std::vector<double> times;
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    start_run(net, task);
    net.wait();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times.at(times.size() / 2);
}

void print_profile(Net& net, const Task& task) {
  if (net.cache_capacity() > 0) net.roll_back(task.earlier_tokens());
  const ingot::Profile profile = net.profile();
  std::cout << profile;
  double enqueueing = 1;
  for (int run = 0; run < 20; ++run) {
    const auto start = std::chrono::steady_clock::now();
    start_run(net, task);
    enqueueing = std::min(enqueueing, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    net.wait();
  }
  std::cout << "The host takes at least " << enqueueing * 1e6 << " us to enqueue a run\n";
  for (const ingot::opencl::LaunchInfo& launch : net.device<Backend>().launches()) {
    std::cout << net.plan().graph.name(launch.node) << " " << launch.kernel << " "
              << (launch.choice ? to_string(launch.choice->configuration) : "") << "\n";
  }
}

}  // namespace

int main(int count, char** values) try {
  if (count == 2 && std::string(values[1]) == "serve-builds") {
    ingot::opencl::serve_builds();
    return 0;
  }
  if (count != 5) {
    std::cerr << "Usage: bench_opencl_network WORKLOAD FOLDER f32|f16|i8 table|default|builders|portable|open\n";
    return 2;
  }
  const std::string type = values[3];
  ingot::opencl::Options options{.tuning_file = ""};
  if (std::string(values[4]) == "builders") options.builder = {values[0], "serve-builds"};
  options.special_instructions = std::string(values[4]) != "portable";
  if (type == "f16") options.precision = ingot::opencl::Precision::f16;
  if (std::string(values[4]) == "default") options.configuration.emplace();
  const Task task =
      type == "i8" ? quantised_task(values[1]) : float_task(values[1], values[2], std::string(values[4]) == "open");
  const auto start = std::chrono::steady_clock::now();
  const Net::Packed packed = Net::prepare(task.model.graph, task.model.weights, options);
  Net copying(packed);
  const std::chrono::duration<double> start_up = std::chrono::steady_clock::now() - start;
  Net resident(packed);
  Backend::Instance& device = resident.device<Backend>();

  for (int first = 0; first < task.earlier_tokens(); first += task.inputs[0].shape()[1]) {
    for (Net* net : {&copying, &resident}) {
      net->resize_input(0, task.inputs[0].shape());
      std::copy_n(&task.tokens.values<std::int32_t>()[first], task.inputs[0].shape()[1],
                  net->input<std::int32_t>(0).begin());
      net->run();
    }
  }
  for (int i = 0; i < copying.input_count(); ++i) {
    for (Net* net : {&copying, &resident}) net->resize_input(i, task.inputs[i].shape());
    const ingot::OutputRef input = copying.input_ref(i);
    if (task.inputs[i].info() != input.info) throw ingot::Error("an input has the wrong type or shape");
    std::ranges::copy(task.inputs[i].bytes(), input.as<std::byte>());
    device.bind_input(i, cl::Buffer(device.context(), CL_MEM_COPY_HOST_PTR, input.info.bytes(), input.data));
  }
  copying.run();
  ingot::TensorData result(copying.output_ref(0).info);
  const cl::Buffer output(device.context(), CL_MEM_READ_WRITE, result.bytes().size());
  device.bind_output(0, output);
  resident.run();
  device.queue().enqueueReadBuffer(output, CL_TRUE, 0, result.bytes().size(), result.bytes().data());

  const ingot::opencl::BuildStatistics& builds = device.build_statistics();
  std::cout << device.device().getInfo<CL_DEVICE_NAME>() << ", driver " << device.device().getInfo<CL_DRIVER_VERSION>()
            << "\n"
            << relative_error(result.ref(), task.expected) << " "
            << relative_error(copying.output_ref(0), task.expected) << " " << device.launches().size() << " "
            << builds.compiled << " " << builds.loaded << " " << start_up.count() << "\n"
            << std::flush;
  for (std::string command; std::cin >> command; std::cout << "\n" << std::flush) {
    if (command == "profile") {
      print_profile(resident, task);
    } else if (int runs = 0; std::cin >> runs) {
      std::cout << median_seconds(command == "host" ? copying : resident, task, runs);
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
