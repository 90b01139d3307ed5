// The types of a generated `Model`'s inputs and outputs, from its tables. It is valid C++17.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "ingot/tensor/element_type.hpp"

#if __cplusplus >= 202002L
#include "ingot/tensor/text.hpp"
#endif
// A `View` needs <ranges>, which includes streams.
#if __cplusplus >= 202002L && defined(INGOT_HOSTED)
#include "ingot/tensor/view.hpp"
#define INGOT_TYPED_VIEWS 1
#endif

namespace ingot {
inline namespace INGOT_ABI {

/// What stands in for `View` under C++17, or without an operating system. f16 and bf16 values are given as their bits.
template <class T, std::size_t Size>
class FlatView {
 public:
  constexpr explicit FlatView(T* data) : data_(data) {}
  constexpr T* data() const { return data_; }
  static constexpr std::size_t size() { return Size; }
  constexpr T* begin() const { return data_; }
  constexpr T* end() const { return data_ + Size; }
  constexpr T& operator[](std::size_t index) const { return data_[index]; }

 private:
  T* data_;
};

/// What stands in for `DynamicView` under C++17, for a tensor whose extents are set at run time.
template <class T, std::size_t Rank>
class DynamicFlatView {
 public:
  constexpr DynamicFlatView(T* data, const std::array<int, Rank>& shape) : data_(data), shape_(shape) {}
  constexpr T* data() const { return data_; }
  /// The present extents.
  constexpr const std::array<int, Rank>& shape() const { return shape_; }
  constexpr std::size_t size() const {
    std::size_t product = 1;
    for (const int extent : shape_) product *= static_cast<std::size_t>(extent);
    return product;
  }
  constexpr T* begin() const { return data_; }
  constexpr T* end() const { return data_ + size(); }
  constexpr T& operator[](std::size_t index) const { return data_[index]; }

 private:
  T* data_;
  std::array<int, Rank> shape_;
};

namespace detail::cpp {

/// An input or output in a generated table.
struct PortInfo {
  std::string_view name = {};
  ElementType type = ElementType::f32;
  std::size_t size = 1;
  int rank = 0;
  int extents[6] = {};  ///< An open one is -1, and `size` is then 0.

  constexpr bool is_open() const {
    for (const int extent : extents) {
      if (extent < 0) return true;
    }
    return false;
  }
};

// The two forms are distinct types, so that sources of both standards can share a program.
#if defined(INGOT_TYPED_VIEWS)
template <const auto& Ports, int Index>
struct TypedPort {
  using Element = ValueType<Ports[Index].type>;
  static constexpr PortInfo info = Ports[Index];

  static constexpr Shape shape_of(const int* extents) {
    Shape shape;
    for (int axis = 0; axis < info.rank; ++axis) shape.push_back(extents[axis]);
    return shape;
  }
  template <class T>
  using Viewed = std::conditional_t<info.is_open(), DynamicView<T>, View<T, shape_of(info.extents)>>;
};
template <const auto& Ports, int Index>
using PortTypes = TypedPort<Ports, Index>;
#else
template <const auto& Ports, int Index>
struct FlatPort {
  using Element = std::tuple_element_t<
      static_cast<std::size_t>(Ports[Index].type),
      std::tuple<float, std::uint16_t, std::uint16_t, double, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t,
                 std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, bool>>;
  static constexpr PortInfo info = Ports[Index];

  static constexpr std::array<int, info.rank> shape_of(const int* extents) {
    std::array<int, info.rank> shape{};
    for (std::size_t axis = 0; axis != shape.size(); ++axis) shape[axis] = extents[axis];
    return shape;
  }
  template <class T>
  using Viewed = std::conditional_t<info.is_open(), DynamicFlatView<T, info.rank>, FlatView<T, info.size>>;
};
template <const auto& Ports, int Index>
using PortTypes = FlatPort<Ports, Index>;
#endif

template <const auto& Ports, int Index>
constexpr int checked_port() {
  static_assert(Index >= 0 && Index < static_cast<int>(Ports.size()),
                "the model has no input or output with this index or name");
  return Index;
}

/// The index of a name, or -1.
template <class Ports>
constexpr int find_port(const Ports& ports, std::string_view name) {
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (ports[i].name == name) return static_cast<int>(i);
  }
  return -1;
}

}  // namespace detail::cpp
}  // namespace INGOT_ABI
}  // namespace ingot
