// Transposes a small matrix, four by four in registers.
#pragma once

#include <cstddef>
#include <cstring>

#include "ingot/backends/cpu/simd.hpp"

namespace ingot::detail::cpu {

/// `to[c * to_stride + r] = from[r * from_stride + c]`. The compilers' own vectors give the shuffles on any instruction
/// set.
inline void transpose(const float* from, std::ptrdiff_t from_stride, float* to, std::ptrdiff_t to_stride, int rows,
                      int columns) {
  using Four = float __attribute__((vector_size(4 * sizeof(float))));
  const int whole_rows = rows / 4 * 4;
  const int whole_columns = columns / 4 * 4;
  for (int r = 0; r < whole_rows; r += 4) {
    for (int c = 0; c < whole_columns; c += 4) {
      Four lines[4];
      INGOT_UNROLL for (int i = 0; i < 4; ++i) std::memcpy(&lines[i], from + (r + i) * from_stride + c, sizeof(Four));
      INGOT_UNROLL for (int round = 0; round < 2; ++round) {  // Interleaving twice transposes.
        const Four mixed[] = {__builtin_shufflevector(lines[0], lines[2], 0, 4, 1, 5),
                              __builtin_shufflevector(lines[0], lines[2], 2, 6, 3, 7),
                              __builtin_shufflevector(lines[1], lines[3], 0, 4, 1, 5),
                              __builtin_shufflevector(lines[1], lines[3], 2, 6, 3, 7)};
        INGOT_UNROLL for (int i = 0; i < 4; ++i) lines[i] = mixed[i];
      }
      INGOT_UNROLL for (int i = 0; i < 4; ++i) std::memcpy(to + (c + i) * to_stride + r, &lines[i], sizeof(Four));
    }
  }
  for (int r = whole_columns < columns ? 0 : whole_rows; r < rows; ++r) {
    for (int c = r < whole_rows ? whole_columns : 0; c < columns; ++c)
      to[c * to_stride + r] = from[r * from_stride + c];
  }
}

}  // namespace ingot::detail::cpu
