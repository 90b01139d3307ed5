// The place of the first largest or smallest byte along an axis.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/isa/integer_simd.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/graph/graph.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// A unit of work is one line. Each value and its place make one key, and the largest key wins.
struct ArgBest {
  using Heads = LayerSet<TopIndices>;

  static constexpr int place_bits = 22;

  AroundAxis lines = {};
  bool smallest = false;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    const auto top = graph.as<TopIndices>(id);
    return is_byte(graph[graph.input(id, 0)].info.type) && top.count == 1 && !top.prefer_last &&
           graph.input_shape(id, 0)[top.axis] < 1 << place_bits;
  }
  static constexpr ArgBest of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return {graph.input_shape(id, 0).around(graph.as<TopIndices>(id).axis), graph.as<TopIndices>(id).smallest};
  }

  constexpr int units() const { return lines.outer * lines.inner; }
  constexpr std::int64_t cycles() const { return std::int64_t{units()} * (8 + lines.extent / 4); }
  constexpr KernelInfo info() const { return {"integer-arg-best"}; }

  template <class Arch, class P>
  [[gnu::flatten]] static void run(P best, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                                   std::byte* /*scratch*/) {
    using I = IntegerSimd<Arch>;
    using Ints = typename I::Ints;
    constexpr int last_place = (1 << place_bits) - 1;
    const auto [outer, extent, inner] = best->lines;
    const auto* values = call.inputs[0].as<std::uint8_t>();
    const std::uint8_t* const limit = values + outer * extent * inner;
    const int flip = flip_of(call.inputs[0].info.type) ^ (best->smallest ? 255 : 0);
    Ints places = {};
    for (int lane = 0; lane < I::lanes; ++lane) places[lane] = lane;
    const auto keys_of = [&](Ints read, int first) {
      return (read ^ flip) << place_bits | (last_place - first - places);
    };
    const int last = std::max(extent - I::lanes, 0);  // This vector may overlap the one before it.
    const Ints inside = places < extent;
    for (int line = begin; line < end; ++line) {
      int key = 0;
      if (inner == 1) {
        const std::uint8_t* from = values + line * extent;
        Ints keys = keys_of(I::ints_before(from + last, limit), last) & inside;
        for (int i = 0; i < last; i += I::lanes) {
          const Ints own = keys_of(I::ints_of(from + i), i);
          keys = own > keys ? own : keys;
        }
        key = largest_lane(keys);
      } else {
        const std::uint8_t* from = values + line / inner * extent * inner + line % inner;
        for (int i = 0; i < extent; ++i) key = std::max(key, (from[i * inner] ^ flip) << place_bits | (last_place - i));
      }
      call.output.as<std::int64_t>()[line] = last_place - (key & last_place);
    }
  }

 private:
  template <class Ints>
  [[gnu::always_inline]] static int largest_lane(Ints keys) {
    if constexpr (sizeof(Ints) <= 8) {
      return std::max(keys[0], keys[sizeof(Ints) / 8]);
    } else {
      using Half = typename Vectors<sizeof(Ints) / 2>::Ints;
      const auto low = load<Half>(&keys);
      const auto high = load<Half>(reinterpret_cast<const char*>(&keys) + sizeof(Half));
      return largest_lane(low > high ? low : high);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
