// Convolution by Winograd's method. For 3x3 taps it has 2.25 or 4 times fewer multiplies, and 1.8 or 4 times the
// weights.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "ingot/backends/cpu/isa/fma.hpp"
#include "ingot/backends/cpu/kernels/conv/direct_conv.hpp"
#include "ingot/backends/cpu/kernels/conv/winograd_phases.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

struct WinogradConv {
  using Heads = LayerSet<Conv2d>;
  static constexpr bool is_special = true;

  WinogradPlan plan = {};
  Epilogue epilogue = {};

  /// The transforms take longer than a matrix instruction's direct sum.
  static constexpr bool accepts(const Instruction& instruction) {
    return !instruction.is_integer() && !instruction.is_matrix() && !instruction.widens() && !instruction.pairs;
  }
  /// F(4, 3) magnifies the rounding of its operands about ten times, which is too much for 16 bits.
  static constexpr int largest_side(const Instruction& instruction) {
    return instruction.a == ElementType::f32 ? 4 : 2;
  }

  struct Choice {
    WinogradLayout layout = {.side = 0};  ///< A side of 0 stands for the direct sum.
    std::int64_t cycles = 0;              ///< Without the wait for the weights.
  };

  /// The fastest method for one image, so that packed weights do not depend on the batch.
  static constexpr Choice choose(const Machine& machine, ConvShape typical) {
    typical.batch = 1;
    const ImplicitGemm direct =
        DirectConv::fastest(machine, typical, GemmResult::reals, {.output_stride = typical.filters});
    Choice best{.cycles = direct.cycles()};
    if (!machine.options.winograd || !WinogradPlan::fits(typical)) return best;
    std::int64_t least = machine.with_weights(best.cycles, direct.gemm.weights.bytes());
    for (int i = 0; i < machine.instruction_count; ++i) {
      const Instruction& instruction = machine.instructions[i];
      // In 16 bits, the pieces of a larger window would save too little to pay for their rounding.
      if (instruction.a != ElementType::f32 && WinogradPieces::of(typical, 1).count() > 1) continue;
      for (int side = 2; accepts(instruction) && side <= largest_side(instruction); side += 2) {
        const WinogradLayout layout = WinogradPlan::layout_for(instruction, typical, side);
        const std::int64_t cycles = WinogradPlan::schedule(machine, layout, typical).cycles();
        if (machine.with_weights(cycles, layout.bytes()) >= least) continue;
        best = {layout, cycles};
        least = machine.with_weights(cycles, layout.bytes());
      }
    }
    return best;
  }

  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    const auto conv = graph.as<Conv2d>(id);
    // `WinogradPlan::fits` has the whole rule. Most layers fail this part, which spares the compiler a cost model.
    if (conv.kernel.height < 3 || conv.stride != 1 || !is_float(graph, id)) return false;
    return choose(machine, conv_shape(graph, id)).layout.side > 0;
  }

  static constexpr WinogradConv of(const Machine& machine, const Graph& graph, NodeId id) {
    const ConvShape shape = conv_shape(graph, id);
    return {WinogradPlan::schedule(machine, choose(machine, shape).layout, shape), epilogue_of(graph, id)};
  }

  constexpr WinogradConv resized(const Machine& machine, const Graph& graph, NodeId id) const {
    return {WinogradPlan::schedule(machine, plan.layout(), conv_shape(graph, id)), epilogue_of(graph, id)};
  }

  constexpr const Instruction& instruction() const { return plan.gemm.instruction(); }
  constexpr int units() const { return plan.units(); }
  constexpr std::int64_t cycles() const { return plan.cycles(); }
  constexpr KernelInfo info() const {
    return {plan.side == 4 ? "winograd4" : "winograd2", plan.gemm.tiling.height, plan.width(), plan.scratch_bytes(),
            operand_mask(epilogue)};
  }
  Footprint footprint(const KernelCall& call, int begin, int end) const {
    const WindowAxis& rows = plan.shape.window.rows;
    if (rows.dilation > 1 || WinogradPhases{plan}.pay(call)) return {};
    const auto row = [&](int patch, int within) {
      return std::int64_t{patch / plan.image_patches()} * rows.output +
             std::min(patch % plan.image_patches() / plan.row_patches() * plan.side + within, rows.output - 1);
    };
    const int panels = plan.gemm.weights.panels();
    const int last = std::min(((end - 1) / panels + 1) * plan.block_patches(), plan.patches()) - 1;
    return footprint_of_rows(call, rows, row(begin / panels * plan.block_patches(), 0), row(last, plan.side - 1));
  }
  constexpr std::size_t packed_bytes() const { return plan.layout().bytes(); }
  constexpr unsigned packed_inputs() const { return plan.shape.weight_inputs(); }

  template <InstructionTrait I>
  void pack(const Layer& /*layer*/, Constants constants, std::byte* to) const {
    using Plain = Fma<typename I::Arch>;
    const ConvShape& shape = plan.shape;
    const WeightLayout& point = plan.gemm.weights;
    std::fill_n(to, plan.layout().prefix_bytes(), std::byte{0});
    if (shape.has_bias) std::ranges::copy(constants[2].values(), reinterpret_cast<float*>(to) + plan.depth());
    to += plan.layout().prefix_bytes();
    const WinogradPieces pieces = plan.pieces();
    const WeightLayout taps{Plain::info, shape.filters, 1, 9 * point.run, 0, point.vectors};
    const float* filters = constants[1].ref().as();
    Buffer cut;
    if (pieces.count() > 1) {
      cut = Buffer(sizeof(float) * shape.filters * taps.run);
      for (std::ptrdiff_t i = 0; i < shape.filters; ++i)
        pieces.cut(filters + i * shape.depth(), cut.as<float>() + i * taps.run);
      filters = cut.as<float>();
    }
    const Buffer untransformed(taps.panel_bytes());
    auto* transform = &WinogradBlocks<I, 2>::transform_filters;
    if (plan.side == 4) transform = &WinogradBlocks<I, largest_side(I::info)>::transform_filters;
    for (int panel = 0; panel < point.panels(); ++panel, to += plan.points() * point.panel_bytes()) {
      pack_panels<Plain>(taps, {filters, 1, taps.run}, panel, panel + 1, untransformed.data());
      transform(untransformed.as<float>(), point.run, point.vectors_in(panel), to, point.panel_bytes());
    }
  }

  bool shares_itself(const KernelCall& call, RangeFunction range) const {
    if (!WinogradPhases{plan}.pay(call)) return false;
    WinogradPhases{plan}.share(call, range);
    return true;
  }

  static constexpr int side_of(const WinogradConv& conv) { return conv.plan.side; }

  template <InstructionTrait I, class P>
  static void run(P conv, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch) {
    const auto plan = part<&WinogradConv::plan>(conv);
    const auto epilogue = part<&WinogradConv::epilogue>(conv);
    using Plan = std::remove_const_t<decltype(plan)>;
    using Steps = std::remove_const_t<decltype(epilogue)>;
    select_kernel<side_of, std::array{2, largest_side(I::info)}>(conv, []<int M>() {
      return &WinogradPhases::run<I, M, Plan, Steps>;
    })(plan, epilogue, packed, call, begin, end, scratch);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
