// Which rows of a product's output a short block of a stream needs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/epilogue/epilogue.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Where each row is a step, the optimizer gives a product the filled steps as its last input.
struct FilledRows {
  int input = 0;  ///< 0 if all rows are always needed.
  int block = 0;

  static constexpr FilledRows of(const Graph& graph, NodeId id) {
    if (graph.inputs.empty()) return {};
    const Port& port = graph.inputs[graph.inputs.size() - 1];
    const int last = graph[id].inputs.count - 1;
    if (port.role != PortRole::filled_steps || graph.input(id, last) != port.node) return {};
    return {last, port.block_steps};
  }

  /// The filled steps of a short block, and else 0.
  [[gnu::always_inline]] int short_steps(const KernelCall& call) const {
    const int steps = input > 0 ? filled_steps(call.inputs[input].data, block) : block;
    return steps < block ? steps : 0;
  }

  /// Whether any of the rows from `begin` up to `end` is one of the first `steps` of its block.
  bool has_any(int steps, int begin, int end) const {
    return begin % block < steps || begin % block + (end - begin) > block;
  }
};

/// Rows that are left out become zeros, so that later layers meet nothing that the arena held before.
[[gnu::noinline]] inline void clear_rows(const Epilogue& epilogue, const Target& target, int begin, int end, int column,
                                         int columns) {
  const std::size_t size = size_of(epilogue.output_type);
  auto* const first = reinterpret_cast<std::byte*>(target.output) + column * size;
  for (int row = begin; row < end; ++row) std::memset(first + size * row * epilogue.output_stride, 0, size * columns);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
