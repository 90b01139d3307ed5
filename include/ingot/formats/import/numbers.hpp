// A tensor's values as numbers of one C++ type, whichever type they are stored in.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "ingot/layers/descriptor.hpp"
#include "ingot/tensor/halves.hpp"
#include "ingot/tensor/tensor_data.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The type that stands for `type` inside a graph. Halves widen; f64 stays, as narrowing it would lose digits silently.
constexpr ElementType computed_as(ElementType type) {
  return type == ElementType::f16 || type == ElementType::bf16 ? ElementType::f32 : type;
}

template <class T, class Stored>
std::vector<T> numbers_from(const TensorData& tensor) {
  const auto* stored = tensor.ref().as<Stored>();
  std::vector<T> numbers(tensor.info().size());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if constexpr (std::is_arithmetic_v<Stored>) {
      numbers[i] = static_cast<T>(+stored[i]);
    } else {
      numbers[i] = static_cast<T>(static_cast<float>(stored[i]));
    }
  }
  return numbers;
}

/// Reals cannot be read as integers.
template <class T>
std::vector<T> numbers_of(const TensorData& tensor) {
  if (std::is_integral_v<T> && is_real(tensor.info().type) && tensor.info().size() > 0) {
    fail("integers are needed, not " + to_name(tensor.info()).str());
  }
  switch (tensor.info().type) {
    case ElementType::f32: return numbers_from<T, float>(tensor);
    case ElementType::f16: return numbers_from<T, Float16>(tensor);
    case ElementType::bf16: return numbers_from<T, BrainFloat16>(tensor);
    case ElementType::f64: return numbers_from<T, double>(tensor);
    case ElementType::i8: return numbers_from<T, std::int8_t>(tensor);
    case ElementType::i16: return numbers_from<T, std::int16_t>(tensor);
    case ElementType::u16: return numbers_from<T, std::uint16_t>(tensor);
    case ElementType::i32: return numbers_from<T, std::int32_t>(tensor);
    case ElementType::u32: return numbers_from<T, std::uint32_t>(tensor);
    case ElementType::i64: return numbers_from<T, std::int64_t>(tensor);
    case ElementType::u64: return numbers_from<T, std::uint64_t>(tensor);
    case ElementType::u8:
    case ElementType::boolean: break;
  }
  return numbers_from<T, std::uint8_t>(tensor);
}

}  // namespace ingot::inline INGOT_ABI::detail
