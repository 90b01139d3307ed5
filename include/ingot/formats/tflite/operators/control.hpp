// TFLite's branches, loops and composites, which are settled or unrolled at import where their conditions allow it.
#pragma once

#include <algorithm>
#include <iterator>
#include <ranges>

#include "ingot/formats/import/control_flow.hpp"
#include "ingot/formats/tflite/call.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

inline NodeId loop_condition(Call& call, const Nodes& values) {
  const Nodes condition = call.inline_subgraph(call.option("cond_subgraph_index"), values);
  if (condition.size() != 1 || condition[0] < 0) fail("the condition must be one value");
  return condition[0];
}

/// A loop that a run goes round. It carries the variables behind its own values.
inline Nodes run_time_loop(Call& call, Nodes first) {
  const auto count = std::ssize(first);
  Variables::Values variables = call.variables.values();
  std::ranges::copy(variables | std::views::values, std::back_inserter(first));
  const auto enter = [&](const Nodes& all) {
    std::ranges::copy(all.begin() + count, all.end(), std::views::values(variables).begin());
    call.variables.restore(variables);
    return Nodes(all.begin(), all.begin() + count);
  };
  const auto condition = [&](const Nodes& all) {
    const NodeId holds = loop_condition(call, enter(all));
    if (call.variables.values() != variables) fail("its condition cannot assign a variable");
    return Nodes{holds};
  };
  const auto body = [&](const Nodes& all) {
    Nodes next = call.inline_subgraph(call.option("body_subgraph_index"), enter(all));
    if (std::ssize(next) != count) fail("its body must give each value that it carries");
    for (const NodeId handle : variables | std::views::keys) next.push_back(call.variables.read(handle));
    return next;
  };
  return enter(call.variables.guarded([&] { return LoopBuilder(call.model, first).add(condition, body); }));
}

/// Rounds are unrolled while the condition is known, as for a recurrent layer of Keras over a fixed number of steps.
inline Nodes loop(Call& call) {
  call.ignore({"body_subgraph_index"});
  const Variables::Values before = call.variables.values();
  Nodes values = call.required_inputs();
  for (int round = 0; round <= max_rounds; ++round) {
    const NodeId condition = loop_condition(call, values);
    if (!call.model.is_constant(condition)) return run_time_loop(call, values);
    if (only_number(call.model, condition, "the condition") == 0) return values;
    values = call.inline_subgraph(call.option("body_subgraph_index"), values);
  }
  call.variables.restore(before);
  return run_time_loop(call, call.inputs());
}

/// A variable that only one side gives its first value has none afterwards.
inline Nodes branch(Call& call) {
  ModelBuilder& model = call.model;
  const int subgraphs[] = {call.option("then_subgraph_index"), call.option("else_subgraph_index")};
  const Amount condition = condition_of(model, call.input(), "the condition");
  const auto add_side = [&](int side) {
    return call.inline_subgraph(subgraphs[side], {call.inputs().begin() + 1, call.inputs().end()});
  };
  if (!condition.is_open()) return add_side(condition == 0 ? 1 : 0);
  const Variables::Values before = call.variables.values();
  Nodes outputs[2];
  Variables::Values after[2];
  for (const int side : {0, 1}) {
    const ModelBuilder::Branch guarded(model, side == 0 ? condition : 1 - condition);
    outputs[side] = call.variables.guarded([&] { return add_side(side); });
    after[side] = call.variables.values();
    call.variables.restore(before);
  }
  if (outputs[0].size() != outputs[1].size()) fail("its two branches must have as many outputs");
  for (std::size_t i = 0; i < outputs[0].size(); ++i) {
    outputs[0][i] = merged(model, condition, outputs[0][i], outputs[1][i]);
  }
  Variables::Values both;
  for (const auto& [handle, value] : after[0]) {
    if (after[1].contains(handle)) both.emplace(handle, merged(model, condition, value, after[1].at(handle)));
  }
  call.variables.restore(both);
  return outputs[0];
}

/// A named operator, which comes with a subgraph that does the same.
inline Nodes decomposition(Call& call) {
  call.ignore({"name", "composite_attributes", "composite_attributes_format", "version"});
  return call.inline_subgraph(call.option("decomposition_subgraph_index"), call.inputs());
}

INGOT_HIDDEN inline constexpr Operator control_operators[] = {
    {"IF", branch, "", Tables::branch},
    {"STABLEHLO_COMPOSITE", decomposition, "", Tables::composite},
    {"WHILE", loop, "", Tables::loop},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
