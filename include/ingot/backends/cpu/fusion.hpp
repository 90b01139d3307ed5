// Finds the nodes that one float kernel computes together.
#pragma once

#include "ingot/backends/cpu/selection.hpp"
#include "ingot/graph/fusion.hpp"

namespace ingot::detail::cpu {

constexpr List<Substitution> substitute(Machine /*machine*/, CpuOptions /*options*/, const Subgraph& subgraph) {
  return fuse_epilogues(subgraph, {max_fused_steps, &applies_epilogue, &reads_operand});
}

}  // namespace ingot::detail::cpu
