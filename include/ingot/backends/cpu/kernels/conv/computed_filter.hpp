// Convolution whose filter or bias a run computes, as in a tracker's correlation or a modulated convolution.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ingot/backends/cpu/isa/fma.hpp"
#include "ingot/backends/cpu/kernels/conv/direct_conv.hpp"
#include "ingot/backends/cpu/kernels/depthwise/general_depthwise.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Each run packs the weights behind the first worker's scratch, where all workers read them. The rest is `Conv`'s.
template <class Conv>
struct ComputedFilter {
  using Heads = LayerSet<Conv2d>;
  static constexpr bool is_depthwise = std::is_same_v<Conv, GeneralDepthwise>;

  Conv conv = {};

  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    return !has_constant_weights(graph, id, graph.as<Conv2d>(id).bias) && is_f32(graph, id) &&
           has_few_filters_per_channel(machine, graph, id) == is_depthwise;
  }

  static constexpr ComputedFilter of(const Machine& machine, const Graph& graph, NodeId id) {
    if constexpr (is_depthwise) {
      return {Conv::of(machine, graph, id)};
    } else {
      const ConvShape shape = conv_shape(graph, id);
      const WeightLayout layout = ImplicitGemm::layout_for(machine.fma(), shape);
      return {{ImplicitGemm::schedule(machine, layout, shape, GemmResult::reals, epilogue_of(graph, id))}};
    }
  }

  constexpr int units() const { return conv.units(); }
  constexpr std::int64_t cycles() const { return conv.cycles(); }
  constexpr std::size_t packed_offset() const { return round_up(conv.info().scratch_bytes, alignment); }
  constexpr KernelInfo info() const {
    KernelInfo own = conv.info();
    own.scratch_bytes = packed_offset() + conv.packed_bytes();
    return own;
  }

  template <class Arch>
  using Trait = std::conditional_t<is_depthwise, Arch, Fma<Arch>>;

  template <class Arch>
  Status lead(const KernelCall& call) const {
    const float* const bias = has_bit(conv.packed_inputs(), 2) ? call.inputs[2].as() : nullptr;
    conv.template pack_reals<Trait<Arch>>(call.inputs[1].as(), bias, call.first_scratch + packed_offset());
    return Status::ok;
  }

  template <class Arch, class P>
  static void run(P computed, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* scratch) {
    Conv::template run<Trait<Arch>>(part<&ComputedFilter::conv>(computed),
                                    call.first_scratch + computed->packed_offset(), call, begin, end, scratch);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
