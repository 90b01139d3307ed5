// What the outputs of a failed run are filled with.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>

#include "ingot/tensor/tensor_info.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The bytes of one element: NaN, the lowest value of a signed integer, the highest of an unsigned one, or false.
constexpr std::array<unsigned char, 8> invalid_value(ElementType type) {
  using enum ElementType;
  std::array<unsigned char, 8> bytes{};
  if (type == i8 || type == i16 || type == i32 || type == i64) {
    bytes[std::endian::native == std::endian::little ? size_of(type) - 1 : 0] = 0x80;
  } else if (type != boolean) {
    bytes.fill(0xFF);
  }
  return bytes;
}

[[gnu::cold]] inline void fill_invalid(ElementType type, std::size_t bytes, std::byte* values) {
  const auto element = invalid_value(type);
  const std::size_t width = size_of(type);
  for (std::size_t at = 0; at < bytes; at += width) std::memcpy(values + at, element.data(), width);
}

}  // namespace ingot::inline INGOT_ABI::detail
