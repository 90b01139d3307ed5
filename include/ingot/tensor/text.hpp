// Text as a template argument.
#pragma once

#include <cstddef>
#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI {

/// A string literal as a template argument, as in `net.input<"image">()`.
template <std::size_t Size>
struct Text {
  char chars[Size] = {};

  constexpr Text() = default;
  constexpr Text(const char (&literal)[Size]) {
    for (std::size_t i = 0; i < Size; ++i) chars[i] = literal[i];
  }
  constexpr const char* data() const { return chars; }
  constexpr std::size_t size() const { return Size - 1; }
  constexpr std::string_view view() const { return {chars, Size - 1}; }
};

}  // namespace ingot::inline INGOT_ABI
