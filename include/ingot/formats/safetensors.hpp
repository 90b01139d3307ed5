// Reads weights from a safetensors file: a length, a JSON header, then the values of each tensor.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "ingot/formats/input_file.hpp"
#include "ingot/tensor/tensor_info.hpp"
#include "ingot/tensor/weights.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

struct SafetensorsType {
  std::string_view code;
  ElementType type;
};

INGOT_HIDDEN inline constexpr SafetensorsType safetensors_types[] = {
    {"F32", ElementType::f32},     {"F16", ElementType::f16}, {"BF16", ElementType::bf16}, {"F64", ElementType::f64},
    {"I8", ElementType::i8},       {"U8", ElementType::u8},   {"I16", ElementType::i16},   {"U16", ElementType::u16},
    {"I32", ElementType::i32},     {"U32", ElementType::u32}, {"I64", ElementType::i64},   {"U64", ElementType::u64},
    {"BOOL", ElementType::boolean}};

/// One tensor of the header. Its offsets count from the end of the header.
struct SafetensorsEntry {
  std::string name;
  TensorInfo info = {};
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::string why_unreadable = {};  ///< Such a tensor is a fault only for a graph that needs it.
};

inline SafetensorsEntry parse_safetensors_entry(const std::string& name, const nlohmann::json& fields,
                                                const InputFile& file) {
  const std::string what = "tensor '" + name + "'";
  const auto numbers = [&](const std::string& key) {
    const auto list = fields.find(key);
    if (list == fields.end() || !list->is_array() || !std::ranges::all_of(*list, &nlohmann::json::is_number_unsigned)) {
      file.reject(what + " needs a list of whole numbers from 0 up as its '" + key + "'");
    }
    return list->get<std::vector<std::uint64_t>>();
  };

  const auto dtype = fields.find("dtype");
  if (dtype == fields.end() || !dtype->is_string()) file.reject(what + " needs a string as its 'dtype'");
  const auto& code = dtype->get_ref<const std::string&>();
  const auto* found = std::ranges::find(safetensors_types, code, &SafetensorsType::code);
  const std::vector<std::uint64_t> extents = numbers("shape");
  const std::vector<std::uint64_t> offsets = numbers("data_offsets");
  const bool is_span = offsets.size() == 2 && offsets[0] <= offsets[1];
  const auto unreadable = [&](const std::string& reason) {
    if (!is_span) file.reject(what + " needs a start and an end as its 'data_offsets'");
    return SafetensorsEntry{name, {}, offsets[0], offsets[1], reason};
  };
  if (found == std::end(safetensors_types)) return unreadable("has the type " + code + ", which is not supported");
  if (extents.size() > max_rank) {
    return unreadable("has " + std::to_string(extents.size()) + " axes, and the limit is " + std::to_string(max_rank));
  }
  if (is_span && (offsets[1] - offsets[0]) / size_of(found->type) > max_elements) {
    return unreadable("has more than " + std::to_string(max_elements) + " elements");
  }

  const TensorInfo info{found->type, file.checked_shape(extents, what)};
  if (!is_span || offsets[1] - offsets[0] != info.bytes()) {
    file.reject(what + " is " + to_name(info).str() + ", but its 'data_offsets' do not span " +
                std::to_string(info.bytes()) + " bytes");
  }
  return {name, info, offsets[0], offsets[1]};
}

/// The tensors of the header, in the order of their values.
inline std::vector<SafetensorsEntry> read_safetensors_header(InputFile& file) {
  // The format has no magic number, but its header is a JSON object of at most 100 MB.
  constexpr std::uint64_t max_header_bytes = 100'000'000;
  const std::uint64_t header_bytes = file.read_little_endian(8, "the header's length");
  const bool is_other = !file.start().substr(8).starts_with('{') && !file_description(file.start()).empty();
  if (header_bytes == 0 || header_bytes > max_header_bytes || is_other) file.reject_as_not("safetensors");
  const auto header = nlohmann::json::parse(file.read_text(header_bytes, "the header"), nullptr,
                                            /*allow_exceptions=*/false);
  if (!header.is_object()) file.reject("its header is damaged: it is not a JSON object");

  std::vector<SafetensorsEntry> entries;
  for (const auto& item : header.items()) {
    if (item.key() != "__metadata__") entries.push_back(parse_safetensors_entry(item.key(), item.value(), file));
  }
  std::ranges::sort(entries, {}, [](const SafetensorsEntry& entry) { return std::tie(entry.begin, entry.end); });
  return entries;
}

}  // namespace detail

/// Loads every tensor of a safetensors file. Pass `FilterLayout::oihw` for one that PyTorch wrote. A tensor of
/// an unknown type, or past the limits, is an error only once a graph asks for it.
inline Weights load_safetensors(const std::filesystem::path& path, FilterLayout layout = FilterLayout::by_shape) {
  detail::InputFile file(path);
  Weights weights(layout);
  std::uint64_t offset = 0;
  for (const detail::SafetensorsEntry& entry : detail::read_safetensors_header(file)) {
    const std::string what = "tensor '" + entry.name + "'";
    if (entry.begin < offset) file.reject(what + " overlaps another");
    if (entry.begin > offset) file.reject("the bytes before " + what + " belong to no tensor");
    if (entry.why_unreadable.empty()) {
      weights.set(entry.name, file.read_tensor(entry.info, std::endian::little, what));
    } else {
      file.skip(entry.end - entry.begin, what);
      weights.set_unreadable(entry.name, entry.why_unreadable);
    }
    offset = entry.end;
  }
  file.require_end();
  return weights;
}

}  // namespace ingot::inline INGOT_ABI
