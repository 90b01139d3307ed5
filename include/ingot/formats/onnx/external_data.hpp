// Reads the values that an ONNX model keeps in other files, which must lie in its folder.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <system_error>

#include "ingot/formats/file_signatures.hpp"
#include "ingot/tensor/tensor_data.hpp"

#if defined(__MINGW32__)
// <windows.h> would bring its macros into the user's source.
extern "C" __declspec(dllimport) unsigned long __stdcall GetFileAttributesW(const wchar_t* name);
#endif

namespace ingot::inline INGOT_ABI::detail::onnx {

/// Where external data is looked for, and where it was found.
struct Files {
  std::filesystem::path model = {};  ///< Empty for a model that has no file.
  std::set<std::filesystem::path> data = {};
  const FileMapping* mapping = nullptr;  ///< That of the model, if it is mapped.
};

/// The file that a location names. It must lie in the folder of `model`, also when links are followed.
///
/// Download caches keep a model and its data as links into one flat store, so a file right beside the model's real one
/// counts too.
inline std::filesystem::path external_path(const std::filesystem::path& model, const std::string& location) {
  namespace fs = std::filesystem;
  const std::string what = "the external data file '" + location + "'";
  if (model.empty()) fail(what + " cannot be found for a model that was not read from a file");
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || relative.has_root_path() || *relative.begin() == ".." ||
      location.find('\0') != std::string::npos) {
    fail(what + " must lie inside the model's folder");
  }
  std::error_code error;
  const fs::path folder = fs::absolute(model, error).parent_path();
  fs::path real = fs::canonical(folder / relative, error);
  if (error) fail(what + " is missing from the model's folder: " + error.message());
#if defined(__MINGW32__)
  // MinGW's `canonical` does not follow links, so none can be let through.
  constexpr unsigned long reparse_point = 0x400;
  for (fs::path step = folder; const fs::path& name : relative) {
    if ((GetFileAttributesW((step /= name).c_str()) & reparse_point) != 0)
      fail(what + " lies behind a link; if you trust it, put a copy in its place");
  }
#endif
  const fs::path root = fs::canonical(folder, error);
  const bool lies_in_folder = !error && std::ranges::mismatch(root, real).in1 == root.end();
  if (!lies_in_folder && real.parent_path() != fs::canonical(model, error).parent_path()) {
    fail(what + " is a link that leads out of the model's folder; if you trust it, put a copy in its place (cp -L)");
  }
  return real;
}

/// Where a tensor's values lie: its "location", "offset" and "length".
using ExternalEntries = std::map<std::string_view, std::string_view>;

inline std::uint64_t external_number(const ExternalEntries& entries, std::string_view key, std::uint64_t fallback) {
  const auto entry = entries.find(key);
  if (entry == entries.end()) return fallback;
  const std::string text(entry->second);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.c_str(), text.c_str() + text.size(), number);
  if (error != std::errc() || *end != '\0') fail("its external data has the " + std::string(key) + " '" + text + "'");
  return number;
}

inline TensorData read_part(const std::string& location, std::uint64_t offset, const TensorInfo& info, Files& files) {
  const std::filesystem::path path = external_path(files.model, location);
  files.data.insert(files.model.parent_path() / std::filesystem::path(location).lexically_normal());
  const std::string what = "the external data file '" + location + "'";
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(path, error);
  if (error) fail(what + " cannot be read: " + error.message());

  std::ifstream file(path, std::ios::binary);
  std::string start(std::min<std::uint64_t>(size, signature_bytes), '\0');
  file.read(start.data(), std::ssize(start));
  // Raw values may start like anything, so only the longest signature counts in a file that is long enough.
  const bool is_short = offset > size || info.bytes() > size - offset;
  if (const std::string_view kind = file_description(start);
      !kind.empty() && (is_short || start.starts_with(git_lfs))) {
    fail(joined({what, " is ", kind}));
  }
  if (is_short) {
    fail(what + " is truncated: it has " + std::to_string(size) + " bytes, and " + std::to_string(info.bytes()) +
         " are needed from byte " + std::to_string(offset));
  }
  TensorData values(info);
  file.clear();
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(values.bytes().data()), static_cast<std::streamsize>(info.bytes()));
  if (!file) fail(what + " cannot be read");
  return values;
}

}  // namespace ingot::inline INGOT_ABI::detail::onnx
