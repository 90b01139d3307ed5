// TFLite's branches, loops and composites, which are settled and unrolled at import.
#pragma once

#include <string>

#include "ingot/formats/tflite/call.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

inline bool holds(Call& call, const Nodes& condition) {
  if (condition.size() != 1 || condition[0] < 0) fail("the condition must be one value");
  return only_number(call.model, condition[0], "the condition") != 0;
}

/// Keras writes its recurrent layers as loops over a fixed number of steps, which are unrolled.
inline Nodes loop(Call& call) {
  Nodes values = call.inputs();
  call.ignore({1});
  for (int round = 0; holds(call, call.inline_subgraph(call.option(0), values)); ++round) {
    if (round == max_rounds) fail("a loop may run at most " + std::to_string(max_rounds) + " times");
    values = call.inline_subgraph(call.option(1), values);
  }
  return values;
}

inline Nodes branch(Call& call) {
  call.ignore({0, 1});
  const int subgraph = call.option(holds(call, {call.input()}) ? 0 : 1);
  return call.inline_subgraph(subgraph, {call.inputs().begin() + 1, call.inputs().end()});
}

/// A named operator, which comes with a subgraph that does the same.
inline Nodes decomposition(Call& call) {
  call.ignore({0, 2, 3, 4});
  return call.inline_subgraph(call.option(1), call.inputs());
}

INGOT_HIDDEN inline constexpr Operator control_operators[] = {
    {"IF", branch, "", 92},
    {"STABLEHLO_COMPOSITE", decomposition, "", second_options + 21},
    {"WHILE", loop, "", 93},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
