// Softmax, vectorised along its axis or, where that is not the last, across the following axes.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/math/compensated_sum.hpp"
#include "ingot/backends/cpu/math/softmax_rows.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/graph/graph.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The largest value of a line, and the sum of the exponentials of its values less that.
struct Exponentials {
  float shift = 0;
  float total = 0;
};

/// Writes those exponentials to `out`, unless that is null.
template <class Arch>
[[gnu::noinline, gnu::flatten]] Exponentials exponentiate(const float* in, float* out, int length) {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  constexpr int ways = 4;
  const int whole = length / S::lanes * S::lanes;
  const Batch tail =
      simd::select(S::lane_numbers() < Batch(static_cast<float>(length - whole)), S::load(in + whole, length - whole),
                   Batch(-std::numeric_limits<float>::infinity()));  // Its unused lanes come to zero.
  Batch largest = tail;
  for (int i = 0; i < whole; i += S::lanes) largest = S::at_least(S::load(in + i), largest);
  const float shift = S::reduce(largest, [](float a, float b) { return std::max(a, b); });
  Batch sum(0.F);
  CompensatedSum<Arch> earlier;
  const auto take = [&](int at, Batch power, int count) __attribute__((always_inline)) {
    if (out != nullptr) S::store(out + at, power, count);
    sum += power;
  };
  int i = 0;
  for (; i + ways * S::lanes <= whole; i += ways * S::lanes) {
    Interleaved<Arch, ways> values;
    INGOT_UNROLL for (int v = 0; v < ways; ++v) values[v] = S::load(in + i + v * S::lanes) - shift;
    const auto powers = quick_exp(values);
    INGOT_UNROLL for (int v = 0; v < ways; ++v) take(i + v * S::lanes, powers[v], S::lanes);
    if ((i + ways * S::lanes) % (plain_sum_terms * S::lanes) == 0) earlier.add(std::exchange(sum, Batch(0.F)));
  }
  for (; i < whole; i += S::lanes) take(i, quick_exp<Arch>(S::load(in + i) - shift), S::lanes);
  if (whole < length) take(whole, quick_exp<Arch>(tail - shift), length - whole);
  return {shift, S::reduce(earlier.total + sum, std::plus<>())};
}

/// A unit of work is one index before the axis, with one vector of those after it.
struct SoftmaxLines {
  using Heads = LayerSet<Softmax>;

  AroundAxis shape = {};
  int lanes = 1;
  bool log = false;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) { return is_f32(graph, id); }

  static constexpr SoftmaxLines of(const Machine& machine, const Graph& graph, NodeId id) {
    return {graph.shape(id).around(graph.as<Softmax>(id).axis), machine.lanes, graph.as<Softmax>(id).log};
  }

  constexpr int units() const { return shape.outer * divide_up(shape.inner, lanes); }
  constexpr std::int64_t cycles() const {
    return std::int64_t{units()} * (shape.inner == 1 ? divide_up(shape.extent, lanes) : shape.extent) * 20;
  }
  constexpr KernelInfo info() const { return {.name = "softmax", .overwritable = 1}; }

  /// Under this total one value dominates, and the others have lost their digits beside its 1.
  INGOT_HIDDEN static constexpr float lopsided = 1.001F;

  /// The exponential of a value's distance from the largest, or 0 for the largest itself.
  template <class Arch, class Batch>
  static Batch lesser_power(Batch distance) {
    return simd::select(distance < Batch(0.F), quick_exp<Arch>(distance), Batch(0.F));
  }

  template <class Arch>
  [[gnu::noinline, gnu::flatten]] static void along(const float* in, float* out, int length, bool log) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    const auto [shift, total] = exponentiate<Arch>(in, log ? nullptr : out, length);
    if (log) {
      Batch rest(0.F);
      for (int i = 0; total < lopsided && i < length; i += S::lanes) {
        const auto is_inside = S::lane_numbers() < Batch(static_cast<float>(length - i));
        rest += simd::select(is_inside, lesser_power<Arch>(S::load(in + i, length - i) - shift), Batch(0.F));
      }
      const Batch offset(total < lopsided ? std::log1p(S::reduce(rest, std::plus<>())) : std::log(total));
      for (int i = 0; i < length; i += S::lanes)
        S::store(out + i, S::load(in + i, length - i) - shift - offset, length - i);
      return;
    }
    const Batch scale(1 / total);
    S::for_each_vector(length, [=](int i, int lanes) { S::store(out + i, S::load(out + i, lanes) * scale, lanes); });
  }

  template <class Arch>
  [[gnu::noinline, gnu::flatten]] static void along_short_rows(const float* in, float* out, int rows, int length) {
    using S = Simd<Arch>;
    constexpr int most = 8;
    for (; rows > 0; rows -= most, in += most * length) {
      float totals[most];
      exponentiate_rows<Arch, float>({in, length}, {out, length}, std::min(rows, most), length, length, totals);
      for (int r = 0; r < std::min(rows, most); ++r, out += length) {
        S::for_each_vector(length, [out, scale = 1 / totals[r]](int i, int lanes) {
          S::store(out + i, S::load(out + i, lanes) * scale, lanes);
        });
      }
    }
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
    CompensatedSum<Arch> earlier;
    for (int i = 0, terms = 0; i < end; i += stride) {
      const Batch power = quick_exp<Arch>(S::load(in + i, count) - largest);
      if (!log) S::store(out + i, power, count);
      sum += power;
      if (++terms % plain_sum_terms == 0) earlier.add(std::exchange(sum, Batch(0.F)));
    }
    sum += earlier.total;
    if (log) {
      const auto is_lopsided = sum < Batch(lopsided);
      Batch rest(0.F);
      for (int i = 0; simd::any(is_lopsided) && i < end; i += stride)
        rest += lesser_power<Arch>(S::load(in + i, count) - largest);
      const Batch offset = simd::log1p(simd::select(is_lopsided, rest, sum - 1.F));
      for (int i = 0; i < end; i += stride) S::store(out + i, S::load(in + i, count) - largest - offset, count);
      return;
    }
    const Batch scale = S::divide(Batch(1.F), sum);
    for (int i = 0; i < end; i += stride) S::store(out + i, S::load(out + i, count) * scale, count);
  }

  template <class Arch, class P>
  static void run(P softmax, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* /*scratch*/) {
    const auto [outer, length, inner] = softmax->shape;
    if (inner == 1 && !softmax->log && outer >= 4 && length <= 16 * softmax->lanes) {
      return along_short_rows<Arch>(call.inputs[0].as() + begin * length, call.output.as() + begin * length,
                                    end - begin, length);
    }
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

}  // namespace ingot::inline INGOT_ABI::detail::cpu
