// Applies an epilogue to a tile of results in registers, and stores it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "ingot/backends/cpu/epilogue/epilogue.hpp"
#include "ingot/backends/cpu/isa/narrow_floats.hpp"
#include "ingot/backends/cpu/math/formulas.hpp"
#include "ingot/backends/cpu/runtime/problem.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Where a tile lies in the output, and how much of it is inside.
struct Region {
  int row = 0;
  int column = 0;
  int rows = 0;
  int columns = 0;
};

/// How many of a region's columns a step's operand has.
constexpr int operand_columns(const Step& step, const Region& region) {
  return step.columns > 0 ? std::min(region.columns, step.columns - region.column) : region.columns;
}

/// One step on the vector at row `r` and vector `v` of a tile. With `Mixed` its operand may be bf16.
template <class Arch, Op O, bool Mixed = NarrowFloats<Arch>::has_bf16, class Batch = BatchOf<Arch>>
[[gnu::always_inline]] inline Batch apply_step(const Step& step, const float* operand, const Region& region, int r,
                                               int v, Batch x) {
  using S = Simd<Arch>;
  if constexpr (is_binary(O)) {
    const std::ptrdiff_t line = std::ptrdiff_t{region.row} * step.row_stride + std::ptrdiff_t{r} * step.row_stride;
    const std::ptrdiff_t at = line + region.column + v * S::lanes;
    const int count = operand_columns(step, region) - v * S::lanes;
    const Batch y = step.column_stride == 0 ? Batch(operand[line])
                    : Mixed && step.type == ElementType::bf16
                        ? NarrowFloats<Arch>::load(reinterpret_cast<const Bf16*>(operand) + at, count)
                        : S::load(operand + at, count);
    return formula<Arch, O>(step.reversed ? y : x, step.reversed ? x : y, 0, 0);
  } else {
    return formula<Arch, O>(x, x, step.operation.alpha, step.operation.beta);
  }
}

/// One step on a tile in memory, whose rows have `vectors` vectors. It is compiled once for each operation.
template <class Arch, Op O>
[[gnu::noinline, gnu::flatten]] void apply_in_memory(const Step& step_in_problem, const float* operand, Region region,
                                                     BatchOf<Arch>* tile, int vectors) {
  const Step step = step_in_problem;  // Stores to the tile could alias the original.
  const int used = divide_up(region.columns, Simd<Arch>::lanes);
  if (!is_binary(O) && used == vectors) {
    int i = 0;
    if constexpr (has_interleaved_form(O)) {
      for (; i + 4 <= region.rows * vectors; i += 4) {
        const auto results =
            interleaved_formula<O>(Interleaved<Arch, 4>{tile[i], tile[i + 1], tile[i + 2], tile[i + 3]});
        INGOT_UNROLL for (int j = 0; j < 4; ++j) tile[i + j] = results[j];
      }
    }
    for (; i < region.rows * vectors; ++i) tile[i] = apply_step<Arch, O>(step, operand, region, 0, 0, tile[i]);
    return;
  }
  for (int r = 0; r < region.rows; ++r, tile += vectors) {
    for (int v = 0; v < used; ++v) tile[v] = apply_step<Arch, O>(step, operand, region, r, v, tile[v]);
  }
}

/// The steps from `first` on, for any tile and epilogue.
template <class Arch>
INGOT_HIDDEN [[gnu::noinline]] void apply_rest(const Epilogue& epilogue, int first, const Target& target,
                                               const Region& region, BatchOf<Arch>* tile, int vectors) {
  static constexpr auto by_op = []<std::size_t... I>(std::index_sequence<I...>) {
    return std::array{&apply_in_memory<Arch, static_cast<Op>(I)>...};
  }(std::make_index_sequence<op_count>{});
  for (int i = first; i < epilogue.count; ++i) {
    const Step& step = epilogue.steps[i];
    by_op[static_cast<std::size_t>(step.operation.op)](step, target.operands[i], region, tile, vectors);
  }
}

/// A whole epilogue and the store, for a tile of which only a part is inside the output.
template <class Arch>
[[gnu::noinline]] void store_spilled_tile(const Epilogue& epilogue, const Target& target, const Region& region,
                                          BatchOf<Arch>* tile, int vectors) {
  using S = Simd<Arch>;
  apply_rest<Arch>(epilogue, 0, target, region, tile, vectors);
  const auto write = [&](auto* output) {
    for (int r = 0; r < region.rows; ++r) {
      auto* line = output + (region.row + r) * epilogue.output_stride + region.column;
      for (int v = 0; v * S::lanes < region.columns; ++v) {
        NarrowFloats<Arch>::store(line + v * S::lanes, tile[r * vectors + v], region.columns - v * S::lanes);
      }
    }
  };
  if constexpr (NarrowFloats<Arch>::has_bf16) {
    if (epilogue.output_type == ElementType::bf16) return write(reinterpret_cast<Bf16*>(target.output));
  }
  write(target.output);
}

/// `Rows` by `Vectors` vectors, which stay in registers as long as every loop over them is unrolled and every
/// function that takes them is inlined. Clang's `flatten` reaches only one call deep, so those are marked too.
///
/// With `Mixed` the output and the operands may be bf16.
template <class Arch, int Rows, int Vectors, bool Mixed = false>
struct Accumulators {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;

  Batch at[Rows][Vectors];

  /// Applies the epilogue and stores the part of the tile that is inside the output.
  template <class E>
  [[gnu::always_inline]] void store_tile(E epilogue, const Target& target, const Region& region) {
    if constexpr (E::is_fixed) {
      apply_fixed<E, 0>(target, region);
      if constexpr (E::value.output_type == ElementType::bf16) {
        store(reinterpret_cast<Bf16*>(target.output), epilogue->output_stride, region);
      } else {
        store(target.output, epilogue->output_stride, region);
      }
    } else if (region.rows == Rows && region.columns > (Vectors - 1) * S::lanes) {
      store_whole_tile(epilogue, target, region.row, region.column, region.columns - (Vectors - 1) * S::lanes);
    } else {
      Batch spilled[Rows * Vectors];
      spill(spilled);
      store_spilled_tile<Arch>(*epilogue, target, region, spilled, Vectors);
    }
  }

  /// The same for a tile that is all inside, but for the lanes of its last vector from `last_lanes` on.
  template <class E>
  [[gnu::always_inline]] void store_whole_tile(E epilogue, const Target& target, int row, int column, int last_lanes) {
    const Region region{row, column, Rows, (Vectors - 1) * S::lanes + std::clamp(last_lanes, 1, S::lanes)};
    if constexpr (E::is_fixed) {
      apply_fixed<E, 0>(target, region);
    } else if (epilogue->count > 0) {
      apply_dynamic(*epilogue, target, region);
    }
    const std::ptrdiff_t stride = epilogue->output_stride;
    if constexpr (Mixed) {
      if (epilogue->output_type == ElementType::bf16) {
        return write_rows(reinterpret_cast<Bf16*>(target.output) + row * stride + column, stride, last_lanes);
      }
    }
    write_rows(target.output + row * stride + column, stride, last_lanes);
  }

  /// Code for every epilogue in every tile would be vast. The common steps stay in registers, and the rest spill.
  [[gnu::always_inline]] void apply_dynamic(const Epilogue& epilogue, const Target& target, const Region& region) {
    int next = 0;
    if (epilogue.steps[0].operation.op == Op::multiply &&
        try_binary<Op::multiply>(epilogue.steps[0], target.operands[0], region)) {
      if (++next == epilogue.count) return;
    }
    while (epilogue.steps[next].operation.op == Op::add &&
           try_binary<Op::add>(epilogue.steps[next], target.operands[next], region)) {
      if (++next == epilogue.count) return;
    }
    if (try_unary(epilogue.steps[next], region) && ++next == epilogue.count) return;
    Batch spilled[Rows * Vectors];
    spill(spilled);
    apply_rest<Arch>(epilogue, next, target, Region(region), spilled, Vectors);
    reload(spilled);
  }

  [[gnu::always_inline]] bool try_unary(const Step& step, const Region& region) {
    if (step.operation.op == Op::relu) {
      apply<Op::relu>(step, nullptr, region);
    } else if (step.operation.op == Op::clamp) {
      apply<Op::clamp>(step, nullptr, region);
    } else if (step.operation.op == Op::hard_swish) {
      apply<Op::hard_swish>(step, nullptr, region);
    } else {
      return false;
    }
    return true;
  }

  template <Op O>
  [[gnu::always_inline]] bool try_binary(const Step& step, const float* operand, const Region& region) {
    if (step.column_stride == 0) return false;
    if constexpr (Mixed) {
      if (step.type == ElementType::bf16) return try_whole<O>(step, reinterpret_cast<const Bf16*>(operand), region);
    }
    if (try_whole<O>(step, operand, region)) [[likely]]
      return true;
    if constexpr (S::has_masked_loads && O == Op::add) {
      const std::ptrdiff_t stride = step.row_stride;
      const float* line = operand + region.row * stride + region.column;
      const int columns = operand_columns(step, region);
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
        if (columns <= v * S::lanes) continue;
        INGOT_UNROLL for (int r = 0; r < Rows; ++r) at[r][v] +=
            S::load_masked(line + r * stride + v * S::lanes, columns - v * S::lanes);
      }
      return true;
    }
    return false;
  }

  /// For an operand that has all the tile's columns.
  template <Op O, class T>
  [[gnu::always_inline]] bool try_whole(const Step& step, const T* operand, const Region& region) {
    if (operand_columns(step, region) != Vectors * S::lanes) return false;
    const std::ptrdiff_t stride = step.row_stride;
    const T* line = operand + region.row * stride + region.column;
    INGOT_UNROLL for (int r = 0; r < Rows; ++r, line += stride) {
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) at[r][v] =
          formula<Arch, O>(at[r][v], NarrowFloats<Arch>::load(line + v * S::lanes), 0, 0);
    }
    return true;
  }

  template <Op O>
  [[gnu::always_inline]] void apply(const Step& step, const float* operand, const Region& region) {
    INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
      if (is_binary(O) && r >= region.rows) continue;
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) at[r][v] =
          apply_step<Arch, O, Mixed>(step, operand, region, r, v, at[r][v]);
    }
  }

  template <class E, int I>
  [[gnu::always_inline]] void apply_fixed([[maybe_unused]] const Target& target,
                                          [[maybe_unused]] const Region& region) {
    if constexpr (I < E::value.count) {
      constexpr Step step = E::value.steps[I];
      if constexpr (is_transcendental(step.operation.op)) {
        Batch spilled[Rows * Vectors];
        spill(spilled);
        apply_in_memory<Arch, step.operation.op>(E::value.steps[I], target.operands[I], region, spilled, Vectors);
        reload(spilled);
      } else {
        apply<step.operation.op>(step, target.operands[I], region);
      }
      apply_fixed<E, I + 1>(target, region);
    }
  }

  [[gnu::always_inline]] void spill(Batch* to) const {
    INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) to[i] = at[i / Vectors][i % Vectors];
  }

  [[gnu::always_inline]] void reload(const Batch* from) {
    INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) at[i / Vectors][i % Vectors] = from[i];
  }

  template <class T>
  [[gnu::always_inline]] void write_rows(T* line, std::ptrdiff_t stride, int last_lanes) const {
    if (last_lanes >= S::lanes) [[likely]] {
      INGOT_UNROLL for (int r = 0; r < Rows; ++r, line += stride) write_row(line, at[r], S::lanes);
    } else {
      INGOT_UNROLL for (int r = 0; r < Rows; ++r, line += stride) write_row(line, at[r], last_lanes);
    }
  }

  [[gnu::always_inline]] static void write_row(float* line, const Batch (&row)[Vectors], int last_lanes) {
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v)
        S::store(line + v * S::lanes, row[v], v + 1 < Vectors ? S::lanes : last_lanes);
  }

  [[gnu::always_inline]] static void write_row(Bf16* line, const Batch (&row)[Vectors], int last_lanes) {
    INGOT_UNROLL for (int v = 0; v + 1 < Vectors; v += 2) {
      NarrowFloats<Arch>::store(line + v * S::lanes, row[v], row[v + 1],
                                S::lanes + (v + 2 < Vectors ? S::lanes : last_lanes));
    }
    if (Vectors % 2 == 1) NarrowFloats<Arch>::store(line + (Vectors - 1) * S::lanes, row[Vectors - 1], last_lanes);
  }

  template <class T>
  [[gnu::always_inline]] void store(T* output, std::ptrdiff_t stride, const Region& region) const {
    T* corner = output + region.row * stride + region.column;
    INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
      if (r >= region.rows) continue;
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
        NarrowFloats<Arch>::store(corner + r * stride + v * S::lanes, at[r][v], region.columns - v * S::lanes);
      }
    }
  }
};

/// How much of a block of `block` that starts at `start` lies inside `extent`. It folds to `block` where the compiler
/// knows that blocks divide the extent.
constexpr int part_inside(int extent, int start, int block) {
  return extent % block == 0 || extent - start > block ? block : extent - start;
}

/// Applies an epilogue to sums in memory, whose rows lie `stride` apart, and stores them as a region of the output.
template <class Arch, class E>
[[gnu::noinline, gnu::flatten]] void store_with_epilogue(E epilogue, const Target& target, const Region& whole,
                                                         const float* sums, std::ptrdiff_t stride) {
  using S = Simd<Arch>;
  constexpr int height = 8;
  for (int row = 0; row < whole.rows; row += height) {
    for (int column = 0; column < whole.columns; column += S::lanes) {
      const Region region{whole.row + row, whole.column + column, std::min(height, whole.rows - row),
                          std::min(S::lanes, whole.columns - column)};
      const float* corner = sums + row * stride + column;
      Accumulators<Arch, height, 1> values;
      if (region.rows == height && region.columns == S::lanes) {
        INGOT_UNROLL for (int r = 0; r < height; ++r) values.at[r][0] = S::load(corner + r * stride);
      } else {
        INGOT_UNROLL for (int r = 0; r < height; ++r) {
          values.at[r][0] = S::load_masked(corner + std::min(r, region.rows - 1) * stride, region.columns);
        }
      }
      values.store_tile(epilogue, target, region);
    }
  }
}

/// The same for a region of the output that is already stored.
template <class Arch, class E>
void apply_epilogue_in_place(E epilogue, const Target& target, const Region& stored) {
  if (epilogue->count == 0) return;
  const std::ptrdiff_t stride = epilogue->output_stride;
  store_with_epilogue<Arch>(epilogue, target, stored, target.output + stored.row * stride + stored.column, stride);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
