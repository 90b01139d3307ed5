// A dense layer or a 1x1 convolution with so few outputs that a tile's vectors would be mostly empty.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "ingot/backends/cpu/conv_shape.hpp"
#include "ingot/backends/cpu/finish.hpp"

namespace ingot::detail::cpu {

/// Each output is a dot product with vectors along the depth. A unit of work is a run of rows.
struct NarrowProduct {
  int rows = 1;
  int depth = 1;
  int columns = 1;
  int lanes = 1;
  bool has_bias = false;
  /// Applied in a second pass over the run. One with no operands sees the output as rows of one full vector.
  Epilogue epilogue = {};

  /// Folding the lanes of a sum costs about as much as this many multiply-adds.
  static constexpr int folding = 8;

  static constexpr bool takes(Machine machine, const Graph& graph, NodeId id) {
    if (graph.is<Conv2d>(id)) {
      const auto conv = graph.as<Conv2d>(id);
      if (conv.filters > machine.lanes || conv.groups > 1 || !is_pointwise(conv_shape(graph, id).window)) return false;
    } else if (!graph.is<Dense>(id)) {
      return false;
    }
    const int depth = graph.input_shape(id, 0)[-1];
    const std::int64_t work = std::int64_t{graph.shape(id)[-1]} * (divide_up(depth, machine.lanes) + folding);
    return 3 * work <= 2 * std::int64_t{depth};
  }

  static constexpr NarrowProduct of(Machine machine, const Graph& graph, NodeId id) {
    const Shape& output = graph.shape(id);
    NarrowProduct product{static_cast<int>(output.size(0, output.rank - 1)),
                          graph.input_shape(id, 0)[-1],
                          output[-1],
                          machine.lanes,
                          graph.is<Dense>(id) ? graph.as<Dense>(id).bias : graph.as<Conv2d>(id).bias,
                          epilogue_of(graph, id)};
    if (std::ranges::none_of(graph.epilogue(id), [](const EpilogueStep& step) { return step.operand >= 0; })) {
      product.epilogue.output_stride = machine.lanes;
    }
    return product;
  }

  constexpr int run_length() const { return round_up(divide_up(4096, depth), lanes); }
  constexpr int units() const { return divide_up(rows, run_length()); }
  constexpr std::int64_t cycles() const { return std::int64_t{rows} * columns * (divide_up(depth, lanes) + folding); }
  constexpr KernelInfo info() const { return {"dot"}; }

  template <class Arch>
  [[gnu::always_inline]] static float dot(const float* a, const float* b, int length) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    Batch sums[4] = {Batch(0.F), Batch(0.F), Batch(0.F), Batch(0.F)};
    int at = 0;
    for (; at + 4 * S::lanes <= length; at += 4 * S::lanes) {
      INGOT_UNROLL for (int i = 0; i < 4; ++i) {
        sums[i] = S::multiply_add(S::load(a + at + i * S::lanes), S::load(b + at + i * S::lanes), sums[i]);
      }
    }
    for (; at < length; at += S::lanes) {
      sums[0] = S::multiply_add(S::load(a + at, length - at), S::load(b + at, length - at), sums[0]);
    }
    return S::reduce((sums[0] + sums[1]) + (sums[2] + sums[3]), std::plus<>());
  }

  template <class Arch, class P>
  static void run(P product, const float* /*packed*/, const KernelCall& call, int begin, int end, float* /*scratch*/) {
    const int depth = product->depth;
    const int columns = product->columns;
    const float* weights = call.inputs[1].as();  // [columns, depth]
    const int first = begin * product->run_length();
    const int last = std::min(end * product->run_length(), product->rows);
    for (int row = first; row < last; ++row) {
      for (int column = 0; column < columns; ++column) {
        const float sum = dot<Arch>(call.inputs[0].as() + row * depth, weights + column * depth, depth);
        call.output.as()[row * columns + column] = product->has_bias ? sum + call.inputs[2].as()[column] : sum;
      }
    }
    if (product->epilogue.count == 0) return;
    const auto epilogue = part<&NarrowProduct::epilogue>(product);
    const Target target = target_of(*epilogue, call);
    const auto width = static_cast<int>(epilogue->output_stride);
    const int top = first * columns / width;
    const int bottom = last * columns / width;
    finish_stored<Arch>(epilogue, target, {top, 0, bottom - top, width});
    finish_stored<Arch>(epilogue, target, {bottom, 0, 1, last * columns % width});
  }
};

}  // namespace ingot::detail::cpu
