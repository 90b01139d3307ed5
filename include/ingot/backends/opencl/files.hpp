// Where the back end keeps its files, and how it reads and replaces them.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>

namespace ingot::detail::opencl {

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

inline std::optional<std::string> read_whole_file(const std::filesystem::path& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return std::nullopt;
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream contents;
  contents << file.rdbuf();
  return std::move(contents).str();
}

/// Writes beside the file and renames, so that a reader sees the old contents or the new, never a part.
inline bool replace_file(const std::filesystem::path& path, std::string_view contents) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  std::filesystem::path draft = path;
  draft += "." + std::to_string(std::random_device()()) + ".part";
  std::ofstream file(draft, std::ios::binary);
  file << contents;
  file.close();
  if (file) std::filesystem::rename(draft, path, error);
  if (file && !error) return true;
  std::filesystem::remove(draft, error);
  return false;
}

}  // namespace ingot::detail::opencl
