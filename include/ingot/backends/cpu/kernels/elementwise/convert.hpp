// The casts that stand at the edges of float models: from bytes, f16 and bf16, and back to the last two.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/isa/narrow_floats.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/graph/graph.hpp"
#include "ingot/tensor/halves.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

struct Conversion {
  using Heads = LayerSet<Cast>;

  INGOT_HIDDEN static constexpr int unit_elements = 4096;

  ElementType from = ElementType::f32;  ///< One of the two is f32.
  ElementType to = ElementType::f32;
  int size = 1;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    const ElementType from = graph[graph.input(id, 0)].info.type;
    const ElementType to = graph[id].info.type;
    const auto is_narrow = [](ElementType type) { return type == ElementType::f16 || type == ElementType::bf16; };
    return from == ElementType::f32 ? is_narrow(to) : to == ElementType::f32 && (is_narrow(from) || is_byte(from));
  }

  static constexpr Conversion of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return {graph[graph.input(id, 0)].info.type, graph[id].info.type, static_cast<int>(graph.shape(id).size())};
  }

  constexpr int units() const { return divide_up(size, unit_elements); }
  constexpr std::int64_t cycles() const { return size / 2; }
  constexpr KernelInfo info() const { return {"convert"}; }

  /// Loops of a constant length over memory that does not overlap are the ones that compilers vectorise at -O2.
  template <class Arch, class From, class To>
  [[gnu::noinline]] static void convert(const From* __restrict from, To* __restrict to, int count) {
    constexpr int run = 32;
    for (; count >= run; count -= run, from += run, to += run) {
      for (int i = 0; i < run; ++i) to[i] = cast_value<To>(from[i]);
    }
    for (int i = 0; i < count; ++i) to[i] = cast_value<To>(from[i]);
  }

  /// Between f32 and f16, by the instruction for it if there is one.
  template <class Arch>
  static void convert_halves(const auto* from, auto* to, int count) {
    using From = std::remove_cvref_t<decltype(*from)>;
    using To = std::remove_cvref_t<decltype(*to)>;
    if constexpr (!NarrowFloats<Arch>::has_halves) {
      convert<Arch>(from, to, count);
    } else if constexpr (std::is_same_v<From, float>) {
      NarrowFloats<Arch>::convert(from, reinterpret_cast<Half*>(to), count);
    } else {
      static_assert(std::is_same_v<To, float>);
      NarrowFloats<Arch>::convert(reinterpret_cast<const Half*>(from), to, count);
    }
  }

  template <class Arch, class P>
  static void run(P cast, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* /*scratch*/) {
    const int first = begin * unit_elements;
    const int count = std::min(cast->size, end * unit_elements) - first;
    const TensorRef& input = call.inputs[0];
    if (cast->to == ElementType::f16)
      return convert_halves<Arch>(input.as() + first, call.output.as<Float16>() + first, count);
    if (cast->to == ElementType::bf16)
      return convert<Arch>(input.as() + first, call.output.as<BrainFloat16>() + first, count);
    float* const to = call.output.as() + first;
    switch (cast->from) {
      case ElementType::f16: return convert_halves<Arch>(input.as<Float16>() + first, to, count);
      case ElementType::bf16: return NarrowFloats<Arch>::convert(input.as<Bf16>() + first, to, count);
      case ElementType::u8: return convert<Arch>(input.as<std::uint8_t>() + first, to, count);
      default: return convert<Arch>(input.as<std::int8_t>() + first, to, count);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
