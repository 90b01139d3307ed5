// Applies an epilogue to a tile of results in registers, and stores it.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "ingot/backends/cpu/epilogue.hpp"
#include "ingot/backends/cpu/formulas.hpp"
#include "ingot/backends/cpu/problem.hpp"

namespace ingot::detail::cpu {

/// Where a tile lies in the output, and how much of it is inside.
struct Region {
  int row = 0;
  int column = 0;
  int rows = 0;
  int columns = 0;
};

/// One step on the vector at row `r` and vector `v` of a tile.
template <class Arch, Op O, class Batch = xsimd::batch<float, Arch>>
[[gnu::always_inline]] inline Batch apply_step(const Step& step, const float* operand, const Region& region, int r,
                                               int v, Batch x) {
  using S = Simd<Arch>;
  if constexpr (is_binary(O)) {
    const float* line = operand + std::ptrdiff_t{region.row} * step.row_stride + std::ptrdiff_t{r} * step.row_stride;
    const Batch y = step.column_stride == 0
                        ? Batch(*line)
                        : S::load(line + region.column + v * S::lanes, region.columns - v * S::lanes);
    return formula<Arch, O>(step.reversed ? y : x, step.reversed ? x : y, 0, 0);
  } else {
    return formula<Arch, O>(x, x, step.operation.alpha, step.operation.beta);
  }
}

/// One step on a tile in memory, whose rows have `vectors` vectors. It is compiled once for each operation.
template <class Arch, Op O>
[[gnu::noinline, gnu::flatten]] void apply_in_memory(const Step& step_in_problem, const float* operand, Region region,
                                                     xsimd::batch<float, Arch>* tile, int vectors) {
  const Step step = step_in_problem;  // Stores to the tile could alias the original.
  const int used = divide_up(region.columns, Simd<Arch>::lanes);
  if (!is_binary(O) && used == vectors) {  // One loop, in which the vectors' long chains overlap best.
    for (int i = 0; i < region.rows * vectors; ++i) tile[i] = apply_step<Arch, O>(step, operand, region, 0, 0, tile[i]);
    return;
  }
  for (int r = 0; r < region.rows; ++r, tile += vectors) {
    for (int v = 0; v < used; ++v) tile[v] = apply_step<Arch, O>(step, operand, region, r, v, tile[v]);
  }
}

/// The steps from `first` on, and the store, for any tile and epilogue.
template <class Arch>
[[gnu::noinline]] void finish_in_memory(const Epilogue& epilogue, int first, const Target& target, const Region& region,
                                        xsimd::batch<float, Arch>* tile, int vectors) {
  using S = Simd<Arch>;
  static constexpr auto by_op = []<std::size_t... I>(std::index_sequence<I...>) {
    return std::array{&apply_in_memory<Arch, static_cast<Op>(I)>...};
  }(std::make_index_sequence<op_count>{});
  for (int i = first; i < epilogue.count; ++i) {
    const Step& step = epilogue.steps[i];
    by_op[static_cast<std::size_t>(step.operation.op)](step, target.operands[i], region, tile, vectors);
  }
  const int columns = region.columns;
  for (int r = 0; r < region.rows; ++r) {
    float* line = target.output + (region.row + r) * epilogue.output_stride + region.column;
    for (int v = 0; v * S::lanes < columns; ++v)
      S::store(line + v * S::lanes, tile[r * vectors + v], columns - v * S::lanes);
  }
}

/// `Rows` by `Vectors` vectors, which stay in registers as long as every loop over them is unrolled and every
/// function that takes them is inlined. Clang's `flatten` reaches only one call deep, so those are marked too.
template <class Arch, int Rows, int Vectors>
struct Accumulators {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;

  Batch at[Rows][Vectors];

  /// Applies the epilogue and stores the part of the tile that is inside the output.
  template <class E>
  [[gnu::always_inline]] void finish(E epilogue, const Target& target, const Region& region) {
    if constexpr (E::is_fixed) {
      apply_fixed<E, 0>(target, region);
      store(target.output, epilogue->output_stride, region);
    } else {
      // Code for every epilogue in every tile would be vast. The common one stays in registers, and the rest spill.
      int next = 0;
      if (region.rows == Rows && region.columns == Vectors * S::lanes) {
        const Region whole{region.row, region.column, Rows, Vectors * S::lanes};
        apply_if_next<Op::multiply>(*epilogue, next, target, whole);
        apply_if_next<Op::add>(*epilogue, next, target, whole);
        apply_if_next<Op::relu>(*epilogue, next, target, whole);
        apply_if_next<Op::clamp>(*epilogue, next, target, whole);
        if (next == epilogue->count) return store(target.output, epilogue->output_stride, whole);
      }
      Batch spilled[Rows * Vectors];
      spill(spilled);
      finish_in_memory<Arch>(*epilogue, next, target, region, spilled, Vectors);
    }
  }

  template <Op O>
  [[gnu::always_inline]] void apply(const Step& step, const float* operand, const Region& region) {
    INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
      if (is_binary(O) && r >= region.rows) continue;
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) at[r][v] =
          apply_step<Arch, O>(step, operand, region, r, v, at[r][v]);
    }
  }

  template <Op O>
  [[gnu::always_inline]] void apply_if_next(const Epilogue& epilogue, int& next, const Target& target,
                                            const Region& region) {
    if (next == epilogue.count) return;
    const Step& step = epilogue.steps[next];
    if (step.operation.op != O || (is_binary(O) && step.column_stride == 0)) return;
    apply<O>({step.operation, false, 0, step.row_stride, 1}, target.operands[next++], region);
  }

  template <class E, int I>
  [[gnu::always_inline]] void apply_fixed([[maybe_unused]] const Target& target,
                                          [[maybe_unused]] const Region& region) {
    if constexpr (I < E::value.count) {
      constexpr Step step = E::value.steps[I];
      if constexpr (is_lengthy(step.operation.op)) {
        Batch spilled[Rows * Vectors];
        spill(spilled);
        apply_in_memory<Arch, step.operation.op>(E::value.steps[I], target.operands[I], region, spilled, Vectors);
        INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) at[i / Vectors][i % Vectors] = spilled[i];
      } else {
        apply<step.operation.op>(step, target.operands[I], region);
      }
      apply_fixed<E, I + 1>(target, region);
    }
  }

  [[gnu::always_inline]] void spill(Batch* to) const {
    INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) to[i] = at[i / Vectors][i % Vectors];
  }

  [[gnu::always_inline]] void store(float* output, std::ptrdiff_t stride, const Region& region) const {
    float* corner = output + region.row * stride + region.column;
    INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
      if (r >= region.rows) continue;
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
        S::store(corner + r * stride + v * S::lanes, at[r][v], region.columns - v * S::lanes);
      }
    }
  }
};

/// How much of a block of `block` that starts at `start` lies inside `extent`. It folds to `block` where the compiler
/// knows that blocks divide the extent.
constexpr int part_inside(int extent, int start, int block) {
  return extent % block == 0 || extent - start > block ? block : extent - start;
}

}  // namespace ingot::detail::cpu
