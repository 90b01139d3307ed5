// Where the back end keeps its files, and how it reads, replaces and locks them.
#pragma once

#include <sys/file.h>
#include <unistd.h>

#include "ingot/tensor/abi.hpp"
#include "ingot/tensor/interruption.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <random>
#include <string>
#include <string_view>
#include <system_error>

namespace ingot::inline INGOT_ABI::detail::opencl {

/// The value of `variable` if it is set, even to nothing; or else `leaf` in an XDG base directory; or else nothing.
inline std::filesystem::path user_path(const char* variable, const char* xdg_variable, const char* in_home,
                                       const char* leaf) {
  using std::filesystem::path;
  if (const char* chosen = std::getenv(variable)) return chosen;
  if (const char* base = std::getenv(xdg_variable); base != nullptr && *base != '\0') return path(base) / leaf;
  if (const char* home = std::getenv("HOME"); home != nullptr && *home != '\0') return path(home) / in_home / leaf;
  return {};
}

inline std::filesystem::path default_cache_directory() {
  return user_path("INGOT_OPENCL_CACHE", "XDG_CACHE_HOME", ".cache", "ingot/opencl");
}

INGOT_HIDDEN inline constexpr const char* tuning_file_variable = "INGOT_OPENCL_TUNING";

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, FileCloser>;

inline std::error_code last_error() { return {errno, std::generic_category()}; }

/// Of a regular file. On failure it sets `error` and gives nothing, never a part.
inline std::string read_whole_file(const std::filesystem::path& path, std::error_code& error) {
  if (!std::filesystem::is_regular_file(path, error)) {
    if (!error) error = std::make_error_code(std::errc::invalid_argument);
    return {};
  }
  const OpenFile file(std::fopen(path.c_str(), "rbe"));
  std::string contents;
  for (char block[4096]; file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0;) {
    contents.append(block, std::fread(block, 1, sizeof(block), file.get()));
  }
  if (file && std::ferror(file.get()) == 0) return contents;
  error = last_error();
  return {};
}

/// Opens a file in the same folder, which it makes if need be. Null on failure, with the cause in `errno`.
inline OpenFile open_beside(const std::filesystem::path& path, const std::string& suffix, const char* mode) {
  std::error_code shows_on_opening;
  std::filesystem::create_directories(path.parent_path(), shows_on_opening);
  return OpenFile(std::fopen((path.string() + suffix).c_str(), mode));
}

/// Writes beside the file and renames, so that a reader sees the old contents or the new, never a part. If it
/// `is_precious`, that holds after a power cut too.
inline std::error_code replace_file(const std::filesystem::path& path, std::string_view contents, bool is_precious) {
  const std::string suffix = "." + std::to_string(std::random_device()()) + ".part";
  const std::filesystem::path draft = path.string() + suffix;
  const Uninterrupted section;
  const OpenFile file = open_beside(path, suffix, "wbxe");
  if (!file) return last_error();
  std::error_code error;
  if (std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() || std::fflush(file.get()) != 0 ||
      (is_precious && fsync(fileno(file.get())) != 0)) {
    error = last_error();
  }
  std::error_code ignored;
  if (const auto old = std::filesystem::status(path, ignored); std::filesystem::is_regular_file(old)) {
    std::filesystem::permissions(draft, old.permissions(), ignored);
  }
  if (!error) std::filesystem::rename(draft, path, error);
  if (error) std::filesystem::remove(draft, ignored);
  return error;
}

/// Waits until no other thread or process holds PATH.lock, and holds it until the result is closed or the process ends.
/// The file itself cannot carry the lock, as it is replaced. Null on failure, with the cause in `error`.
inline OpenFile lock_file(const std::filesystem::path& path, std::error_code& error) {
  OpenFile lock = open_beside(path, ".lock", "ae");
  while (lock && flock(fileno(lock.get()), LOCK_EX) != 0) {
    if (errno != EINTR) {
      error = last_error();
      return nullptr;
    }
  }
  if (!lock) error = last_error();
  return lock;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
