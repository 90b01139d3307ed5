// A tensor's element type and shape, and the check of its size.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ingot/tensor/element_type.hpp"
#include "ingot/tensor/limits.hpp"
#include "ingot/tensor/name.hpp"
#include "ingot/tensor/shape.hpp"

namespace ingot::inline INGOT_ABI {

/// All that is known of a tensor before it has values.
struct TensorInfo {
  ElementType type = ElementType::f32;
  Shape shape = {};

  constexpr std::size_t size() const { return static_cast<std::size_t>(shape.size()); }
  constexpr std::size_t bytes() const { return size() * size_of(type); }
  constexpr bool operator==(const TensorInfo&) const = default;
};

/// Type and shape as text, such as "f32[1, 1000]".
constexpr Name to_name(const TensorInfo& info) { return Name(name_of(info.type)) + to_name(info.shape); }

namespace detail {

/// Whether no extent is open or negative, and the shape has at most `max_elements` elements. It cannot overflow.
constexpr bool within_limits(const Shape& shape) {
  std::int64_t size = 1;
  for (int axis = 0; axis < shape.rank; ++axis) {
    const int extent = shape.extents[axis];
    size *= extent == 0 ? 1 : extent;
    if (extent < 0 || size > max_elements) return false;
  }
  return true;
}

/// Whether this target can address all bytes of a tensor that is within the limits. Otherwise `bytes()` may wrap.
constexpr bool is_addressable(const TensorInfo& info) { return info.size() <= PTRDIFF_MAX / size_of(info.type); }

}  // namespace detail

}  // namespace ingot::inline INGOT_ABI
