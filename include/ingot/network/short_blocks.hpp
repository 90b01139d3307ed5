// The numbers of steps that `run(steps)` can honour in a graph.
#pragma once

#include <algorithm>
#include <limits>

#include "ingot/graph/random_key.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Both ends are included.
struct StepRange {
  int least = 1;
  int most = std::numeric_limits<int>::max();
};

/// Whether each state either never changes, or sees a block only through its last filled steps. Any other would advance
/// by the whole block, as a running sum does. `filled` is the input that tells the number of steps.
[[gnu::cold]] constexpr bool states_follow_steps(const Graph& graph, NodeId filled) {
  // What a tensor depends on. Each outranks those before it.
  enum Source { nothing, earlier_runs, filled_steps, whole_block };
  List<Source> sources(graph.size(), nothing);
  for (int i = 0; i < graph.input_count(); ++i) sources[graph.inputs[i].node] = whole_block;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].constant || graph.is<Input>(id)) continue;
    Source source = graph.is<Copy>(id) ? nothing : earlier_runs;
    for (const NodeId input : graph.inputs_of(id)) source = std::max(source, sources[input]);
    sources[id] =
        (graph.is<LatestSteps>(id) || graph.is<CountSteps>(id)) && graph.input(id, 1) == filled ? filled_steps : source;
  }
  for (int i = 0; i < graph.state_count(); ++i) {
    const Source source = sources[graph.outputs[graph.output_count() + i].node];
    if (source != nothing && source != filled_steps && !is_random_key(graph, i)) return false;
  }
  return true;
}

[[gnu::cold]] constexpr StepRange accepted_steps(const Graph& graph) {
  const int first = graph.input_count() + graph.state_count();
  const int block_lengths = graph.inputs.size() - first;
  if (block_lengths == 1) {
    const Port& filled = graph.inputs[first];
    return {states_follow_steps(graph, filled.node) ? 1 : filled.block_steps, filled.block_steps};
  }
  if (graph.state_count() == 0) return {};
  if (block_lengths > 1) return {1, 0};
  if (graph.streams_single_steps) return {1, 1};
  return states_follow_steps(graph, -1) ? StepRange{} : StepRange{1, 0};
}

}  // namespace ingot::inline INGOT_ABI::detail
