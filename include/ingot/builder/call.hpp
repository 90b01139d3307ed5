// One graph, such as an imported model, used as a layer of another.
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <tuple>
#include <utility>

#include "ingot/builder/called_extents.hpp"
#include "ingot/builder/tensor.hpp"
#include "ingot/tensor/weights.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// What the compiler knows of a call.
template <auto Build, TensorInfo... Given>
struct CalledGraph {
  static constexpr std::size_t count = record(Build).output_count();

  struct Outcome {
    bool fits = false;
    std::array<TensorInfo, count> outputs = {};
  };

  /// Returns what keeps the tensors from being the inputs.
  static constexpr Name try_call(Outcome& outcome) {
    const Graph callee = record(Build);
    Graph caller;
    const std::array<NodeId, sizeof...(Given)> inputs{caller.add_input(Given)...};
    const CalledExtents extents(caller.open, callee, caller.infos_of(inputs));
    outcome.fits = extents.mismatch().size() == 0;
    for (int i = 0; i < callee.output_count(); ++i) {
      TensorInfo& info = outcome.outputs[i] = callee[callee.outputs[i].node].info;
      visit_shape(info.shape, [&extents](int& code) { code = extents.map()(Extent::of_code(code)).code; });
      info.shape = as_ranges(caller.open, info.shape);
    }
    return extents.mismatch();
  }
  static constexpr Name message() {
    Outcome ignored;
    return try_call(ignored);
  }
  static constexpr Outcome outcome = [] {
    Outcome found;
    try_call(found);
    return found;
  }();
};

}  // namespace detail

/// Records the layers of `callee` into `graph`, on these nodes in place of its inputs. Returns its outputs. Its states
/// become the graph's. Unless `name` is empty, its layers, states and weights are named `name + "." +` their own.
/// Its open extents follow those of the inputs, so on fixed tensors they are fixed.
constexpr List<NodeId> call(Graph& graph, const Graph& callee, std::span<const NodeId> inputs, const Name& name = {}) {
  const detail::CalledExtents extents(graph.open, callee, graph.infos_of(inputs));
  if (extents.mismatch().size() > 0) detail::fail(extents.mismatch().str());
  const auto label_of = [&](Range own) {
    const Range prefix = graph.intern(name, name.size() > 0 ? "." : "");
    graph.chars.append(callee.chars.begin() + own.first, own.count);
    return Range{prefix.first, own.count > 0 ? prefix.count + own.count : 0};
  };
  for (int& i = graph.named_requirements; i < graph.open.requirements.size(); ++i) {
    Requirement& each = graph.open.requirements[i];
    each.layer = i < extents.first_requirement() ? graph.intern(name) : label_of(each.layer);
    // The rewrites infer these layers again, and must let their open extents broadcast.
    if (each.demand == Demand::broadcasts) graph.open.is_strict = false;
  }
  const auto node_for = [&](NodeId id) {
    Node node = callee[id];
    if (!callee.open.empty() && !node.constant) extents.map().apply(node);
    return node;
  };
  List<NodeId> placed(callee.size(), -1);
  for (int i = 0; i < callee.input_count(); ++i) {
    placed[callee.inputs[i].node] = detail::pinned(graph, inputs[i], node_for(callee.inputs[i].node).info.shape);
  }
  for (const Port& port : callee.inputs) {
    if (port.role == PortRole::filled_steps) placed[port.node] = graph.filled_steps(port.block_steps);
  }
  graph.streams_single_steps = graph.streams_single_steps || callee.streams_single_steps;
  const int first_state = graph.outputs.size();
  for (int i = 0; i < callee.state_count(); ++i) {
    const Port& state = callee.state(i);
    placed[state.node] = graph.declare_state(node_for(state.node).info, label_of(state.name));
    graph.nodes[placed[state.node]].layer.as<Input>().keeps = callee.as<Input>(state.node).keeps;
  }
  List<NodeId> from;
  for (NodeId id = 0; id < callee.size(); ++id) {
    if (placed[id] >= 0) continue;
    const Node node = node_for(id);
    if (node.epilogue.count > 0) detail::fail("a graph that has been fused cannot be called");
    from.truncate(0);
    for (const NodeId input : callee.inputs_of(id)) from.push_back(placed[input]);
    const Either* either = node.layer.get_if<Either>();
    placed[id] = either != nullptr && !either->condition.is_open()
                     ? from[either->condition == 0 ? 1 : 0]
                     : detail::append_guarded(graph, node.layer, node.info, from, label_of(node.name), node.guard);
    // Two calls of one graph must not draw the same numbers.
    if (callee.is<RandomValues>(id)) graph.nodes[placed[id]].layer.as<RandomValues>().stream += placed[id];
  }
  const int count = callee.output_count();
  for (int i = 0; i < callee.state_count(); ++i) {
    Port& next = graph.outputs[first_state + i];
    next.node = placed[callee.outputs[count + i].node];
    next.awaits_update = callee.outputs[count + i].awaits_update;
  }
  List<NodeId> outputs;
  for (int i = 0; i < count; ++i) outputs.push_back(placed[callee.outputs[i].node]);
  return outputs;
}

/// The same with the inputs in braces.
constexpr List<NodeId> call(Graph& graph, const Graph& callee, std::initializer_list<NodeId> inputs,
                            const Name& name = {}) {
  return call(graph, callee, std::span(inputs.begin(), inputs.size()), name);
}

/// The outputs of the graph function `Build` on these tensors: a tensor if it has one, and otherwise a tuple. Its
/// weights are looked up as `name + "." +` their own names, so that two models do not clash; see `add_weights`.
template <auto Build, AnyTensor First, AnyTensor... Rest>
constexpr auto call(const Name& name, First first, Rest... rest) {
  using Call = detail::CalledGraph<Build, First::info, Rest::info...>;
  Graph& graph = *first.graph;
  List<NodeId> ids(Call::count, 0);
  if constexpr (Call::outcome.fits) {
    ids = call(graph, record(Build), {first.id, detail::node_of(graph, rest, Rest::info.type)...}, name);
    for (int i = 0; i < ids.size(); ++i) ids[i] = detail::pinned(graph, ids[i], Call::outcome.outputs[i].shape);
  } else {
    constexpr auto why = detail::to_sentence<&Call::message>();
    static_assert(detail::mistake<why>, "a called graph does not fit its inputs");
  }
  const auto outputs = [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::make_tuple(
        Tensor<ValueType<Call::outcome.outputs[I].type>, Call::outcome.outputs[I].shape>{&graph, ids[I]}...);
  }(std::make_index_sequence<Call::count>{});
  if constexpr (Call::count == 1) {
    return std::get<0>(outputs);
  } else {
    return outputs;
  }
}

/// The same with the weights under their own names: `auto [boxes, scores] = call<faces::graph>(image)`.
template <auto Build>
constexpr auto call(AnyTensor auto first, AnyTensor auto... rest) {
  return call<Build>(Name(), first, rest...);
}

/// Adds the weights of a graph that is called under `name`. No values are copied.
inline void add_weights(Weights& all, const std::string& name, const Weights& more) {
  all.add(name.empty() ? name : name + ".", more);
}

}  // namespace ingot::inline INGOT_ABI
