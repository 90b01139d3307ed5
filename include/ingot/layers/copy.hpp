// A copy, which the planner adds where values must move.
#pragma once

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Moves a tensor to or from a device, or into an output's own buffer.
struct Copy {
  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "copy"; }
  constexpr int arity() const { return 1; }
  constexpr Inferred infer(InputInfos inputs) const { return inputs[0]; }
  constexpr bool operator==(const Copy&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
