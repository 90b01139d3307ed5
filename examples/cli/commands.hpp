// The program's options and commands. A command throws on failure.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace cli {

/// An argument is UTF-8, which MinGW's GCC 12.2 does not assume of a plain string.
inline std::filesystem::path path_of(const std::string& argument) {
  return std::u8string(argument.begin(), argument.end());
}

struct Options {
  std::string model;
  std::vector<std::string> shapes;
  std::vector<std::string> fills;
  std::string signature;
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;
  std::string output_folder;
  std::string output_file;

  std::vector<std::string> backends{"cpu"};
  std::string device;
  int threads = 1;
  std::int64_t max_rounds = 0;  ///< Zero for the library's own limit.
  std::size_t max_memory = 0;
  std::uint64_t seed = 0;
  std::string precision = "f32";   ///< Or "f16" for OpenCL, or "bf16" for the CPU.
  std::string rounding = "exact";  ///< Or "fast".
  int weight_bits = 0;
  int context = 0;  ///< Zero for the reader's choice.
  bool all_logits = false;

  std::vector<std::string> compare_with;
  double tolerance = 1e-4;

  int runs = 0;  ///< Zero runs for about a second.
  bool profile = false;
  bool json = false;
  std::string trace_file;

  static constexpr int usual_prompt = 512;
  static constexpr int usual_generate = 64;
  std::optional<int> prompt;
  std::optional<int> generate;
  std::optional<int> depth;

  std::string dot_file;

  std::string name;
  std::string weights = "embed";
  std::string depfile;
  std::string folder_macro = "INGOT_WEIGHTS_FOLDER";
  std::vector<std::string> states;
  std::vector<std::string> variants;
  bool model_class = false;

  std::string effort = "normal";
};

void run(const Options& options);
void bench(const Options& given);
void inspect(const Options& options);
void compile(const Options& options);
void tosa(const Options& options);
void tune(const Options& options);
void list_devices();
void serve_builds();
void print_support();

}  // namespace cli
