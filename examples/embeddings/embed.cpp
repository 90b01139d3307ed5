// A server: request threads turn lines of token ids into sentence embeddings with MiniLM, over one set of weights.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <iostream>
#include <mutex>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "ingot/formats/load_model.hpp"
#include "ingot/ingot.hpp"

namespace {

using Encoder = ingot::DynamicVariants<ingot::Cpu<>>;

/// A variant for each multiple of `step` tokens. Only the first packs the weights.
Encoder::Packed prepare(const std::string& file, int step, int longest) {
  Encoder::Packed packed;
  for (int tokens = step; tokens < longest + step; tokens += step) {
    const ingot::Model model = ingot::load_model(file, {.shapes = {{"input_ids", {1, std::min(tokens, longest)}}}});
    packed.add(model.graph, model.weights);
  }
  return packed;
}

/// The mean of the tokens' vectors, scaled to a length of 1. The mask hides the variant's spare places.
Eigen::RowVectorXf embed(Encoder& encoder, const std::vector<std::int64_t>& ids) {
  const auto tokens = static_cast<int>(ids.size());
  Eigen::RowVectorXf embedding;
  const bool fits = encoder.visit({1, tokens}, [&](Encoder::Net& net) {
    const auto padded = net.input<std::int64_t>("input_ids");
    const auto mask = net.input<std::int64_t>("attention_mask");
    std::fill(std::ranges::copy(ids, padded.begin()).out, padded.end(), 0);
    std::fill(std::fill_n(mask.begin(), tokens, 1), mask.end(), 0);
    if (net.run() != ingot::Status::ok) throw ingot::Error("an id is not in the vocabulary");
    embedding = net.output(0).matrix().topRows(tokens).colwise().sum().normalized();
  });
  if (!fits) throw ingot::Error(std::to_string(tokens) + " tokens are more than --longest");
  return embedding;
}

std::vector<std::int64_t> parse_ids(const std::string& line) {
  std::istringstream words(line);
  std::vector<std::int64_t> ids;
  for (std::int64_t id = 0; !(words >> std::ws).eof(); ids.push_back(id)) {
    if (!(words >> id) || id < 0) throw ingot::Error("token ids must be whole numbers with spaces between them");
  }
  if (ids.empty()) throw ingot::Error("there are no token ids");
  return ids;
}

}  // namespace

int main(int argc, char** argv) try {
  std::string model;
  int threads = 2;
  int step = 6;
  int longest = 128;
  CLI::App app("Answers each line of token ids on the standard input with its number and its embedding");
  app.add_option("--model", model, "The onnx/model.onnx of Xenova/all-MiniLM-L6-v2")->required();
  app.add_option("--threads", threads, "Request threads")->check(CLI::Range(1, 1024))->capture_default_str();
  app.add_option("--step", step, "Tokens between two variants")->check(CLI::Range(1, 512))->capture_default_str();
  app.add_option("--longest", longest, "The most tokens")->check(CLI::Range(1, 512))->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  const Encoder::Packed packed = prepare(model, step, longest);
  std::cerr << "Ready, with " << packed.bytes() << " bytes of weights.\n";

  std::mutex reading;
  std::mutex writing;
  int lines = 0;
  std::atomic<bool> failed = false;
  const auto next_request = [&](std::string& line) {
    const std::scoped_lock lock(reading);
    return std::getline(std::cin, line) ? ++lines : 0;
  };
  const auto serve = [&](Encoder encoder) {
    std::string line;
    while (const int number = next_request(line)) {
      std::ostringstream answer;
      try {
        answer << embed(encoder, parse_ids(line)).format(Eigen::IOFormat(6, Eigen::DontAlignCols));
      } catch (const ingot::Error& error) {
        answer << "error: " << error.what();
        failed = true;
      }
      const std::scoped_lock lock(writing);
      std::cout << number << ' ' << answer.str() << '\n' << std::flush;
    }
  };
  std::cin.tie(nullptr);
  std::vector<std::thread> servers(threads);
  for (std::thread& server : servers) server = std::thread(serve, Encoder(packed));
  for (std::thread& server : servers) server.join();
  return failed ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
