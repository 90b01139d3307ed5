// The narrow layers of a stream as one kernel, with their vectors along time.
//
// A span of at most 64 steps goes through all stages before the next. Between stages its values are rows of scratch,
// one for each channel, which stay in the first-level cache. Rows are only as long as the steps that are filled, so a
// short block costs in proportion, and an elementwise stage is one flat loop.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/kernels/stream/stages.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one member of the batch.
struct ChainOfStages {
  using Heads = LayerSet<StreamChain>;

  StreamChain layer = {};
  int lanes = 1;
  int count = 0;
  ChainStage stages[max_stages] = {};

  static constexpr bool takes(const Machine& /*machine*/, const Graph& /*graph*/, NodeId /*id*/) { return true; }

  static constexpr ChainOfStages of(const Machine& machine, const Graph& graph, NodeId id) {
    ChainOfStages chain{graph.as<StreamChain>(id), machine.lanes};
    for (const EpilogueStep& step : graph.epilogue(id)) {
      const StreamStage& stage = step.stage;
      chain.stages[chain.count++] = {stage, step.operation};
      if (stage.kind != StageKind::convolve) continue;
      chain.stages[chain.count - 1].product = {stage.rows / stage.groups,
                                               stage.channels / stage.groups,
                                               stage.groups,
                                               stage.kernel,
                                               stage.bias > 0,
                                               stage.adds};
    }
    return chain;
  }

  constexpr int units() const { return layer.batch; }
  constexpr std::int64_t cycles() const { return layer.operations / lanes / 4; }
  constexpr KernelInfo info() const {
    return {.name = "along time", .scratch_bytes = sizeof(float) * layer.rows * layer.span};
  }

  template <class Arch, class P>
  static void run(P chain, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* scratch) {
    const int filled = filled_steps(call.inputs[StreamChain::filled_input].data, chain->layer.block);
    const auto earlier = static_cast<std::uint64_t>(*call.inputs[StreamChain::count_input].as<std::int64_t>());
    ChainSpan<Arch> span{.call = call,
                         .scratch = reinterpret_cast<float*>(scratch),
                         .rings = const_cast<float*>(call.inputs[StreamChain::rings_input].as()),
                         .weights = call.inputs[StreamChain::weights_input].as(),
                         .longest = chain->layer.span};
    for (span.member = begin; span.member < end; ++span.member) {
      for (span.first = 0; span.first < filled; span.first += span.longest) {
        span.count = earlier + span.first;
        span.steps = std::min(span.longest, filled - span.first);
        span.pitch = round_up(span.steps, Simd<Arch>::lanes);
        span.unfilled = span.first + span.steps == filled ? chain->layer.block - filled : 0;
        run_stages(chain, span);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
