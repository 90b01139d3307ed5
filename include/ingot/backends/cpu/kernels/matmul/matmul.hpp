// Dense layers and batched matrix products, on reals or on integers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "ingot/backends/cpu/gemm/blocking.hpp"
#include "ingot/backends/cpu/gemm/packed_operand.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one tile.
struct BatchedGemm {
  using Heads = LayerSet<Dense, MatMul, Quantised>;

  /// How the tiles get at B.
  enum class Source {
    packed,    ///< It is constant, and was packed at construction.
    in_place,  ///< It is small or read once, and its rows are whole vectors.
    scratch,   ///< Each run packs it, `group_panels` panels at a time.
  };

  ImplicitGemm product = {};
  Shape batches = {};
  Shape a_strides = {};  ///< In matrices.
  Shape b_strides = {};
  int b_matrices = 1;
  bool transpose_b = false;
  Source source = Source::packed;
  int group_panels = 1;
  int zero_point_input = 0;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    if (!graph.is<Quantised>(id)) return is_float(graph, id);
    const auto layer = graph.as<Quantised>(id);
    if (!layer.is<Dense>() && !layer.is<MatMul>()) return false;
    return has_constant_weights(graph, id, layer.has_bias()) || is_8_bit<MatMul>(graph, id);
  }
  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    return is_8_bit<Dense>(graph, id) ? "the weights and bias must be constant" : nullptr;
  }

  constexpr BatchedGemm resized(const Machine& machine, const Graph& graph, NodeId id) const {
    return of(machine, graph, id, &layout());
  }

  /// `kept` is null, or the layout for other extents. Its instruction stays, and for a constant B all of it.
  static constexpr BatchedGemm of(const Machine& machine, const Graph& graph, NodeId id,
                                  const WeightLayout* kept = nullptr) {
    const bool is_dense = graph.is<Dense>(id) || is_quantised<Dense>(graph, id);
    const MatMul matmul = is_dense ? MatMul{.transpose_b = true} : layer_of<MatMul>(graph, id);
    const bool has_bias = is_dense && layer_of<Dense>(graph, id).bias;
    const Shape output = graph.shape(id).with_rank(max_rank);
    const Shape a = graph.input_shape(id, 0).with_rank(max_rank);
    const Shape b = graph.input_shape(id, 1).with_rank(max_rank);

    BatchedGemm batched{.batches = output.first(max_rank - 2),
                        .b_matrices = static_cast<int>(b.size(0, max_rank - 2)),
                        .transpose_b = matmul.transpose_b,
                        .zero_point_input = zero_point_input_of(graph, id)};
    Shape strides[] = {broadcast_strides(a.first(max_rank - 2), batched.batches),
                       broadcast_strides(b.first(max_rank - 2), batched.batches)};
    merge_axes(batched.batches, strides, 1);
    int rows = output[-2];
    if (strides[1][-1] == 0 && !matmul.transpose_a) {  // Matrices of A that share their B are one taller matrix.
      const int joined = std::exchange(batched.batches[-1], 1);
      rows *= joined;
      for (int axis = 0; axis < batched.batches.rank; ++axis) strides[0][axis] /= joined;
    }
    batched.a_strides = strides[0];
    batched.b_strides = strides[1];

    const ConvShape shape = matrix_shape(rows, matmul.depth(a), output[-1], has_bias);
    const GemmResult result = result_of(graph, id);
    const bool constant = has_constant_weights(graph, id, has_bias);
    // Only f32 reads a transposed A, or a B that few rows use, in place. Converting those would cost more than it
    // saves.
    const bool is_plain = result == GemmResult::reals && (matmul.transpose_a || (!constant && rows < 16));
    const int typical_rows = constant ? many_rows : rows;
    const WeightLayout layout =
        kept != nullptr && constant ? *kept
        : kept != nullptr || is_plain
            ? ImplicitGemm::layout_for(kept != nullptr ? kept->instruction : machine.fma(), shape, typical_rows)
            : ImplicitGemm::fastest_layout(machine, shape, result, constant, typical_rows);
    batched.product =
        ImplicitGemm::schedule(machine, layout, shape, result, epilogue_of(graph, id), constant ? layout.bytes() : 0);
    batched.product.filled = FilledRows::of(graph, id);
    if (matmul.transpose_a) batched.product.transpose_a();
    batched.group_panels = layout.panels();
    if (!constant) batched.plan_computed_b(machine);
    if (constant && kept == nullptr) batched.product.narrow_weights_if_asked(machine);
    return batched;
  }

  constexpr void plan_computed_b(const Machine& machine) {
    Gemm& gemm = product.gemm;
    const WeightLayout& layout = gemm.weights;
    const bool is_ready = layout.instruction.b == ElementType::f32 && !transpose_b && !product.shape.has_bias &&
                          layout.columns % layout.instruction.n == 0;
    if (is_ready && (gemm.tiling.tiles == 1 || layout.bytes() <= machine.options.caches.first)) {
      source = Source::in_place;
      gemm.b_stride = layout.columns;
      gemm.panel_step = layout.step_bytes();
      return;
    }
    source = Source::scratch;
    const auto most = static_cast<int>(
        std::clamp<std::int64_t>(machine.block_bytes() / 2 / layout.panel_bytes(), 1, layout.panels()));
    group_panels = divide_up(layout.panels(), divide_up(layout.panels(), most));
  }

  static constexpr bool accepts(const Instruction& /*instruction*/) { return true; }
  constexpr const Instruction& instruction() const { return product.gemm.instruction(); }
  constexpr Narrowing narrowing() const { return product.narrowing(); }
  constexpr bool is_bound_by_weights() const { return product.is_bound_by_weights(); }

  constexpr const WeightLayout& layout() const { return product.gemm.weights; }
  constexpr int units() const { return static_cast<int>(batches.size()) * product.units(); }
  constexpr std::int64_t cycles() const { return product.cycles() * batches.size(); }
  constexpr KernelInfo info() const {
    KernelInfo own = product.info("matmul");
    if (source == Source::scratch) own.scratch_bytes += layout().panel_bytes() * group_panels;
    return own;
  }
  constexpr std::size_t packed_bytes() const {
    return product.prefix_bytes() + (source == Source::packed ? layout().bytes() * b_matrices : 0);
  }
  constexpr unsigned packed_inputs() const {
    return source == Source::packed ? packed_inputs_of(product.shape.has_bias, zero_point_input) : 0;
  }

  Matrix matrix(const TensorRef& b, std::ptrdiff_t index, const void* bias) const {
    const std::ptrdiff_t depth = product.shape.channels;
    const std::ptrdiff_t columns = product.shape.filters;
    return {b.as<std::byte>() + size_of(b.info.type) * index * depth * columns, transpose_b ? 1 : columns,
            transpose_b ? depth : 1, bias};
  }

  template <InstructionTrait I>
  void pack(const Layer& layer, Constants constants, std::byte* to) const {
    const OperandPacker<I> packer(product.gemm, layer, constants);
    packer.pack_prefix(layout().columns, to);
    std::byte* const panels = to + product.prefix_bytes();
    for (int i = 0; source == Source::packed && i < b_matrices; ++i) {
      packer.pack(matrix(constants[1].ref(), i, product.shape.has_bias ? constants[2].ref().data : nullptr), 0,
                  layout().panels(), panels + i * layout().bytes());
    }
    if constexpr (I::info.pairs) balance::weights<I>(layout(), b_matrices, to, panels);
  }

  /// On integers, a B that is not constant is always a matmul's.
  template <InstructionTrait I>
  [[gnu::noinline]] void pack_computed(Inputs inputs, const Matrix& b, const PanelRange& range, std::byte* to) const {
    const Layer layer = Quantised{MatMul{}};
    OperandPacker<I>(product.gemm, layer, inputs).pack(b, range.first, range.first + range.count, to);
  }

  template <InstructionTrait I, class P>
  static void run(P batched, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch) {
    const auto kernels = TileKernels<I>::of(part<&ImplicitGemm::gemm>(part<&BatchedGemm::product>(batched)));
    Packer pack = nullptr;
    if constexpr (may_pack<P>()) pack = &BatchedGemm::pack_computed<I>;
    run_units(blocking_handle(batched), kernels, pack, packed, call, begin, end, scratch);
  }

  using Packer = void (BatchedGemm::*)(Inputs, const Matrix&, const PanelRange&, std::byte*) const;

  template <class P>
  static constexpr bool may_pack() {
    if constexpr (P::is_fixed) return P::value.source == Source::scratch;
    return true;
  }

  template <InstructionTrait I, class P>
  static void run_units(P batched, const TileKernels<I>& kernels, Packer pack, const std::byte* packed,
                        const KernelCall& call, int begin, int end, std::byte* scratch) {
    const auto& [product, batches, a_strides, b_strides, b_matrices, transpose_b, source, group_panels,
                 zero_point_input] = *batched;
    const WeightLayout& layout = product.gemm.weights;
    BlockedGemm gemm(part<&BatchedGemm::product>(batched), kernels, call, zero_point_input, packed, scratch);
    const int rows = product.gemm.tiling.rows;
    const int tiles = product.gemm.tiling.tiles;
    const int units = product.units();
    const int group_units = tiles * group_panels;
    std::byte* const packed_b = scratch + product.scratch_bytes();
    std::ptrdiff_t last_packed = -1;  // The first panel in scratch, counted through all matrices.
    for (int unit = begin; unit < end;) {
      const int batch = unit / units;
      const int within = unit % units % group_units;
      PanelRange range{packed_b, unit % units / group_units * group_panels};
      range.count = std::min(group_panels, layout.panels() - range.first);
      const std::ptrdiff_t b_index = offset_at(batch, batches, b_strides);
      if (source == Source::packed) {
        range.panels = packed + product.prefix_bytes() + b_index * layout.bytes();
      } else {
        const Matrix b =
            batched->matrix(call.inputs[1], b_index, product.shape.has_bias ? call.inputs[2].data : nullptr);
        if (source == Source::in_place) {
          range.panels = static_cast<const std::byte*>(b.values);
        } else if (const std::ptrdiff_t first = b_index * layout.panels() + range.first; first != last_packed) {
          (*batched.*pack)(call.inputs, b, range, packed_b);
          last_packed = first;
        }
      }
      const int count = std::min(end - unit, tiles * range.count - within);
      gemm.run(offset_at(batch, batches, a_strides) * product.shape.image_size(), batch * rows, range, within,
               within + count);
      unit += count;
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
