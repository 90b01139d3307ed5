// Copies a box of values between two tensors with any strides.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include "ingot/backends/cpu/isa/transpose.hpp"
#include "ingot/backends/cpu/runtime/axes.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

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
    band_ = std::max(square, unit_values / extents_[-1] / square * square);
  }

  constexpr int units() const { return static_cast<int>(extents_.size(0, extents_.rank - 2)) * bands(); }

  template <class T>
  void run(const T* source, T* destination, int begin, int end) const {
    const Shape planes = extents_.first(extents_.rank - 2);
    for (int unit = begin; unit < end; ++unit) {
      const int row = unit % bands() * band_;
      const auto corner = [&](const Shape& strides) {
        return offset_at(unit / bands(), planes, strides) + row * strides[-2];
      };
      copy_band(source + from_offset_ + corner(strides_[0]), destination + to_offset_ + corner(strides_[1]),
                std::min(band_, extents_[-2] - row));
    }
  }

  template <class T>
  void run_only_unit(const T* source, T* destination) const {
    copy_band(source + from_offset_, destination + to_offset_, extents_[-2]);
  }

 private:
  INGOT_HIDDEN static constexpr int square = 16;
  static constexpr int unit_values = 2048;

  constexpr int bands() const { return divide_up(extents_[-2], band_); }

  /// Copies rows of at least `Run` values in runs of that many, the last of which may overlap the one before it.
  template <int Run, class T>
  static void copy_rows(const T* from, std::ptrdiff_t from_row, T* to, std::ptrdiff_t to_row, int rows, int columns) {
    for (int r = 0; r < rows; ++r, from += from_row, to += to_row) {
      for (int c = 0; c + Run < columns; c += Run) std::memcpy(to + c, from + c, sizeof(T) * Run);
      std::memcpy(to + columns - Run, from + columns - Run, sizeof(T) * Run);
    }
  }

  template <class T>
  void copy_band(const T* from, T* to, int rows) const {
    const int columns = extents_[-1];
    const std::ptrdiff_t from_row = strides_[0][-2];
    const std::ptrdiff_t from_column = strides_[0][-1];
    const std::ptrdiff_t to_row = strides_[1][-2];
    const std::ptrdiff_t to_column = strides_[1][-1];
    if (from_column == 1 && to_column == 1 && columns > 1) {
      if (columns < 4) return copy_rows<2>(from, from_row, to, to_row, rows, columns);
      if (columns < 8) return copy_rows<4>(from, from_row, to, to_row, rows, columns);
      if (columns <= 64) return copy_rows<8>(from, from_row, to, to_row, rows, columns);
      for (int r = 0; r < rows; ++r) std::memcpy(to + r * to_row, from + r * from_row, sizeof(T) * columns);
      return;
    }
    const bool transposes = from_row == 1 && to_column == 1;
    if (transposes && columns < 4 && to_row == columns) return interleave(from, from_column, to, columns, rows);
    for (int first = 0; first < columns; first += square) {
      const int last = std::min(columns, first + square);
      if (transposes) {
        // One line from each of many rows is no pattern that hardware prefetchers follow.
        for (int c = first + 2 * square; rows == square && c < std::min(columns, last + 2 * square); ++c)
          __builtin_prefetch(from + c * from_column);
        transpose(from + first * from_column, from_column, to + first, to_row, last - first, rows);
        continue;
      }
      for (int r = 0; r < rows; ++r) {
        for (int c = first; c < last; ++c)
          std::memcpy(to + r * to_row + c * to_column, from + r * from_row + c * from_column, sizeof(T));
      }
    }
  }

  Shape extents_;
  Shape strides_[2];  // Of the source and the destination.
  int from_offset_ = 0;
  int to_offset_ = 0;
  int band_ = square;
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
