// Quantising, dequantising and looking up in a table: one value from one value.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/epilogue/output_stage.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/graph/quantisation.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// A unit of work is a run of values.
struct Runs {
  static constexpr int length = 4096;

  int size = 1;

  static constexpr Runs over(const Shape& shape) { return {static_cast<int>(shape.size())}; }

  constexpr int units() const { return divide_up(size, length); }
  constexpr std::int64_t cycles() const { return size / 2; }

  /// Calls `map(from, to)` for each group of `Count` values. The last group goes through a copy.
  template <int Count, class From, class To>
  [[gnu::always_inline]] void for_each(const TensorRef& input, const OutputRef& output, int begin, int end,
                                       const auto& map) const {
    const From* from = input.as<From>() + begin * length;
    To* to = output.as<To>() + begin * length;
    int left = std::min(size, end * length) - begin * length;
    for (; left >= Count; left -= Count, from += Count, to += Count) map(from, to);
    if (left == 0) return;
    From last[Count] = {};
    To results[Count];
    std::copy_n(from, left, last);
    map(last, results);
    std::copy_n(results, left, to);
  }
};

constexpr bool converts_bytes_with_one_scale(const Graph& graph, NodeId id) {
  return is_byte(graph[graph.input(id, 2)].info.type) && graph.input_shape(id, 1).size() == 1 &&
         graph.input_shape(id, 2).size() == 1;
}

/// The scale and zero point are read on each run, so they may be computed.
struct QuantiseRuns : Runs {
  using Heads = LayerSet<Quantise>;

  Ties ties = Ties::away;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return graph[graph.input(id, 0)].info.type == ElementType::f32 && converts_bytes_with_one_scale(graph, id);
  }
  static constexpr const char* refusal(const Graph& /*graph*/, NodeId /*id*/) {
    return "it converts only 8-bit tensors that have one scale";
  }
  static constexpr QuantiseRuns of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return {over(graph.shape(id)), graph.as<Quantise>(id).ties};
  }

  constexpr KernelInfo info() const { return {"quantise"}; }

  template <class Arch, class P>
  [[gnu::flatten]] static void run(P layer, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                                   std::byte* /*scratch*/) {
    using I = IntegerSimd<Arch>;
    using Floats = typename I::Floats;
    using Ints = typename I::Ints;
    const float scale = *call.inputs[1].as();
    const int flip = flip_of(call.output.info.type);
    const OutputStage<Arch> stage(call.output.info.type, (*call.inputs[2].as<std::uint8_t>() ^ flip) - flip, -flip,
                                  255 - flip, Rounding::fast);
    // A product by the reciprocal and one fused correction give the rounded quotient, short of overflow and underflow.
    const bool multiplies = Simd<Arch>::has_fma && Simd<Arch>::lanes == I::lanes && scale > 1e-18F && scale < 1e18F;
    const auto steps = [=, ties = layer->ties](const float* from) {
      Floats real = load<Floats>(from);
      real = real == real ? real : 0;  // NOLINT(misc-redundant-expression)
      if (!multiplies) {
        real /= scale;
        real = real < -512 ? -512 : real > 512 ? 512 : real;
      } else if constexpr (Simd<Arch>::lanes == I::lanes) {
        using S = Simd<Arch>;
        using Batch = typename S::Batch;
        const Batch reciprocal(1 / scale);
        const Batch x =
            S::at_most(S::at_least(as<typename Batch::register_type>(real), Batch(-512 * scale)), Batch(512 * scale));
        const Batch rough = x * reciprocal;
        real = as<Floats>(S::multiply_add(S::multiply_add(rough, Batch(-scale), x), reciprocal, rough).data);
      }
      // The largest f32 below a half carries a tie over, and nothing less.
      return ties == Ties::even ? I::nearest(real)
                                : __builtin_convertvector(real + (real < 0 ? -0.49999997F : 0.49999997F), Ints);
    };
    layer->template for_each<I::width, float, std::uint8_t>(
        call.inputs[0], call.output, begin, end, [&](const float* from, std::uint8_t* to) {
          store(to, stage.bytes(steps(from), steps(from + I::lanes), steps(from + 2 * I::lanes),
                                steps(from + 3 * I::lanes)));
        });
  }
};

/// Also the cast from i32, which follows a product that gives plain sums.
struct DequantiseRuns : Runs {
  using Heads = LayerSet<Dequantise, Cast>;

  bool casts = false;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    if (graph.is<Dequantise>(id)) return converts_bytes_with_one_scale(graph, id);
    return graph[graph.input(id, 0)].info.type == ElementType::i32 && graph[id].info.type == ElementType::f32;
  }
  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    return graph.is<Dequantise>(id) ? "it converts only 8-bit tensors that have one scale" : nullptr;
  }
  static constexpr DequantiseRuns of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return {over(graph.shape(id)), graph.is<Cast>(id)};
  }

  constexpr KernelInfo info() const { return {.name = "dequantise", .overwritable = casts ? 1U : 0U}; }

  template <class Arch, class P>
  [[gnu::flatten]] static void run(P layer, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                                   std::byte* /*scratch*/) {
    using I = IntegerSimd<Arch>;
    if (layer->casts) {
      return layer->template for_each<I::lanes, std::int32_t, float>(
          call.inputs[0], call.output, begin, end,
          [](const std::int32_t* from, float* to) { store(to, I::floats_of(load<typename I::Ints>(from))); });
    }
    const int flip = flip_of(call.inputs[0].info.type);
    const int zero_point = *call.inputs[2].as<std::uint8_t>() ^ flip;
    layer->template for_each<I::lanes, std::uint8_t, float>(
        call.inputs[0], call.output, begin, end,
        [=, scale = *call.inputs[1].as()](const std::uint8_t* from, float* to) {
          store(to, I::floats_of((I::ints_of(from) ^ flip) - zero_point) * scale);
        });
  }
};

struct LookUp : Runs {
  using Heads = LayerSet<Gather>;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return is_lookup(graph, id);
  }
  static constexpr const char* refusal(const Graph& /*graph*/, NodeId /*id*/) {
    return "it gathers only from a constant table of 256 bytes";
  }
  static constexpr LookUp of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return {over(graph.shape(id))};
  }

  constexpr KernelInfo info() const { return {.name = "look-up", .overwritable = 0b10}; }

  template <class Arch, class P>
  [[gnu::flatten]] static void run(P layer, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                                   std::byte* /*scratch*/) {
    using I = IntegerSimd<Arch>;
    using Bytes = typename I::Bytes;
    const auto* table = call.inputs[0].as<std::uint8_t>();
    const auto each = [&](const auto& map) {
      layer->template for_each<I::width, std::uint8_t, std::uint8_t>(call.inputs[1], call.output, begin, end, map);
    };
    int same = 0;
    while (same < 256 && table[same] == (same ^ 128)) ++same;
    // A change of sign alone is common at a model's edges.
    if (same == 256)
      return each([](const std::uint8_t* from, std::uint8_t* to) { store(to, load<Bytes>(from) ^ 128); });
    each([table](const std::uint8_t* from, std::uint8_t* to) {
      if constexpr (I::looks_up) {
        store(to, I::look_up(table, load<Bytes>(from)));
      } else {
        INGOT_UNROLL for (int i = 0; i < I::width; ++i) to[i] = table[from[i]];
      }
    });
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
