// Reads an ONNX tensor from raw bytes, a typed field, or a file beside the model.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "ingot/formats/file_signatures.hpp"
#include "ingot/formats/onnx/messages.hpp"
#include "ingot/tensor/tensor_data.hpp"

namespace ingot::detail::onnx {

static_assert(std::endian::native == std::endian::little, "ONNX's tensors are copied as they lie in the file");

inline std::optional<ElementType> find_element_type(std::int64_t code) {
  using enum ElementType;
  constexpr std::optional<ElementType> by_code[] = {{},      f32, u8,  i8,  u16, i16, i32, i64, {},
                                                    boolean, f16, f64, u32, u64, {},  {},  bf16};
  return code >= 0 && code < std::ssize(by_code) ? by_code[code] : std::nullopt;
}

inline std::string type_refusal(std::int64_t code) {
  if (code == 8) return "strings are not supported";
  if (code == 14 || code == 15) return "complex numbers are not supported";
  if (code >= 17 && code <= 26) return "8-bit floats and narrower types are not supported";
  return "element type " + std::to_string(code) + " is not supported";
}

inline ElementType element_type_from(std::int64_t code) {
  const std::optional<ElementType> type = find_element_type(code);
  if (!type) fail(type_refusal(code));
  return *type;
}

inline Shape shape_from(const Integers& extents) {
  Shape shape;
  for (const std::int64_t extent : extents) {
    if (extent < 0) fail("an extent cannot be " + std::to_string(extent));
    shape.push_back(to_extent(extent));
  }
  if (!within_limits(shape)) fail("a tensor may have at most 2^30 elements");
  return shape;
}

struct TensorMessage {
  std::string name;
  Integers extents;
  std::int64_t type_code = 0;
  std::string_view raw;
  std::vector<float> floats;
  std::vector<double> doubles;
  Integers integers;  ///< Also the bits of f16 and bf16 values.
  bool is_external = false;
  std::map<std::string_view, std::string_view> external;
};

inline void parse_entry(std::string_view bytes, std::map<std::string_view, std::string_view>& entries) {
  std::string_view key;
  std::string_view value;
  for (Fields field(bytes); field.next();) {
    std::string_view& part = field.number() == 1 ? key : value;
    part = field.bytes();
  }
  entries[key] = value;
}

inline TensorMessage parse_tensor(std::string_view bytes) {
  TensorMessage tensor;
  for (Fields field(bytes); field.next();) {
    switch (field.number()) {
      case 1: field.append_to(tensor.extents); break;
      case 2: tensor.type_code = field.scalar(); break;
      case 4: field.append_to(tensor.floats); break;
      case 5:
      case 7:
      case 11: field.append_to(tensor.integers); break;
      case 8: tensor.name = field.bytes(); break;
      case 9: tensor.raw = field.bytes(); break;
      case 10: field.append_to(tensor.doubles); break;
      case 13: parse_entry(field.bytes(), tensor.external); break;
      case 14: tensor.is_external = field.scalar() == 1; break;
      default: field.skip();
    }
  }
  return tensor;
}

/// Where external data is looked for, and where it was found.
struct Files {
  std::filesystem::path model = {};  ///< Empty for a model that has no file.
  std::set<std::filesystem::path> data = {};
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
  const fs::path root = fs::canonical(folder, error);
  const bool lies_in_folder = !error && std::ranges::mismatch(root, real).in1 == root.end();
  if (!lies_in_folder && real.parent_path() != fs::canonical(model, error).parent_path()) {
    fail(what + " is a link that leads out of the model's folder; if you trust it, put a copy in its place (cp -L)");
  }
  return real;
}

inline std::uint64_t external_number(const TensorMessage& tensor, std::string_view key, std::uint64_t fallback) {
  const auto entry = tensor.external.find(key);
  if (entry == tensor.external.end()) return fallback;
  const std::string text(entry->second);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.c_str(), text.c_str() + text.size(), number);
  if (error != std::errc() || *end != '\0') fail("its external data has the " + std::string(key) + " '" + text + "'");
  return number;
}

inline void require_count(const TensorInfo& info, std::uint64_t needed, std::uint64_t found, const char* unit) {
  if (found == needed) return;
  fail("its data is " + std::string(found < needed ? "shorter" : "longer") + " than its shape: " + to_name(info).str() +
       " needs " + std::to_string(needed) + " " + unit + ", and the file has " + std::to_string(found));
}

inline TensorData read_external(const TensorMessage& tensor, const TensorInfo& info, Files& files) {
  const std::string location(tensor.external.contains("location") ? tensor.external.at("location") : "");
  const std::filesystem::path path = external_path(files.model, location);
  files.data.insert(files.model.parent_path() / location);
  const std::string what = "the external data file '" + location + "'";
  const std::uint64_t offset = external_number(tensor, "offset", 0);
  require_count(info, info.bytes(), external_number(tensor, "length", info.bytes()), "bytes");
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

/// A tensor from a typed field. An item that is wider than an element gives its low bytes.
template <class T>
TensorData read_items(const std::vector<T>& items, const TensorInfo& info) {
  require_count(info, info.size(), items.size(), "values");
  TensorData values(info);
  const std::size_t width = size_of(info.type);
  for (std::size_t i = 0; i < items.size(); ++i) std::memcpy(&values.bytes()[i * width], &items[i], width);
  return values;
}

inline TensorData read_raw(std::string_view raw, const TensorInfo& info) {
  require_count(info, info.bytes(), raw.size(), "bytes");
  TensorData values(info);
  std::memcpy(values.bytes().data(), raw.data(), raw.size());
  return values;
}

inline TensorData read_tensor(const TensorMessage& tensor, Files& files) {
  const TensorInfo info{element_type_from(tensor.type_code), shape_from(tensor.extents)};
  TensorData values = tensor.is_external              ? read_external(tensor, info, files)
                      : !tensor.raw.empty()           ? read_raw(tensor.raw, info)
                      : info.type == ElementType::f32 ? read_items(tensor.floats, info)
                      : info.type == ElementType::f64 ? read_items(tensor.doubles, info)
                                                      : read_items(tensor.integers, info);
  if (info.type == ElementType::boolean) {
    for (std::byte& byte : values.bytes()) byte = std::min(byte, std::byte{1});
  }
  return values;
}

}  // namespace ingot::detail::onnx
