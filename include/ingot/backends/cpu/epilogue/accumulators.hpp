// Applies an epilogue to a tile of results in registers, and stores it.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/epilogue/steps.hpp"
#include "ingot/backends/cpu/runtime/problem.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A tile in memory, whose rows have `vectors` vectors.
template <class Arch>
Passage in_place(BatchOf<Arch>* tile, int vectors, const Region& region) {
  constexpr int lanes = Simd<Arch>::lanes;
  auto* const values = reinterpret_cast<float*>(tile);
  return {values, vectors * lanes, values, vectors * lanes, round_up(region.columns, lanes)};
}

/// The steps from `first` on, for any such tile and epilogue.
template <class Arch>
[[gnu::noinline]] void apply_rest(const Epilogue& epilogue, int first, const Target& target, const Region& region,
                                  BatchOf<Arch>* tile, int vectors) {
  const Passage rows = in_place<Arch>(tile, vectors, region);
  for (int i = first; i < epilogue.count; ++i) {
    const Step& step = epilogue.steps[i];
    if (!is_binary(step.operation.op) && rows.is_dense()) {
      map_vectors_for<Arch>(step.operation.op)(step.operation, rows.from, rows.to, region.rows * vectors);
    } else {
      apply_any_in_memory<Arch>(step, target.operands[i], region, rows);
    }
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
    // One loop over both kinds of step would make GCC move sums between registers as it multiplies.
    if (finish_by_binary_steps(epilogue, next, target, region)) return;
    if (try_unary(epilogue.steps[next], region) &&
        (++next == epilogue.count || finish_by_binary_steps(epilogue, next, target, region)))
      return;
    Batch spilled[Rows * Vectors];
    spill(spilled);
    apply_rest<Arch>(epilogue, next, target, Region(region), spilled, Vectors);
    reload(spilled);
  }

  /// Applies the sums and products from the `next` step on, and says whether they were the last steps.
  [[gnu::always_inline]] bool finish_by_binary_steps(const Epilogue& epilogue, int& next, const Target& target,
                                                     const Region& region) {
    for (;;) {
      const Step& step = epilogue.steps[next];
      const float* const operand = target.operands[next];
      if (step.operation.op == Op::add
              ? !try_binary<Op::add>(step, operand, region)
              : step.operation.op != Op::multiply || !try_binary<Op::multiply>(step, operand, region))
        return false;
      if (++next == epilogue.count) return true;
    }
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
    if (step.column_stride == 0) {
      if (step.row_stride != 0) return false;
      const Batch value(*operand);
      INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) at[i / Vectors][i % Vectors] =
          formula<Arch, O>(at[i / Vectors][i % Vectors], value, 0, 0);
      return true;
    }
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
        const Passage rows = in_place<Arch>(spilled, Vectors, region);
        if constexpr (is_binary(step.operation.op)) {
          join_in_memory<Arch, step.operation.op>(E::value.steps[I], target.operands[I], region, rows);
        } else {
          map_vectors<Arch, step.operation.op>(E::value.steps[I].operation, rows.from, rows.to, region.rows * Vectors);
        }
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

}  // namespace ingot::inline INGOT_ABI::detail::cpu
