// Views of dense tensors that someone else owns, with the shape fixed at compile time or known at run time.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <tuple>
#include <type_traits>

#include "ingot/tensor/tensor_info.hpp"

#if defined(INGOT_EIGEN)
#include <Eigen/Core>
#else
// Only a program that reads or writes such values needs their definitions.
namespace Eigen {  // NOLINT(readability-identifier-naming)
struct half;       // NOLINT(readability-identifier-naming)
struct bfloat16;   // NOLINT(readability-identifier-naming)
}  // namespace Eigen
#endif

namespace ingot::inline INGOT_ABI {

template <>
INGOT_HIDDEN inline constexpr ElementType element_type<Eigen::half> = ElementType::f16;
template <>
INGOT_HIDDEN inline constexpr ElementType element_type<Eigen::bfloat16> = ElementType::bf16;

/// The C++ type of an element type.
template <ElementType Type>
using ValueType = std::tuple_element_t<
    static_cast<std::size_t>(Type),
    std::tuple<float, Eigen::half, Eigen::bfloat16, double, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t,
               std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, bool>>;

namespace detail {

/// What both kinds of view offer, given their `data()` and `shape()`.
template <class Derived, class T>
class ViewBase {
 public:
  constexpr std::size_t size() const { return static_cast<std::size_t>(self().shape().size()); }
  constexpr T* begin() const { return self().data(); }
  constexpr T* end() const { return begin() + size(); }
  /// The element at a flat index.
  constexpr T& operator[](std::size_t index) const { return begin()[index]; }

  /// The element at one index for each axis.
  constexpr T& operator()(std::integral auto... indices) const {
    std::ptrdiff_t offset = 0;
    [[maybe_unused]] int axis = 0;
    ((offset = offset * self().shape()[axis++] + static_cast<std::ptrdiff_t>(indices)), ...);
    return begin()[offset];
  }

#if defined(INGOT_EIGEN)
  /// The elements as an Eigen map: the last axis gives the columns, and all others the rows.
  auto matrix() const {
    using Matrix = Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    const Shape shape = self().shape().with_rank(max_rank);
    return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Matrix, Matrix>>(
        begin(), shape.size(0, max_rank - 1), shape[-1]);
  }
#endif

 private:
  constexpr const Derived& self() const { return static_cast<const Derived&>(*this); }
};

}  // namespace detail

/// A range over a tensor whose shape is part of its type.
template <class T, Shape S>
class View : public detail::ViewBase<View<T, S>, T> {
 public:
  constexpr explicit View(T* data) : data_(data) {}
  constexpr T* data() const { return data_; }
  /// The extents.
  static constexpr Shape shape() { return S; }
  static constexpr std::size_t size() { return static_cast<std::size_t>(S.size()); }

 private:
  T* data_;
};

/// A range over a tensor whose shape is known at run time.
template <class T>
class DynamicView : public detail::ViewBase<DynamicView<T>, T> {
 public:
  constexpr DynamicView(T* data, const Shape& shape) : data_(data), shape_(shape) {}
  constexpr T* data() const { return data_; }
  /// The extents when the view was taken.
  constexpr const Shape& shape() const { return shape_; }

 private:
  T* data_;
  Shape shape_;
};

}  // namespace ingot::inline INGOT_ABI

template <class T, ingot::Shape S>
INGOT_HIDDEN inline constexpr bool std::ranges::enable_borrowed_range<ingot::View<T, S>> = true;
template <class T>
INGOT_HIDDEN inline constexpr bool std::ranges::enable_borrowed_range<ingot::DynamicView<T>> = true;
