// The OpenCL back end as a policy: which nodes it takes, and how it fuses them.
#pragma once

#include "ingot/backends/opencl/program.hpp"
#include "ingot/graph/backend.hpp"
#include "ingot/graph/fusion.hpp"

namespace ingot {
namespace detail::opencl {

constexpr const char* refuse_nothing(const Graph& /*graph*/, NodeId /*id*/) { return nullptr; }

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
  return graph.is<Concat>(id) ? "concat" : nullptr;
}

constexpr const char* refuse_tensor(const TensorInfo& info) {
  if (info.type != ElementType::f32) return "its kernels take only f32";
  return info.size() == 0 ? "its kernels take no empty tensor" : nullptr;
}

/// The steps are limited by OpenCL's 1,024 bytes of kernel arguments. Concats and slices may become views.
inline constexpr FusionRules fusion_rules{.max_steps = 48,
                                          .takes_head =
                                              [](const Graph& graph, NodeId head) {
                                                return !graph.is<Concat>(head) && !graph.is<Slice>(head) &&
                                                       !graph.is<Reshape>(head);
                                              },
                                          .takes_operand = [](const Graph&, NodeId, const Shape&) { return true; }};

}  // namespace detail::opencl

/// Runs nodes on an OpenCL 1.2 device. `Refuse` can keep more nodes off it, by giving a reason in place of null.
template <const char* (*Refuse)(const Graph&, NodeId) = detail::opencl::refuse_nothing>
struct OpenCl {
  static constexpr const char* name = "opencl";
  using Options = opencl::Options;
  using Program = detail::opencl::Program;
  using Instance = detail::opencl::Instance;

  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    if (detail::opencl::kernel_name(graph, id) == nullptr) return "it has no kernel for this layer";
    if (graph.is<Pad>(id) && graph.as<Pad>(id).mode != PadMode::constant) return "it pads only with a constant";
    if (graph.is<Softmax>(id) && graph.as<Softmax>(id).log) return "it has no kernel for this layer";
    for (const NodeId input : graph.inputs_of(id)) {
      if (const char* reason = detail::opencl::refuse_tensor(graph[input].info)) return reason;
    }
    const char* reason = detail::opencl::refuse_tensor(graph[id].info);
    return reason != nullptr ? reason : Refuse(graph, id);
  }

  static constexpr List<Substitution> substitute(const Subgraph& subgraph) {
    return fuse_epilogues(subgraph, detail::opencl::fusion_rules);
  }

  /// The tile depends on the device, so it is not in the plan; `Instance::launches` gives it.
  static constexpr KernelInfo describe(const Graph& graph, NodeId id) {
    // An elementwise work item reads its operands only at the outputs that it then writes.
    return {.name = detail::opencl::kernel_name(graph, id), .overwritable = graph.is<Elementwise>(id) ? ~0U : 0U};
  }
};

}  // namespace ingot
