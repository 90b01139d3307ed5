// A run of bytes that a network reads or writes.
#pragma once

#include <cstddef>
#include <functional>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct ByteRegion {
  std::byte* data = nullptr;
  std::size_t size = 0;

  bool is_before(const ByteRegion& other) const { return std::less_equal()(data + size, other.data); }
  bool overlaps(const ByteRegion& other) const {
    return size > 0 && other.size > 0 && !is_before(other) && !other.is_before(*this);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
