// Ranks the states by their first use, which tells apart those of one name in the saved form.
#pragma once

#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The schedule follows each layer's operands from the left. So unlike the order of declaration, it does not depend on
/// how a compiler evaluates arguments. Call it before any rewrite, so that it does not depend on the back ends either.
constexpr void rank_states(Editor& editor) {
  Graph& graph = editor.graph;
  if (graph.state_count() < 2) return;
  List<int> first_use(graph.size(), 0);
  int uses = 0;
  const auto use = [&](NodeId id) { first_use[id] = first_use[id] > 0 ? first_use[id] : ++uses; };
  for (const NodeId id : editor.order) {
    for (const NodeId input : graph.inputs_of(id)) use(input);
  }
  for (const Port& output : graph.outputs) use(output.node);
  for (Port& input : graph.inputs) input.first_use = first_use[input.node];
}

}  // namespace ingot::inline INGOT_ABI::detail
