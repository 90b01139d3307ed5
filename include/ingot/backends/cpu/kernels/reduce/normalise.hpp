// Layer, RMS, L2, instance and group normalisation, with the scale and shift as the epilogue.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "ingot/backends/cpu/epilogue/accumulators.hpp"
#include "ingot/backends/cpu/kernels/reduce/lines.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one index before the normalised axes. Where other axes follow those, the statistics differ from
/// column to column, and scratch holds a row of means and a row of factors.
struct NormaliseLines {
  FoldedShape shape = {};
  int lanes = 1;
  Statistic statistic = Statistic::mean_variance;
  float epsilon = 0;
  Epilogue epilogue = {};

  static constexpr bool takes(const Graph& graph, NodeId id) {
    return folded_shape(graph.shape(id), graph.as<Normalise>(id).axes).has_value();
  }
  /// An epilogue's row must not span several units, nor be so short that it wastes most of each vector.
  static constexpr bool takes_epilogue(const Graph& graph, NodeId id) {
    return folded_shape(graph.shape(id), graph.as<Normalise>(id).axes)->length > 1 && graph.shape(id)[-1] >= 4;
  }

  static constexpr NormaliseLines of(Machine machine, const Graph& graph, NodeId id) {
    const auto layer = graph.as<Normalise>(id);
    NormaliseLines lines{*folded_shape(graph.shape(id), layer.axes), machine.lanes, layer.statistic, layer.epsilon};
    if (graph[id].epilogue.count > 0) {
      lines.epilogue = epilogue_of(graph, id);
    } else {
      lines.epilogue.output_stride = lines.shape.inner() > 1 ? lines.shape.inner() : lines.shape.length;
    }
    return lines;
  }

  constexpr int units() const { return shape.outer; }
  constexpr int unit_size() const { return shape.length * shape.inner(); }
  constexpr std::int64_t cycles() const { return std::int64_t{shape.outer} * (unit_size() / lanes * 4 + 60); }
  constexpr KernelInfo info() const {
    return {.name = "normalise",
            .scratch_bytes = shape.inner() > 1 ? 2 * sizeof(float) * shape.inner() : 0,
            .overwritable = 1U | operand_mask(epilogue)};
  }

  float factor(float squares) const {
    if (statistic == Statistic::l2) return 1 / std::max(std::sqrt(squares), epsilon);
    return 1 / std::sqrt(squares / static_cast<float>(shape.length * shape.group) + epsilon);
  }

  /// The variance is taken in a second pass, round the mean, so that a large mean costs it no digits.
  template <class Arch>
  [[gnu::noinline, gnu::flatten]] void measure(const float* in, float* means, float* factors) const {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    const int inner = shape.inner();
    const float share = statistic == Statistic::mean_variance ? 1 / static_cast<float>(shape.length * shape.group) : 0;
    const auto squared_from = [](Batch mean) { return [mean](Batch x) { return (x - mean) * (x - mean); }; };
    if (inner == 1) {
      *means = share > 0 ? fold_row<Arch, Op::add>(in, shape.length, 0, std::identity()) * share : 0;
      *factors = factor(fold_row<Arch, Op::add>(in, shape.length, 0, squared_from(Batch(*means))));
      return;
    }
    const auto sum_groups = [&](float* totals, const auto& term_at, const auto& finish) {
      for (int c = 0; c < inner; c += S::lanes) {
        S::store(totals + c,
                 fold_vectors<Arch, Op::add>(in + c, shape.length, inner, inner - c, Batch(0.F), term_at(c)),
                 inner - c);
      }
      for (float* group = totals; group != totals + inner; group += shape.group) {
        std::fill_n(group, shape.group, finish(std::accumulate(group, group + shape.group, 0.F)));
      }
    };
    sum_groups(
        means, [](int /*column*/) { return std::identity(); },
        [share](float sum) { return share > 0 ? sum * share : 0; });
    sum_groups(
        factors, [&](int c) { return squared_from(S::load(means + c, inner - c)); },
        [this](float sum) { return factor(sum); });
  }

  template <class Arch, class P>
  [[gnu::flatten]] static void run(P lines, const float* /*packed*/, const KernelCall& call, int begin, int end,
                                   float* scratch) {
    using S = Simd<Arch>;
    constexpr int vectors = 4;
    const Target target = target_of(lines->epilogue, call);
    const int columns = lines->epilogue.output_stride;
    const int inner = lines->shape.inner();
    const int rows = lines->unit_size() / columns;
    float uniform[2];
    float* const means = inner > 1 ? scratch : uniform;
    float* const factors = means + inner;
    for (int unit = begin; unit < end; ++unit) {
      lines->template measure<Arch>(call.inputs[0].as() + unit * lines->unit_size(), means, factors);
      for (int row = unit * rows; row < (unit + 1) * rows; ++row) {
        const int within = inner > 1 ? row * columns % inner : 0;
        for (int column = 0; column < columns; column += vectors * S::lanes) {
          const int count = part_inside(columns, column, vectors * S::lanes);
          Accumulators<Arch, 1, vectors> values;
          if (inner == 1 && count == vectors * S::lanes) {
            const float* from = call.inputs[0].as() + row * columns + column;
            INGOT_UNROLL for (int v = 0; v < vectors; ++v) values.at[0][v] =
                (S::load(from + v * S::lanes) - *means) * *factors;
            values.store_whole_tile(part<&NormaliseLines::epilogue>(lines), target, row, column, S::lanes);
            continue;
          }
          INGOT_UNROLL for (int v = 0; v < vectors; ++v) {
            const int at = column + v * S::lanes;
            const auto statistic = [&](const float* from) {
              return inner > 1 ? S::load(from + within + at, count - v * S::lanes) : typename S::Batch(*from);
            };
            values.at[0][v] =
                (S::load(call.inputs[0].as() + row * columns + at, count - v * S::lanes) - statistic(means)) *
                statistic(factors);
          }
          values.store_tile(part<&NormaliseLines::epilogue>(lines), target, {row, column, 1, count});
        }
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
