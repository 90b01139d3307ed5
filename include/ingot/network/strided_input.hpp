// An input whose rows lie apart in the caller's buffer.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>

#include "ingot/tensor/row_stride.hpp"
#include "ingot/tensor/tensor_info.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Kernels read dense tensors, so each run first joins the rows.
struct StridedInput {
  const std::byte* source = nullptr;
  std::size_t stride = 0;
  std::size_t row_bytes = 0;
  std::size_t rows = 0;  ///< Zero if the input is dense.

  /// `describe()` begins a message.
  static StridedInput of(const TensorInfo& info, std::span<const std::byte> buffer, RowStride stride,
                         const auto& describe) {
    const Shape& shape = info.shape;
    if (stride.axes < 1 || stride.axes > shape.rank) {
      fail(describe() + ", so a row cannot have " + decimal(stride.axes) + " axes");
    }
    const auto rows = static_cast<std::size_t>(shape.size(0, shape.rank - stride.axes));
    const std::size_t row_bytes = shape.size(shape.rank - stride.axes, shape.rank) * size_of(info.type);
    const auto refuse = [&](const char* what, std::size_t bytes) {
      fail((Name(describe()) + ", which is " + rows + " rows of " + row_bytes + " bytes; with a stride of " +
            stride.bytes + " they " + what + bytes + " bytes")
               .str());
    };
    if (stride.bytes < row_bytes) refuse("overlap by ", row_bytes - stride.bytes);
    if (buffer.size() < row_bytes || (rows > 1 && stride.bytes > (buffer.size() - row_bytes) / (rows - 1))) {
      refuse("do not fit the buffer's ", buffer.size());
    }
    return {buffer.data(), stride.bytes, row_bytes, rows};
  }

  void join_rows(void* dense) const {
    for (std::size_t row = 0; row < rows; ++row) {
      std::copy_n(source + row * stride, row_bytes, static_cast<std::byte*>(dense) + row * row_bytes);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
