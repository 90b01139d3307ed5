// An epilogue as the kernels see it, over an output taken as rows of its last axis.
#pragma once

#include <array>
#include <limits>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/runtime/axes.hpp"
#include "ingot/graph/graph.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The most steps that follow a head.
INGOT_HIDDEN inline constexpr int max_fused_steps = 4;

struct Step {
  Elementwise operation = {};
  bool reversed = false;
  int input = 0;                        ///< Which of the node's inputs a binary operation reads.
  int row_stride = 0;                   ///< The distance between that operand's values for two neighbouring rows.
  int column_stride = 0;                ///< 1, or 0 if it has one value for a whole row.
  int columns = 0;                      ///< If it is narrower than the output, its width. It stands for zeros beyond.
  ElementType type = ElementType::f32;  ///< Of that operand, which may be bf16.
};

struct Epilogue {
  int output_stride = 0;
  int count = 0;
  std::array<Step, max_fused_steps + 1> steps = {};  // An elementwise head is a step too.
  ElementType output_type = ElementType::f32;
};

/// Such a step is never marked as reversed, so that `a + b` and `b + a` share their code.
constexpr bool commutes(Op op) { return op == Op::add || op == Op::multiply; }

/// The tensors that an epilogue writes and reads. Its types say which of them are in fact bf16.
struct Target {
  float* output = nullptr;
  const float* operands[max_fused_steps + 1] = {};
};

inline Target target_of(const Epilogue& epilogue, const KernelCall& call) {
  Target target{call.output.as()};
  for (int i = 0; i < epilogue.count; ++i) target.operands[i] = call.inputs[epilogue.steps[i].input].as();
  return target;
}

/// The one stride by which an operand follows the rows of an output, or -1 if there is none.
constexpr int row_stride_of(const Shape& operand, const Shape& output) {
  if (operand == output) return output[-1];
  Shape rows = output.first(output.rank - 1);
  Shape strides[] = {broadcast_strides(operand, output).first(rows.rank)};
  merge_axes(rows, strides, 1);
  return rows.rank == 1 ? strides[0][0] : -1;
}

constexpr Epilogue epilogue_of(const Graph& graph, NodeId id) {
  const Shape& output = graph.shape(id);
  Epilogue epilogue{.output_stride = output[-1], .output_type = graph[id].info.type};
  for (const EpilogueStep& step : graph.epilogue(id)) {
    if (step.on_input) continue;
    Step& lowered = epilogue.steps[epilogue.count++];
    lowered.operation = step.operation;
    if (step.operand < 0) continue;
    const auto& [type, operand] = graph[graph.input(id, step.operand)].info;
    if (operand.rank > 0 && operand[-1] > 1 && operand[-1] < output[-1]) {  // Its padding was fused.
      lowered = {step.operation, false, step.operand, operand[-1], 1, operand[-1], type};
      continue;
    }
    const bool spans_columns = operand.rank > 0 && operand[-1] == output[-1];
    lowered = {step.operation,
               step.reversed && !commutes(step.operation.op),
               step.operand,
               row_stride_of(operand, output),
               spans_columns ? 1 : 0,
               0,
               type};
  }
  return epilogue;
}

/// The limits of a ReLU or a clamp, which are cheap enough for any kernel to apply as it stores.
struct Bounds {
  INGOT_HIDDEN static constexpr float infinity = std::numeric_limits<float>::infinity();

  float low = -infinity;
  float high = infinity;

  static constexpr bool takes(const Elementwise& step) { return step.op == Op::relu || step.op == Op::clamp; }
  static constexpr Bounds of(const Elementwise& step) {
    return step.op == Op::relu ? Bounds{.low = 0} : Bounds{step.alpha, step.beta};
  }

  /// How many comparisons they take.
  constexpr int sides() const { return high < infinity ? 2 : low > -infinity ? 1 : 0; }
};

/// Removes an epilogue's first step, and returns it.
constexpr Step take_first(Epilogue& epilogue) {
  const Step first = epilogue.steps[0];
  for (int i = 1; i < epilogue.count; ++i) epilogue.steps[i - 1] = epilogue.steps[i];
  epilogue.steps[--epilogue.count] = {};
  return first;
}

/// Removes an epilogue's first step if that only sets bounds, and returns them.
constexpr Bounds take_bounds(Epilogue& epilogue) {
  if (epilogue.count == 0 || !Bounds::takes(epilogue.steps[0].operation)) return {};
  return Bounds::of(take_first(epilogue).operation);
}

/// The inputs that are read only as each element of the output is about to be written.
constexpr unsigned operand_mask(const Epilogue& epilogue) {
  unsigned mask = 0;
  for (int i = 0; i < epilogue.count; ++i) {
    if (is_binary(epilogue.steps[i].operation.op)) mask |= 1U << epilogue.steps[i].input;
  }
  return mask;
}

/// Those of them that may be bf16.
constexpr unsigned narrow_operand_mask(const Epilogue& epilogue) {
  unsigned mask = 0;
  for (int i = 0; i < epilogue.count; ++i) {
    if (epilogue.steps[i].column_stride == 1) mask |= 1U << epilogue.steps[i].input;
  }
  return mask;
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
