// The user's tuning file: readable lines that give a configuration for a layer on a device.
#pragma once

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "ingot/backends/opencl/device/files.hpp"
#include "ingot/backends/opencl/tuning/legality.hpp"
#include "ingot/backends/opencl/tuning/tuning_key.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// The words of a text, one space apart.
inline std::string normalise_spaces(const std::string& text) {
  std::istringstream words(text);
  std::string result;
  for (std::string word; words >> word;) result += (result.empty() ? "" : " ") + word;
  return result;
}

/// A device's name as a section has it. Without brackets of its own, it cannot seem to end before a comment.
inline std::string section_name(std::string device) {
  std::ranges::replace(device, '[', '(');
  std::ranges::replace(device, ']', ')');
  return normalise_spaces(device);
}

/// It keeps its lines as they were read, so that saving loses no comment and no other device's entry.
class TuningFile {
 public:
  INGOT_HIDDEN static constexpr std::string_view header = "ingot-opencl-tuning 1";

  struct Entry {
    Configuration configuration;
    int line = 0;  // From 1.
  };

  /// No entries.
  TuningFile() = default;

  /// Reads the file. If it may be missing and is, starts an empty one.
  TuningFile(std::filesystem::path path, bool may_be_missing) : path_(std::move(path)) {
    std::error_code error;
    const std::string contents = read_whole_file(path_, error);
    if (may_be_missing && (error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory))
      return;
    if (error) give_up("read", path_, error == std::errc::invalid_argument ? "it is not a file" : error.message());
    if (contents.find('\0') != std::string::npos) fail(path_.string() + " is not plain text; save it as UTF-8");
    for (std::size_t start = contents.starts_with("\xEF\xBB\xBF") ? 3 : 0; start < contents.size();) {
      const std::size_t end = std::min(contents.find_first_of("\r\n", start), contents.size());
      read_line(contents.substr(start, end - start));
      start = end + (contents.compare(end, 2, "\r\n") == 0 ? 2 : 1);
    }
  }

  /// Replaces or appends one entry of a file, which may be missing. Writers take turns, so none undoes another's work.
  static void update(const std::filesystem::path& path, const std::string& device, const Problem& problem,
                     const Configuration& configuration) {
    std::error_code error;
    const std::filesystem::path resolved = std::filesystem::weakly_canonical(path, error);  // A link stays a link.
    const OpenFile lock = error ? nullptr : lock_file(resolved, error);
    if (error) give_up("write", path, error.message());
    TuningFile file(path, true);
    file.set(device, problem, configuration);
    std::string text;
    for (const std::string& line : file.lines_) text += line + "\n";
    error = replace_file(resolved, text, true);
    if (error) give_up("write", path, error.message());
  }

  const Entry* find(const std::string& device, const Problem& problem) const {
    const auto found = entries_.find({section_name(device), tuning_key(problem)});
    return found != entries_.end() ? &found->second : nullptr;
  }

  /// Fails if the file has sections, and none is this device's.
  void require_section(const std::string& device) const {
    if (sections_.empty() || sections_.contains(section_name(device))) return;
    std::string found;
    for (const std::string& section : sections_) found.append(" [").append(section).append("]");
    fail("the tuning file " + path_.string() + " has no section [" + section_name(device) + "] for this device, only" +
         found);
  }

  [[noreturn]] void reject(int line, std::string_view reason) const {
    fail(path_.string() + ":" + std::to_string(line) + ": " + std::string(reason));
  }

 private:
  [[noreturn]] static void give_up(const std::string& verb, const std::filesystem::path& path,
                                   const std::string& cause) {
    fail("could not " + verb + " the tuning file " + path.string() + ": " + cause);
  }

  void set(const std::string& device, const Problem& problem, const Configuration& configuration) {
    const std::string name = section_name(device);
    const std::string key = tuning_key(problem);
    const std::string line = key + " : " + to_string(configuration);
    if (const auto found = entries_.find({name, key}); found != entries_.end()) {
      std::string& old = lines_[found->second.line - 1];
      const std::size_t comment = old.find('#');
      old = comment == std::string::npos ? line : line + " " + old.substr(comment);
      return;
    }
    if (!has_header_) read_line(std::string(header));
    if (device_ != name) {
      read_line("");
      read_line("[" + name + "]");
    }
    read_line(line);
  }

  [[noreturn]] void reject(std::string_view reason) const { reject(static_cast<int>(lines_.size()), reason); }

  void read_line(const std::string& raw) {
    lines_.push_back(raw);
    std::string line = normalise_spaces(raw);
    // A device's name may hold '#' and ']', so there a comment has to follow the bracket.
    const bool is_section = line.starts_with('[');
    line =
        normalise_spaces(line.substr(0, line.find('#', is_section ? std::min(line.find("]#"), line.find("] #")) : 0)));
    if (line.empty()) return;
    if (!has_header_) {
      if (line != header) reject("a tuning file of this version starts with \"" + std::string(header) + "\"");
      has_header_ = true;
    } else if (is_section) {
      if (!line.ends_with(']')) reject("a device's name must end with ']'");
      device_ = section_name(line.substr(1, line.size() - 2));
      sections_.insert(device_);
    } else {
      read_entry(line);
    }
  }

  void read_entry(const std::string& line) {
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos) reject("expected \"layer : configuration\"");
    if (device_.empty()) reject("an entry must follow a line with its device, such as [NVIDIA H200]");
    const Entry entry{read_configuration(line.substr(colon + 1)), static_cast<int>(lines_.size())};
    const std::string key = normalise_spaces(line.substr(0, colon));
    for (const Operation operation : {Operation::convolution, Operation::depthwise, Operation::matmul}) {
      if (!key.starts_with(std::string(name_of(operation)) + " ")) continue;
      if (!has_key_form(std::string_view(key).substr(key.find(' ') + 1))) {
        reject("\"" + key + "\" is not a layer, such as \"matmul f32 batches=1 rows=8 columns=64 depth=32\"");
      }
      if (const auto reason = malformation(operation, entry.configuration); !reason.empty()) reject(reason);
      entries_[{device_, key}] = entry;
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
      if (error == std::errc::result_out_of_range) reject("\"" + word + "\" is out of range");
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
  std::set<std::string> sections_;
  bool has_header_ = false;
};

}  // namespace ingot::inline INGOT_ABI::detail::opencl
