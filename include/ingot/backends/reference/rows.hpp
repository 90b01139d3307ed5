// Walks a shape row by row, with the offsets of several strided operands and no division for each element.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ingot/tensor/shape.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

/// The rows of a shape, in order. Axes that every operand steps through evenly are merged, so rows are as long as
/// they can be.
template <std::size_t Operands>
class Rows {
 public:
  std::int64_t length = 1;
  std::int64_t starts[Operands] = {};  ///< Each operand's offset at the start of the current row.
  std::int64_t steps[Operands] = {};   ///< Each operand's stride along a row.

  Rows(const Shape& shape, const std::array<Shape, Operands>& strides) {
    for (int axis = shape.rank - 1; axis >= 0; --axis) {
      if (shape[axis] == 1) continue;
      bool merges = count_ > 0;
      for (std::size_t i = 0; merges && i < Operands; ++i) {
        merges = strides[i][axis] == axes_[count_ - 1].strides[i] * axes_[count_ - 1].extent;
      }
      for (std::size_t i = 0; !merges && i < Operands; ++i) axes_[count_].strides[i] = strides[i][axis];
      if (!merges) ++count_;
      axes_[count_ - 1].extent *= shape[axis];
    }
    length = axes_[0].extent;
    for (std::size_t i = 0; i < Operands; ++i) steps[i] = axes_[0].strides[i];
  }

  /// Moves to the next row. After the last it returns false, and is back at the first.
  bool next() {
    for (int index = 1; index < count_; ++index) {
      Axis& axis = axes_[index];
      const bool wraps = ++axis.position == axis.extent;
      for (std::size_t i = 0; i < Operands; ++i) starts[i] += axis.strides[i] * (wraps ? 1 - axis.extent : 1);
      if (!wraps) return true;
      axis.position = 0;
    }
    return false;
  }

 private:
  struct Axis {
    std::int64_t extent = 1;
    std::int64_t position = 0;
    std::int64_t strides[Operands] = {};
  };

  Axis axes_[max_rank] = {};  // The innermost first.
  int count_ = 0;
};

/// Calls `visit(at, i, j, k)` for each element of an output, with its offset in three operands that broadcast to it.
/// A layer that has fewer than three gets its last one again.
inline void for_each_element(Inputs operands, const Shape& output, const auto& visit) {
  const auto strides = [&](std::size_t i) {
    return broadcast_strides((i < operands.size() ? operands[i] : operands.back()).shape(), output);
  };
  Rows<3> rows(output, {strides(0), strides(1), strides(2)});
  const std::int64_t length = rows.length;
  const auto [step_i, step_j, step_k] = rows.steps;
  std::int64_t at = 0;
  do {
    const auto [i, j, k] = rows.starts;
    for (std::int64_t n = 0; n < length; ++n) visit(at++, i + n * step_i, j + n * step_j, k + n * step_k);
  } while (rows.next());
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
