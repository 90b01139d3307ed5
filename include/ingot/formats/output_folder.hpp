// Writes several files into a folder so that a failure leaves none of them behind.
#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "ingot/tensor/error.hpp"

namespace ingot::detail {

/// Files are written as drafts, and take their names together. Until then, older files of those names are untouched.
class OutputFolder {
 public:
  explicit OutputFolder(std::filesystem::path folder) : folder_(std::move(folder)) {
    std::error_code error;
    std::filesystem::create_directories(folder_, error);
    if (error) fail("cannot make the folder '" + folder_.string() + "': " + error.message());
  }
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  ~OutputFolder() {
    std::error_code ignored;
    for (const std::string& name : names_) std::filesystem::remove(draft_of(name), ignored);
  }

  /// Where to write the file that is to have this name.
  std::filesystem::path draft(const std::string& name) {
    std::error_code ignored;
    if (std::filesystem::is_directory(folder_ / name, ignored)) reject(name, "a folder has that name");
    return draft_of(names_.emplace_back(name));
  }

  /// Writes a draft by calling `fill(std::ostream&)`.
  void write(const std::string& name, const auto& fill) {
    std::ofstream file(draft(name), std::ios::binary);
    fill(file);
    file.close();
    if (!file) reject(name, std::generic_category().message(errno));
  }

  void commit() {
    for (const std::string& name : names_) {
      std::error_code error;
      std::filesystem::rename(draft_of(name), folder_ / name, error);
      if (error) reject(name, error.message());
    }
    names_.clear();
  }

 private:
  std::filesystem::path draft_of(const std::string& name) const { return folder_ / (name + suffix_); }

  [[noreturn]] void reject(const std::string& name, const std::string& cause) const {
    fail("cannot save '" + (folder_ / name).string() + "': " + cause);
  }

  std::filesystem::path folder_;
  std::string suffix_ = "." + std::to_string(std::random_device()()) + ".part";
  std::vector<std::string> names_;
};

}  // namespace ingot::detail
