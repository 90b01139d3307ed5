// State: tensors that last from one run to the next.
#pragma once

#include <string>
#include <string_view>

#include "ingot/builder/tensor.hpp"

namespace ingot::inline INGOT_ABI {

/// A tensor that each instance keeps between runs. It starts as zeros, and changes only through `update`.
template <class T, Shape S>
constexpr auto state(Builder& graph, const Name& name = {}) {
  const NodeId id = add_layer<Input{{element_type<T>, S}}>(graph, name).id;
  graph.add_state(id, id);
  return Tensor<T, S>{&graph, id};
}

/// Makes `next` the value that a state has in the next run. In this run it keeps the one that it has.
template <AnyTensor X, AnyTensor Next>
constexpr void update(X current, Next next) {
  static_assert(X::info == Next::info, "a state and its next value must have the same type and shape");
  Graph& graph = *current.graph;
  for (int i = 0; i < graph.state_count(); ++i) {
    if (graph.state(i).node != current.id) continue;
    NodeId& source = graph.outputs[graph.output_count() + i].node;
    if (source != current.id) detail::fail("a state may be updated only once");
    source = detail::node_of(graph, next, X::info.type);
    return;
  }
  detail::fail("only a tensor that state() gave can be updated");
}

/// Turns an input and an output of a graph into a state with the input's name: each run reads what the last one gave.
/// Both leave the graph's inputs and outputs, and later ones move up.
constexpr void keep_as_state(Graph& graph, std::string_view input, std::string_view output) {
  const int from = graph.find(graph.inputs, input);
  const int to = graph.find(graph.outputs, output);
  if (from < 0) graph.reject_name(graph.inputs, "input", input);
  if (to < 0) graph.reject_name(graph.outputs, "output", output);
  const NodeId next = graph.outputs[to].node;
  graph.add_state(graph.inputs[from].node, next);
  for (int i = to + 1; i < graph.outputs.size(); ++i) graph.outputs[i - 1] = graph.outputs[i];
  graph.outputs.pop_back();
}

}  // namespace ingot::inline INGOT_ABI
