// The layers that only move values, each as one box copy for each input.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "ingot/backends/cpu/box_copy.hpp"
#include "ingot/backends/cpu/parallel.hpp"
#include "ingot/graph/graph.hpp"

namespace ingot::detail::cpu {

/// These are bound by memory and gain nothing from constant extents, so one kernel serves them all.
struct Movement {
  static constexpr bool takes(const Graph& graph, NodeId id) {
    return graph.is<Transpose>(id) || graph.is<Slice>(id) || graph.is<Pad>(id) || graph.is<Concat>(id) ||
           graph.is<Broadcast>(id) || graph.is<Copy>(id);
  }

  constexpr KernelInfo info() const { return {"copy"}; }

  static Kernel prepare(const Graph& graph, NodeId id) { return {&run, std::make_shared<Boxes>(boxes_of(graph, id))}; }

 private:
  struct Boxes {
    std::vector<BoxCopy> by_input;
    std::optional<float> background;
    int units = 0;
  };

  static Boxes boxes_of(const Graph& graph, NodeId id) {
    const Shape& input = graph.input_shape(id, 0);
    const Shape& output = graph.shape(id);
    const Shape dense = strides_of(output);
    Boxes boxes;
    if (graph.is<Transpose>(id)) {
      boxes.by_input.emplace_back(output, graph.as<Transpose>(id).permuted(strides_of(input)), 0, dense, 0);
    } else if (graph.is<Slice>(id)) {
      const auto slice = graph.as<Slice>(id);
      boxes.by_input.emplace_back(output, slice.strides(input, output), slice.offset(input), dense, 0);
    } else if (graph.is<Pad>(id)) {
      const auto pad = graph.as<Pad>(id);
      boxes.by_input.emplace_back(input, strides_of(input), 0, dense, Slice{.begin = pad.before}.offset(output));
      boxes.background = pad.value;
    } else if (graph.is<Concat>(id)) {
      const int axis = graph.as<Concat>(id).axis;
      for (int start = 0; const NodeId part : graph.inputs_of(id)) {
        boxes.by_input.emplace_back(graph.shape(part), strides_of(graph.shape(part)), 0, dense, start * dense[axis]);
        start += graph.shape(part)[axis];
      }
    } else {
      boxes.by_input.emplace_back(output, broadcast_strides(input, output), 0, dense, 0);
    }
    for (const BoxCopy& box : boxes.by_input) boxes.units += box.units();
    return boxes;
  }

  static void run_units(const KernelCall& call, int begin, int end, float* /*scratch*/) {
    const Boxes& boxes = *static_cast<const Boxes*>(call.state);
    for (std::size_t i = 0; i < boxes.by_input.size() && end > 0; ++i) {
      const int units = boxes.by_input[i].units();
      boxes.by_input[i].run(call.inputs[i].as(), call.output.as(), std::max(begin, 0), std::min(end, units));
      begin -= units;
      end -= units;
    }
  }

  static Status run(const KernelCall& call) {
    const Boxes& boxes = *static_cast<const Boxes*>(call.state);
    if (boxes.background) std::fill_n(call.output.as(), call.output.info.size(), *boxes.background);
    parallel_for(call, boxes.units, call.output.shape().size() / 2, &run_units);
    return Status::ok;
  }
};

}  // namespace ingot::detail::cpu
