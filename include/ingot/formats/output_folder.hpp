// Writes several files so that a failure leaves none of them behind, and loses no older one.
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
#include "ingot/tensor/interruption.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// Files are written as drafts, and take their names together. Until then, older files of those names are untouched.
class OutputFolder {
 public:
  using Path = std::filesystem::path;

  explicit OutputFolder(Path folder) : folder_(std::move(folder)) {
    std::vector<Path> new_folders;
    const Uninterrupted section;
    for (Path part = folder_; part.has_relative_path() && is_absent(part); part = part.parent_path()) {
      new_folders.insert(new_folders.begin(), part);
    }
    for (const Path& part : new_folders) drafts_.add(part);
    std::error_code error;
    std::filesystem::create_directories(folder_, error);
    if (error) fail("cannot make the folder '" + folder_.string() + "': " + error.message());
  }

  const Path& path() const { return folder_; }

  /// Writes a draft by calling `fill(std::ostream&)`. The name may also be an absolute path.
  void write(const Path& name, const auto& fill) {
    std::ofstream file = open_draft(folder_ / name);
    if (file) {
      fill(file);
      file.close();
    }
    if (!file) reject(folder_ / name, std::generic_category().message(errno));
  }

  /// Older files step aside until the last draft has its name, so that a rename which fails can be undone.
  void commit() {
    const Uninterrupted section;
    std::vector<std::pair<Path, Path>> done;
    std::error_code error;
    const auto rename = [&](const Path& from, const Path& to) {
      if (!error) std::filesystem::rename(from, to, error);
      if (!error) done.emplace_back(from, to);
    };
    for (const Path& file : files_) {
      if (&file != &files_.back() && !is_absent(file)) rename(file, older_of(file));
      rename(draft_of(file), file);
      if (!error) continue;
      const std::string cause = error.message();
      for (; !done.empty(); done.pop_back()) std::filesystem::rename(done.back().second, done.back().first, error);
      reject(file, cause);
    }
    for (const Path& file : files_) std::filesystem::remove(older_of(file), error);
    files_.clear();
    drafts_.keep();
  }

 private:
  static bool is_absent(const Path& path) {
    std::error_code ignored;
    return std::filesystem::symlink_status(path, ignored).type() == std::filesystem::file_type::not_found;
  }

  [[noreturn]] static void reject(const Path& path, const std::string& cause) {
    fail("cannot save '" + path.string() + "': " + cause);
  }

  /// Opens the draft of the file that is to have this path. A link is followed. A device or a pipe must not be
  /// replaced, and so is its own draft.
  std::ofstream open_draft(const Path& path) {
    std::error_code error;
    const std::filesystem::file_status status = std::filesystem::status(path, error);
    if (is_directory(status)) reject(path, "a folder has that name");
    if (is_other(status)) return std::ofstream(path, std::ios::binary);
    const Path target = std::filesystem::weakly_canonical(path, error);
    if (error) reject(path, error.message());
    const Path draft = draft_of(files_.emplace_back(target));
    const Uninterrupted section;
    drafts_.add(draft);
    return std::ofstream(draft, std::ios::binary);
  }

  Path draft_of(Path file) const { return file += suffix_ + ".part"; }
  Path older_of(Path file) const { return file += suffix_ + ".older"; }

  Path folder_;
  std::string suffix_ = "." + std::to_string(std::random_device()());
  std::vector<Path> files_;
  Drafts drafts_;
};

}  // namespace detail

/// Replaces one file by what `fill(std::ostream&)` writes, or else leaves all as it was.
void save_file(const std::filesystem::path& path, const auto& fill) {
  if (!path.has_filename()) detail::fail("cannot save '" + path.string() + "': it names no file");
  detail::OutputFolder folder(path.has_parent_path() ? path.parent_path() : ".");
  folder.write(path.filename(), fill);
  folder.commit();
}

}  // namespace ingot::inline INGOT_ABI
