// Applies one step of an epilogue to a vector, or to rows in memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "ingot/backends/cpu/epilogue/epilogue.hpp"
#include "ingot/backends/cpu/isa/narrow_floats.hpp"
#include "ingot/backends/cpu/math/formulas.hpp"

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

/// Where a step reads a region's values and where it writes them, which may be the same place.
struct Passage {
  const float* from = nullptr;
  std::ptrdiff_t from_stride = 0;
  float* to = nullptr;
  std::ptrdiff_t to_stride = 0;
  int width = 0;  ///< The values of a row that may be touched. Whole vectors spare the masks.

  bool is_dense() const { return from_stride == width && to_stride == width; }
};

/// A function of one value on a run of whole vectors. `from` may be `to`.
template <class Arch, Op O>
[[gnu::noinline, gnu::flatten]] void map_vectors(const Elementwise& operation, const float* from, float* to,
                                                 int count) {
  using S = Simd<Arch>;
  if constexpr (has_interleaved_form(O)) {
    for (; count >= 4; count -= 4, from += 4 * S::lanes, to += 4 * S::lanes) {
      Interleaved<Arch, 4> values;
      INGOT_UNROLL for (int j = 0; j < 4; ++j) values[j] = S::load(from + j * S::lanes);
      values = interleaved_formula<O>(values);
      INGOT_UNROLL for (int j = 0; j < 4; ++j) S::store(to + j * S::lanes, values[j]);
    }
  }
  for (const Elementwise own = operation; count > 0; --count, from += S::lanes, to += S::lanes) {
    const auto x = S::load(from);
    S::store(to, formula<Arch, O>(x, x, own.alpha, own.beta));
  }
}

using MapVectors = void (*)(const Elementwise&, const float*, float*, int);

/// That for an operation of one value that is known at run time.
template <class Arch>
INGOT_HIDDEN MapVectors map_vectors_for(Op op) {
  static constexpr auto by_op = []<std::size_t... I>(std::index_sequence<I...>) {
    return std::array{&map_vectors < Arch, is_binary(static_cast<Op>(I)) ? Op::relu : static_cast<Op>(I) > ...};
  }(std::make_index_sequence<op_count>{});
  return by_op[static_cast<std::size_t>(op)];
}

/// The same on any rows. Short ones are brought together first, so that the function's long chain of instructions
/// interleaves.
template <class Arch>
[[gnu::noinline, gnu::flatten]] void map_rows(MapVectors map, const Elementwise& operation, Passage rows, int count) {
  using S = Simd<Arch>;
  constexpr int capacity = 32 * S::lanes;
  if (rows.is_dense()) rows.width *= std::exchange(count, 1);
  const int direct = count == 1 || rows.width > capacity / 4 ? rows.width / S::lanes * S::lanes : 0;
  for (int r = 0; direct > 0 && r < count; ++r) {
    map(operation, rows.from + r * rows.from_stride, rows.to + r * rows.to_stride, direct / S::lanes);
  }
  const int rest = rows.width - direct;
  if (rest == 0) return;
  const int padded = round_up(rest, S::lanes);
  alignas(sizeof(BatchOf<Arch>)) float together[capacity];
  for (int first = 0, most = capacity / padded; first < count; first += most) {
    const int height = std::min(most, count - first);
    for (int r = 0; r < height; ++r) {
      const float* const from = rows.from + (first + r) * rows.from_stride + direct;
      S::for_each_vector(rest,
                         [&](int at, int lanes) { S::store(together + r * padded + at, S::load(from + at, lanes)); });
    }
    map(operation, together, together, height * padded / S::lanes);
    for (int r = 0; r < height; ++r) {
      float* const to = rows.to + (first + r) * rows.to_stride + direct;
      S::for_each_vector(rest,
                         [&](int at, int lanes) { S::store(to + at, S::load(together + r * padded + at), lanes); });
    }
  }
}

/// A cheap function of two values, whose operand has f32 for all the `width` or one value for each row.
template <class Arch, Op O, bool Reversed>
[[gnu::always_inline]] inline void join_rows(const Step& step, const float* operand, Passage rows, int count) {
  using S = Simd<Arch>;
  const auto each_row = [&](const auto& other) __attribute__((always_inline)) {
    for (; count > 0; --count, rows.from += rows.from_stride, rows.to += rows.to_stride, operand += step.row_stride) {
      S::for_each_vector(rows.width, [&](int at, int lanes) __attribute__((always_inline)) {
        const auto x = S::load(rows.from + at, lanes);
        const auto y = other(at, lanes);
        S::store(rows.to + at, formula<Arch, O>(Reversed ? y : x, Reversed ? x : y, 0, 0), lanes);
      });
    }
  };
  if (step.column_stride == 0) return each_row([&](int /*at*/, int /*lanes*/) { return BatchOf<Arch>(*operand); });
  each_row([&](int at, int lanes) { return S::load(operand + at, lanes); });
}

/// A step of two values on a region in memory. It is compiled once for each operation.
template <class Arch, Op O>
[[gnu::noinline, gnu::flatten]] void join_in_memory(const Step& step_in_problem, const float* operand, Region region,
                                                    const Passage& given) {
  using S = Simd<Arch>;
  const Step step = step_in_problem;  // Stores could alias the originals.
  Passage rows = given;
  if constexpr ((O >= Op::add && O <= Op::divide) || O == Op::prelu) {
    const bool is_one_value = step.column_stride == 0;
    if (is_one_value || (step.columns == 0 && step.type == ElementType::f32)) {
      operand += std::ptrdiff_t{region.row} * step.row_stride + region.column * step.column_stride;
      if (!is_one_value) rows.width = region.columns;
      if (rows.is_dense() && step.row_stride == (is_one_value ? 0 : rows.width)) {
        rows.width *= std::exchange(region.rows, 1);
      }
      if (!commutes(O) && step.reversed) return join_rows<Arch, O, true>(step, operand, rows, region.rows);
      return join_rows<Arch, O, false>(step, operand, rows, region.rows);
    }
  }
  for (int r = 0; r < region.rows; ++r, rows.from += rows.from_stride, rows.to += rows.to_stride) {
    for (int at = 0; at < region.columns; at += S::lanes) {
      const auto x = S::load(rows.from + at, rows.width - at);
      S::store(rows.to + at, apply_step<Arch, O>(step, operand, region, r, at / S::lanes, x), rows.width - at);
    }
  }
}

/// One step on a region in memory.
template <class Arch, Op O>
void apply_in_memory(const Step& step, const float* operand, const Region& region, const Passage& rows) {
  if constexpr (is_binary(O)) {
    join_in_memory<Arch, O>(step, operand, region, rows);
  } else {
    map_rows<Arch>(&map_vectors<Arch, O>, step.operation, rows, region.rows);
  }
}

/// The same for an operation that is known at run time.
template <class Arch>
INGOT_HIDDEN void apply_any_in_memory(const Step& step, const float* operand, const Region& region,
                                      const Passage& rows) {
  static constexpr auto by_op = []<std::size_t... I>(std::index_sequence<I...>) {
    return std::array{&join_in_memory < Arch, is_binary(static_cast<Op>(I)) ? static_cast<Op>(I) : Op::add > ...};
  }(std::make_index_sequence<op_count>{});
  const Op op = step.operation.op;
  if (!is_binary(op)) return map_rows<Arch>(map_vectors_for<Arch>(op), step.operation, rows, region.rows);
  by_op[static_cast<std::size_t>(op)](step, operand, region, rows);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
