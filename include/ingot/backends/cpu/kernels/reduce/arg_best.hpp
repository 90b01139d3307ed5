// Arg max and arg min, as at the end of a segmentation network.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/isa/simd.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/graph/open_extents.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Each lane follows one line along the axis. A unit of work is one vector of lines.
struct ArgBest {
  using Heads = LayerSet<TopIndices>;
  static constexpr bool is_special = true;

  AroundAxis shape = {};
  int lanes = 1;
  float sign = 1;  ///< -1 for the smallest.

  /// A long line whose values adjoin is better read by whole vectors.
  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    const auto top = graph.as<TopIndices>(id);
    const TensorInfo& input = graph[graph.input(id, 0)].info;
    const AroundAxis shape = input.shape.around(top.axis);
    return input.type == ElementType::f32 && general_shape(graph, id)[top.axis] == 1 && !top.prefer_last &&
           (shape.inner > 1 || shape.extent < 512);
  }

  static constexpr ArgBest of(const Machine& machine, const Graph& graph, NodeId id) {
    const auto top = graph.as<TopIndices>(id);
    return {graph.input_shape(id, 0).around(top.axis), machine.lanes, top.smallest ? -1.F : 1.F};
  }

  constexpr int lines() const { return shape.outer * shape.inner; }
  constexpr int units() const { return divide_up(lines(), lanes); }
  constexpr std::int64_t cycles() const { return std::int64_t{lines()} * shape.extent; }
  constexpr KernelInfo info() const { return {"arg-best"}; }

  template <class Arch, class P>
  static void run(P best, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* /*scratch*/) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    const int length = best->shape.extent;
    const int inner = best->shape.inner;
    for (int first = begin * S::lanes; first < end * S::lanes; first += S::lanes) {
      const int count = std::min(S::lanes, best->lines() - first);
      const float* lines[S::lanes];
      for (int lane = 0; lane < S::lanes; ++lane) {
        const int line = first + std::min(lane, count - 1);
        lines[lane] = call.inputs[0].as() + line / inner * length * inner + line % inner;
      }
      const bool adjacent = count == S::lanes && first % inner + S::lanes <= inner;
      float lanes[S::lanes];
      const auto at = [&](int i) {
        if (adjacent) return S::load(lines[0] + i * inner) * best->sign;
        INGOT_UNROLL for (int lane = 0; lane < S::lanes; ++lane) lanes[lane] = lines[lane][i * inner];
        return S::load(lanes) * best->sign;
      };
      Batch leader = at(0);
      Batch place(0.F);
      for (int i = 1; i < length; ++i) {
        const Batch value = at(i);
        const auto overtakes = (value > leader) | (simd::isnan(value) & ~simd::isnan(leader));
        leader = simd::select(overtakes, value, leader);
        place = simd::select(overtakes, Batch(std::bit_cast<float>(i)), place);  // Only its bits count.
      }
      S::store(lanes, place);
      for (int lane = 0; lane < count; ++lane)
        call.output.as<std::int64_t>()[first + lane] = std::bit_cast<std::int32_t>(lanes[lane]);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
