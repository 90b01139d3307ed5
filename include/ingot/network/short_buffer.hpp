// A caller's buffer that holds only the first steps of a block of a stream.
#pragma once

#include <cstddef>
#include <cstring>
#include <optional>
#include <span>

#include "ingot/tensor/tensor_info.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// It is dense, with the port's shape but for fewer steps. Kernels may touch a whole block, so each run copies between
/// it and the instance's own buffer.
struct ShortBuffer {
  std::byte* data = nullptr;
  int steps = 0;
  int runs = 0;  ///< The product of the axes before that of time. Zero if no such buffer is bound.
  std::size_t run_bytes = 0;
  std::size_t whole_run_bytes = 0;

  /// Nothing unless the buffer has a whole number of steps, and fewer than a block.
  static std::optional<ShortBuffer> of(const TensorInfo& info, int time_axis, std::span<const std::byte> buffer) {
    if (time_axis < 0 || buffer.size() >= info.bytes()) return std::nullopt;
    const auto [runs, block, inner] = info.shape.around(time_axis);
    const std::size_t step_bytes = info.bytes() / block;
    if (buffer.size() % step_bytes != 0) return std::nullopt;
    return ShortBuffer{const_cast<std::byte*>(buffer.data()), static_cast<int>(buffer.size() / step_bytes), runs,
                       buffer.size() / runs, info.bytes() / runs};
  }

  std::size_t bytes() const { return runs * run_bytes; }

  /// The caller may have bound the start of the instance's own buffer, so runs spread from the last one on.
  void copy_to(std::byte* whole) const {
    for (int i = runs - 1; i >= 0 && steps > 0; --i)
      std::memmove(whole + i * whole_run_bytes, data + i * run_bytes, run_bytes);
  }
  void copy_from(const std::byte* whole) const {
    for (int i = 0; i < runs && steps > 0; ++i)
      std::memmove(data + i * run_bytes, whole + i * whole_run_bytes, run_bytes);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
