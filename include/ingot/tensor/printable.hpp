// Text from a file, made safe to show on a terminal. It is valid C++17.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// The length of the UTF-8 character that starts a text, or 0 if that is a control character or is malformed.
constexpr std::size_t printable_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return first >= ' ' && first != 0x7F ? 1 : 0;
  const std::size_t length = first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : 2;
  if (first < 0xC0 || first > 0xF4 || text.size() < length) return 0;
  char32_t code = first & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xC0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3F);
  }
  constexpr char32_t least[] = {0xA0, 0x800, 0x10000};
  const bool is_character = (code < 0xD800 || code > 0xDFFF) && code != 0xFFFE && code != 0xFFFF && code <= 0x10FFFF;
  const bool breaks_or_turns_line = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code >= least[length - 2] && is_character && !breaks_or_turns_line ? length : 0;
}

/// One line of valid UTF-8, with `\xNN` for each byte that could not be shown.
[[gnu::cold]] inline std::string printable(std::string_view name) {
  constexpr const char* digits = "0123456789abcdef";
  std::string text;
  while (!name.empty()) {
    const std::size_t length = printable_length(name);
    const auto byte = static_cast<unsigned char>(name[0]);
    if (length == 0) text += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
    text += name.substr(0, length);
    name.remove_prefix(length > 0 ? length : 1);
  }
  return text;
}

}  // namespace detail
}  // namespace INGOT_ABI
}  // namespace ingot
