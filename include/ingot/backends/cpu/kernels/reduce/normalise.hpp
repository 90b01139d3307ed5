// Layer, RMS, L2, instance and group normalisation, with the scale and shift as the epilogue.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

#include "ingot/backends/cpu/epilogue/stored_rows.hpp"
#include "ingot/backends/cpu/kernels/reduce/lines.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/graph/open_extents.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one index before the normalised axes. Where other axes follow those, the statistics differ from
/// column to column, and scratch holds a row of each of the `Statistics`.
struct NormaliseLines {
  using Heads = LayerSet<Normalise>;

  FoldedShape shape = {};
  int lanes = 1;
  Statistic statistic = Statistic::mean_variance;
  float epsilon = 0;
  Epilogue epilogue = {};

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return graph[graph.input(id, 0)].info.type == ElementType::f32 &&
           folded_shape(general_shape(graph, id), graph.as<Normalise>(id).axes).has_value();
  }
  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    return is_f32(graph, id) ? "the axes have too many gaps" : nullptr;
  }
  /// An epilogue's row must not span several units, nor be so short that it wastes most of each vector.
  static constexpr bool takes_epilogue(const Graph& graph, NodeId id) {
    const Shape shape = general_shape(graph, id);
    return folded_shape(shape, graph.as<Normalise>(id).axes)->length > 1 && shape[-1] >= 4;
  }

  static constexpr NormaliseLines of(const Machine& machine, const Graph& graph, NodeId id) {
    const auto layer = graph.as<Normalise>(id);
    NormaliseLines lines{*folded_shape(graph.shape(id), layer.axes), machine.lanes, layer.statistic, layer.epsilon};
    if (graph[id].epilogue.count > 0) {
      lines.epilogue = epilogue_of(graph, id);
      // Where an open extent is 1, each value is alone. A unit must still be whole rows.
      const int columns = lines.epilogue.output_stride;
      if (lines.shape.length == 1) lines.shape = {lines.shape.outer / columns, 1, columns};
    } else {
      lines.epilogue.output_stride = lines.shape.inner() > 1 ? lines.shape.inner() : lines.shape.length;
      lines.epilogue.output_type = graph[id].info.type;
    }
    return lines;
  }

  constexpr Narrowing narrowing() const { return {.writes = true}; }

  constexpr int units() const { return shape.outer; }
  constexpr int unit_size() const { return shape.length * shape.inner(); }
  constexpr std::int64_t cycles() const { return std::int64_t{shape.outer} * (unit_size() / lanes * 4 + 60); }
  constexpr KernelInfo info() const {
    return {.name = "normalise",
            .scratch_bytes = shape.inner() > 1 ? 3 * sizeof(float) * shape.inner() : 0,
            .overwritable = 1U | operand_mask(epilogue)};
  }

  float factor(float squares) const {
    if (statistic == Statistic::l2) return 1 / std::max(std::sqrt(squares), epsilon);
    return 1 / std::sqrt(squares / static_cast<float>(shape.length * shape.group) + epsilon);
  }

  /// A result is `(x - centre) * factor + offset`.
  struct Statistics {
    float* centres;
    float* factors;
    float* offsets;
  };

  /// The centre is the mean as f32 can hold it. Where the mean is far larger than the spread that is not near enough,
  /// so a second pass takes the mean of what is left, and the variance.
  template <class Arch>
  [[gnu::noinline, gnu::flatten]] void measure(const float* in, const Statistics& to) const {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    const int inner = shape.inner();
    const auto count = static_cast<float>(shape.length * shape.group);
    const bool centres = statistic == Statistic::mean_variance;
    // Writes to each column the sum over its group of `term(x - centre)`.
    const auto sum = [&](float* totals, const auto& term) {
      if (inner == 1) {
        *totals = fold_row<Arch, Op::add>(in, shape.length, 0,
                                          [&, centre = Batch(*to.centres)](Batch x) { return term(x - centre); });
        return;
      }
      int c = 0;
      for (; c + 8 * S::lanes <= inner; c += 8 * S::lanes) {
        sum_columns<Arch, 8>(in + c, shape.length, inner, to.centres + c, totals + c, term);
      }
      for (; c < inner; c += S::lanes) {
        const auto centred = [&, centre = S::load(to.centres + c, inner - c)](Batch x) { return term(x - centre); };
        S::store(totals + c, fold_vectors<Arch, Op::add>(in + c, shape.length, inner, inner - c, Batch(0.F), centred),
                 inner - c);
      }
      for (float* group = totals; shape.group > 1 && group != totals + inner; group += shape.group) {
        std::fill_n(group, shape.group, fold_row<Arch, Op::add>(group, shape.group, 0, std::identity()));
      }
    };
    std::fill_n(to.centres, inner, 0.F);
    if (centres) {
      sum(to.centres, std::identity());
      for (int c = 0; c < inner; ++c) to.centres[c] /= count;
    }
    sum(to.factors, [](Batch x) { return x * x; });
    // The centre is off by about 1e-7 of itself, which matters once it is 32 times the spread.
    bool is_far = false;
    for (int c = 0; c < inner; ++c) is_far = is_far || to.centres[c] * to.centres[c] * count > 32 * 32 * to.factors[c];
    if (is_far) sum(to.offsets, std::identity());
    for (int c = 0; c < inner; ++c) {
      const float rest = is_far ? to.offsets[c] / count : 0;
      to.factors[c] = factor(std::max(to.factors[c] - rest * rest * count, 0.F));
      to.offsets[c] = is_far ? -rest * to.factors[c] : 0;
    }
  }

  template <class Arch, class P>
  [[gnu::flatten]] static void run(P lines, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                                   std::byte* scratch) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    constexpr int vectors = 4;
    const Target target = target_of(lines->epilogue, call);
    const int columns = lines->epilogue.output_stride;
    const int inner = lines->shape.inner();
    const int rows = lines->unit_size() / columns;
    float uniform[3];
    float* const first = inner > 1 ? reinterpret_cast<float*>(scratch) : uniform;
    const Statistics statistics{first, first + inner, first + 2 * inner};
    for (int unit = begin; unit < end; ++unit) {
      lines->template measure<Arch>(call.inputs[0].as() + unit * lines->unit_size(), statistics);
      for (int row = unit * rows; row < (unit + 1) * rows; ++row) {
        const int within = inner > 1 ? row * columns % inner : 0;
        for (int column = 0; column < columns; column += vectors * S::lanes) {
          const int count = part_inside(columns, column, vectors * S::lanes);
          Accumulators<Arch, 1, vectors, NarrowFloats<Arch>::has_bf16> values;
          if (inner == 1 && count == vectors * S::lanes) {
            const float* from = call.inputs[0].as() + row * columns + column;
            INGOT_UNROLL for (int v = 0; v < vectors; ++v) values.at[0][v] =
                S::multiply_add(S::load(from + v * S::lanes) - *statistics.centres, Batch(*statistics.factors),
                                Batch(*statistics.offsets));
            values.store_whole_tile(part<&NormaliseLines::epilogue>(lines), target, row, column, S::lanes);
            continue;
          }
          if (count == vectors * S::lanes) {
            INGOT_UNROLL for (int v = 0; v < vectors; ++v) {
              const int at = column + v * S::lanes;
              values.at[0][v] = S::multiply_add(
                  S::load(call.inputs[0].as() + row * columns + at) - S::load(statistics.centres + within + at),
                  S::load(statistics.factors + within + at), S::load(statistics.offsets + within + at));
            }
            values.store_whole_tile(part<&NormaliseLines::epilogue>(lines), target, row, column, S::lanes);
            continue;
          }
          INGOT_UNROLL for (int v = 0; v < vectors; ++v) {
            const int at = column + v * S::lanes;
            const auto statistic = [&](const float* from) {
              return inner > 1 ? S::load(from + within + at, count - v * S::lanes) : typename S::Batch(*from);
            };
            values.at[0][v] = S::multiply_add(
                S::load(call.inputs[0].as() + row * columns + at, count - v * S::lanes) - statistic(statistics.centres),
                statistic(statistics.factors), statistic(statistics.offsets));
          }
          values.store_tile(part<&NormaliseLines::epilogue>(lines), target, {row, column, 1, count});
        }
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
