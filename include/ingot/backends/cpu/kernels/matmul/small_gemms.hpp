// A batch of matrix products so small that finding each one would cost more than multiplying it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ingot/backends/cpu/epilogue/stored_rows.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Both operands are read in place. A unit of work is a run of matrices.
struct SmallGemms {
  using Heads = LayerSet<MatMul>;
  static constexpr bool is_special = true;

  enum class Form { half_vector, one_vector, two_vectors };

  int count = 1;
  int rows = 1;
  int depth = 1;
  int columns = 1;
  int lanes = 1;
  bool transpose_a = false;
  Epilogue epilogue = {};  ///< Applied in a second pass over the run.

  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    const auto matmul = graph.as<MatMul>(id);
    const Shape& a = graph.input_shape(id, 0);
    const Shape& b = graph.input_shape(id, 1);
    const Shape& output = graph.shape(id);
    const std::int64_t count = output.size(0, output.rank - 2);
    // Up to 16 rows by 16, a matrix takes about as long as the GEMM does to start.
    return is_f32(graph, id) && !graph[id].varies && !matmul.transpose_b && !graph[graph.input(id, 1)].constant &&
           a.size(0, a.rank - 2) == count && b.size(0, b.rank - 2) == count && std::max(a[-2], a[-1]) <= 16 &&
           output[-1] <= 2 * machine.lanes;
  }

  static constexpr SmallGemms of(const Machine& machine, const Graph& graph, NodeId id) {
    const auto matmul = graph.as<MatMul>(id);
    const Shape& output = graph.shape(id);
    return {static_cast<int>(output.size(0, output.rank - 2)),
            output[-2],
            matmul.depth(graph.input_shape(id, 0)),
            output[-1],
            machine.lanes,
            matmul.transpose_a,
            epilogue_of(graph, id)};
  }

  static constexpr Form form_of(const SmallGemms& products) {
    if (products.lanes == 16 && products.columns <= 8) return Form::half_vector;
    return products.columns <= products.lanes ? Form::one_vector : Form::two_vectors;
  }

  constexpr int run_length() const { return 4096 / (rows * columns); }
  constexpr int units() const { return divide_up(count, run_length()); }
  constexpr std::int64_t cycles() const { return std::int64_t{count} * rows * depth * divide_up(columns, lanes) / 2; }
  constexpr KernelInfo info() const {
    return {"small-matmul", 4, form_of(*this) == Form::half_vector ? 8 : round_up(columns, lanes)};
  }

  /// Threes leave no row over where fours would, but a kernel with run-time extents has only the one form.
  template <class P>
  static constexpr int height() {
    if constexpr (P::is_fixed) return P::value.rows % 3 == 0 && P::value.rows % 4 != 0 ? 3 : 4;
    return 4;
  }

  /// `Rows` rows at a time. Beyond the last row it repeats that one.
  template <class Arch, int Rows, int Vectors, bool Whole>
  [[gnu::always_inline]] static void multiply(const SmallGemms& shape, const float* a, const float* b, float* c) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    const int last_lanes = Whole ? S::lanes : shape.columns - (Vectors - 1) * S::lanes;
    const std::ptrdiff_t step = shape.transpose_a ? shape.rows : 1;
    for (int first = 0; first < shape.rows; first += Rows) {
      const float* lines[Rows];
      Batch sums[Rows][Vectors];
      INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
        lines[r] = a + std::min(first + r, shape.rows - 1) * (shape.transpose_a ? 1 : shape.depth);
        INGOT_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] = Batch(0.F);
      }
      _Pragma("GCC unroll 4") for (int k = 0; k < shape.depth; ++k) {
        Batch right[Vectors];
        INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
          const float* from = b + k * shape.columns + v * S::lanes;
          right[v] = S::pinned(Whole || v + 1 < Vectors ? S::load(from) : S::load_masked(from, last_lanes));
        }
        INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
          const Batch value(lines[r][k * step]);
          INGOT_UNROLL for (int v = 0; v < Vectors; ++v) S::accumulate(sums[r][v], value, right[v]);
        }
      }
      INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
        if (first + r >= shape.rows) continue;
        INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
          S::store(c + (first + r) * shape.columns + v * S::lanes, sums[r][v], v + 1 < Vectors ? S::lanes : last_lanes);
        }
      }
    }
  }

  template <class Arch, Form F, class P>
  [[gnu::noinline, gnu::flatten]] static void multiply_run(P products, const float* a, const float* b, float* c,
                                                           int length) {
    constexpr int vectors = F == Form::two_vectors ? 2 : 1;
    const SmallGemms shape = *products;  // Stores could alias the original.
    for (; length > 0;
         --length, a += shape.rows * shape.depth, b += shape.depth * shape.columns, c += shape.rows * shape.columns) {
      if (shape.columns == vectors * Simd<Arch>::lanes) {
        multiply<Arch, height<P>(), vectors, true>(shape, a, b, c);
      } else {
        multiply<Arch, height<P>(), vectors, false>(shape, a, b, c);
      }
    }
  }

  template <class Arch, class P>
  static void run(P products, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* /*scratch*/) {
    const auto kernel = select_kernel<form_of, std::array{Form::half_vector, Form::one_vector, Form::two_vectors}>(
        products, []<Form F>() {
          using Narrower = NarrowerArch<Arch, std::min(Simd<Arch>::lanes, 8)>;
          if constexpr (F == Form::half_vector) {
            return &multiply_run<Narrower, Form::one_vector, P>;
          } else {
            return &multiply_run<Arch, F, P>;
          }
        });
    const Target target = target_of(products->epilogue, call);
    for (int unit = begin; unit < end; ++unit) {
      const int first = unit * products->run_length();
      const int length = std::min(products->run_length(), products->count - first);
      const Region region{first * products->rows, 0, length * products->rows, products->columns};
      kernel(products, call.inputs[0].as() + region.row * products->depth,
             call.inputs[1].as() + first * products->depth * region.columns,
             target.output + region.row * region.columns, length);
      apply_epilogue_in_place<Arch>(part<&SmallGemms::epilogue>(products), target, region);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
