// The commonest epilogue, decoded once for kernels whose tiles are too small to interpret one for each.
#pragma once

#include <array>
#include <cstddef>

#include "ingot/backends/cpu/epilogue/epilogue.hpp"
#include "ingot/backends/cpu/isa/simd.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// An optional addition and then optional bounds.
template <class Arch>
struct AddAndClamp {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;

  Batch low;
  Batch high;
  float* output;
  std::ptrdiff_t output_stride;
  const float* addend = nullptr;
  std::ptrdiff_t addend_stride = 0;
  bool applies = false;  ///< Whether the epilogue has this form.

  AddAndClamp(const Epilogue& epilogue, const Target& target)
      : output(target.output), output_stride(epilogue.output_stride) {
    int next = 0;
    if (const Step& step = epilogue.steps[0];
        epilogue.count > 0 && step.operation.op == Op::add && step.column_stride == 1 && step.columns == 0) {
      addend = target.operands[next++];
      addend_stride = step.row_stride;
    }
    Bounds bounds;
    if (next < epilogue.count && Bounds::takes(epilogue.steps[next].operation))
      bounds = Bounds::of(epilogue.steps[next++].operation);
    low = Batch(bounds.low);
    high = Batch(bounds.high);
    applies = next == epilogue.count;
  }

  /// Applies it to, and stores, one whole vector in each of `rows` rows.
  template <std::size_t N>
  [[gnu::always_inline]] void store(std::array<Batch, N> values, int row, int column, int rows) const {
    if (addend != nullptr) {
      const float* from = addend + row * addend_stride + column;
      INGOT_UNROLL for (int r = 0; r < int{N}; ++r) {
        if (r < rows) values[r] += S::load(from + r * addend_stride);
      }
    }
    float* to = output + row * output_stride + column;
    INGOT_UNROLL for (int r = 0; r < int{N}; ++r) {
      if (r < rows) S::store(to + r * output_stride, S::at_most(S::at_least(values[r], low), high));
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
