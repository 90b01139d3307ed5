// Which nodes have an OpenCL kernel, and why the others do not.
#pragma once

#include <algorithm>

#include "ingot/graph/graph.hpp"
#include "ingot/graph/quantisation.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// The total of an 8-bit softmax, and the index of an arg max, have to fit the numbers of their kernels.
INGOT_HIDDEN inline constexpr int longest_counted_line = 1 << 21;

/// Whether a node is an `L`, in floats or in 8 bits.
template <class L>
constexpr bool computes(const Graph& graph, NodeId id) {
  return graph.is<L>(id) || is_quantised<L>(graph, id);
}

template <class L>
constexpr L layer_of(const Graph& graph, NodeId id) {
  return graph.is<L>(id) ? graph.as<L>(id) : graph.as<Quantised>(id).as<L>();
}

constexpr bool is_index(ElementType type) { return type == ElementType::i32 || type == ElementType::i64; }

constexpr bool only_moves(const Graph& graph, NodeId id) {
  return graph.is<Transpose>(id) || graph.is<Slice>(id) || graph.is<Concat>(id) || graph.is<Gather>(id) ||
         graph.is<GatherElements>(id) || graph.is<Broadcast>(id) || graph.is<Either>(id);
}

/// Whether a node has tensors of i32 or i64, and its kernel computes in longs, which hold them exactly.
constexpr bool computes_in_longs(const Graph& graph, NodeId id) {
  const ElementType result = graph[id].info.type;
  if (graph.is<Compare>(id) || graph.is<Cast>(id))
    return is_index(result) || (is_index(graph[graph.input(id, 0)].info.type) && !is_real(result));
  return is_index(result) && (only_moves(graph, id) || graph.is<Elementwise>(id) || graph.is<Bitwise>(id) ||
                              graph.is<Select>(id) || graph[id].inputs.count == 0);
}

/// Null for a layer that has no kernel.
constexpr const char* kernel_name(const Graph& graph, NodeId id) {
  if (computes<Conv2d>(graph, id)) {
    const bool constant = graph[graph.input(id, 1)].constant;
    return constant && layer_of<Conv2d>(graph, id).is_depthwise(graph.input_shape(id, 0)) ? "depthwise" : "convolution";
  }
  if (graph.is<Elementwise>(id) || graph.is<BatchNorm>(id) || is_integer_step(graph, id)) return "elementwise";
  if (computes<Dense>(graph, id) || computes<MatMul>(graph, id)) return "matmul";
  if (graph.is<FusedAttention>(id)) return "attention";
  if (computes<Pool2d>(graph, id)) return "pool";
  if (computes<Softmax>(graph, id))
    return graph.is<Softmax>(id) || !layer_of<Softmax>(graph, id).log ? "softmax" : nullptr;
  if (graph.is<Transpose>(id) || computes<Pad>(graph, id) || graph.is<Slice>(id)) return "rearrange";
  if (graph.is<Concat>(id)) return "concat";
  if (graph.is<Either>(id)) return "either";
  if (graph.is<Iota>(id) || graph.is<Extents>(id)) return "sequence";
  if (graph.is<Normalise>(id)) return "normalise";
  if (computes<Reduce>(graph, id)) return "reduce";
  if (computes<Resize>(graph, id)) return "resize";
  if (graph.is<Gather>(id) || graph.is<GatherElements>(id)) return "gather";
  if (graph.is<BlockDense>(id)) return "blocks";
  if (graph.is<BlockRows>(id)) return "block-rows";
  if (graph.is<CachedAttention>(id)) return "cached-attention";
  if (graph.is<Rotary>(id)) return "rotary";
  if (graph.is<Recurrence>(id)) return "recurrence";
  if (graph.is<TopIndices>(id)) return graph.as<TopIndices>(id).count == 1 ? "arg_best" : "top";
  const bool converts = graph.is<Cast>(id) || graph.is<Quantise>(id) || graph.is<Dequantise>(id);
  const bool is_logic = graph.is<Compare>(id) || graph.is<Select>(id) || graph.is<Bitwise>(id);
  return converts || is_logic || graph.is<Broadcast>(id) || graph.is<Fill>(id) ? "elementwise" : nullptr;
}

/// Kernels cast through longs if either side is i32 or i64, and else through floats, which cannot wrap.
constexpr bool has_cast(ElementType from, ElementType to) {
  using enum ElementType;
  if (from == f16) return to == f32;
  if (to == f16) return from == f32;
  if (is_byte(to)) return from == f32 || is_index(from);
  return (to == f32 || to == boolean || is_index(to)) &&
         (from == f32 || from == boolean || is_byte(from) || is_index(from));
}

/// Whether a node's `input`-th input, or with -1 its output, may have a type other than f32.
constexpr bool takes_other_type(const Graph& graph, NodeId id, int input, ElementType type) {
  if (graph.is<Quantised>(id) || is_lookup(graph, id)) return true;
  if (graph.is<CachedAttention>(id)) return input >= CachedAttention::cache_input;
  if (graph.is<BlockDense>(id) || graph.is<BlockRows>(id)) return true;
  const bool gathers = graph.is<Gather>(id) || graph.is<GatherElements>(id);
  if ((gathers && input == 1) || (graph.is<Recurrence>(id) && input > 2)) return is_index(type);
  if (graph.is<TopIndices>(id) && input < 0) return true;
  if (graph.is<Cast>(id)) return has_cast(graph[graph.input(id, 0)].info.type, graph[id].info.type);
  if (is_index(type)) return computes_in_longs(graph, id);
  const bool picks = only_moves(graph, id) || graph.is<Compare>(id) || graph.is<Select>(id);
  if (is_byte(type)) return picks || graph.is<Quantise>(id) || graph.is<Dequantise>(id) || graph.is<TopIndices>(id);
  return type == ElementType::boolean && (picks || graph.is<Bitwise>(id) || graph.is<Fill>(id));
}

/// The inputs from this one on are scales and zero points.
constexpr int first_parameter(const Graph& graph, NodeId id) {
  if (graph.is<Quantised>(id)) return graph.as<Quantised>(id).first_parameter();
  return graph.is<Quantise>(id) ? 1 : graph[id].inputs.count;
}

/// The kernels that keep a line in local memory count on 32 KiB of it.
constexpr const char* local_memory_refusal(const Graph& graph, NodeId id) {
  if (graph.is<TopIndices>(id) && graph.as<TopIndices>(id).count.code > 2048)
    return "its kernel finds at most 2,048 values";
  if (graph.is<CachedAttention>(id) && graph.shape(id)[-1] > 512) return "its kernel takes heads of at most 512";
  if (graph.is<Recurrence>(id) && graph.shape(id)[-1] > 1280) return "its kernel takes at most 1,280 units";
  return nullptr;
}

/// A kernel is built for the length of what it keeps in registers or local memory, and for an 8-bit mean's factor.
constexpr bool takes_open_extents(const Graph& graph, NodeId id) {
  const auto is_fixed = [&graph](NodeId node, const Axes& axes) {
    return std::ranges::none_of(axes,
                                [&](int axis) { return graph[node].open_axes >> graph.shape(node).axis(axis) & 1U; });
  };
  if (graph[id].inputs.count == 0) return true;
  const NodeId input = graph.input(id, 0);
  if (graph.is<TopIndices>(id)) return is_fixed(id, {graph.as<TopIndices>(id).axis});
  if (graph.is<Rotary>(id)) return is_fixed(graph.input(id, 1), {-1});
  if (is_quantised<Softmax>(graph, id)) return is_fixed(input, {layer_of<Softmax>(graph, id).axis});
  if (is_quantised<Reduce>(graph, id)) return is_fixed(input, layer_of<Reduce>(graph, id).axes);
  if (!is_quantised<Pool2d>(graph, id)) return true;
  const auto pool = layer_of<Pool2d>(graph, id);
  return pool.pooling == Pooling::max || !pool.is_global(graph.shape(input)) || is_fixed(input, {1, 2});
}

constexpr const char* refusal(const Graph& graph, NodeId id) {
  if (kernel_name(graph, id) == nullptr) return "it has no kernel for this layer";
  const int parameters = first_parameter(graph, id);
  for (int input = -1; input < graph[id].inputs.count; ++input) {
    const Node& node = graph[input < 0 ? id : graph.input(id, input)];
    if (node.info.type != ElementType::f32 && !takes_other_type(graph, id, input, node.info.type)) {
      return "it has no kernel for this element type";
    }
    if (node.info.size() == 0 && !graph.is<Either>(id)) return "its kernels take no empty tensor";
    if (input >= parameters && !node.constant) return "its kernels need constant scales and zero points";
  }
  if (graph.is<Quantised>(id) && graph.as<Quantised>(id).is_product() && !graph[graph.input(id, 1)].constant &&
      graph.input_shape(id, graph.as<Quantised>(id).zero_point_input(1)).size() > 1) {
    return "computed weights need one zero point for all channels";
  }
  if (is_quantised<Softmax>(graph, id) && graph.shape(id)[layer_of<Softmax>(graph, id).axis] > longest_counted_line) {
    return "the axis is too long for its kernel";
  }
  if (graph.is<Recurrence>(id) && (!graph[graph.input(id, 1)].constant ||
                                   (graph.as<Recurrence>(id).has_extra() && !graph[graph.input(id, 3)].constant))) {
    return "its kernel needs constant weights";
  }
  if (graph.is<CachedAttention>(id) &&
      graph.as<CachedAttention>(id).heads > 255 * graph.as<CachedAttention>(id).key_heads)
    return "at most 255 heads can share their keys in its kernels";
  if (graph[id].varies && !takes_open_extents(graph, id)) return "its kernel needs a fixed extent where one is open";
  return local_memory_refusal(graph, id);
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
