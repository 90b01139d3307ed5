// 1-D convolution by Winograd's method: about half of the multiplies, for about twice the weights.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/epilogue/stored_rows.hpp"
#include "ingot/backends/cpu/kernels/conv/line_block.hpp"
#include "ingot/backends/cpu/kernels/conv/winograd_conv.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Each row of the image is a line. A leaky ReLU before the convolution is applied by the input transform.
struct LineWinograd {
  using Heads = LayerSet<Conv2d>;
  static constexpr bool is_special = true;

  LinePlan plan = {};
  float slope = 1;  ///< Of that leaky ReLU.
  Epilogue epilogue = {};
  FilledRows filled = {};

  /// Whether it beats the direct sum on one line, so that packed weights do not depend on the batch.
  static constexpr bool pays(const Machine& machine, ConvShape typical) {
    typical.batch = 1;
    const ImplicitGemm direct =
        DirectConv::fastest(machine, typical, GemmResult::reals, {.output_stride = typical.filters});
    const LineLayout layout = LineLayout::of(machine.fma(), typical);
    return machine.with_weights(LinePlan::schedule(machine, layout, typical).cycles(), layout.bytes()) <
           machine.with_weights(direct.cycles(), direct.gemm.weights.bytes()) * 9 / 10;
  }

  static constexpr bool has_activation(const Graph& graph, NodeId id) {
    return graph[id].epilogue.count > 0 && graph.epilogue(id)[0].on_input;
  }

  /// A matrix instruction's direct sum is faster than the transforms, and its neighbours' tensors may be bf16.
  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    const Size2d kernel = graph.as<Conv2d>(id).kernel;
    if (kernel.height > 1 || kernel.width == 1 || !machine.options.winograd || !is_f32(graph, id)) return false;
    const Instruction& last = machine.instructions[machine.instruction_count - 1];
    if (last.is_matrix() && !last.is_integer()) return false;
    const ConvShape shape = conv_shape(graph, id);
    if (!LinePlan::fits(shape) || shape.filters < machine.lanes) return false;
    // An open length is a guess, and a short one is bound by the weights. So large ones are not doubled on its word.
    const std::size_t small = std::max<std::size_t>(graph[id].info.bytes() / 4, 1 << 20);
    const bool is_risky = graph[id].varies && graph[graph.input(id, 1)].info.bytes() > small;
    return has_activation(graph, id) || (!is_risky && pays(machine, shape));
  }

  static constexpr LineWinograd of(const Machine& machine, const Graph& graph, NodeId id) {
    const ConvShape shape = conv_shape(graph, id);
    return {LinePlan::schedule(machine, LineLayout::of(machine.fma(), shape), shape),
            has_activation(graph, id) ? graph.epilogue(id)[0].operation.alpha : 1, epilogue_of(graph, id),
            FilledRows::of(graph, id)};
  }

  constexpr int units() const { return plan.lines() * plan.line_blocks() * plan.finite.weights.panels(); }
  constexpr std::int64_t cycles() const { return plan.cycles(); }
  constexpr KernelInfo info() const {
    return {"winograd-1d", plan.finite.tiling.height, plan.width(), plan.scratch_bytes(), operand_mask(epilogue)};
  }
  constexpr std::size_t packed_bytes() const { return plan.layout().bytes(); }
  constexpr unsigned packed_inputs() const { return plan.shape.weight_inputs(); }

  template <class Arch>
  void pack(const Layer& /*layer*/, Constants constants, std::byte* to) const {
    const ConvShape& shape = plan.shape;
    const LineLayout layout = plan.layout();
    std::fill_n(to, layout.prefix_bytes(), std::byte{0});
    if (shape.has_bias) std::ranges::copy(constants[2].values(), reinterpret_cast<float*>(to) + layout.depth());
    to += layout.prefix_bytes();
    const WeightLayout taps{Fma<Arch>::info, shape.filters, 1, shape.depth(), 0, layout.point.vectors};
    const Buffer untransformed(taps.panel_bytes());
    const auto transform =
        layout.points() == 6 ? &LineBlock<Arch, 6>::transform_filters : &LineBlock<Arch, 8>::transform_filters;
    for (int panel = 0; panel < taps.panels(); ++panel, to += layout.panel_bytes()) {
      pack_panels<Fma<Arch>>(taps, {constants[1].ref().data, 1, taps.run}, panel, panel + 1, untransformed.data());
      transform(layout, untransformed.as<float>(), taps.vectors_in(panel), to);
    }
  }

  static constexpr int points_of(const LineWinograd& conv) { return conv.plan.layout().points(); }

  /// Fetches one of `parts` shares of a region of the output and of each operand like it, and of `input`.
  [[gnu::noinline]] void fetch_share(const Target& target, const Region& region, const float* input, int part,
                                     int parts) const {
    const std::ptrdiff_t filters = plan.shape.filters;
    const int first = opaque(region.rows * part / parts);  // GCC drops a call that does nothing but prefetch.
    const int last = region.rows * (part + 1) / parts;
    const auto fetch = [&](const float* tensor) {
      for (int row = region.row + first; row < region.row + last; ++row) {
        for (int c = 0; c < region.columns; c += line_values) prefetch(tensor, row * filters + region.column + c);
      }
    };
    fetch(target.output);
    for (int i = 0; i < epilogue.count; ++i) {
      if (epilogue.steps[i].row_stride == filters && target.operands[i] != target.output) fetch(target.operands[i]);
    }
    // The panels share the next block's input between them.
    const std::ptrdiff_t channels = plan.shape.channels;
    const std::ptrdiff_t next = region.rows + plan.axis().span();
    const int step = plan.finite.weights.panels() * line_values;
    for (auto at = (next + first) * channels + region.column / plan.width() * line_values;
         at < (next + last) * channels; at += step) {
      prefetch(input, at - plan.axis().before * channels);
    }
  }

  template <class Arch, int Points, class P>
  static void run_units(P conv, const std::byte* packed, const KernelCall& call, int begin, int end,
                        std::byte* scratch) {
    const auto handle = part<&LineWinograd::plan>(conv);
    const Multiplier<Fma<Arch>> finite(part<&LinePlan::finite>(handle));
    const Multiplier<Fma<Arch>> infinite(part<&LinePlan::infinite>(handle));
    const LinePlan& plan = *handle;
    const LineLayout layout = plan.layout();
    const Tiling& tiling = plan.finite.tiling;
    const Target target = target_of(conv->epilogue, call);
    const std::ptrdiff_t channels = plan.shape.channels;
    const int panels = layout.point.panels();
    const int short_steps = conv->filled.block == plan.axis().output ? conv->filled.short_steps(call) : 0;
    const int outputs = short_steps > 0 ? short_steps : plan.axis().output;
    LineBlock<Arch, Points> block(plan, conv->slope, outputs, packed, scratch);
    const int group = 4 * plan.dilation();
    Prefetcher unused;
    for (int unit = begin; unit < end; ++unit) {
      const int panel = unit % panels;
      const int line = unit / panels / plan.line_blocks();
      const int first = unit / panels % plan.line_blocks() * 4 * plan.block_patches();
      Region region{line * plan.axis().output + first, panel * plan.width(),
                    std::min(4 * plan.block_patches(), plan.axis().output - first),
                    std::min(plan.width(), plan.shape.filters - panel * plan.width())};
      if (short_steps > 0) [[unlikely]] {
        const int rows = std::clamp(outputs - first, 0, region.rows);
        clear_rows(conv->epilogue, target, region.row + rows, region.row + region.rows, region.column, region.columns);
        if (rows == 0) continue;
        region.rows = rows;
      }
      // The last block may be short. The tiles after the one that holds its last patch are left out.
      const int patches = region.rows / group * plan.dilation() + std::min(region.rows % group, plan.dilation());
      int tiles = tiling.tiles;
      while (tiling.first_row(tiles - 1) >= patches) --tiles;
      const float* input = call.inputs[0].as() + channels * line * plan.axis().input;
      if (panel == 0 || unit == begin) block.load(input, first, tiling.first_row(tiles));
      const std::byte* weights = packed + layout.prefix_bytes() + panel * layout.panel_bytes();
      for (int point = 0; point < layout.used_points(); ++point) {
        if (plan.streams_lines()) {
          conv->fetch_share(target, region, input + std::min(first, plan.axis().input) * channels, point,
                            layout.used_points());
        }
        const bool is_finite = point + 1 < Points;
        (is_finite ? finite : infinite)(
            {.a = block.inputs(point) + (is_finite ? 0 : plan.halo() * plan.finite.line.stride),
             .panel = weights + point * layout.point.panel_bytes(),
             .panel_index = panel,
             .first_column = -region.column},
            {block.products(point)}, 0, tiles, unused);
      }
      store_with_epilogue<Arch>(part<&LineWinograd::epilogue>(conv), target, region,
                                block.outputs(panel, weights, patches), plan.width());
    }
  }

  template <class Arch, class P>
  static void run(P conv, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch) {
    select_kernel<points_of, std::array{6, 8}>(conv, []<int Points>() { return &run_units<Arch, Points, P>; })(
        conv, packed, call, begin, end, scratch);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
