// A chain of elementwise operations in one pass, with any broadcasting.
#pragma once

#include <array>

#include "ingot/backends/cpu/epilogue/accumulators.hpp"
#include "ingot/backends/cpu/gemm/tiling.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The first input is loaded, and the head and all that follows are its epilogue. The last two of the merged axes are
/// the epilogue's rows and columns. A unit of work is a box of them.
struct ElementwiseChain {
  using Heads = LayerSet<Elementwise>;

  static constexpr int max_tensors = max_fused_steps + 2;
  INGOT_HIDDEN static constexpr int unit_elements = 4096;
  INGOT_HIDDEN static constexpr std::array<Tile, 2> all_forms{{{1, 8}, {8, 1}}};

  Shape extents = {};
  Shape strides[max_tensors] = {};  ///< By input.
  int lanes = 1;
  Tile tile = {};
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
    append({head, is_binary(head.op) ? 1 : -1});
    for (const EpilogueStep& step : graph.epilogue(id)) append(step);

    const int wide = all_forms[0].vectors * machine.lanes;
    chain.tile = all_forms[chain.rows() < 8 || chain.columns() % wide == 0 || chain.columns() > 4 * wide ? 0 : 1];
    return chain;
  }

  static constexpr Tile tile_of(const ElementwiseChain& chain) { return chain.tile; }

  constexpr int rows() const { return extents[-2]; }
  constexpr int columns() const { return extents[-1]; }
  constexpr int unit_rows() const { return round_up(divide_up(unit_elements, columns()), tile.rows); }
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
    return {"elementwise", tile.rows, tile.vectors * lanes, 0, 1U | operand_mask(epilogue)};
  }

  template <class Arch, Tile T, class P>
  [[gnu::noinline, gnu::flatten]] static void run_box(P chain, const float* first, const Target& target,
                                                      const Region& box) {
    using S = Simd<Arch>;
    const int row_stride = chain->strides[0][-2];
    const bool spans_columns = chain->strides[0][-1] != 0;
    for (int row = box.row; row < box.row + box.rows; row += T.rows) {
      for (int column = box.column; column < box.column + box.columns; column += T.vectors * S::lanes) {
        const Region region{row, column, part_inside(chain->rows(), row, T.rows),
                            part_inside(chain->columns(), column, T.vectors * S::lanes)};
        Accumulators<Arch, T.rows, T.vectors> values;
        INGOT_UNROLL for (int r = 0; r < T.rows; ++r) {
          const float* line = first + (r < region.rows ? row + r : row) * row_stride;
          INGOT_UNROLL for (int v = 0; v < T.vectors; ++v) {
            values.at[r][v] = spans_columns ? S::load(line + column + v * S::lanes, region.columns - v * S::lanes)
                                            : typename S::Batch(*line);
          }
        }
        values.store_tile(part<&ElementwiseChain::epilogue>(chain), target, region);
      }
    }
  }

  template <class Arch, class P>
  static void run(P chain, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* /*scratch*/) {
    const auto box = select_kernel<tile_of, all_forms>(chain, []<Tile T>() { return &run_box<Arch, T, P>; });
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
      box(chain, call.inputs[0].as() + offset_at(plane, planes, chain->strides[0]), target,
          {row, column, std::min(chain->unit_rows(), chain->rows() - row),
           std::min(unit_elements, chain->columns() - column)});
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
