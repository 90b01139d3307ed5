// The casts that stand at the edges of float models: from bytes and halves, and back to halves.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>

#include "ingot/backend/kernel.hpp"
#include "ingot/graph/graph.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

struct Conversion {
  static constexpr int unit_elements = 4096;

  ElementType from = ElementType::f32;  ///< From f32 it goes to f16, and from all others to f32.
  int size = 1;

  static constexpr bool takes(const Graph& graph, NodeId id) {
    const ElementType from = graph[graph.input(id, 0)].info.type;
    if (from == ElementType::f32) return graph[id].info.type == ElementType::f16;
    return graph[id].info.type == ElementType::f32 &&
           (from == ElementType::f16 || from == ElementType::u8 || from == ElementType::i8);
  }

  static constexpr Conversion of(const Graph& graph, NodeId id) {
    return {graph[graph.input(id, 0)].info.type, static_cast<int>(graph.shape(id).size())};
  }

  constexpr int units() const { return divide_up(size, unit_elements); }
  constexpr std::int64_t cycles() const { return size / 2; }
  constexpr KernelInfo info() const { return {"convert"}; }

  /// Loops of a constant length over memory that does not overlap are the ones that compilers vectorise at -O2.
  template <class Arch, class From, class To>
  [[gnu::noinline]] static void convert(const From* __restrict from, To* __restrict to, int count) {
    constexpr int run = 32;
    for (; count >= run; count -= run, from += run, to += run) {
      for (int i = 0; i < run; ++i) to[i] = static_cast<To>(from[i]);
    }
    for (int i = 0; i < count; ++i) to[i] = static_cast<To>(from[i]);
  }

  template <class Arch, class P>
  static void run(P cast, const float* /*packed*/, const KernelCall& call, int begin, int end, float* /*scratch*/) {
    const int first = begin * unit_elements;
    const int count = std::min(cast->size, end * unit_elements) - first;
    const TensorRef& input = call.inputs[0];
    switch (cast->from) {
      case ElementType::f16: return convert<Arch>(input.as<Eigen::half>() + first, call.output.as() + first, count);
      case ElementType::u8: return convert<Arch>(input.as<std::uint8_t>() + first, call.output.as() + first, count);
      case ElementType::i8: return convert<Arch>(input.as<std::int8_t>() + first, call.output.as() + first, count);
      default: return convert<Arch>(input.as() + first, call.output.as<Eigen::half>() + first, count);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
