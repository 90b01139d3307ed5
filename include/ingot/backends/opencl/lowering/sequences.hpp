// The launches of the layers that read no tensor, and are not constant as their extents are open.
#pragma once

#include "ingot/backends/opencl/kernels/indices.hpp"
#include "ingot/backends/opencl/lowering/specialisation.hpp"
#include "ingot/layers/control.hpp"
#include "ingot/layers/sources.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// With an empty list it counts.
inline LaunchPlan sequence_launches(const OpenShape& list, const Chain& chain, const Limits& limits) {
  const Amount count = chain.output.size();
  Specialisation kernel(plain_group_size(limits), 1, count, {chain.result});
  if (list.rank() > 0) kernel.define_axes("LIST", list, 0);
  kernel.define("COUNT", count).epilogue(chain, count);
  return {{kernel.launch("sequence", {sequence_source}, count)}};
}

inline LaunchPlan launches_of(const Iota& /*iota*/, const Chain& chain, const Limits& limits) {
  return sequence_launches({}, chain, limits);
}

inline LaunchPlan launches_of(const Extents& extents, const Chain& chain, const Limits& limits) {
  return sequence_launches(OpenShape(extents.values, chain.formulas), chain, limits);
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
