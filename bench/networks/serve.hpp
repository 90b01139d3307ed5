// Serves compare.py with one compiled model. programs.py writes the `main` that calls it.
//
//   PROGRAM THREADS RESULTS INPUT.npy...
//
// It first prints the seconds from construction to the first result, and writes the outputs into the folder RESULTS.
// Then, for each count on the standard input, it runs so often and prints the median seconds.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstring>
#include <exception>
#include <filesystem>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "ingot/formats/npy.hpp"
#include "ingot/ingot.hpp"

namespace bench {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

template <int Count>
void for_each_index(const auto& work) {
  [&]<int... I>(std::integer_sequence<int, I...>) {
    (work.template operator()<I>(), ...);
  }(std::make_integer_sequence<int, Count>{});
}

template <auto Graph, ingot::Precision Precision>
int serve(const auto& load_weights, const std::vector<std::string>& arguments) try {
  using Cpu = ingot::Cpu<ingot::DefaultArch, ingot::CallersExecutor, ingot::CpuOptions{.precision = Precision}>;
  using Net = ingot::Network<Graph, Cpu>;
  std::vector<ingot::TensorData> inputs;
  for (std::size_t i = 2; i < arguments.size(); ++i) inputs.push_back(ingot::load_npy(arguments[i]));

  const Clock::time_point start = Clock::now();
  ingot::ThreadPool pool(std::stoi(arguments.at(0)));
  Net net(load_weights(), {.executor = pool});
  for_each_index<Net::plan.graph.inputs.size()>([&]<int I>() {
    const ingot::TensorRef input = inputs.at(I).ref();
    if (input.info != Net::plan.graph[Net::plan.graph.inputs[I].node].info) throw ingot::Error("an input does not fit");
    std::memcpy(net.template input<I>().data(), input.data, input.info.bytes());
  });
  if (net.run() != ingot::Status::ok) throw ingot::Error("the network refused its inputs");
  const double first_result = seconds_since(start);

  for_each_index<Net::plan.graph.outputs.size()>([&]<int I>() {
    ingot::save_npy(std::filesystem::path(arguments.at(1)) / ("output_" + std::to_string(I) + ".npy"),
                    net.template output<I>());
  });
  std::cout << first_result << '\n' << std::flush;
  for (int runs = 0; std::cin >> runs && runs > 0;) {
    std::vector<double> times(runs);
    for (double& seconds : times) {
      const Clock::time_point before = Clock::now();
      net.run();
      seconds = seconds_since(before);
    }
    std::ranges::sort(times);
    std::cout << (times[(runs - 1) / 2] + times[runs / 2]) / 2 << '\n' << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

}  // namespace bench
