// Single layers on the default OpenCL device, under the table's configuration and under the default one.
// Each is checked before it is timed, and the times are those of profiling events.
#include <benchmark/benchmark.h>

#include <exception>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "ingot/opencl.hpp"

namespace {

using namespace ingot::detail::opencl;

Problem convolution(int batch, int extent, int inputs, int outputs, int kernel, int stride = 1, int groups = 1) {
  const ingot::Conv2d layer{.kernel = kernel, .stride = stride, .padding = kernel / 2};
  const ingot::Window window = layer.window({batch, extent, extent, inputs});
  return convolution_problem(batch, window.rows, window.columns, inputs, outputs, groups);
}

std::vector<std::pair<std::string, Problem>> layers() {
  std::vector<std::pair<std::string, Problem>> all{
      {"matmul/1024", matmul_problem({1024, 1024}, {1024, 1024}, false, false, false)},
      {"matmul/attention_scores", matmul_problem({96, 197, 64}, {96, 197, 64}, false, true, false)},
      {"matmul/attention_values", matmul_problem({96, 197, 197}, {96, 197, 64}, false, false, false)}};
  for (const int batch : {1, 32}) {
    const std::string suffix = "/batch" + std::to_string(batch);
    all.insert(all.end(), {{"conv7x7_stem" + suffix, convolution(batch, 224, 3, 64, 7, 2)},
                           {"conv3x3_wide" + suffix, convolution(batch, 56, 64, 64, 3)},
                           {"conv3x3_deep" + suffix, convolution(batch, 7, 512, 512, 3)},
                           {"conv3x3_strided" + suffix, convolution(batch, 28, 256, 256, 3, 2)},
                           {"conv1x1_expand" + suffix, convolution(batch, 56, 24, 144, 1)},
                           {"conv1x1_reduce" + suffix, convolution(batch, 14, 1024, 256, 1)},
                           {"depthwise3x3" + suffix, convolution(batch, 56, 144, 144, 3, 1, 144)},
                           {"depthwise5x5_strided" + suffix, convolution(batch, 28, 240, 240, 5, 2, 240)},
                           {"dense" + suffix, matmul_problem({batch, 2048}, {1000, 2048}, false, true, true)}});
  }
  return all;
}

void time_layer(benchmark::State& state, Target& target, const Problem& problem, const Configuration& configuration) {
  Trial trial(target, problem, false, {});
  const Candidate candidate = trial.build(trial.launches(configuration));
  if (!trial.is_right(candidate)) throw ingot::Error("wrong output for " + tuning_key(problem));
  while (state.KeepRunning()) state.SetIterationTime(trial.seconds(candidate, 3));
  const auto rate = [](double each) { return benchmark::Counter(each, benchmark::Counter::kIsIterationInvariantRate); };
  state.counters["FLOP"] = rate(2.0 * static_cast<double>(problem.output_size()) * problem.depth);
  state.counters["bytes"] =
      rate(4.0 * static_cast<double>(left_size(problem) + right_size(problem) + problem.output_size()));
  state.SetLabel(to_string(configuration));
}

}  // namespace

int main(int count, char** values) try {
  benchmark::Initialize(&count, values);
  if (benchmark::ReportUnrecognizedArguments(count, values)) return 2;
  Target target = open_target({});
  benchmark::AddCustomContext("device", target.name);
  for (const auto& [name, problem] : layers()) {
    const auto add = [&](const std::string& label, const Problem& layer, const Configuration& configuration) {
      benchmark::RegisterBenchmark(label.c_str(), time_layer, std::ref(target), layer, configuration)
          ->UseManualTime()
          ->Iterations(5)
          ->Unit(benchmark::kMicrosecond);
    };
    add(name + "/table", problem, look_up(problem, target.identity, target.limits).ranked.front());
    add(name + "/default", problem, {});
  }
  benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
