// Loads a generated model's weights. Its header says where each lies in the file, so there is no JSON to parse.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "ingot/formats/cpp/embedding.hpp"
#include "ingot/tensor/weights.hpp"

#if defined(INGOT_HOSTED)
#include <filesystem>

#include "ingot/formats/input_file.hpp"
#endif

namespace ingot::inline INGOT_ABI::detail::cpp {

/// Of the generated header and its weights. It rises whenever older ones would be misread.
INGOT_HIDDEN inline constexpr int format_version = 1;

static_assert(std::endian::native == std::endian::little, "generated models keep their weights little-endian");

/// A weight in a generated table. The table is hidden as its type is, so two plug-ins never share one.
struct INGOT_HIDDEN NamedInfo {
  std::string_view name = {};
  TensorInfo info = {};
};

/// The weights in the order of their values, which follow the file's header with no gaps.
using WeightTable = std::span<const NamedInfo>;

/// FNV-1a.
constexpr std::uint64_t digest_of(std::string_view bytes) {
  std::uint64_t digest = 0xcbf29ce484222325;
  for (const char byte : bytes) digest = (digest ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return digest;
}

/// Of the first values of each weight.
inline std::uint64_t sample_digest(const Weights& weights) {
  std::uint64_t digest = 0;
  for (const auto& [name, tensor] : weights)
    digest = digest * 31 + digest_of(std::string_view(tensor.ref().as<char>(), tensor.info().bytes()).substr(0, 64));
  return digest;
}

/// The assembler finds the values by the name of their file, and may have met another of that name first. `sample` is
/// their `sample_digest`, or 0 in a header that has the whole path.
inline Weights weights_in_memory(const unsigned char* values, WeightTable table, std::uint64_t sample = 0) {
  Weights weights(FilterLayout::ohwi);
  for (const NamedInfo& stored : table) {
    TensorData tensor = TensorData::borrow(stored.info, values);
    // The file has no gaps, so a wide type may follow an odd number of bytes. Asking to write makes a copy.
    if (reinterpret_cast<std::uintptr_t>(values) % size_of(stored.info.type) != 0) tensor.bytes();
    values += stored.info.bytes();
    weights.set(std::string(stored.name), tensor);
  }
  if (sample != 0 && sample_digest(weights) != sample) {
    fail("the build embedded another file of the same name as a model's weights; define INGOT_WEIGHTS_FOLDER");
  }
  return weights;
}

#if defined(INGOT_HOSTED)
/// `digest` is that of the file's header, which holds the format's version and each weight's name, type and shape.
inline Weights weights_in_file(const std::filesystem::path& path, std::uint64_t digest, WeightTable table) {
  InputFile file(path);
  const std::uint64_t header_bytes = file.read_little_endian(8, "the header's length");
  if (header_bytes > file.remaining()) file.reject_as_not("whole safetensors");
  if (digest_of(file.read_text(header_bytes, "the header")) != digest) {
    file.reject("it was written for another model, or in another version of the format than " +
                std::to_string(format_version));
  }
  Weights weights(FilterLayout::ohwi);
  for (const NamedInfo& stored : table) {
    const std::string name(stored.name);
    weights.set(name, file.read_tensor(stored.info, std::endian::little, "tensor '" + name + "'"));
  }
  file.require_end();
  return weights;
}
#endif

}  // namespace ingot::inline INGOT_ABI::detail::cpp
