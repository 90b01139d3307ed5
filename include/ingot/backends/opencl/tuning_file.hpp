// The user's tuning file: readable lines that give a configuration for a layer on a device.
#pragma once

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <sstream>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "ingot/backends/opencl/files.hpp"
#include "ingot/backends/opencl/legality.hpp"

namespace ingot::detail::opencl {

/// Such as "convolution f32 batches=1 rows=3136 columns=64 depth=576 kernel=3x3 stride=1x1 dilation=1x1 output=56x56".
inline std::string tuning_key(const Problem& p) {
  std::string key = std::string(name_of(p.operation)) + " " + name_of(p.type) +
                    " batches=" + std::to_string(p.batches()) + " rows=" + std::to_string(p.rows) +
                    " columns=" + std::to_string(p.columns) + " depth=" + std::to_string(p.depth);
  const auto both = [&](const char* name, int WindowAxis::* field) {
    key += std::string(" ") + name + "=" + std::to_string(p.y.*field) + "x" + std::to_string(p.x.*field);
  };
  if (p.windowed()) {
    both("kernel", &WindowAxis::kernel);
    both("stride", &WindowAxis::stride);
    both("dilation", &WindowAxis::dilation);
    both("output", &WindowAxis::output);
  }
  if (p.transpose_left) key += " transpose_left";
  if (!p.constant_right) key += p.transpose_right ? " transpose_right" : " computed_right";
  return key;
}

/// The words of a text, one space apart.
inline std::string normalise_spaces(const std::string& text) {
  std::istringstream words(text);
  std::string result;
  for (std::string word; words >> word;) result += (result.empty() ? "" : " ") + word;
  return result;
}

/// It keeps its lines as they were read, so that saving loses no comment and no other device's entry.
class TuningFile {
 public:
  static constexpr std::string_view header = "ingot-opencl-tuning 1";

  struct Entry {
    Configuration configuration;
    int line = 0;  // From 1.
  };

  /// A file that has no entries and is never saved.
  TuningFile() = default;

  /// Reads the file. If it may be missing and is, starts an empty one.
  TuningFile(std::filesystem::path path, bool may_be_missing) : path_(std::move(path)) {
    std::error_code error;
    if (may_be_missing && !std::filesystem::exists(path_, error)) return;
    const auto contents = read_whole_file(path_);
    if (!contents) fail("could not read the tuning file " + path_.string());
    if (contents->find('\0') != std::string::npos) fail(path_.string() + " is not plain text; save it as UTF-8");
    std::istringstream text(contents->starts_with("\xEF\xBB\xBF") ? contents->substr(3) : *contents);
    for (std::string line; std::getline(text, line);) read_line(line);
  }

  const Entry* find(const std::string& device, const Problem& problem) const {
    const auto found = entries_.find({normalise_spaces(device), tuning_key(problem)});
    return found != entries_.end() ? &found->second : nullptr;
  }

  /// Replaces the entry, or appends it.
  void set(const std::string& device, const Problem& problem, const Configuration& configuration) {
    const std::string name = normalise_spaces(device);
    const std::string key = tuning_key(problem);
    const std::string line = key + " : " + to_string(configuration);
    if (const auto found = entries_.find({name, key}); found != entries_.end()) {
      std::string& old = lines_[found->second.line - 1];
      const std::size_t comment = old.find('#');
      old = comment == std::string::npos ? line : line + " " + old.substr(comment);
      found->second.configuration = configuration;
      return;
    }
    if (!has_header_) read_line(std::string(header));
    if (device_ != name) {
      read_line("");
      read_line("[" + name + "]");
    }
    read_line(line);
  }

  void save() const {
    std::string text;
    for (const std::string& line : lines_) text += line + "\n";
    std::error_code error;
    const std::filesystem::path resolved = std::filesystem::weakly_canonical(path_, error);  // A link stays a link.
    if (!replace_file(error ? path_ : resolved, text)) fail("could not write the tuning file " + path_.string());
  }

  [[noreturn]] void reject(int line, std::string_view reason) const {
    fail(path_.string() + ":" + std::to_string(line) + ": " + std::string(reason));
  }

 private:
  [[noreturn]] void reject(std::string_view reason) const { reject(static_cast<int>(lines_.size()), reason); }

  void read_line(std::string raw) {
    if (raw.ends_with('\r')) raw.pop_back();
    lines_.push_back(raw);
    std::string line = normalise_spaces(raw);
    // A device's name may hold any character, '#' too.
    const bool is_section = line.starts_with('[');
    line = normalise_spaces(line.substr(0, line.find('#', is_section ? line.rfind(']') : 0)));
    if (line.empty()) return;
    if (!has_header_) {
      if (line != header) reject("a tuning file of this version starts with \"" + std::string(header) + "\"");
      has_header_ = true;
    } else if (is_section) {
      if (!line.ends_with(']')) reject("a device's name must end with ']'");
      device_ = normalise_spaces(line.substr(1, line.size() - 2));
    } else {
      read_entry(line);
    }
  }

  void read_entry(const std::string& line) {
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos) reject("expected \"layer : configuration\"");
    if (device_.empty()) reject("an entry must follow a line with its device, such as [NVIDIA H200]");
    const Entry entry{read_configuration(line.substr(colon + 1)), static_cast<int>(lines_.size())};
    for (const Operation operation : {Operation::convolution, Operation::depthwise, Operation::matmul}) {
      if (!line.starts_with(std::string(name_of(operation)) + " ")) continue;
      if (const auto reason = malformation(operation, entry.configuration); !reason.empty()) reject(reason);
      entries_[{device_, normalise_spaces(line.substr(0, colon))}] = entry;
      return;
    }
    reject("a layer must start with convolution, depthwise or matmul");
  }

  Configuration read_configuration(const std::string& text) const {
    Configuration configuration;
    std::istringstream words(text);
    for (std::string word; words >> word;) {
      const std::size_t equals = std::min(word.find('='), word.size() - 1);
      int value = 0;
      const auto [end, error] = std::from_chars(word.data() + equals + 1, word.data() + word.size(), value);
      if (error != std::errc{} || end != word.data() + word.size()) reject("\"" + word + "\" is not name=integer");
      bool known = false;
      for_each_field([&]<class T>(std::string_view name, T Configuration::* member) {
        if (name != word.substr(0, equals)) return;
        if (std::is_same_v<T, bool> && value != 0 && value != 1) reject(std::string(name) + " must be 0 or 1");
        configuration.*member = static_cast<T>(value);
        known = true;
      });
      if (!known) reject("\"" + word.substr(0, equals) + "\" is not a field of a configuration");
    }
    return configuration;
  }

  std::filesystem::path path_;
  std::vector<std::string> lines_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;  // By device and key.
  std::string device_;                                            // That of the last section.
  bool has_header_ = false;
};

}  // namespace ingot::detail::opencl
