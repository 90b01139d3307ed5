// The places of the best values of each line, for any count.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "ingot/backends/cpu/isa/integer_vectors.hpp"
#include "ingot/backends/cpu/isa/simd.hpp"
#include "ingot/backends/cpu/kernels/indexing/ranks.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one line. Its values become integer keys in scratch. Bisection then finds a threshold that few
/// more than the wanted ones reach, by counting on whole vectors with no branch, and only those few are sorted.
struct TopLines {
  using Heads = LayerSet<TopIndices>;

  AroundAxis shape = {};
  int count = 1;
  bool smallest = false;
  bool prefer_last = false;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    const ElementType type = graph[graph.input(id, 0)].info.type;
    return type == ElementType::f32 || type == ElementType::i32;
  }
  static constexpr const char* refusal(const Graph& /*graph*/, NodeId /*id*/) {
    return "it ranks only f32 and i32, and finds the first best of 8-bit values";
  }
  static constexpr TopLines of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    const auto top = graph.as<TopIndices>(id);
    return {graph.input_shape(id, 0).around(top.axis), top.count, top.smallest, top.prefer_last};
  }

  constexpr int units() const { return shape.outer * shape.inner; }
  constexpr std::int64_t cycles() const {
    return units() * (std::int64_t{3} * shape.extent + std::int64_t{60} * count);
  }
  /// The keys, as whole vectors of any width. The ranks follow them.
  constexpr std::size_t key_bytes() const { return sizeof(std::int32_t) * round_up(shape.extent, 16); }
  constexpr KernelInfo info() const { return {.name = "top", .scratch_bytes = 3 * key_bytes()}; }

  static constexpr std::int32_t lowest = std::numeric_limits<std::int32_t>::min();

  /// Writes a line's keys, fills the last vector up with the lowest, and returns the highest.
  template <class Ints>
  std::int32_t load_keys(const TensorRef& input, int line, std::int32_t* keys) const {
    constexpr int lanes = sizeof(Ints) / sizeof(std::int32_t);
    const auto [outer, extent, inner] = shape;
    const auto* from = input.as<std::int32_t>() + (line / inner * extent * inner + line % inner);
    const auto key_of = [is_real = input.info.type == ElementType::f32, flips = smallest](auto bits) {
      return is_real ? key_of_real(bits, flips) : flips ? ~bits : bits;
    };
    Ints highest = Ints{} + lowest;
    int i = 0;
    for (; inner == 1 && i + lanes <= extent; i += lanes) {
      const Ints key = key_of(integer::load<Ints>(from + i));
      integer::store(keys + i, key);
      highest = key > highest ? key : highest;
    }
    std::int32_t result = lowest;
    for (int lane = 0; lane < lanes; ++lane) result = std::max(result, +highest[lane]);
    for (; i < extent; ++i) result = std::max(result, keys[i] = key_of(integer::load<std::int32_t>(from + i * inner)));
    std::fill(keys + extent, keys + round_up(extent, lanes), +lowest);
    return result;
  }

  /// A key that at least `count` keys reach, and unless they tie not many more.
  template <class Ints>
  std::int32_t threshold(const std::int32_t* keys, std::int32_t highest) const {
    constexpr int lanes = sizeof(Ints) / sizeof(std::int32_t);
    std::int64_t low = lowest;
    std::int64_t high = highest;
    std::int64_t tried = high;
    for (int reached = shape.extent; low < high && reached > count + count / 8 + 16; tried = (low + high + 1) >> 1) {
      const Ints below = Ints{} + static_cast<std::int32_t>(tried - 1);
      Ints counts = {};
      for (int i = 0; i < shape.extent; i += lanes) counts -= integer::load<Ints>(keys + i) > below;
      int total = 0;
      for (int lane = 0; lane < lanes; ++lane) total += counts[lane];
      if (total < count) {
        high = tried - 1;
      } else {
        low = tried;
        reached = total;
      }
    }
    return static_cast<std::int32_t>(low);
  }

  template <class Arch>
  [[gnu::noinline]] void run_lines(const KernelCall& call, int begin, int end, std::byte* scratch) const {
    using Ints = typename integer::Vectors<sizeof(typename Simd<Arch>::Batch)>::Ints;
    auto* const keys = reinterpret_cast<std::int32_t*>(scratch);
    auto* const ranks = reinterpret_cast<std::uint64_t*>(scratch + key_bytes());
    const std::uint32_t flip = prefer_last ? ~0U : 0;
    const auto [outer, extent, inner] = shape;
    for (int line = begin; line < end; ++line) {
      const std::int32_t least = threshold<Ints>(keys, load_keys<Ints>(call.inputs[0], line, keys));
      std::uint64_t* last = ranks;
      for (int first = 0; first < extent; first += Simd<Arch>::lanes) {
        const Ints reach = integer::load<Ints>(keys + first) >= least;
        if (simd::all(integer::as<BatchOf<Arch>>(reach) == BatchOf<Arch>(0.F))) continue;
        for (int i = first; i < std::min(extent, first + Simd<Arch>::lanes); ++i) {
          if (keys[i] >= least) *last++ = rank_of(keys[i], i ^ flip);
        }
      }
      sort_best(ranks, ranks + count, last);
      auto* const to = call.output.as<std::int64_t>() + (line / inner * count * inner + line % inner);
      for (int i = 0; i < count; ++i) to[i * inner] = static_cast<std::uint32_t>(ranks[i]) ^ flip;
    }
  }

  template <class Arch, class P>
  static void run(P top, const std::byte* /*packed*/, const KernelCall& call, int begin, int end, std::byte* scratch) {
    top->template run_lines<Arch>(call, begin, end, scratch);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
