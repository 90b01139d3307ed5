// A chain of elementwise operations in one pass, with any broadcasting.
#pragma once

#include <algorithm>
#include <span>

#include "ingot/backends/cpu/epilogue/stored_rows.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// One input is loaded, and the head and all that follows are its epilogue. The last two of the merged axes are
/// the epilogue's rows and columns. A unit of work is a box of them.
struct ElementwiseChain {
  using Heads = LayerSet<Elementwise>;

  static constexpr int max_tensors = max_fused_steps + 2;
  INGOT_HIDDEN static constexpr int unit_elements = 4096;

  Shape extents = {};
  Shape strides[max_tensors] = {};  ///< By input.
  int lanes = 1;
  int loaded = 0;  ///< An input that does not broadcast along the columns.
  Epilogue epilogue = {};

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) { return is_f32(graph, id); }

  static constexpr ElementwiseChain of(const Machine& machine, const Graph& graph, NodeId id) {
    ElementwiseChain chain{.extents = graph.shape(id), .lanes = machine.lanes};
    const int inputs = graph[id].inputs.count;
    for (int i = 0; i < inputs; ++i) chain.strides[i] = broadcast_strides(graph.input_shape(id, i), chain.extents);
    merge_axes(chain.extents, std::span(chain.strides, inputs), 2);

    Epilogue& epilogue = chain.epilogue;
    epilogue.output_stride = chain.columns();
    const auto append = [&](const EpilogueStep& step) {
      const int input = std::max(step.operand, 0);
      epilogue.steps[epilogue.count++] = {step.operation, step.reversed && !commutes(step.operation.op), input,
                                          chain.strides[input][-2], chain.strides[input][-1]};
    };
    const auto head = graph.as<Elementwise>(id);
    if (is_binary(head.op) && chain.strides[0][-1] == 0) chain.loaded = 1;
    append({head, is_binary(head.op) ? 1 - chain.loaded : -1, chain.loaded == 1});
    for (const EpilogueStep& step : graph.epilogue(id)) append(step);
    return chain;
  }

  constexpr int rows() const { return extents[-2]; }
  constexpr int columns() const { return extents[-1]; }
  constexpr int unit_rows() const { return divide_up(unit_elements, columns()); }
  constexpr int row_units() const { return divide_up(rows(), unit_rows()); }
  constexpr int column_units() const { return divide_up(columns(), unit_elements); }
  constexpr int units() const {
    return static_cast<int>(extents.size(0, extents.rank - 2)) * row_units() * column_units();
  }

  constexpr std::int64_t cycles() const {
    int per_vector = 2;
    for (int i = 0; i < epilogue.count; ++i) per_vector += is_transcendental(epilogue.steps[i].operation.op) ? 15 : 1;
    return extents.size() / lanes * per_vector;
  }
  constexpr KernelInfo info() const {
    return {.name = "elementwise", .overwritable = 1U << loaded | operand_mask(epilogue)};
  }

  template <class Arch, class P>
  static void run(P chain, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* /*scratch*/) {
    const Shape& strides = chain->strides[chain->loaded];
    const Shape planes = chain->extents.first(chain->extents.rank - 2);
    for (int unit = begin; unit < end; ++unit) {
      const int plane = unit / chain->column_units() / chain->row_units();
      const int row = unit / chain->column_units() % chain->row_units() * chain->unit_rows();
      const int column = unit % chain->column_units() * unit_elements;
      Target target = target_of(chain->epilogue, call);
      target.output += plane * chain->rows() * chain->columns();
      for (int i = 0; i < chain->epilogue.count; ++i) {
        target.operands[i] += offset_at(plane, planes, chain->strides[chain->epilogue.steps[i].input]);
      }
      const float* from = call.inputs[chain->loaded].as() + offset_at(plane, planes, strides);
      store_with_epilogue<Arch>(part<&ElementwiseChain::epilogue>(chain), target,
                                {row, column, std::min(chain->unit_rows(), chain->rows() - row),
                                 std::min(unit_elements, chain->columns() - column)},
                                from + row * strides[-2] + column, strides[-2]);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
