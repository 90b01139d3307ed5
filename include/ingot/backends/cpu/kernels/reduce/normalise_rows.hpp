// Layer, RMS and L2 normalisation of short rows.
//
// One row alone would wait for its sums across lanes, its square root and its division. So four rows go side by side,
// and share those instructions.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/epilogue/stored_rows.hpp"
#include "ingot/backends/cpu/isa/lane_sums.hpp"
#include "ingot/backends/cpu/math/compensated_sum.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is a block of rows.
struct NormaliseRows {
  using Heads = LayerSet<Normalise>;
  static constexpr bool is_special = true;

  static constexpr int ways = 4;

  int rows = 1;
  int length = 1;
  int lanes = 1;
  Statistic statistic = Statistic::mean_variance;
  float epsilon = 0;
  int scale_input = 0;  ///< Unless 0, a factor for each column, which was the epilogue's first step.
  int shift_input = 0;  ///< The same for a term that follows.
  Epilogue epilogue = {};

  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    const Axes axes = graph.as<Normalise>(id).axes;
    const Shape& shape = graph.shape(id);
    return axes.rank == 1 && shape.axis(axes[0]) == shape.rank - 1 && !has_bit(graph[id].open_axes, shape.rank - 1) &&
           shape[-1] <= plain_sum_terms * machine.lanes;
  }

  static constexpr NormaliseRows of(const Machine& machine, const Graph& graph, NodeId id) {
    const auto layer = graph.as<Normalise>(id);
    const Shape& shape = graph.shape(id);
    Epilogue epilogue = epilogue_of(graph, id);
    const auto take = [&epilogue](Op op) {
      const Step& step = epilogue.steps[0];
      const bool is_by_column = step.row_stride == 0 && step.column_stride == 1 && step.type == ElementType::f32;
      return epilogue.count > 0 && step.operation.op == op && is_by_column ? take_first(epilogue).input : 0;
    };
    const int scale_input = take(Op::multiply);
    const int shift_input = take(Op::add);
    return {static_cast<int>(shape.size(0, shape.rank - 1)),
            shape[-1],
            machine.lanes,
            layer.statistic,
            layer.epsilon,
            scale_input,
            shift_input,
            epilogue};
  }

  constexpr Narrowing narrowing() const { return {.writes = true}; }
  constexpr int block_rows() const { return std::min(rows, round_up(divide_up(64 * lanes, length), ways)); }
  constexpr int units() const { return divide_up(rows, block_rows()); }
  constexpr std::int64_t cycles() const { return std::int64_t{rows} * (divide_up(length, lanes) * 4 + 12); }
  constexpr KernelInfo info() const {
    return {"normalise-rows", ways, lanes, staging_bytes(epilogue, std::size_t{1} * block_rows() * length),
            1U | operand_mask(epilogue)};
  }

  /// The centre is the mean as f32 can hold it. Where the mean is far larger than the spread that is not near enough,
  /// so the second pass also takes the mean of what is left. Rows beyond `count` repeat the last.
  template <class Arch>
  [[gnu::always_inline]] static void normalise(const NormaliseRows& layer, const float* from, int count,
                                               const float* scale, const float* shift, float* to) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    const int length = layer.length;
    const Batch share(1.F / static_cast<float>(length));
    const bool centres = layer.statistic == Statistic::mean_variance;
    std::ptrdiff_t row[ways];
    Batch sums[ways];
    Batch squares[ways];
    Batch centre[ways];
    INGOT_UNROLL for (int r = 0; r < ways; ++r) {
      row[r] = std::min(r, count - 1) * length;
      sums[r] = squares[r] = centre[r] = Batch(0.F);
    }
    float values[2][S::lanes];
    if (centres) {
      S::for_each_vector(length, [&](int at, int lanes) __attribute__((always_inline)) {
        INGOT_UNROLL for (int r = 0; r < ways; ++r) sums[r] += S::load(from + row[r] + at, lanes);
      });
      S::store(values[0], sums_of_four<Arch>(sums) * share);
      INGOT_UNROLL for (int r = 0; r < ways; ++r) {
        centre[r] = Batch(values[0][r]);
        sums[r] = Batch(0.F);
      }
    }
    S::for_each_vector(length, [&](int at, int lanes) __attribute__((always_inline)) {
      INGOT_UNROLL for (int r = 0; r < ways; ++r) {
        Batch x = S::load(from + row[r] + at, lanes) - centre[r];
        if (lanes < S::lanes) x = simd::select(S::lane_numbers() < Batch(static_cast<float>(lanes)), x, Batch(0.F));
        sums[r] += x;
        squares[r] = S::multiply_add(x, x, squares[r]);
      }
    });
    const Batch rest = centres ? sums_of_four<Arch>(sums) * share : Batch(0.F);
    const Batch total = sums_of_four<Arch>(squares);
    const bool is_l2 = layer.statistic == Statistic::l2;
    const Batch root =
        S::square_root(is_l2 ? total : S::at_least(total * share - rest * rest, Batch(0.F)) + Batch(layer.epsilon));
    S::store(values[0], S::divide(Batch(1.F), is_l2 ? S::at_least(root, Batch(layer.epsilon)) : root));
    S::store(values[1], rest);
    S::for_each_vector(length, [&](int at, int lanes) __attribute__((always_inline)) {
      const Batch factor = scale != nullptr ? S::load(scale + at, lanes) : Batch(1.F);
      const Batch term = shift != nullptr ? S::load(shift + at, lanes) : Batch(-0.F);
      Batch results[ways];
      INGOT_UNROLL for (int r = 0; r < ways; ++r) {
        results[r] = (S::load(from + row[r] + at, lanes) - centre[r] - Batch(values[1][r])) * values[0][r];
      }
      INGOT_UNROLL for (int r = 0; r < ways; ++r) {
        S::store(to + row[r] + at, S::multiply_add(results[r], factor, term), lanes);
      }
    });
  }

  /// Its code does not depend on the extents, so all layers share it.
  template <class Arch>
  [[gnu::noinline, gnu::flatten]] void normalise_block(Inputs inputs, const Region& block, float* to) const {
    const NormaliseRows layer{rows, length, lanes, statistic, epsilon};  // Stores could alias the original.
    const float* const scale = scale_input > 0 ? inputs[scale_input].as() : nullptr;
    const float* const shift = shift_input > 0 ? inputs[shift_input].as() : nullptr;
    const float* from = inputs[0].as() + block.row * layer.length;
    for (int left = block.rows; left > 0; left -= ways, from += ways * layer.length, to += ways * layer.length) {
      normalise<Arch>(layer, from, left, scale, shift, to);
    }
  }

  template <class Arch, class P>
  static void run(P layer, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* scratch) {
    const Target target = target_of(layer->epilogue, call);
    const int height = layer->block_rows();
    for (int row = begin * height; row < end * height; row += height) {
      const Region block{row, 0, std::min(height, layer->rows - row), layer->length};
      store_through<Arch>(
          scratch, part<&NormaliseRows::epilogue>(layer), target, block,
          [&](float* to, std::ptrdiff_t /*stride*/) { layer->template normalise_block<Arch>(call.inputs, block, to); });
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
