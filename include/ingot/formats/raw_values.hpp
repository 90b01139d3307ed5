// Values as files store them, brought into the form that a tensor holds.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "ingot/tensor/tensor_data.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Any byte but zero stands for true in a file, while a `bool` may only hold 1.
inline TensorData with_plain_booleans(TensorData tensor) {
  if (tensor.info().type == ElementType::boolean) {
    for (std::byte& byte : tensor.bytes()) byte = std::min(byte, std::byte{1});
  }
  return tensor;
}

/// A copy of the first bytes, of which there must be enough.
inline TensorData from_bytes(const TensorInfo& info, std::string_view bytes) {
  TensorData tensor(info);
  std::copy_n(bytes.begin(), info.bytes(), tensor.output_ref().as<char>());
  return with_plain_booleans(tensor);
}

/// Widens numbers of 2, 4 or 8 bits, the lowest bits of each byte first, to i8 or u8. There must be enough of them.
inline TensorData unpack_bits(std::span<const std::byte> packed, int bits, const TensorInfo& info) {
  TensorData numbers(info);
  const std::span<std::byte> bytes = numbers.bytes();
  const int sign = info.type == ElementType::i8 ? 1 << (bits - 1) : 0;
  const int mask = (1 << bits) - 1;
  // One place of all bytes at a time, in blocks that stay in the cache. The shift is then the same throughout a loop.
  constexpr std::size_t block = 4096;
  const std::size_t places = 8 / bits;
  for (std::size_t start = 0; start < bytes.size(); start += block) {
    const std::size_t end = std::min(start + block, bytes.size());
    for (std::size_t place = 0; place < places; ++place) {
      const std::byte* from = packed.data() + start / places;
      for (std::size_t i = start + place; i < end; i += places) {
        const int digit = std::to_integer<int>(*from++) >> (place * bits) & mask;
        bytes[i] = static_cast<std::byte>((digit ^ sign) - sign);
      }
    }
  }
  return numbers;
}

/// The same for signed integers of four bits.
inline TensorData from_nibbles(const Shape& shape, std::string_view bytes) {
  return unpack_bits(std::as_bytes(std::span(bytes)), 4, {ElementType::i8, shape});
}

}  // namespace ingot::inline INGOT_ABI::detail
