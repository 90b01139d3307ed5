// Transposes a small matrix, four by four in registers.
#pragma once

#include <cstddef>
#include <cstring>

#include "ingot/backends/cpu/simd.hpp"

namespace ingot::detail::cpu {

/// The compilers' own vectors give the shuffles on any instruction set.
using Four = float __attribute__((vector_size(4 * sizeof(float))));

[[gnu::always_inline]] inline void transpose(Four (&lines)[4]) {
  INGOT_UNROLL for (int round = 0; round < 2; ++round) {  // Interleaving twice transposes.
    const Four mixed[] = {__builtin_shufflevector(lines[0], lines[2], 0, 4, 1, 5),
                          __builtin_shufflevector(lines[0], lines[2], 2, 6, 3, 7),
                          __builtin_shufflevector(lines[1], lines[3], 0, 4, 1, 5),
                          __builtin_shufflevector(lines[1], lines[3], 2, 6, 3, 7)};
    INGOT_UNROLL for (int i = 0; i < 4; ++i) lines[i] = mixed[i];
  }
}

/// `to[c * to_stride + r] = from[r * from_stride + c]`.
inline void transpose(const float* from, std::ptrdiff_t from_stride, float* to, std::ptrdiff_t to_stride, int rows,
                      int columns) {
  const int whole_rows = rows / 4 * 4;
  const int whole_columns = columns / 4 * 4;
  for (int r = 0; r < whole_rows; r += 4) {
    for (int c = 0; c < whole_columns; c += 4) {
      Four lines[4];
      INGOT_UNROLL for (int i = 0; i < 4; ++i) std::memcpy(&lines[i], from + (r + i) * from_stride + c, sizeof(Four));
      transpose(lines);
      INGOT_UNROLL for (int i = 0; i < 4; ++i) std::memcpy(to + (c + i) * to_stride + r, &lines[i], sizeof(Four));
    }
  }
  for (int r = whole_columns < columns ? 0 : whole_rows; r < rows; ++r) {
    for (int c = r < whole_rows ? whole_columns : 0; c < columns; ++c)
      std::memcpy(to + c * to_stride + r, from + r * from_stride + c, sizeof(float));
  }
}

/// The same for up to three rows and a dense result, as when an image's planes become pixels. Each store runs over into
/// the next pixels, which are written later.
inline void interleave(const float* from, std::ptrdiff_t from_stride, float* to, int rows, int columns) {
  int c = 0;
  for (; c + 7 <= columns; c += 4) {
    Four lines[4];
    INGOT_UNROLL for (int i = 0; i < 4; ++i)
        std::memcpy(&lines[i], from + (i < rows ? i : 0) * from_stride + c, sizeof(Four));
    transpose(lines);
    INGOT_UNROLL for (int i = 0; i < 4; ++i) std::memcpy(to + (c + i) * rows, &lines[i], sizeof(Four));
  }
  transpose(from + c, from_stride, to + c * rows, rows, rows, columns - c);
}

inline void transpose(const unsigned char* from, std::ptrdiff_t from_stride, unsigned char* to,
                      std::ptrdiff_t to_stride, int rows, int columns) {
  for (int r = 0; r < rows; ++r, from += from_stride, ++to) {
    _Pragma("GCC unroll 4") for (int c = 0; c < columns; ++c) to[c * to_stride] = from[c];
  }
}

inline void interleave(const unsigned char* from, std::ptrdiff_t from_stride, unsigned char* to, int rows,
                       int columns) {
  transpose(from, from_stride, to, rows, rows, columns);
}

}  // namespace ingot::detail::cpu
