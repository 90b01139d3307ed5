// Reduction over neighbouring axes.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <limits>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/kernels/reduce/lines.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/backends/cpu/runtime/problem.hpp"
#include "ingot/graph/graph.hpp"
#include "ingot/graph/open_extents.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one index before the axes, with one vector of those after them.
struct ReduceLines {
  using Heads = LayerSet<Reduce>;

  FoldedShape shape = {};
  int lanes = 1;
  Op op = Op::add;
  float scale = 1;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    const auto shape = folded_shape(general_shape(graph, graph.input(id, 0)), graph.as<Reduce>(id).axes);
    return is_f32(graph, id) && shape && shape->group == 1;
  }
  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    return is_f32(graph, id) ? "the axes must be neighbours" : nullptr;
  }

  static constexpr ReduceLines of(const Machine& machine, const Graph& graph, NodeId id) {
    const auto reduce = graph.as<Reduce>(id);
    const FoldedShape shape = *folded_shape(graph.input_shape(id, 0), reduce.axes);
    return {shape, machine.lanes, cpu::op_of(reduce.reduction),
            reduce.reduction == Reduction::mean ? 1.F / static_cast<float>(shape.length) : 1.F};
  }

  static constexpr Op op_of(const ReduceLines& reduce) { return reduce.op; }

  constexpr int units() const { return shape.outer * divide_up(shape.kept, lanes); }
  constexpr std::int64_t cycles() const { return std::int64_t{shape.outer} * shape.length * shape.kept / lanes * 2; }
  constexpr KernelInfo info() const { return {"reduce"}; }

  template <class Arch, Op O>
  [[gnu::noinline, gnu::flatten]] static void run_units(const ReduceLines& reduce, const float* in, float* out,
                                                        int begin, int end) {
    using S = Simd<Arch>;
    constexpr float infinity = std::numeric_limits<float>::infinity();
    constexpr float identity = O == Op::add ? 0.F : O == Op::multiply ? 1.F : O == Op::maximum ? -infinity : infinity;
    const auto [outer, length, kept, group] = reduce.shape;
    const float scale = reduce.scale;
    if (kept == 1) {
      for (int unit = begin; unit < end; ++unit)
        out[unit] = fold_row<Arch, O>(in + unit * length, length, identity, std::identity()) * scale;
      return;
    }
    const int vectors = divide_up(kept, S::lanes);
    for (int line = begin / vectors; line * vectors < end; ++line) {
      const int first = std::max(begin - line * vectors, 0) * S::lanes;
      const float* const from = in + line * length * kept + first;
      float* const to = out + line * kept + first;
      const auto fold = [&, count = length, stride = kept](int at, int lanes) __attribute__((always_inline)) {
        const auto total =
            fold_vectors<Arch, O>(from + at, count, stride, lanes, typename S::Batch(identity), std::identity());
        S::store(to + at, total * scale, lanes);
      };
      S::for_each_vector(std::min(std::min(end - line * vectors, vectors) * S::lanes, kept) - first, fold);
    }
  }

  template <class Arch, class P>
  static void run(P reduce, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* /*scratch*/) {
    select_kernel<op_of, std::array{Op::add, Op::maximum, Op::minimum, Op::multiply}>(
        reduce, []<Op O>() { return &run_units<Arch, O>; })(*reduce, call.inputs[0].as(), call.output.as(), begin, end);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
