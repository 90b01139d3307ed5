// The layers that only move values, each as a list of box copies.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>

#include "ingot/backends/cpu/kernels/movement/box_copy.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/backends/cpu/runtime/parallel.hpp"
#include "ingot/graph/quantisation.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// These are bound by memory and gain nothing from constant extents, so one kernel serves them all.
struct Movement {
  using Heads = LayerSet<Transpose, Slice, Concat, Broadcast, Copy, Pad, Quantised, Either>;

  int element_bytes = 4;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return (!graph.is<Quantised>(id) || pads(graph, id)) && refusal(graph, id) == nullptr;
  }
  static constexpr Movement of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return {static_cast<int>(size_of(graph[id].info.type))};
  }

  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    if (graph.is<Quantised>(id) && !pads(graph, id)) return nullptr;
    if (!pads(graph, id)) return nullptr;
    if (graph.is<Pad>(id)
            ? graph[id].info.type != ElementType::f32 && std::bit_cast<std::int32_t>(graph.as<Pad>(id).value) != 0
            : !graph.has_constant_parameters(id)) {
      return "it pads with a value other than 0 only f32, and quantised tensors with constant scales";
    }
    const Pad pad = pad_of(graph, id);
    const Shape& input = graph.input_shape(id, 0);
    if (pad.mode == PadMode::constant || pad.mode == PadMode::edge) return nullptr;
    bool mirrors_in_one_box = pad.mode != PadMode::wrap;
    for (int axis = 0; axis < input.rank; ++axis) {
      if (std::max(pad.before[axis], pad.after[axis]) >= input[axis]) mirrors_in_one_box = false;
    }
    return mirrors_in_one_box ? nullptr : "it neither wraps nor mirrors a whole axis";
  }

  constexpr KernelInfo info() const { return {"copy"}; }

  /// A kernel with no function yet. Only a quantised pad needs the constants.
  static Kernel pack(const Graph& graph, NodeId id, Constants constants) {
    Boxes empty;
    if (pads(graph, id) && pad_of(graph, id).mode == PadMode::constant) {
      empty = {.has_background = 1, .background = pad_of(graph, id).value};
      if (graph.is<Quantised>(id)) {
        const QuantisedArguments arguments(graph.as<Quantised>(id), constants);
        empty.background = static_cast<float>(arguments.stored(empty.background) & 0xFF);
      }
    }
    const auto owned = std::make_shared<StepMemory>();
    const Boxes* boxes =
        graph[id].varies ? new (owned->room(sizeof empty)) Boxes(empty) : boxes_of(graph, id, empty, *owned);
    return {.state = {owned, boxes}, .state_bytes = sizeof(Boxes) + sizeof(Box) * boxes->count};
  }

  Kernel prepare(const Graph& graph, NodeId id, Constants constants) const {
    Kernel kernel = pack(graph, id, constants);
    kernel.run = element_bytes == 1 ? &run<1> : element_bytes == 2 ? &run<2> : element_bytes == 4 ? &run<4> : &run<8>;
    return kernel;
  }

  static ResizedKernel resize(const Graph& graph, NodeId id, const Kernel& typical, StepMemory& memory) {
    return {typical.run, boxes_of(graph, id, *static_cast<const Boxes*>(typical.state.get()), memory)};
  }

  template <int Bytes, bool Threads = true>
  static Status run(const KernelCall& call) {
    // Its bits are never interpreted.
    using T = std::conditional_t<
        Bytes == 1, unsigned char,
        std::conditional_t<Bytes == 2, std::uint16_t, std::conditional_t<Bytes == 4, float, std::uint64_t>>>;
    const Boxes& boxes = *static_cast<const Boxes*>(call.state);
    if (boxes.has_background != 0) {
      std::fill_n(static_cast<T*>(call.output.data), call.output.info.size(), static_cast<T>(boxes.background));
    }
    if (boxes.units == 1) {  // A stream's few values are copied sooner than a unit is found.
      const auto& [input, copy] = boxes.copies().front();
      copy.run_only_unit(static_cast<const T*>(call.inputs[input].data), static_cast<T*>(call.output.data));
    } else if (Threads && call.executor.executor != nullptr) {
      parallel_for(call, boxes.units, call.output.shape().size() / 2, &run_units<T>);
    } else {
      run_units<T>(call, 0, boxes.units, nullptr);
    }
    return Status::ok;
  }

 private:
  static constexpr bool pads(const Graph& graph, NodeId id) {
    return graph.is<Pad>(id) || is_quantised<Pad>(graph, id);
  }
  static constexpr Pad pad_of(const Graph& graph, NodeId id) {
    return graph.is<Pad>(id) ? graph.as<Pad>(id) : graph.as<Quantised>(id).as<Pad>();
  }

  struct Box {
    int input = 0;
    BoxCopy copy = {};
  };

  /// The boxes follow it in memory.
  struct Boxes {
    int has_background = 0;
    float background = 0;
    int count = 0;
    int units = 0;

    std::span<const Box> copies() const {
      return {reinterpret_cast<const Box*>(this + 1), static_cast<std::size_t>(count)};
    }
    void add(int input, const BoxCopy& copy) {
      new (reinterpret_cast<Box*>(this + 1) + count++) Box{input, copy};
      units += copy.units();
    }
  };

  /// It does not depend on the extents, so memory that held the boxes once always does.
  static int most_boxes(const Graph& graph, NodeId id) {
    if (!pads(graph, id)) return graph[id].inputs.count;
    const Pad pad = pad_of(graph, id);
    int count = 1;
    for (int axis = 0; pad.mode != PadMode::constant && axis < pad.before.rank; ++axis) count *= 3;
    return count;
  }

  /// Adds a box for each combination of the leading border, the middle and the trailing border of the axes from `axis`
  /// on. `part` is the slice of the input that the box reads, and `corner` is where it goes.
  static void add_padded(Boxes& boxes, const Pad& pad, const Shape& input, const Shape& output, int axis, Slice part,
                         Shape corner) {
    if (axis == input.rank) {
      return boxes.add(0, {part.size, part.strides(input, part.size), part.offset(input), strides_of(output),
                           Slice{.begin = corner}.offset(output)});
    }
    const auto add = [&](int to, int size, int from, int step) {
      corner[axis] = to;
      part.size[axis] = size;
      part.begin[axis] = from;
      part.step[axis] = step;
      if (size > 0) add_padded(boxes, pad, input, output, axis + 1, part, corner);
    };
    const int before = pad.before[axis];
    const int extent = input[axis];
    add(before, extent, 0, 1);
    if (pad.mode == PadMode::constant) return;
    const bool repeats = pad.mode == PadMode::edge;
    const int skipped = pad.mode == PadMode::reflect ? 1 : 0;
    add(0, before, repeats ? 0 : before - 1 + skipped, repeats ? 0 : -1);
    add(before + extent, pad.after[axis], extent - 1 - skipped, repeats ? 0 : -1);
  }

  static const Boxes* boxes_of(const Graph& graph, NodeId id, const Boxes& empty, StepMemory& memory) {
    const Shape& input = graph.input_shape(id, 0);
    const Shape& output = graph.shape(id);
    const Shape dense = strides_of(output);
    std::byte* const room = memory.room(sizeof(Boxes) + sizeof(Box) * most_boxes(graph, id));
    Boxes& boxes = *new (room) Boxes(empty);
    if (graph.is<Transpose>(id)) {
      boxes.add(0, {output, graph.as<Transpose>(id).permuted(strides_of(input)), 0, dense, 0});
    } else if (graph.is<Slice>(id)) {
      const auto slice = graph.as<Slice>(id);
      boxes.add(0, {output, slice.strides(input, output), slice.offset(input), dense, 0});
    } else if (pads(graph, id)) {
      const Pad pad = pad_of(graph, id);
      add_padded(boxes, pad, input, output, 0, {input, input, input}, input);
    } else if (graph.is<Concat>(id)) {
      const int axis = graph.as<Concat>(id).axis;
      for (int i = 0, start = 0; i < graph[id].inputs.count; ++i) {
        const Shape& part = graph.input_shape(id, i);
        boxes.add(i, {part, strides_of(part), 0, dense, start * dense[axis]});
        start += part[axis];
      }
    } else if (graph.is<Either>(id)) {
      boxes.add(graph.as<Either>(id).condition != 0 ? 0 : 1, {output, dense, 0, dense, 0});
    } else {
      boxes.add(0, {output, broadcast_strides(input, output), 0, dense, 0});
    }
    return &boxes;
  }

  template <class T>
  static void run_units(const KernelCall& call, int begin, int end, std::byte* /*scratch*/) {
    for (const auto& [input, copy] : static_cast<const Boxes*>(call.state)->copies()) {
      copy.run(static_cast<const T*>(call.inputs[input].data), static_cast<T*>(call.output.data), std::max(begin, 0),
               std::min(end, copy.units()));
      begin -= copy.units();
      end -= copy.units();
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
