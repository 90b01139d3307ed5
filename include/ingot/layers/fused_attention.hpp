// Scaled dot-product attention over operands that are read in place, as one node. Only a back end's fusion makes it.
#pragma once

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Where the rows of [batch, heads, tokens, size] lie in a tensor. The values of one row are neighbours.
struct HeadLayout {
  int offset = 0;
  int batch_stride = 0;
  int head_stride = 0;
  int token_stride = 0;

  constexpr int start(int batch, int head) const { return offset + batch * batch_stride + head * head_stride; }
  constexpr bool operator==(const HeadLayout&) const = default;
};

/// `softmax(Q Kᵀ × multipliers / divisors + mask) V`.
///
/// Inputs: the tensors that hold Q, K and V, then `multipliers` and `divisors` tensors of one value each, then any
/// mask, which broadcasts to [batch, heads, queries, keys].
struct FusedAttention {
  int batch = 1;
  int heads = 1;
  int queries = 1;
  int keys = 1;
  int key_size = 1;
  int value_size = 1;
  HeadLayout layouts[3] = {};  ///< Of Q, K and V.
  unsigned char multipliers = 0;
  unsigned char divisors = 0;
  bool masked = false;
  /// The order of the output's first three axes, which for `{0, 1, 2}` is [batch, heads, queries, value_size].
  unsigned char order[3] = {0, 1, 2};

  static constexpr bool is_fused = true;
  constexpr const char* kind() const { return "attention"; }
  constexpr int arity() const { return 3 + multipliers + divisors + (masked ? 1 : 0); }

  constexpr Shape output_shape() const {
    const int extents[] = {batch, heads, queries};
    return {extents[order[0]], extents[order[1]], extents[order[2]], value_size};
  }
  constexpr HeadLayout output_layout() const {
    const Shape dense = strides_of(output_shape());
    int strides[3] = {};
    for (int axis = 0; axis < 3; ++axis) strides[order[axis]] = dense[axis];
    return {0, strides[0], strides[1], strides[2]};
  }

  constexpr Inferred infer(InputInfos /*inputs*/) const { return output_shape(); }
  constexpr std::int64_t flops(InputInfos /*inputs*/, const Shape& /*output*/) const {
    return std::int64_t{2} * batch * heads * queries * keys * (key_size + value_size);
  }
  constexpr bool operator==(const FusedAttention&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
