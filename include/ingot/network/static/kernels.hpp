// Instantiates the kernels of a plan that the compiler made.
#pragma once

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "ingot/backend/backend.hpp"
#include "ingot/backends/reference/reference.hpp"
#include "ingot/network/open/staged_run.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether two steps are alike in all but their names and where their tensors are, so that one kernel serves both.
constexpr bool same_problem(const Graph& graph, const Node& a, const Node& b) {
  if (a.backend != b.backend || a.varies != b.varies) return false;
  if (a.inputs.count != b.inputs.count || a.epilogue.count != b.epilogue.count || a.info != b.info) return false;
  for (int i = 0; i < a.inputs.count; ++i) {
    const Node& left = graph[graph.edges[a.inputs.first + i]];
    const Node& right = graph[graph.edges[b.inputs.first + i]];
    if (left.constant != right.constant || left.info != right.info || left.open_axes != right.open_axes) return false;
  }
  for (int i = 0; i < a.epilogue.count; ++i) {
    if (graph.steps[a.epilogue.first + i] != graph.steps[b.epilogue.first + i]) return false;
  }
  return a.layer == b.layer;
}

/// The distinct kernels of a plan's constants and of its steps on the host. Instantiating a template for each of these,
/// and not for each node, keeps a deep network's compile time near a shallow one's.
template <int Nodes>
struct KernelClasses {
  int count = 0;
  NodeId examples[Nodes] = {};
  int class_of[Nodes] = {};  ///< By node, counted from 1. Zero if it needs no kernel.

  constexpr explicit KernelClasses(const Plan& plan) {
    const Graph& graph = plan.graph;
    int by_kind[Layer::size] = {};  // The reference back end's kernels depend on nothing else.
    for (NodeId id = 0; id < Nodes; ++id) {
      const Node& node = graph[id];
      if (node.constant) {
        if (graph.is<Weight>(id)) continue;
        int& found = by_kind[node.layer.index()];
        class_of[id] = found = found > 0 ? found : add(id);
      } else if (plan.placements[id].runs && !plan.backends[node.backend].on_device) {
        int found = count;  // Backwards, since equal layers tend to be near each other.
        while (found > 0 && !same_problem(graph, node, graph[examples[found - 1]])) --found;
        class_of[id] = found > 0 ? found : add(id);
      }
    }
  }

  constexpr int add(NodeId example) {
    examples[count] = example;
    return ++count;
  }
};

/// Which kind of kernel a back end gives a node.
template <class B>
constexpr std::size_t open_problem(const Graph& graph, NodeId id) {
  if constexpr (std::is_same_v<B, Reference>) {
    return graph[id].layer.index();
  } else {
    return B::problem(graph, id).index();
  }
}

template <const Plan& P, class B, NodeId Id>
struct INGOT_HIDDEN ProblemAt {
  static constexpr auto any = B::problem(P.graph, Id);
  static constexpr auto value = get<any.index()>(any);
};

/// A back end's kernel for a node with fixed extents. It is keyed on the problem alone, never on the node.
template <const Plan& P, class B, NodeId Id>
  requires requires { B::problem(P.graph, Id); }
using KernelOf = typename B::template FixedKernel<ProblemAt<P, B, Id>::value>;

/// What prepares a node, or with `PacksOnly` gives just the state of its kernel.
template <const Plan& P, class Backends, bool PacksOnly, NodeId Id>
consteval PrepareKernel static_kernel() {
  using B = std::conditional_t<P.graph[Id].constant, Reference,
                               typename Backends::template At<P.graph[Id].constant ? 0 : P.graph[Id].backend>>;
  if constexpr (PacksOnly && P.graph[Id].varies) {
    return nullptr;  // Such a plan is refused.
  } else if constexpr (std::is_same_v<B, Reference> ||
                       (P.graph[Id].varies && requires { &B::template prepare_open<0>; })) {
    return &B::template prepare_open<open_problem<B>(P.graph, Id)>;
  } else if constexpr (P.graph[Id].varies || !requires { B::problem(P.graph, Id); }) {
    return &B::prepare;
  } else if constexpr (PacksOnly) {
    return &KernelOf<P, B, Id>::pack;
  } else {
    return &B::template prepare_fixed<ProblemAt<P, B, Id>::value>;
  }
}

template <const Plan& P>
INGOT_HIDDEN inline constexpr KernelClasses<P.graph.size()> kernel_classes{P};

/// For each node of a plan, what prepares it on the host.
template <const Plan& P, class Backends, bool PacksOnly = false>
std::vector<PrepareKernel> static_kernels() {
  // An array, since fold expressions and tuples hit nesting limits on large graphs.
  constexpr auto by_class = []<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<PrepareKernel, 1 + sizeof...(I)>{
        nullptr, static_kernel<P, Backends, PacksOnly, kernel_classes<P>.examples[I]>()...};
  }(std::make_index_sequence<kernel_classes<P>.count>{});
  std::vector<PrepareKernel> by_node(P.graph.size());
  for (std::size_t id = 0; id < by_node.size(); ++id) by_node[id] = by_class[kernel_classes<P>.class_of[id]];
  return by_node;
}

/// The reference back end's kernel for a kind of layer, if a node of that kind may fall back on it. One that has an
/// epilogue or packs its weights never does.
template <const Plan& P, std::size_t Kind>
consteval auto fallback_for() -> Status (*)(const KernelCall&) {
  constexpr bool is_needed = [] {
    for (NodeId id = 0; id < P.graph.size(); ++id) {
      const Node& node = P.graph[id];
      const bool is_plain = node.epilogue.count == 0 && P.placements[id].kernel.packed_inputs == 0;
      if (node.layer.index() == Kind && node.varies && P.placements[id].runs && is_plain) return true;
    }
    return false;
  }();
  if constexpr (is_needed) return &reference::run<Kind>;
  return nullptr;
}

template <const Plan& P, class Run = StagedRun<>>
INGOT_HIDDEN inline constexpr OpenSupport open_support = []<std::size_t... Kind>(std::index_sequence<Kind...>) {
  return OpenSupport{&Run::make, {fallback_for<P, Kind>()...}};
}(std::make_index_sequence<Layer::size>{});

}  // namespace ingot::inline INGOT_ABI::detail
