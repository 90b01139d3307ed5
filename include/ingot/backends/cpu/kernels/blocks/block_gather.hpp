// Rows of an embedding in blocks.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/kernels/blocks/block_product.hpp"
#include "ingot/backends/cpu/kernels/indexing/indexed_slices.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one row. It reads the product's layout, so that a model whose last layer has the same weights
/// holds them once.
struct BlockGather {
  using Heads = LayerSet<BlockRows>;

  PanelLayout layout = {};
  int rows = 1;
  int count = 1;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& /*graph*/, NodeId /*id*/) { return true; }
  static constexpr BlockGather of(const Machine& machine, const Graph& graph, NodeId id) {
    const auto layer = graph.as<BlockRows>(id);
    return {{layer.type, 2 * machine.lanes, layer.depth},
            graph.input_shape(id, 1)[0],
            static_cast<int>(graph.input_shape(id, 0).size())};
  }

  constexpr int units() const { return count; }
  constexpr std::int64_t cycles() const { return std::int64_t{4} * count * layout.depth; }
  constexpr KernelInfo info() const {
    return {.name = "block-rows", .scratch_bytes = sizeof(float) * layout.width * layout.depth};
  }
  constexpr std::size_t packed_bytes() const { return round_up(layout.bytes(rows), alignment); }
  static constexpr unsigned packed_inputs() { return 0b10; }
  constexpr int shared_form() const { return 1 + static_cast<int>(layout.type); }
  template <class Arch>
  void pack(const Layer& /*layer*/, Constants constants, std::byte* to) const {
    layout.pack(constants[1], to);
  }

  template <class Arch>
  Status lead(const KernelCall& call) const {
    return ok_if(are_in_range(call.inputs[0], Shape{rows}));
  }

  template <class Arch, class P>
  static void run(P gather, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch) {
    if constexpr (TakesBlocks<Arch>) {
      const PanelLayout layout = gather->layout;
      const auto decode =
          blocks::with_coding(layout.type, []<blocks::Coding C>() { return &blocks::decode_panel<Arch, C>; });
      auto* const panel = reinterpret_cast<float*>(scratch);
      for (int unit = begin; unit < end; ++unit) {
        std::int64_t row = index_at(call.inputs[0], unit);
        if (row < 0) row += gather->rows;
        decode(layout, packed + row / layout.width * layout.panel_bytes(), panel);
        const float* from = panel + row % layout.width;
        for (int i = 0; i < layout.depth; ++i) call.output.as()[unit * layout.depth + i] = from[i * layout.width];
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
