// The plan and the weights of a separable block, which goes depth first so that its wide tensors stay in cache.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backend/substitution.hpp"
#include "ingot/backends/cpu/gemm/balance_weights.hpp"
#include "ingot/backends/cpu/gemm/gemm.hpp"
#include "ingot/backends/cpu/gemm/packing.hpp"
#include "ingot/backends/cpu/kernels/depthwise/separable_block.hpp"
#include "ingot/backends/cpu/kernels/depthwise/sliding.hpp"
#include "ingot/backends/cpu/runtime/footprints.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The expansion writes each panel of its filters, a *slice*, into a ring of rows of its own. The depthwise window
/// slides over that into a pair of rows with all channels, which the projection reads. A unit of work is such a pair.
///
/// A small image with no projection is expanded whole, one slice at a time, and a unit of work is a slice. Threads then
/// share the weights out, and expand no row twice.
///
/// The window's sums are in f32 whatever the instruction. For one that takes 16 bits the expansion's rows are first
/// rounded into scratch, and the window writes those.
struct SeparableRows {
  using Heads = LayerSet<PrivateLayer>;

  SeparableBlock layer = {};
  int batch = 1;
  int input_channels = 1;
  bool by_slices = false;
  Gemm expansion = {};
  Sliding sliding = {};
  Epilogue after_depthwise = {};  ///< What follows the bounds, in a second pass.
  Gemm projection = {};

  /// Up to 20×20 pixels, a slice of 64 channels takes 100 KiB, and stays in the second-level cache.
  static constexpr bool is_small(const Shape& image) { return image[1] * image[2] <= 400; }

  static constexpr Epilogue epilogue_with(const Elementwise& activation, int output_stride) {
    if (activation == no_activation) return {.output_stride = output_stride};
    return {.output_stride = output_stride, .count = 1, .steps = {Step{activation}}};
  }

  /// `stride` is that of the f32 rows.
  static constexpr Gemm pointwise(const Instruction& instruction, int pixels, int stride, int depth, int filters,
                                  bool has_bias, const Epilogue& epilogue) {
    const int header_bytes = instruction.pairs ? balance::header_bytes : has_bias ? int{sizeof(float)} : 0;
    const WeightLayout layout = with_best_width({instruction, filters, 1, depth, header_bytes});
    Gemm gemm = Gemm::of(layout, pixels,
                         instruction.pairs ? balance::row_stride(layout) : round_up(stride, instruction.k), epilogue);
    gemm.prefetch = Prefetch::callers_choice;
    return gemm;
  }

  /// Defined in separable_pattern.hpp.
  static constexpr void fuse(const Machine& machine, const Subgraph& subgraph, List<Substitution>& fused);

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return graph.as<PrivateLayer>(id).is<SeparableBlock>();
  }

  /// One that was planned by rows stays so. A whole slice of a small image would need more scratch than its rings have.
  constexpr SeparableRows resized(const Machine& machine, const Graph& graph, NodeId id) const {
    return on(machine, instruction(), layer, graph.input_shape(id, 0), epilogue_of(graph, id), by_slices);
  }

  static constexpr SeparableRows of(const Machine& machine, const Graph& graph, NodeId id) {
    const auto layer = graph.as<PrivateLayer>(id).as<SeparableBlock>();
    return plan(machine, layer, graph.input_shape(id, 0), epilogue_of(graph, id), !graph[id].varies);
  }

  /// `epilogue` is the node's. Pairs pay only for an image that stays small, whose balanced rows many slices read.
  static constexpr SeparableRows plan(const Machine& machine, const SeparableBlock& layer, const Shape& image,
                                      const Epilogue& epilogue, bool may_pair = false) {
    const bool suits_pairs =
        may_pair && layer.filters == 0 && is_small(image) && balance::suits(image[3]) && image[1] * image[2] > 40;
    const auto cycles = [&](const Instruction& tried) -> std::int64_t {
      if (tried.pairs && !suits_pairs) return -1;
      const SeparableRows block = on(machine, tried, layer, image, {});
      return accepts(tried) && block.is_valid() ? block.cycles() / block.batch : -1;
    };
    return on(machine, machine.fastest(false, cycles), layer, image, epilogue);
  }

  static constexpr SeparableRows on(const Machine& machine, const Instruction& instruction, const SeparableBlock& layer,
                                    const Shape& image, const Epilogue& epilogue, bool may_slice = true) {
    SeparableRows block{layer, image[0], image[3], may_slice && layer.filters == 0 && is_small(image)};
    // A GEMM that the block lacks is never run, but has its kernels chosen.
    block.expansion = block.projection = Gemm::of({instruction}, 1, 0, {});
    const Window window = layer.window(image);
    int channels = layer.channels(image);
    if (layer.expanded > 0) {
      const int padded = round_up(channels, machine.lanes);
      if (layer.filters > 0) channels = padded;
      Gemm& expansion = block.expansion;
      expansion = pointwise(instruction, (block.by_slices ? image[1] : 1) * image[2], image[3], image[3], padded,
                            layer.expansion_bias, {});
      expansion.epilogue = epilogue_with(layer.after_expansion, expansion.weights.panel_columns());
      if (block.by_slices) expansion.prefetch = Prefetch::next_panel;
    }
    block.after_depthwise = epilogue;
    if (layer.filters > 0) {
      const int stride = round_up(channels, machine.lanes);
      block.after_depthwise = epilogue_with(layer.before_projection, stride);
      block.projection = pointwise(instruction, window.columns.output, stride, layer.channels(image), layer.filters,
                                   layer.projection_bias, epilogue);
      const std::int64_t output_bytes = sizeof(float) * window.rows.output * window.columns.output * layer.filters;
      block.projection.streams_output = machine.exceeds_cache(2 * output_bytes);
      block.projection.prefetch_output_by(window.columns.output);
    }
    const Bounds bounds = take_bounds(block.after_depthwise);
    block.sliding = Sliding::of(machine, window, channels, bounds);
    return block;
  }

  /// The last vector of the depthwise convolution may overlap the one before it, but not another slice.
  constexpr bool is_valid() const {
    const int rest = sliding.channels - (slices() - 1) * slice_width();
    return layer.expanded == 0 || slices() == 1 || rest >= sliding.lanes;
  }

  constexpr int slices() const { return expansion.weights.panels(); }
  constexpr int slice_width() const { return expansion.weights.panel_columns(); }
  constexpr int ring_rows() const {
    return by_slices ? sliding.window.rows.input : sliding.form.taps + sliding.form.stride;
  }
  constexpr int line_size() const { return sliding.window.columns.input * slice_width(); }
  constexpr std::ptrdiff_t rings_size() const {
    return layer.expanded == 0 ? 0 : std::ptrdiff_t{by_slices ? 1 : slices()} * ring_rows() * line_size();
  }
  constexpr std::ptrdiff_t pair_size() const {
    const std::ptrdiff_t rows = projection.tiling.rows + projection.tiling.block_rows(instruction());
    return layer.filters > 0 ? rows * after_depthwise.output_stride : 0;
  }
  /// Whether the window writes the projection's rows in 16 bits. It cannot where another pass has to follow it.
  static constexpr bool slides_into_16_bits(const SeparableRows& block) {
    return block.instruction().a != ElementType::f32 && block.layer.filters > 0 && block.after_depthwise.count == 0;
  }
  /// The values of one GEMM's A, rounded, and how many of those the expansion has at once.
  static constexpr std::ptrdiff_t rounded_size(const Gemm& gemm) {
    if (gemm.instruction().a == ElementType::f32) return 0;
    return round_up(std::ptrdiff_t{gemm.tiling.block_rows(gemm.instruction())} * gemm.line.stride, 32);
  }
  constexpr int rounded_lines() const { return by_slices ? 1 : ring_rows(); }
  constexpr std::size_t balanced_bytes() const {
    return instruction().pairs ? sizeof(float) * expansion.tiling.rows * expansion.line.stride + 2 * line_bytes : 0;
  }
  constexpr std::size_t prefix_bytes() const {
    return instruction().pairs ? balance::prefix_bytes(expansion.weights) : 0;
  }
  constexpr std::size_t expansion_bytes() const {
    return layer.expanded > 0 ? prefix_bytes() + expansion.weights.bytes() : 0;
  }
  constexpr std::size_t projection_offset() const { return expansion_bytes() + sizeof(float) * sliding.packed_size(); }

  static constexpr bool accepts(const Instruction& instruction) {
    return !instruction.is_integer() && !instruction.widens();
  }
  constexpr const Instruction& instruction() const { return expansion.instruction(); }

  constexpr int units() const { return batch * (by_slices ? slices() : sliding.pairs()); }
  constexpr std::int64_t cycles() const {
    // Rounding a row takes a cycle for each vector, and two more to start.
    const auto with_rounding = [](const Gemm& gemm) {
      if (gemm.instruction().pairs) return gemm.cycles() + balance::cycles_for_rows(gemm.weights, gemm.tiling.rows);
      return gemm.cycles() + (rounded_size(gemm) > 0 ? rounded_size(gemm) / 16 + 2 * gemm.tiling.rows : 0);
    };
    std::int64_t total = sliding.cycles();
    if (layer.expanded > 0) total += with_rounding(expansion) * (by_slices ? 1 : sliding.window.rows.input);
    if (layer.filters > 0) {
      total +=
          (slides_into_16_bits(*this) ? projection.cycles() : with_rounding(projection)) * sliding.window.rows.output;
    }
    return batch * total;
  }
  Footprint footprint(const KernelCall& call, int begin, int end) const {
    return by_slices ? Footprint{} : footprint_of_pairs(call, sliding.window.rows, begin, end - 1);
  }
  constexpr std::size_t packed_bytes() const {
    return projection_offset() + (layer.filters > 0 ? projection.weights.bytes() : 0);
  }
  constexpr unsigned packed_inputs() const { return (1U << layer.arity()) - 2; }
  constexpr KernelInfo info() const {
    const Gemm& shown = layer.expanded > 0 ? expansion : projection;
    const std::size_t rounded = std::max(rounded_lines() * rounded_size(expansion), rounded_size(projection));
    return {layer.expanded == 0  ? "depthwise-project"
            : layer.filters == 0 ? "expand-depthwise"
                                 : "expand-depthwise-project",
            shown.tiling.height, shown.weights.panel_columns(),
            sizeof(float) * (rings_size() + pair_size()) + sizeof(Bf16) * rounded + balanced_bytes(),
            operand_mask(projection.epilogue)};
  }

  template <InstructionTrait I>
  void pack(const Layer& /*layer*/, Constants constants, std::byte* to) const {
    const auto matrix = [&](int input, int depth, bool has_bias) {
      return Matrix{constants[input].ref().data, 1, depth, has_bias ? constants[input + 1].ref().data : nullptr};
    };
    if (layer.expanded > 0) {
      WeightLayout unpadded = expansion.weights;
      unpadded.columns = layer.expanded;
      pack_panels<I>(unpadded, matrix(1, input_channels, layer.expansion_bias), to + prefix_bytes());
      if constexpr (I::info.pairs) balance::weights<I>(unpadded, 1, to, to + prefix_bytes());
    }
    const int taps = layer.depthwise_input();
    sliding.pack(constants[taps].ref().as(), layer.depthwise_bias ? constants[taps + 1].ref().as() : nullptr,
                 layer.expanded > 0 ? layer.expanded : input_channels,
                 reinterpret_cast<float*>(to + expansion_bytes()));
    if (layer.filters == 0) return;
    pack_panels<I>(projection.weights, matrix(layer.projection_input(), projection.weights.run, layer.projection_bias),
                   to + projection_offset());
  }

  template <InstructionTrait I, class P>
  static void run(P block, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch);
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
