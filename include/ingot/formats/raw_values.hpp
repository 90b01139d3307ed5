// Values as files store them, brought into the form that a tensor holds.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ingot/tensor/tensor_data.hpp"

namespace ingot::detail {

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

/// The same for signed integers of four bits, the low ones of a byte first. They are widened to i8.
inline TensorData from_nibbles(const Shape& shape, std::string_view bytes) {
  TensorData tensor({ElementType::i8, shape});
  auto* values = tensor.output_ref().as<std::int8_t>();
  for (std::size_t i = 0; i < tensor.info().size(); ++i) {
    const int nibble = static_cast<std::uint8_t>(bytes[i / 2]) >> (i % 2 * 4) & 15;
    values[i] = static_cast<std::int8_t>((nibble ^ 8) - 8);
  }
  return tensor;
}

}  // namespace ingot::detail
