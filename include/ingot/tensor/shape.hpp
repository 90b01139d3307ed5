// Shapes, and the rules for strides and broadcasting.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>

#include "ingot/tensor/error.hpp"
#include "ingot/tensor/extent.hpp"
#include "ingot/tensor/limits.hpp"
#include "ingot/tensor/name.hpp"

namespace ingot::inline INGOT_ABI {

/// A shape seen as three axes: all that come before one, that one, and all that follow.
struct AroundAxis {
  int outer = 1;
  int extent = 1;
  int inner = 1;

  constexpr bool operator==(const AroundAxis&) const = default;
};

/// The extents of a tensor, outermost first. Also serves as a list with one number for each axis.
///
/// In a graph an extent may be open. `at` and `set` take those too, and all that gives a number refuses them.
struct Shape {
  int rank = 0;
  /// The codes of `Extent`. Those past `rank` stay zero, so that equal shapes are the same template argument.
  int extents[max_rank] = {};

  constexpr Shape() = default;
  constexpr Shape(std::initializer_list<Extent> list) {
    for (const Extent extent : list) push_back(extent);
  }

  /// A shape of the given rank with every extent equal.
  static constexpr Shape filled(int rank, int extent) {
    Shape shape;
    while (shape.rank < rank) shape.push_back(extent);
    return shape;
  }

  /// Negative axes count from the end.
  constexpr int operator[](int axis) const {
    const int extent = extents[axis < 0 ? axis + rank : axis];
    if (extent < Extent::lowest_number) detail::reject_open_extent();
    return extent;
  }
  constexpr int& operator[](int axis) {
    int& extent = extents[axis < 0 ? axis + rank : axis];
    if (extent < Extent::lowest_number) detail::reject_open_extent();
    return extent;
  }
  constexpr Extent at(int axis) const { return Extent::of_code(extents[axis < 0 ? axis + rank : axis]); }
  constexpr void set(int axis, Extent extent) { extents[axis < 0 ? axis + rank : axis] = extent.code; }

  constexpr const int* begin() const {
    if (is_open()) detail::reject_open_extent();
    return extents;
  }
  constexpr const int* end() const { return extents + rank; }

  /// Whether any extent is open.
  constexpr bool is_open() const {
    for (int i = 0; i < rank; ++i) {
      if (extents[i] < Extent::lowest_number) return true;
    }
    return false;
  }
  /// Whether it has so many elements on every run.
  constexpr bool has_size(std::int64_t count) const {
    std::int64_t product = 1;
    constexpr std::int64_t too_many = std::int64_t{1} << 31;  // A sample of open extents may lie past every limit.
    for (int i = 0; i < rank; ++i)
      product = (product < too_many ? product : too_many) * (extents[i] < 0 ? 1 : extents[i]);
    return product == count && (count == 0 || !is_open());
  }

  constexpr bool has_axis(int axis) const { return axis >= -rank && axis < rank; }
  /// The axis counted from the front.
  constexpr int axis(int axis) const { return axis < 0 ? axis + rank : axis; }

  /// The number of elements in the axes from `first` up to, but without, `last`.
  constexpr std::int64_t size(int first, int last) const {
    std::int64_t product = 1;
    for (int i = first; i < last; ++i) {
      if (extents[i] < Extent::lowest_number) detail::reject_open_extent();
      product *= extents[i];
    }
    return product;
  }
  /// The number of elements.
  constexpr std::int64_t size() const { return size(0, rank); }

  constexpr AroundAxis around(int middle) const {
    return {static_cast<int>(size(0, axis(middle))), (*this)[middle], static_cast<int>(size(axis(middle) + 1, rank))};
  }

  constexpr void push_back(Extent extent) {
    if (rank == max_rank) detail::fail("a tensor may have at most 6 axes");
    extents[rank++] = extent.code;
  }

  /// The same elements with leading axes of extent 1 added, up to the given rank.
  constexpr Shape with_rank(int wanted) const {
    Shape shape = filled(wanted - rank, 1);
    for (int i = 0; i < rank; ++i) shape.extents[shape.rank++] = extents[i];
    return shape;
  }

  /// The first `count` axes.
  constexpr Shape first(int count) const {
    Shape shape;
    for (; shape.rank < count; ++shape.rank) shape.extents[shape.rank] = extents[shape.rank];
    return shape;
  }

  constexpr bool operator==(const Shape&) const = default;
};

/// A shape as text, such as "[1, 224, 224, 3]". A range shows as "1..512", and any other open extent as "?".
constexpr Name to_name(const Shape& shape) {
  Name text = "[";
  for (int i = 0; i < shape.rank; ++i) {
    const Extent extent = shape.at(i);
    text = text + (i > 0 ? ", " : "") + (extent.is_range() ? "1.." : extent.is_open() ? "?" : "");
    if (extent.is_range() || !extent.is_open()) text = text + (extent.is_range() ? extent.bound() : extent.code);
  }
  return text + "]";
}

/// Whether two fixed shapes broadcast against each other, by NumPy's rule.
constexpr bool can_broadcast(const Shape& a, const Shape& b) {
  for (int i = 1; i <= a.rank && i <= b.rank; ++i) {
    if (a[-i] != b[-i] && a[-i] != 1 && b[-i] != 1) return false;
  }
  return true;
}

/// The shape that two compatible shapes broadcast to.
constexpr Shape broadcast(const Shape& a, const Shape& b) {
  Shape result = a.rank >= b.rank ? a : b;
  for (int i = 1; i <= a.rank && i <= b.rank; ++i) result[-i] = a[-i] == 1 ? b[-i] : a[-i];
  return result;
}

/// The distance in elements between neighbours along each axis of `over`, in a dense tensor of shape `shape` that is
/// broadcast to it. Axes along which the tensor repeats have stride 0.
constexpr Shape broadcast_strides(const Shape& shape, const Shape& over) {
  Shape strides = Shape::filled(over.rank, 0);
  int stride = 1;
  for (int i = 1; i <= shape.rank; ++i) {
    strides[-i] = shape[-i] == 1 ? 0 : stride;
    stride *= shape[-i];
  }
  return strides;
}

/// The strides of a dense tensor. Axes of extent 1 have stride 0.
constexpr Shape strides_of(const Shape& shape) { return broadcast_strides(shape, shape); }

namespace detail {

template <std::integral Integer>
constexpr Integer divide_up(Integer value, std::type_identity_t<Integer> divisor) {
  return (value + divisor - 1) / divisor;
}

template <std::integral Integer>
constexpr Integer round_up(Integer value, std::type_identity_t<Integer> multiple) {
  return divide_up(value, multiple) * multiple;
}

/// The offset, under `strides`, of the element that comes `index`-th when `shape` is walked in order.
constexpr std::int64_t offset_at(std::int64_t index, const Shape& shape, const Shape& strides) {
  std::int64_t offset = 0;
  for (int axis = shape.rank - 1; axis >= 0; --axis) {
    offset += index % shape.extents[axis] * strides.extents[axis];
    index /= shape.extents[axis];
  }
  return offset;
}

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
