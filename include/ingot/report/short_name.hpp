// Names from a model, cut to fit a table's column.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "ingot/tensor/printable.hpp"

namespace ingot::inline INGOT_ABI::detail {

constexpr bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

inline std::size_t character_count(std::string_view text) { return std::ranges::count_if(text, starts_character); }

/// `printable`, without the middle of a long name. Converters join the names of all the layers that they fuse.
inline std::string short_name(std::string_view name) {
  constexpr std::size_t head = 16;
  constexpr std::size_t tail = 29;
  std::string text = printable(name);
  const std::size_t count = character_count(text);
  if (count <= head + 3 + tail) return text;
  std::string kept;
  for (std::size_t seen = 0; const char byte : text) {
    seen += starts_character(byte) ? 1 : 0;
    if (seen == head + 1 && starts_character(byte)) kept += "...";
    if (seen <= head || seen > count - tail) kept += byte;
  }
  return kept;
}

}  // namespace ingot::inline INGOT_ABI::detail
