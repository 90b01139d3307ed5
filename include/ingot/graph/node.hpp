// One node of a graph: a layer, its fused epilogue, and ranges in the graph's pools.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

#include "ingot/graph/stream_stage.hpp"
#include "ingot/layers/layer.hpp"
#include "ingot/tensor/list.hpp"

namespace ingot::inline INGOT_ABI {

/// The index of a node, which also stands for its one output tensor.
using NodeId = int;

/// What an `EpilogueStep` works on. All but the first take and give bytes.
enum class StepKind : unsigned char { real, quantised, requantise, lookup };

/// One elementwise operation applied to a node's result before it is stored.
struct EpilogueStep {
  Elementwise operation = {};
  int operand = -1;       ///< For a binary operation, which of the node's inputs is the other operand.
  bool reversed = false;  ///< The result so far is the second operand, not the first.
  bool on_input = false;  ///< It applies to the head's first input as that is read. Only a first step can.
  StepKind kind = StepKind::real;
  int parameters = -1;       ///< In 8 bits, which input is the table, or the first of the scales and zero points.
  float lower = -unbounded;  ///< These are as in `Quantised`.
  float upper = unbounded;
  Rounding rounding = Rounding::exact;
  detail::StreamStage stage = {};  ///< Only under a `StreamChain`.

  constexpr const char* name() const {
    return kind == StepKind::lookup       ? Gather{}.kind()
           : kind == StepKind::requantise ? Requantise{}.kind()
                                          : operation.kind();
  }
  /// The layer that a step with scales stands for.
  constexpr Quantised quantised() const {
    if (kind == StepKind::requantise) return {Requantise{}, lower, upper, rounding};
    return {operation, lower, upper, rounding};
  }
  constexpr bool operator==(const EpilogueStep&) const = default;
};

/// A head layer followed by an epilogue, which is empty until a back end fuses.
struct Node {
  Layer layer = {};
  TensorInfo info = {};
  Range inputs = {};  ///< The head's inputs, then the epilogue's operands.
  Range epilogue = {};
  Range name = {};
  bool constant = false;          ///< It depends on no input, and so is evaluated at construction.
  bool varies = false;            ///< In a plan: an extent of it, or of one of its inputs, is set at run time.
  unsigned char open_axes = 0;    ///< In a plan, bit `i`: the extent of its axis `i` is.
  Extent guard = 1;               ///< It runs only where this is not 0, as in a branch or in a loop's body.
  int backend = -1;               ///< Its back end's place in the order of preference. Inputs and constants have none.
  const char* refusal = nullptr;  ///< Why the first back end did not take it.
};
static_assert(std::is_trivially_copyable_v<Node>, "the compiler copies nodes by the thousand");

}  // namespace ingot::inline INGOT_ABI
