// Softmax, vectorised along its axis or, where that is not the last, across the following axes.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "ingot/backends/cpu/exponential.hpp"
#include "ingot/graph/graph.hpp"
#include "ingot/graph/kernel.hpp"

namespace ingot::detail::cpu {

/// A unit of work is one index before the axis, with one vector of those after it.
struct SoftmaxLines {
  AroundAxis shape = {};
  int lanes = 1;
  bool log = false;

  static constexpr SoftmaxLines of(Machine machine, const Graph& graph, NodeId id) {
    return {graph.shape(id).around(graph.as<Softmax>(id).axis), machine.lanes, graph.as<Softmax>(id).log};
  }

  constexpr int units() const { return shape.outer * divide_up(shape.inner, lanes); }
  constexpr std::int64_t cycles() const {
    return std::int64_t{units()} * (shape.inner == 1 ? divide_up(shape.extent, lanes) : shape.extent) * 20;
  }
  constexpr KernelInfo info() const { return {.name = "softmax", .overwritable = 1}; }

  template <class Arch>
  [[gnu::noinline, gnu::flatten]] static void along(const float* in, float* out, int length, bool log) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    const int whole = length / S::lanes * S::lanes;
    float tail[S::lanes];  // Its unused lanes come to zero.
    std::fill_n(tail, S::lanes, -std::numeric_limits<float>::infinity());
    std::copy(in + whole, in + length, tail);

    Batch largest = S::load(tail);
    for (int i = 0; i < whole; i += S::lanes) largest = S::at_least(S::load(in + i), largest);
    const Batch shift(S::reduce(largest, [](float a, float b) { return std::max(a, b); }));
    const Batch last = whole < length ? quick_exp<Arch>(S::load(tail) - shift) : Batch(0.F);
    Batch sum = last;
    for (int i = 0; i < whole; i += S::lanes) {
      const Batch power = quick_exp<Arch>(S::load(in + i) - shift);
      if (!log) S::store(out + i, power);
      sum += power;
    }
    const float total = S::reduce(sum, std::plus<>());
    if (log) {
      const Batch offset(std::log(total));
      for (int i = 0; i < length; i += S::lanes)
        S::store(out + i, S::load(in + i, length - i) - shift - offset, length - i);
      return;
    }
    const Batch scale(1 / total);
    for (int i = 0; i < whole; i += S::lanes) S::store(out + i, S::load(out + i) * scale);
    S::store(out + whole, last * scale, length - whole);
  }

  template <class Arch>
  [[gnu::noinline, gnu::flatten]] static void across(const float* in, float* out, int length, int stride, int count,
                                                     bool log) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    const int end = length * stride;
    Batch largest = S::load(in, count);
    for (int i = stride; i < end; i += stride) largest = S::at_least(S::load(in + i, count), largest);
    Batch sum(0.F);
    for (int i = 0; i < end; i += stride) {
      const Batch power = quick_exp<Arch>(S::load(in + i, count) - largest);
      if (!log) S::store(out + i, power, count);
      sum += power;
    }
    if (log) {
      const Batch offset = xsimd::log1p(sum - 1.F);  // The largest value alone gives 1.
      for (int i = 0; i < end; i += stride) S::store(out + i, S::load(in + i, count) - largest - offset, count);
      return;
    }
    const Batch scale = S::divide(Batch(1.F), sum);
    for (int i = 0; i < end; i += stride) S::store(out + i, S::load(out + i, count) * scale, count);
  }

  template <class Arch, class P>
  static void run(P softmax, const float* /*packed*/, const KernelCall& call, int begin, int end, float* /*scratch*/) {
    const auto [outer, length, inner] = softmax->shape;
    const int vectors = divide_up(inner, softmax->lanes);
    for (int unit = begin; unit < end; ++unit) {
      const int column = unit % vectors * softmax->lanes;
      const int start = unit / vectors * length * inner + column;
      if (inner == 1) {
        along<Arch>(call.inputs[0].as() + start, call.output.as() + start, length, softmax->log);
      } else {
        across<Arch>(call.inputs[0].as() + start, call.output.as() + start, length, inner, inner - column,
                     softmax->log);
      }
    }
  }
};

}  // namespace ingot::detail::cpu
