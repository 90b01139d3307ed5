// ONNX's branches and loops, which are settled and unrolled at import.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "ingot/formats/onnx/operators/sequences.hpp"

namespace ingot::inline INGOT_ABI::detail::onnx {

inline bool holds(Call& call, NodeId condition) {
  return only_number(call.model, call.stand_ins.require_plain(condition), "its input 'cond'") != 0;
}

inline NodeId branch(Call& call) {
  call.without_effect({"then_branch", "else_branch"});
  return call.set_outputs(call.body(holds(call, call.input(0)) ? "then_branch" : "else_branch")({}));
}

/// The values that a loop carries from round to round, and those that it collects from each.
struct Rounds {
  Nodes carried;
  std::vector<Nodes> collected = {};
  int count = 0;

  /// Adds one round. The body takes `before`, the carried values and `after`, and gives the next ones first.
  void add(Call& call, const Body& body, Nodes before, const Nodes& after) {
    if (++count > max_rounds) fail("a loop may run at most " + std::to_string(max_rounds) + " times");
    before.insert(before.end(), carried.begin(), carried.end());
    before.insert(before.end(), after.begin(), after.end());
    const Nodes outputs = body(before);
    if (outputs.size() < carried.size()) fail("its body must give each value that it carries");
    collected.resize(outputs.size() - carried.size());
    std::copy_n(outputs.begin(), carried.size(), carried.begin());
    for (std::size_t i = 0; i < collected.size(); ++i) {
      collected[i].push_back(call.stand_ins.require_plain(outputs[carried.size() + i]));
    }
  }
};

/// The condition is the first carried value. It counts only if the node has one to start with.
inline NodeId loop(Call& call) {
  ModelBuilder& model = call.model;
  if (!call.has(0) && !call.has(1)) fail("the loop has no end");
  Rounds rounds{{call.has(1) ? call.input(1) : model.add(Fill{{}, 1, ElementType::boolean}, {})}};
  for (int i = 2; i < call.input_count(); ++i) rounds.carried.push_back(call.any_input(i));
  const std::int64_t trips = call.has(0) ? call.integer_at(0, "M") : max_rounds + 1;
  const Body body = call.body("body");
  while (rounds.count < trips && (!call.has(1) || holds(call, rounds.carried.front()))) {
    rounds.add(call, body, {model.add(Fill{{}, static_cast<double>(rounds.count), ElementType::i64}, {})}, {});
  }
  Nodes outputs(rounds.carried.begin() + 1, rounds.carried.end());
  for (const Nodes& items : rounds.collected) outputs.push_back(stacked(model, items, 0));
  if (rounds.count == 0 && std::ssize(outputs) < call.output_count()) fail("it collects values, and never runs");
  return call.set_outputs(outputs);
}

/// An attribute with one number for each scanned input or output, by default 0.
inline Integers scan_list(Call& call, const std::string& name, std::size_t count) {
  Integers list = call.integers(name, Integers(count, 0));
  if (list.size() != count) fail("the attribute " + name + " must have " + std::to_string(count) + " values");
  return list;
}

inline NodeId scan(Call& call) {
  ModelBuilder& model = call.model;
  if (call.opset < 9) fail("only the operator of opset 9 and later is implemented");
  const int scanned = to_int(call.integer("num_scan_inputs"));
  if (scanned < 1 || scanned > call.input_count()) fail("num_scan_inputs must be from 1 to the number of inputs");
  const int first = call.input_count() - scanned;
  Integers axes = scan_list(call, "scan_input_axes", scanned);
  const Integers backwards = scan_list(call, "scan_input_directions", scanned);
  for (int i = 0; i < scanned; ++i) axes[i] = checked_axis(axes[i], call.shape(first + i).rank);
  const int steps = call.shape(first)[to_int(axes[0])];
  if (steps == 0) fail("there is nothing to scan");

  Rounds rounds{Nodes(first)};
  for (int i = 0; i < first; ++i) rounds.carried[i] = call.input(i);
  const Body body = call.body("body");
  for (int step = 0; step < steps; ++step) {
    Nodes items;
    for (int i = 0; i < scanned; ++i) {
      if (call.shape(first + i)[to_int(axes[i])] != steps) fail("the scanned inputs must be equally long");
      items.push_back(item(model, call.input(first + i), to_int(axes[i]), backwards[i] != 0 ? steps - 1 - step : step));
    }
    rounds.add(call, body, {}, items);
  }

  const Integers output_axes = scan_list(call, "scan_output_axes", rounds.collected.size());
  const Integers prepends = scan_list(call, "scan_output_directions", rounds.collected.size());
  Nodes outputs = rounds.carried;
  for (std::size_t i = 0; i < rounds.collected.size(); ++i) {
    if (prepends[i] != 0) std::ranges::reverse(rounds.collected[i]);
    outputs.push_back(stacked(model, rounds.collected[i], output_axes[i]));
  }
  return call.set_outputs(outputs);
}

}  // namespace ingot::inline INGOT_ABI::detail::onnx
