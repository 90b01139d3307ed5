// How the second operand of a GEMM lies in memory. It is chosen once for a layer, and serves any number of rows.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/isa/instruction.hpp"
#include "ingot/tensor/shape.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// B is cut into *panels* of a few vectors of columns, and the last is no wider than it must be. A panel is a header
/// with each column's bias or rescaling, and then [steps, vectors, k / interleave, n, interleave] weights.
struct WeightLayout {
  Instruction instruction = {};
  int columns = 1;
  /// The depth is `runs` runs of `run` values. Each is filled up to whole steps with zeros.
  int runs = 1;
  int run = 1;
  int header_bytes = 0;  ///< For each column.
  int vectors = 1;

  constexpr int run_steps() const { return divide_up(run, instruction.k); }
  constexpr int steps() const { return runs * run_steps(); }
  constexpr int padded_depth() const { return steps() * instruction.k; }
  constexpr int panel_columns() const { return vectors * instruction.n; }
  constexpr int panels() const { return divide_up(columns, panel_columns()); }
  constexpr int last_vectors() const { return divide_up(columns, instruction.n) - (panels() - 1) * vectors; }
  constexpr int vectors_in(int panel) const { return panel + 1 < panels() ? vectors : last_vectors(); }
  /// Of a whole panel.
  constexpr int step_bytes() const {
    return panel_columns() * instruction.k * static_cast<int>(size_of(instruction.b));
  }
  constexpr std::ptrdiff_t panel_bytes() const {
    return std::ptrdiff_t{steps()} * step_bytes() + header_bytes * panel_columns();
  }
  constexpr std::ptrdiff_t bytes() const { return panel_bytes() * panels(); }

  constexpr bool operator==(const WeightLayout&) const = default;
};

/// Where a weight lies among those of a panel of so many vectors. `k` counts the padded depth.
template <InstructionTrait I>
constexpr std::ptrdiff_t weight_offset(std::size_t k, unsigned column, int vectors) {
  constexpr Instruction in = I::info;
  const std::size_t block = k / in.k * vectors + column / in.n;
  return static_cast<std::ptrdiff_t>((block * in.k + k % in.k / in.interleave * in.interleave) * in.n +
                                     column % in.n * in.interleave + k % in.interleave);
}

/// A [depth, columns] matrix as a model stores it. One of its strides is 1.
struct Matrix {
  const void* values = nullptr;
  std::ptrdiff_t depth_stride = 0;
  std::ptrdiff_t column_stride = 0;
  const void* bias = nullptr;  ///< For each output channel, or null.
  int first_channel = 0;       ///< The output channel of its first column.
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
