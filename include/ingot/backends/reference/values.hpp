// Access to one element of a tensor whose type is known only at run time.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "ingot/layers/descriptor.hpp"
#include "ingot/tensor/halves.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

/// An element of an integer or bool tensor. A u64 keeps its bits.
inline std::int64_t load_integer(const TensorRef& tensor, std::int64_t index) {
  switch (tensor.info.type) {
    case ElementType::i8: return tensor.as<std::int8_t>()[index];
    case ElementType::u8: return tensor.as<std::uint8_t>()[index];
    case ElementType::i16: return tensor.as<std::int16_t>()[index];
    case ElementType::u16: return tensor.as<std::uint16_t>()[index];
    case ElementType::i32: return tensor.as<std::int32_t>()[index];
    case ElementType::u32: return tensor.as<std::uint32_t>()[index];
    case ElementType::boolean: return tensor.as<std::uint8_t>()[index] != 0 ? 1 : 0;
    default: return tensor.as<std::int64_t>()[index];
  }
}

/// An element of any type.
inline double load_real(const TensorRef& tensor, std::int64_t index) {
  switch (tensor.info.type) {
    case ElementType::f32: return tensor.as()[index];
    case ElementType::f16: return static_cast<float>(tensor.as<Float16>()[index]);
    case ElementType::bf16: return static_cast<float>(tensor.as<BrainFloat16>()[index]);
    case ElementType::f64: return tensor.as<double>()[index];
    case ElementType::u64: return static_cast<double>(tensor.as<std::uint64_t>()[index]);
    default: return static_cast<double>(load_integer(tensor, index));
  }
}

/// Sets an element of an integer or bool tensor. The value wraps.
inline void store_integer(const OutputRef& tensor, std::int64_t index, std::int64_t value) {
  if (tensor.info.type == ElementType::boolean) value = value != 0 ? 1 : 0;
  switch (size_of(tensor.info.type)) {
    case 1: tensor.as<std::uint8_t>()[index] = static_cast<std::uint8_t>(value); break;
    case 2: tensor.as<std::uint16_t>()[index] = static_cast<std::uint16_t>(value); break;
    case 4: tensor.as<std::uint32_t>()[index] = static_cast<std::uint32_t>(value); break;
    default: tensor.as<std::int64_t>()[index] = value;
  }
}

/// The nearest value of an integer type towards zero, and 0 for NaN.
inline std::int64_t saturate(double value, ElementType type) {
  const int bits = 8 * static_cast<int>(size_of(type)) - (is_signed_integer(type) ? 1 : 0);
  const auto largest = static_cast<std::int64_t>(~std::uint64_t{0} >> (64 - bits));
  const double end = std::ldexp(1.0, bits);
  if (std::isnan(value)) return 0;
  if (value >= end) return largest;
  if (!is_signed_integer(type)) return value < 0 ? 0 : static_cast<std::int64_t>(static_cast<std::uint64_t>(value));
  return value < -end ? ~largest : static_cast<std::int64_t>(value);
}

/// Sets an element of any type, as `Cast` would.
inline void store_real(const OutputRef& tensor, std::int64_t index, double value) {
  switch (tensor.info.type) {
    case ElementType::f32: tensor.as()[index] = static_cast<float>(value); break;
    case ElementType::f16: tensor.as<Float16>()[index] = Float16::nearest(static_cast<float>(value)); break;
    case ElementType::bf16: tensor.as<BrainFloat16>()[index] = BrainFloat16::nearest(static_cast<float>(value)); break;
    case ElementType::f64: tensor.as<double>()[index] = value; break;
    case ElementType::boolean: store_integer(tensor, index, value != 0 ? 1 : 0); break;
    default: store_integer(tensor, index, saturate(value, tensor.info.type));
  }
}

/// Copies `count` elements between tensors of one type.
inline void copy_elements(const TensorRef& from, std::int64_t source, const OutputRef& to, std::int64_t target,
                          std::int64_t count = 1) {
  const std::size_t size = size_of(to.info.type);
  std::byte* const first = to.as<std::byte>() + target * size;
  const std::byte* const values = from.as<std::byte>() + source * size;
  switch (count * size) {  // A copy of a constant size is one instruction, where any other is a call.
    case 1: *first = *values; break;
    case 4: std::memcpy(first, values, 4); break;
    case 8: std::memcpy(first, values, 8); break;
    default: std::memcpy(first, values, count * size);
  }
}

/// A result of `load_integer` as a signed number that has the same order.
inline std::int64_t integer_order(std::int64_t x, ElementType type) {
  return type == ElementType::u64 ? x ^ std::numeric_limits<std::int64_t>::min() : x;
}

/// For two results of `load_integer`.
inline bool is_less(std::int64_t x, std::int64_t y, ElementType type) {
  return integer_order(x, type) < integer_order(y, type);
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
