// Times a language model on a prompt and on generating, as llama-bench does.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <random>
#include <vector>

#include "cli/bench.hpp"

namespace cli {

/// Whether the model takes tokens and keeps a cache, as one from a GGUF file does.
inline bool is_language_model(const ingot::Graph& graph) {
  const auto is_cache = [&graph](const ingot::Port& port) { return graph.is_cache(port.node); };
  return graph.input_count() == 1 && std::ranges::any_of(graph.inputs, is_cache);
}

class LanguageBench {
 public:
  LanguageBench(Session& session, const Options& options)
      : session_(session), options_(options), vocabulary_(session.output(0).shape()[-1]) {}

  /// Each test starts from a cache of `depth` tokens. The steps' times are those of one token, or else of the prompt.
  Measurements measure() {
    const int prompt = options_.prompt.value_or(Options::usual_prompt);
    const int generate = options_.generate.value_or(Options::usual_generate);
    const int depth = options_.depth.value_or(0);
    if (prompt == 0 && generate == 0) throw ingot::Error("--prompt and --generate cannot both be 0");
    const int runs = options_.runs > 0 ? options_.runs : 5;
    const Progress progress("Timing", "runs", runs);
    feed(depth);
    std::vector<double> prompts;
    std::vector<double> rounds;
    std::vector<double> tokens;
    // The first round warms up.
    for (int round = -1; round < runs; ++round) {
      session_.roll_back(depth);
      const double prompt_us = feed(round < 0 ? std::min(prompt, piece) : prompt);
      session_.roll_back(depth);
      if (round < 0) {
        feed(std::min(generate, 1));
        continue;
      }
      prompts.push_back(prompt_us);
      rounds.push_back(0);
      for (int i = 0; i < generate; ++i) rounds.back() += tokens.emplace_back(feed(1));
      Progress::count(round + 1);
    }
    const auto rate = [](int count, const std::vector<double>& times) {
      return count > 0 ? count * 1e6 / Timing::of(times).median_us : 0;
    };
    Measurements result{.device = cpu_instruction_set(),
                        .timing = Timing::of(generate > 0 ? tokens : prompts),
                        .rates = TokenRates{rate(prompt, prompts), rate(generate, rounds)}};
    if (ingot::DeviceInstance* device = session_.device()) result.device = opencl_device_name(*device);
    session_.roll_back(depth);
    if (options_.profile || !options_.trace_file.empty()) result.profile = session_.profile();
    return result;
  }

 private:
  static constexpr int piece = 512;  // The most tokens of one run.

  /// Runs on so many seeded tokens, and returns the microseconds.
  double feed(int count) {
    const auto start = std::chrono::steady_clock::now();
    for (; count > 0; count -= piece) {
      std::vector<std::int32_t> tokens(std::min(count, piece));
      for (std::int32_t& token : tokens) token = static_cast<std::int32_t>(random_() % vocabulary_);
      session_.set_inputs({ingot::TensorData({std::min(count, piece)}, tokens)});
      session_.run_or_throw();
    }
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }

  Session& session_;
  const Options& options_;
  int vocabulary_;
  std::mt19937 random_{1};
};

}  // namespace cli
