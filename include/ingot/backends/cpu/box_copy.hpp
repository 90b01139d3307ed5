// Copies a box of values between two tensors with any strides.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "ingot/backends/cpu/axes.hpp"
#include "ingot/backends/cpu/transpose.hpp"

namespace ingot::detail::cpu {

/// A unit of work is a band of rows of the last two axes.
class BoxCopy {
 public:
  constexpr BoxCopy() = default;
  constexpr BoxCopy(const Shape& extents, const Shape& from, int from_offset, const Shape& to, int to_offset)
      : extents_(extents), strides_{from, to}, from_offset_(from_offset), to_offset_(to_offset) {
    merge_axes(extents_, strides_, 2);
    // A transpose works on squares in the axes along which the source and the destination are dense.
    for (int axis = 0; axis < extents_.rank - 2; ++axis) {
      if (strides_[0][axis] != 1) continue;
      for (Shape* list : {&extents_, &strides_[0], &strides_[1]}) std::swap((*list)[axis], (*list)[-2]);
    }
  }

  constexpr int units() const { return static_cast<int>(extents_.size(0, extents_.rank - 2)) * bands(); }

  void run(const float* source, float* destination, int begin, int end) const {
    const Shape planes = extents_.first(extents_.rank - 2);
    for (int unit = begin; unit < end; ++unit) {
      const int row = unit % bands() * band;
      const auto corner = [&](const Shape& strides) {
        return offset_at(unit / bands(), planes, strides) + row * strides[-2];
      };
      copy_band(source + from_offset_ + corner(strides_[0]), destination + to_offset_ + corner(strides_[1]),
                std::min(band, extents_[-2] - row));
    }
  }

 private:
  static constexpr int band = 16;

  constexpr int bands() const { return divide_up(extents_[-2], band); }

  void copy_band(const float* from, float* to, int rows) const {
    const int columns = extents_[-1];
    const std::ptrdiff_t from_row = strides_[0][-2];
    const std::ptrdiff_t from_column = strides_[0][-1];
    const std::ptrdiff_t to_row = strides_[1][-2];
    const std::ptrdiff_t to_column = strides_[1][-1];
    if (from_column == 1 && to_column == 1 && columns > 4) {
      for (int r = 0; r < rows; ++r) std::memcpy(to + r * to_row, from + r * from_row, sizeof(float) * columns);
      return;
    }
    for (int first = 0; first < columns; first += band) {
      const int last = std::min(columns, first + band);
      if (from_row == 1 && to_column == 1) {
        transpose(from + first * from_column, from_column, to + first, to_row, last - first, rows);
        continue;
      }
      for (int r = 0; r < rows; ++r) {
        for (int c = first; c < last; ++c) to[r * to_row + c * to_column] = from[r * from_row + c * from_column];
      }
    }
  }

  Shape extents_;
  Shape strides_[2];  // Of the source and the destination.
  int from_offset_ = 0;
  int to_offset_ = 0;
};

}  // namespace ingot::detail::cpu
