// The calls on files and the environment that differ between POSIX and Windows.
#pragma once

#if defined(_WIN32)
#include <io.h>
#include <share.h>
#else
#include <sys/file.h>
#include <unistd.h>
#endif

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <system_error>
#include <thread>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, FileCloser>;

#if defined(_WIN32)

/// The narrow environment is in the user's code page, which cannot spell every path.
inline std::optional<std::filesystem::path> path_in_environment(const char* variable) {
  const wchar_t* value = _wgetenv(std::filesystem::path(variable).c_str());
  return value != nullptr ? std::optional<std::filesystem::path>(value) : std::nullopt;
}

inline OpenFile open_to_read(const std::filesystem::path& path) { return OpenFile(_wfopen(path.c_str(), L"rbN")); }
inline OpenFile open_new(const std::filesystem::path& path) { return OpenFile(_wfopen(path.c_str(), L"wbN")); }

inline OpenFile open_locked(const std::filesystem::path& path) {
  constexpr unsigned long sharing_violation = 32;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    _doserrno = 0;
    OpenFile file(_wfsopen(path.c_str(), L"aN", _SH_DENYRW));
    if (file || _doserrno != sharing_violation) return file;
  }
}

inline bool write_through(std::FILE* file) { return _commit(_fileno(file)) == 0; }

/// A file cannot be replaced while a reader has it open, so this tries for about a second.
inline void rename_over(const std::filesystem::path& from, const std::filesystem::path& to, std::error_code& error) {
  for (int attempt = 0; attempt < 100; ++attempt) {
    std::filesystem::rename(from, to, error);
    if (!error) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

#else

inline std::optional<std::filesystem::path> path_in_environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? std::optional<std::filesystem::path>(value) : std::nullopt;
}

// No child process inherits these files. Each is null on failure, with the cause in `errno`.
inline OpenFile open_to_read(const std::filesystem::path& path) { return OpenFile(std::fopen(path.c_str(), "rbe")); }
inline OpenFile open_new(const std::filesystem::path& path) { return OpenFile(std::fopen(path.c_str(), "wbxe")); }

/// Waits until no other thread or process has it open in this way.
inline OpenFile open_locked(const std::filesystem::path& path) {
  OpenFile file(std::fopen(path.c_str(), "ae"));
  while (file && flock(fileno(file.get()), LOCK_EX) != 0) {
    if (const int cause = errno; cause != EINTR) {
      file.reset();
      errno = cause;
    }
  }
  return file;
}

inline bool write_through(std::FILE* file) { return fsync(fileno(file)) == 0; }

inline void rename_over(const std::filesystem::path& from, const std::filesystem::path& to, std::error_code& error) {
  std::filesystem::rename(from, to, error);
}

#endif

}  // namespace ingot::inline INGOT_ABI::detail::opencl
