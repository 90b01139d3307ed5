// The 8-bit softmax, from a table of exponentials.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/epilogue/output_stage.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/graph/quantisation.hpp"
#include "ingot/layers/quantisation/softmax.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// A unit of work is one line.
struct SoftmaxLines {
  using Heads = LayerSet<Quantised>;

  AroundAxis lines = {};

  struct Packed {
    SoftmaxTable table;
    FixedScale output_steps = {};
    int zero_point = 0;
    int upper = 0;
  };

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return is_8_bit<Softmax>(graph, id) && !graph.as<Quantised>(id).as<Softmax>().log;
  }
  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    return is_8_bit<Softmax>(graph, id) ? "it has no 8-bit log-softmax" : nullptr;
  }

  static constexpr SoftmaxLines of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return {graph.shape(id).around(graph.as<Quantised>(id).as<Softmax>().axis)};
  }

  constexpr int units() const { return lines.outer * lines.inner; }
  constexpr std::int64_t cycles() const { return units() * (std::int64_t{5} * lines.extent + 100); }
  constexpr KernelInfo info() const { return {.name = "integer-softmax", .overwritable = 1}; }
  constexpr std::size_t packed_bytes() const { return sizeof(Packed); }
  constexpr unsigned packed_inputs() const { return inputs_from(1, 5); }

  template <class Arch>
  [[gnu::cold]] void pack(const Layer& layer, Constants constants, std::byte* to) const {
    const QuantisedArguments arguments(layer.as<Quantised>(), constants);
    new (to) Packed{SoftmaxTable(arguments.scale(0)), SoftmaxDivision::steps_of(arguments.output_scale()),
                    arguments.output_zero_point(), arguments.upper()};
  }

  template <class Arch, class P>
  static void run(P softmax, const std::byte* shared, const KernelCall& call, int begin, int end,
                  std::byte* /*scratch*/) {
    const auto& packed = *reinterpret_cast<const Packed*>(shared);
    const auto [outer, extent, inner] = softmax->lines;
    const int flip = flip_of(call.inputs[0].info.type);
    for (int line = begin; line < end; ++line) {
      const int start = line / inner * extent * inner + line % inner;
      const std::uint8_t* from = call.inputs[0].as<std::uint8_t>() + start;
      int largest = 0;
      for (int i = 0; i < extent; ++i) largest = std::max(largest, from[i * inner] ^ flip);
      const std::int32_t* exponentials = packed.table.by_distance + largest;
      std::int64_t total = 0;
      for (int i = 0; i < extent; ++i) total += SoftmaxTable::share(exponentials[-(from[i * inner] ^ flip)]);
      const SoftmaxDivision division(total, packed.output_steps);
      std::uint8_t* to = call.output.as<std::uint8_t>() + start;
      for (int i = 0; i < extent; ++i) {
        const int steps = division.steps(exponentials[-(from[i * inner] ^ flip)]);
        to[i * inner] = static_cast<std::uint8_t>(std::min(steps + packed.zero_point, packed.upper));
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
