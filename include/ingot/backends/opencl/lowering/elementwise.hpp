// The launch of a node that is nothing but an elementwise chain.
#pragma once

#include <algorithm>

#include "ingot/backends/opencl/kernels/elementwise.hpp"
#include "ingot/backends/opencl/lowering/specialisation.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// The longest row along which each operand is dense or repeats, so that odd extents can still be vectorised.
inline Amount longest_row(const Chain& chain) {
  const OpenShape& output = chain.output;
  for (int axis = 0; axis < output.rank(); ++axis) {
    const Amount columns = output.size_from(axis);
    const auto is_simple = [&](const ChainStep& step) {
      const Amount own = step.shape.with_rank(output.rank()).size_from(axis);
      return own == 1 || own == columns;
    };
    if (std::ranges::all_of(chain.steps, is_simple)) return columns;
  }
  return output.last();
}

inline LaunchPlan elementwise_launches(const Chain& chain, const Limits& limits) {
  const Amount columns = longest_row(chain);
  const int lanes = lanes_dividing({columns}, chain.most_lanes());
  Specialisation kernel(plain_group_size(limits), lanes, columns, {chain.result});
  kernel.define("ROWS", chain.output.size() / columns).define("COLUMNS", columns).epilogue(chain, columns);
  return {{kernel.launch("elementwise", {elementwise_source}, chain.output.size() / lanes)}};
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
