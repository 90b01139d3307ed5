// The small kernels that move a stream on by a block.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// These take every node of their kind, and are not worth a second thread.
template <class L>
struct StreamStep {
  using Heads = LayerSet<L>;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& /*graph*/, NodeId /*id*/) { return true; }
  constexpr int units() const { return 1; }
  constexpr std::int64_t cycles() const { return 0; }
  constexpr KernelInfo info() const { return {"stream"}; }
};

struct StepCounter : StreamStep<CountSteps> {
  int block = 1;

  static constexpr StepCounter of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return {{}, graph.as<CountSteps>(id).block};
  }

  template <class Arch, class P>
  static void run(P counter, const std::byte* /*packed*/, const KernelCall& call, int /*begin*/, int /*end*/,
                  std::byte* /*scratch*/) {
    *call.output.as<std::int64_t>() =
        *call.inputs[0].as<std::int64_t>() + filled_steps(call.inputs[1].data, counter->block);
  }
};

struct LatestRuns : StreamStep<LatestSteps> {
  LatestSteps layer = {};
  AroundAxis input = {};
  std::size_t element_bytes = 0;

  static constexpr LatestRuns of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    const auto layer = graph.as<LatestSteps>(id);
    return {{}, layer, graph.input_shape(id, 0).around(layer.axis), size_of(graph[id].info.type)};
  }

  template <class Arch, class P>
  static void run(P latest, const std::byte* /*packed*/, const KernelCall& call, int /*begin*/, int /*end*/,
                  std::byte* /*scratch*/) {
    const LatestSteps& layer = latest->layer;
    const std::size_t step = latest->input.inner * latest->element_bytes;
    const int first = latest->input.extent - layer.block + filled_steps(call.inputs[1].data, layer.block) - layer.kept;
    for (int i = 0; i < latest->input.outer; ++i) {
      std::memcpy(call.output.as<std::byte>() + i * step * layer.kept,
                  call.inputs[0].as<std::byte>() + (i * latest->input.extent + first) * step, step * layer.kept);
    }
  }
};

struct TapsOfRing : StreamStep<RingTaps> {
  RingTaps layer = {};
  AroundAxis block = {};

  static constexpr TapsOfRing of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return {{}, graph.as<RingTaps>(id), graph.input_shape(id, 3).around(1)};
  }

  template <class Arch, class P>
  static void run(P taps, const std::byte* /*packed*/, const KernelCall& call, int /*begin*/, int /*end*/,
                  std::byte* /*scratch*/) {
    const RingTaps& layer = taps->layer;
    const int channels = taps->block.inner;
    const int size = taps->block.extent * channels;
    const int filled = filled_steps(call.inputs[2].data, taps->block.extent) * channels;
    const int past = layer.past * channels;
    const int ring_size = layer.capacity * channels;
    const auto count = static_cast<std::uint64_t>(*call.inputs[1].as<std::int64_t>());
    const int newest = static_cast<int>(count % static_cast<unsigned>(layer.capacity)) * channels;
    float* ring = const_cast<float*>(call.inputs[0].as()) + layer.offset;
    const float* from = call.inputs[3].as();
    float* to = call.output.as();
    for (int member = 0; member < taps->block.outer; ++member, ring += ring_size, from += size) {
      const int fitting = std::min(filled, ring_size - newest);
      std::copy_n(from, fitting, ring + newest);
      std::copy_n(from + fitting, filled - fitting, ring);
      for (int back = layer.kernel - 1; back >= 0; --back) {
        int start = newest - back * layer.dilation * channels - past;
        start += start < 0 ? ring_size : 0;
        const int before_end = std::min(past + filled, ring_size - start);
        to = std::copy_n(ring, past + filled - before_end, std::copy_n(ring + start, before_end, to));
        to = std::fill_n(to, size - filled, 0.F);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
