// Where the back end keeps its files, and how it reads, replaces and locks them.
#pragma once

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <string>
#include <string_view>
#include <system_error>

#include "ingot/backends/opencl/device/system_files.hpp"
#include "ingot/tensor/abi.hpp"
#include "ingot/tensor/interruption.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// The value of `variable` if it is set, even to nothing; or else `leaf` in an XDG base directory, whose default on
/// Windows is the user's local application data; or else nothing.
inline std::filesystem::path user_path(const char* variable, const char* xdg_variable,
                                       [[maybe_unused]] const char* in_home, const char* leaf) {
  if (const auto chosen = path_in_environment(variable)) return *chosen;
  if (const auto base = path_in_environment(xdg_variable); base && !base->empty()) return *base / leaf;
#if defined(_WIN32)
  if (const auto local = path_in_environment("LOCALAPPDATA"); local && !local->empty()) return *local / leaf;
#else
  if (const auto home = path_in_environment("HOME"); home && !home->empty()) return *home / in_home / leaf;
#endif
  return {};
}

inline std::filesystem::path default_cache_directory() {
  return user_path("INGOT_OPENCL_CACHE", "XDG_CACHE_HOME", ".cache", "ingot/opencl");
}

INGOT_HIDDEN inline constexpr const char* tuning_file_variable = "INGOT_OPENCL_TUNING";

inline std::error_code last_error() { return {errno, std::generic_category()}; }

/// Of a regular file. On failure it sets `error` and gives nothing, never a part.
inline std::string read_whole_file(const std::filesystem::path& path, std::error_code& error) {
  if (!std::filesystem::is_regular_file(path, error)) {
    if (!error) error = std::make_error_code(std::errc::invalid_argument);
    return {};
  }
  const OpenFile file = open_to_read(path);
  std::string contents;
  for (char block[4096]; file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0;) {
    contents.append(block, std::fread(block, 1, sizeof(block), file.get()));
  }
  if (file && std::ferror(file.get()) == 0) return contents;
  error = last_error();
  return {};
}

inline void make_folder_of(const std::filesystem::path& path) {
  std::error_code shows_on_opening;
  std::filesystem::create_directories(path.parent_path(), shows_on_opening);
}

/// Writes beside the file and renames, so that a reader sees the old contents or the new, never a part. If it
/// `is_precious`, that holds after a power cut too.
inline std::error_code replace_file(const std::filesystem::path& path, std::string_view contents, bool is_precious) {
  const auto draft = std::filesystem::path(path).concat("." + std::to_string(std::random_device()()) + ".part");
  const Uninterrupted section;
  make_folder_of(path);
  OpenFile file = open_new(draft);
  if (!file) return last_error();
  std::error_code error;
  if (std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() || std::fflush(file.get()) != 0 ||
      (is_precious && !write_through(file.get()))) {
    error = last_error();
  }
  file.reset();  // Windows renames no open file.
  std::error_code ignored;
  if (const auto old = std::filesystem::status(path, ignored); std::filesystem::is_regular_file(old)) {
    std::filesystem::permissions(draft, old.permissions(), ignored);
  }
  if (!error) rename_over(draft, path, error);
  if (error) std::filesystem::remove(draft, ignored);
  return error;
}

/// Waits until no other thread or process holds PATH.lock, and holds it until the result is closed or the process ends.
/// The file itself cannot carry the lock, as it is replaced. Null on failure, with the cause in `error`.
inline OpenFile lock_file(const std::filesystem::path& path, std::error_code& error) {
  make_folder_of(path);
  OpenFile lock = open_locked(std::filesystem::path(path).concat(".lock"));
  if (!lock) error = last_error();
  return lock;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
