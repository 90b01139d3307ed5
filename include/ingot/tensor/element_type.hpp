// The element types of tensors, and the C++ type of each.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ingot/tensor/abi.hpp"

namespace ingot {

/// The type of a tensor's elements.
enum class ElementType : std::uint8_t { f32, f16, bf16, f64, i8, u8, i16, u16, i32, u32, i64, u64, boolean };

inline namespace INGOT_ABI {

namespace detail {

struct ElementTraits {
  const char* name;
  std::size_t bytes;
};

INGOT_HIDDEN inline constexpr ElementTraits element_traits[] = {
    {"f32", 4}, {"f16", 2}, {"bf16", 2}, {"f64", 8}, {"i8", 1},  {"u8", 1},  {"i16", 2},
    {"u16", 2}, {"i32", 4}, {"u32", 4},  {"i64", 8}, {"u64", 8}, {"bool", 1}};

constexpr ElementType element_type_of(const float*) { return ElementType::f32; }
constexpr ElementType element_type_of(const double*) { return ElementType::f64; }
constexpr ElementType element_type_of(const std::int8_t*) { return ElementType::i8; }
constexpr ElementType element_type_of(const std::uint8_t*) { return ElementType::u8; }
constexpr ElementType element_type_of(const std::int16_t*) { return ElementType::i16; }
constexpr ElementType element_type_of(const std::uint16_t*) { return ElementType::u16; }
constexpr ElementType element_type_of(const std::int32_t*) { return ElementType::i32; }
constexpr ElementType element_type_of(const std::uint32_t*) { return ElementType::u32; }
constexpr ElementType element_type_of(const std::int64_t*) { return ElementType::i64; }
constexpr ElementType element_type_of(const std::uint64_t*) { return ElementType::u64; }
constexpr ElementType element_type_of(const bool*) { return ElementType::boolean; }
template <class T>
constexpr ElementType element_type_of(const T*) {
  static_assert(sizeof(T) == 0,
                "an element must be float, double, bool, one of Eigen's halves, or from std::int8_t to std::uint64_t");
  return ElementType::f32;
}

}  // namespace detail

/// The short name of a type, such as "f32".
constexpr const char* name_of(ElementType type) { return detail::element_traits[static_cast<int>(type)].name; }

/// The size of one element in bytes.
constexpr std::size_t size_of(ElementType type) { return detail::element_traits[static_cast<int>(type)].bytes; }

/// The element type that the C++ type `T` stands for.
template <class T>
INGOT_HIDDEN inline constexpr ElementType element_type = detail::element_type_of(static_cast<const T*>(nullptr));

}  // namespace INGOT_ABI
}  // namespace ingot
