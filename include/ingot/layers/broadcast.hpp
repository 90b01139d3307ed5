// Repetition along axes of extent 1.
#pragma once

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Input: any type. The output's shape is the input's broadcast against `shape`.
struct Broadcast {
  Shape shape = {};

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "broadcast"; }
  constexpr int arity() const { return 1; }
  constexpr Inferred infer(InputInfos inputs) const {
    if (!can_broadcast(inputs[0].shape, shape)) return detail::no_broadcast;
    return TensorInfo{inputs[0].type, broadcast(inputs[0].shape, shape)};
  }
  constexpr bool operator==(const Broadcast&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
