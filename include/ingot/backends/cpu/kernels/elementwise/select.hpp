// The choice between two tensors, as in an attention mask.
#pragma once

#include <cstdint>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/isa/simd.hpp"
#include "ingot/backends/cpu/runtime/axes.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/graph/graph.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one row of the merged axes.
struct SelectRows {
  using Heads = LayerSet<Select>;

  Shape extents = {};
  Shape strides[3] = {};  ///< By input.

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return graph[id].info.type == ElementType::f32;
  }

  static constexpr SelectRows of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    SelectRows rows{.extents = graph.shape(id)};
    for (int i = 0; i < 3; ++i) rows.strides[i] = broadcast_strides(graph.input_shape(id, i), rows.extents);
    merge_axes(rows.extents, rows.strides, 1);
    return rows;
  }

  constexpr int units() const { return static_cast<int>(extents.size(0, extents.rank - 1)); }
  constexpr std::int64_t cycles() const { return extents.size() / 2; }
  constexpr KernelInfo info() const { return {.name = "select", .overwritable = 0b110}; }

  template <class Arch, class P>
  static void run(P rows, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* /*scratch*/) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    const int columns = rows->extents[-1];
    const Shape outer = rows->extents.first(rows->extents.rank - 1);
    for (int row = begin; row < end; ++row) {
      const auto* flags = call.inputs[0].as<std::uint8_t>() + offset_at(row, outer, rows->strides[0]);
      const float* chosen = call.inputs[1].as() + offset_at(row, outer, rows->strides[1]);
      const float* other = call.inputs[2].as() + offset_at(row, outer, rows->strides[2]);
      for (int column = 0; column < columns; column += S::lanes) {
        const int count = columns - column;
        float holds[S::lanes] = {};
        if (rows->strides[0][-1] == 1 && count >= S::lanes) {
          for (int i = 0; i < S::lanes; ++i) holds[i] = flags[column + i];
        } else {
          for (int i = 0; i < S::lanes && i < count; ++i) holds[i] = flags[(column + i) * rows->strides[0][-1]];
        }
        const auto values = [&](const float* line, int input) {
          return rows->strides[input][-1] == 1 ? S::load(line + column, count) : Batch(*line);
        };
        S::store(call.output.as() + row * columns + column,
                 xsimd::select(S::load(holds) > Batch(0.F), values(chosen, 1), values(other, 2)), count);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
