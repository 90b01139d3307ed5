// Keeps the folder of cached programs within its bound.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <vector>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view cached_program_suffix = ".program";

/// Some thousands of programs, where a network has a few dozen.
INGOT_HIDDEN inline constexpr std::uintmax_t default_cache_bytes = std::uintmax_t{256} << 20;

/// A program, or the draft of one that a killed process has left. The folder may hold a user's files too.
constexpr bool is_cache_file(std::string_view name) {
  const std::size_t digits = name.find_first_not_of("0123456789");
  if (digits == 0 || digits == std::string_view::npos || !name.substr(digits).starts_with(cached_program_suffix))
    return false;
  return name.size() == digits + cached_program_suffix.size() || name.ends_with(".part");
}

/// The time of a file's last use is kept as that of its last write, since many file systems record no reads.
inline void mark_as_used(const std::filesystem::path& file) {
  std::error_code may_be_read_only;
  std::filesystem::last_write_time(file, std::filesystem::file_time_type::clock::now(), may_be_read_only);
}

/// Removes the least recently used programs until the rest fit. It needs no lock: a process that has opened a file can
/// still read it whole, and to any other a file that has gone is a miss.
inline void trim_cache(const std::filesystem::path& directory, std::uintmax_t most_bytes) {
  struct File {
    std::filesystem::file_time_type used;
    std::uintmax_t bytes;
    std::filesystem::path path;
  };
  std::vector<File> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!is_cache_file(entry->path().filename().string())) continue;
    std::error_code no_time;
    std::error_code no_size;
    const File file{entry->last_write_time(no_time), entry->file_size(no_size), entry->path()};
    if (!no_time && !no_size) files.push_back(file);
  }
  std::ranges::sort(files, std::ranges::greater(), &File::used);
  for (std::uintmax_t total = 0; const File& file : files) {
    total += file.bytes;
    if (total > most_bytes) std::filesystem::remove(file.path, error);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
