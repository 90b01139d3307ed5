// Which nodes have an OpenCL kernel, and why the others do not.
#pragma once

#include "ingot/graph/graph.hpp"

namespace ingot::detail::opencl {

/// Null for a layer that has no kernel.
constexpr const char* kernel_name(const Graph& graph, NodeId id) {
  if (graph.is<Conv2d>(id)) {
    const bool constant = graph[graph.input(id, 1)].constant;
    return constant && graph.as<Conv2d>(id).is_depthwise(graph.input_shape(id, 0)) ? "depthwise" : "convolution";
  }
  if (graph.is<Elementwise>(id) || graph.is<BatchNorm>(id)) return "elementwise";
  if (graph.is<Dense>(id) || graph.is<MatMul>(id)) return "matmul";
  if (graph.is<Pool2d>(id)) return "pool";
  if (graph.is<Softmax>(id)) return "softmax";
  if (graph.is<Transpose>(id) || graph.is<Pad>(id) || graph.is<Slice>(id)) return "rearrange";
  if (graph.is<Concat>(id)) return "concat";
  if (graph.is<Normalise>(id)) return "normalise";
  if (graph.is<Reduce>(id)) return "reduce";
  if (graph.is<Resize>(id)) return "resize";
  if (graph.is<Gather>(id)) return "gather";
  if (graph.is<Broadcast>(id) || graph.is<Cast>(id) || graph.is<Compare>(id) || graph.is<Select>(id))
    return "elementwise";
  return nullptr;
}

/// Whether a node's `input`-th input, or with -1 its output, may have a type other than f32.
constexpr bool takes_other_type(const Graph& graph, NodeId id, int input, ElementType type) {
  if (graph.is<Gather>(id)) return input == 1 && (type == ElementType::i32 || type == ElementType::i64);
  if (type != ElementType::boolean) return false;
  return graph.is<Cast>(id) || (graph.is<Compare>(id) && input < 0) || (graph.is<Select>(id) && input == 0);
}

constexpr const char* refusal(const Graph& graph, NodeId id) {
  if (kernel_name(graph, id) == nullptr) return "it has no kernel for this layer";
  for (int input = -1; input < graph[id].inputs.count; ++input) {
    const TensorInfo& info = graph[input < 0 ? id : graph.input(id, input)].info;
    if (info.type != ElementType::f32 && !takes_other_type(graph, id, input, info.type)) {
      return "it has no kernel for this element type";
    }
    if (info.size() == 0) return "its kernels take no empty tensor";
  }
  if (graph.is<Gather>(id) && !graph[graph.input(id, 1)].constant) return "it cannot check indices that are computed";
  return nullptr;
}

}  // namespace ingot::detail::opencl
