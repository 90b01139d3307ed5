// What the benchmarks of a plug-in share: seeded data, and the ratio of two contenders' times.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "ingot/ingot.hpp"

namespace bench {

using Clock = std::chrono::steady_clock;

inline std::vector<float> noise(std::mt19937& engine, std::size_t count, float limit) {
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return std::uniform_real_distribution<float>(-limit, limit)(engine); });
  return values;
}

inline ingot::Weights noise_weights(std::mt19937& engine, const ingot::Graph& graph, float limit) {
  ingot::Weights weights(ingot::FilterLayout::ohwi);
  for (ingot::NodeId id = 0; id < graph.size(); ++id) {
    if (graph.is<ingot::Weight>(id))
      weights.set(std::string(graph.name(id)), graph.shape(id), noise(engine, graph[id].info.size(), limit));
  }
  return weights;
}

inline bool outputs_agree(const std::vector<float>& ours, const std::vector<float>& theirs) {
  const bool agree = std::ranges::equal(ours, theirs, [](float a, float b) { return std::abs(a - b) < 1e-4F; });
  if (!agree) std::fputs("The outputs differ.\n", stderr);
  return agree;
}

inline double nanoseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

inline double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size() - 1))];
}

/// The medians of two lists of times by round, and the median and quartiles of the second over the first.
inline void print_row(const std::string& name, const std::vector<double>& first, const std::vector<double>& second) {
  std::vector<double> ratios(first.size());
  std::ranges::transform(second, first, ratios.begin(), std::divides());
  std::printf("%-28s %8.0f %8.0f %6.2f (%.2f to %.2f)\n", name.c_str(), quantile(first, 0.5), quantile(second, 0.5),
              quantile(ratios, 0.5), quantile(ratios, 0.25), quantile(ratios, 0.75));
}

}  // namespace bench
