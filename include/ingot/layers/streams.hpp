// The layers that take a stream from one block to the next.
#pragma once

#include <cstdint>

#include "ingot/layers/descriptor.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// How many steps of a block are filled, given the input that `run(steps)` sets: an f32 that is 0 for all of them.
inline int filled_steps(const void* filled, int block) {
  const auto steps = static_cast<int>(*static_cast<const float*>(filled));
  return steps > 0 ? steps : block;
}

}  // namespace detail

/// The last `kept` steps that were filled. Inputs: a sequence of any type that ends in a block, and the filled steps.
struct LatestSteps {
  int axis = 0;
  int kept = 1;
  int block = 1;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "latest_steps"; }
  constexpr int arity() const { return 2; }
  constexpr Inferred infer(InputInfos inputs) const {
    TensorInfo result = inputs[0];
    if (!result.shape.has_axis(axis)) return "the axis must be one of the input's";
    if (inputs[1] != TensorInfo{}) return "the filled steps must be one f32";
    if (kept < 1 || block < 1 || result.shape[axis] < kept + block - 1) return "the input has too few steps";
    result.shape[axis] = kept;
    return result;
  }
  constexpr bool operator==(const LatestSteps&) const = default;
};

/// Only the optimizer makes the next three, for a back end that keeps histories in rings. See `graph/ring.hpp`.
///
/// Inputs: the steps of a stream so far, i64 [1], and the filled steps. Gives their sum.
struct CountSteps {
  Extent block = 1;

  static constexpr bool is_fused = true;
  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "count_steps"; }
  constexpr int arity() const { return 2; }
  constexpr Inferred infer(InputInfos inputs) const { return inputs[0]; }
  constexpr void visit_extents(auto&& visit) { visit(block.code); }
  constexpr bool operator==(const CountSteps&) const = default;
};

/// Writes a block into a ring of [batch, capacity, channels], and gives the block that each tap of a dilated
/// convolution reads, with `past` steps before it: [batch, kernel, past + steps, channels]. Unfilled steps are zeros.
///
/// Inputs: the rings, the steps so far, the filled steps, and the block [batch, steps, channels].
struct RingTaps {
  int offset = 0;  ///< Of its ring among all.
  int capacity = 1;
  int kernel = 1;
  int dilation = 1;
  int past = 0;

  static constexpr bool is_fused = true;
  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "ring_taps"; }
  constexpr int arity() const { return 4; }
  constexpr Inferred infer(InputInfos inputs) const {
    const Shape& block = inputs[3].shape;
    return Shape{block[0], kernel, Extent(inputs.extent(3, 1) + past), block[2]};
  }
  constexpr bool operator==(const RingTaps&) const = default;
};

/// Narrow layers of a stream as one node, whose epilogue lists them as `StreamStage`s.
///
/// Inputs: the rings, the steps so far, the filled steps, all filters and biases end to end, and then what the stages
/// read. The output holds the results that other nodes need, end to end, with zeros in the steps that were not filled.
struct StreamChain {
  Shape shape = {};
  int batch = 1;
  int block = 1;
  int span = 1;  ///< The steps that go through all stages together. It is a number of whole vectors.
  int rows = 0;  ///< Of scratch, each with room for a span.
  std::int64_t operations = 0;

  static constexpr int rings_input = 0;
  static constexpr int count_input = 1;
  static constexpr int filled_input = 2;
  static constexpr int weights_input = 3;
  static constexpr bool is_fused = true;
  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "stream_chain"; }
  constexpr int arity() const { return any_arity; }
  constexpr Inferred infer(InputInfos /*inputs*/) const { return shape; }
  constexpr std::int64_t flops(InputInfos /*inputs*/, const Shape& /*output*/) const { return operations; }
  constexpr bool operator==(const StreamChain&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
