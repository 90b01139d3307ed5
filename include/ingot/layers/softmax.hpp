// Softmax along one axis.
#pragma once

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Input: any f32 or f64 tensor that has the axis.
struct Softmax {
  int axis = -1;
  bool log = false;  ///< Gives the logarithm of the softmax.

  constexpr const char* kind() const { return log ? "log_softmax" : "softmax"; }
  constexpr int arity() const { return 1; }
  constexpr Inferred infer(InputInfos inputs) const {
    if (!inputs[0].shape.has_axis(axis)) return "the axis must be one of the input's";
    return inputs[0];
  }
  constexpr bool operator==(const Softmax&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
