// Convolution as one GEMM for each group, on reals or on integers.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/gemm/blocking.hpp"
#include "ingot/backends/cpu/gemm/packed_operand.hpp"
#include "ingot/backends/cpu/runtime/footprints.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one tile.
struct DirectConv {
  using Heads = LayerSet<Conv2d, Quantised>;

  ImplicitGemm product = {};
  int zero_point_input = 0;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return (graph.is<Conv2d>(id) ? is_float(graph, id) : is_quantised<Conv2d>(graph, id)) &&
           has_constant_weights(graph, id, layer_of<Conv2d>(graph, id).bias);
  }
  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    return is_quantised<Conv2d>(graph, id) ? "the filter and bias must be constant" : nullptr;
  }

  /// The arguments are plain values, so the compiler works this out once for equal layers.
  static constexpr ImplicitGemm fastest(const Machine& machine, ConvShape shape, GemmResult result, Epilogue epilogue) {
    ImplicitGemm product = ImplicitGemm::schedule(machine, ImplicitGemm::fastest_layout(machine, shape, result, true),
                                                  shape, result, epilogue);
    product.narrow_weights_if_asked(machine);
    return product;
  }

  static constexpr DirectConv of(const Machine& machine, const Graph& graph, NodeId id) {
    DirectConv conv{fastest(machine, conv_shape(graph, id), result_of(graph, id), epilogue_of(graph, id)),
                    zero_point_input_of(graph, id)};
    conv.product.filled = FilledRows::of(graph, id);
    return conv;
  }

  constexpr DirectConv resized(const Machine& machine, const Graph& graph, NodeId id) const {
    const Gemm& gemm = product.gemm;
    return {ImplicitGemm::schedule(machine, gemm.weights, conv_shape(graph, id), gemm.result, epilogue_of(graph, id)),
            zero_point_input};
  }

  static constexpr bool accepts(const Instruction& /*instruction*/) { return true; }
  constexpr const Instruction& instruction() const { return product.gemm.instruction(); }
  constexpr Narrowing narrowing() const { return product.narrowing(); }
  constexpr bool is_bound_by_weights() const { return product.is_bound_by_weights(); }

  constexpr int units() const { return product.shape.batch * product.units(); }
  constexpr std::int64_t cycles() const { return product.shape.batch * product.cycles(); }
  constexpr KernelInfo info() const {
    KernelInfo own = product.info("direct");
    own.overwritable |= product.overwrites_input ? 1U : 0U;
    return own;
  }
  /// That of whole blocks. Integers may read beyond their rows, and a matrix instruction's rows are not pixels.
  Footprint footprint(const KernelCall& call, int begin, int end) const {
    if (instruction().is_integer() || instruction().is_matrix()) return {};
    const ConvShape& shape = product.shape;
    const Tiling& tiling = product.gemm.tiling;
    const int tiles = product.block_tiles_for(call.executor.concurrency());
    const auto pixel = [&](int unit, int blocks_on) {
      const int block = unit % product.units() / (product.units() / tiling.tiles * tiles) + blocks_on;
      return std::int64_t{unit / product.units()} * shape.pixels() + tiling.first_row(block * tiles);
    };
    const std::int64_t first = pixel(begin, 0);
    const std::int64_t stop = pixel(end - 1, 1);
    const ElementRange written{first * shape.filters, stop * shape.filters};
    if (is_pointwise(shape.window)) return {{first * shape.channels, stop * shape.channels}, written};
    const int width = shape.window.columns.output;
    return {footprint_of_rows(call, shape.window.rows, first / width, (stop - 1) / width).input, written};
  }
  constexpr std::size_t packed_bytes() const {
    return product.prefix_bytes() + product.gemm.weights.bytes() * product.shape.groups;
  }
  constexpr unsigned packed_inputs() const { return packed_inputs_of(product.shape.has_bias, zero_point_input); }

  template <InstructionTrait I>
  void pack(const Layer& layer, Constants constants, std::byte* to) const {
    const ConvShape& shape = product.shape;
    const WeightLayout& layout = product.gemm.weights;
    const OperandPacker<I> packer(product.gemm, layer, constants);
    packer.pack_prefix(shape.filters, to);
    std::byte* const panels = to + product.prefix_bytes();
    const TensorRef filter = constants[1].ref();
    for (int group = 0; group < shape.groups; ++group) {
      const int first = group * layout.columns;
      packer.pack({filter.as<std::byte>() + size_of(filter.info.type) * first * shape.depth(), 1, shape.depth(),
                   shape.has_bias ? constants[2].ref().data : nullptr, first},
                  0, layout.panels(), panels + group * layout.bytes());
    }
    if constexpr (I::info.pairs) balance::weights<I>(layout, shape.groups, to, panels);
  }

  /// The same for plain f32 weights that a run has computed.
  template <InstructionTrait I>
  void pack_reals(const float* filter, const float* bias, std::byte* to) const {
    const WeightLayout& layout = product.gemm.weights;
    for (int first = 0; first < product.shape.filters; first += layout.columns) {
      to = pack_panels<I>(layout, {filter + std::ptrdiff_t{first} * layout.run, 1, layout.run, bias, first}, to);
    }
  }

  template <InstructionTrait I, class P>
  static void run(P conv, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch) {
    const auto kernels = TileKernels<I>::of(part<&ImplicitGemm::gemm>(part<&DirectConv::product>(conv)));
    run_units(blocking_handle(conv), kernels, packed, call, begin, end, scratch);
  }

  template <InstructionTrait I, class P>
  static void run_units(P conv, const TileKernels<I>& kernels, const std::byte* packed, const KernelCall& call,
                        int begin, int end, std::byte* scratch) {
    const ImplicitGemm& product = conv->product;
    BlockedGemm gemm(part<&DirectConv::product>(conv), kernels, call, conv->zero_point_input, packed, scratch);
    const PanelRange panels{packed + product.prefix_bytes(), 0, product.shape.groups * product.gemm.weights.panels()};
    const int units = product.units();
    for (int image = begin / units; image * units < end; ++image) {
      gemm.run(std::ptrdiff_t{image} * product.shape.image_size(), image * product.shape.pixels(), panels,
               std::max(begin - image * units, 0), std::min(end - image * units, units));
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
