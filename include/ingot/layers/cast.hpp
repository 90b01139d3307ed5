// Conversion between element types.
#pragma once

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Input: any type. Reals become integers by rounding towards zero and saturating, with 0 for NaN. Integers wrap.
/// Whatever is not zero is true.
struct Cast {
  ElementType to = ElementType::f32;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "cast"; }
  constexpr int arity() const { return 1; }
  constexpr Inferred infer(InputInfos inputs) const { return TensorInfo{to, inputs[0].shape}; }
  constexpr bool operator==(const Cast&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
