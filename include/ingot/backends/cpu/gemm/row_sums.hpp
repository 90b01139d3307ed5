// Sums the rows of A, which takes the weights' zero points out of an integer GEMM.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/gemm/register_tile.hpp"
#include "ingot/backends/cpu/runtime/problem.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// Multiplies the rows of the output pixels from `first` up to `end` by a packed column of ones.
template <InstructionTrait I>
[[gnu::noinline, gnu::flatten]] void sum_rows(const Gemm& gemm, const PanelWork& work, const std::byte* ones, int first,
                                              int end, std::uint32_t* sums) {
  if constexpr (I::info.is_matrix()) {
    // One vector of columns has the same layout for both instructions.
    constexpr int k = I::Vector::info.k;
    Gemm on_vectors = gemm;
    on_vectors.inner = {gemm.inner.count * (I::info.k / k), k};
    if (gemm.line_outputs > 0) on_vectors.line.count = gemm.line_outputs;
    sum_rows<typename I::Vector>(on_vectors, work, ones, first, end, sums);
  } else {
    const Dynamic<Gemm> handle{&gemm};
    RowCursor<typename I::A> cursor(gemm.line, gemm.line_stride, work, first);
    NoPrefetcher idle;
    const auto sum = [&]<int Rows>() __attribute__((always_inline)) {
      using Tile = RegisterTile<I, Rows, 1>;
      for (; first + Rows <= end; first += Rows, sums += Rows) {
        const typename I::A* rows[Rows];
        cursor.take(rows);
        typename I::Sum tile[Rows][1];
        Tile::multiply(
            handle, Tile::walk_of(handle), rows, reinterpret_cast<const typename I::B*>(ones),
            [](int /*vector*/) { return zero_sum<I>(); }, idle, tile);
        INGOT_UNROLL for (int r = 0; r < Rows; ++r) sums[r] = tile[r][0][0];
      }
    };
    sum.template operator()<8>();
    sum.template operator()<1>();
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
