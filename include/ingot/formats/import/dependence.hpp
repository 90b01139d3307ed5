// Tells the user why a value is not known at import.
#pragma once

#include <string>
#include <vector>

#include "ingot/graph/graph.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Which of the model's inputs set a node that is not constant, and how the user can settle it.
inline std::string dependence(const Graph& graph, NodeId id) {
  std::vector<bool> is_source(id + 1, false);
  is_source[id] = true;
  for (NodeId at = id; at >= 0; --at) {
    for (const NodeId input : graph.inputs_of(at)) {
      if (is_source[at] && input < at) is_source[input] = true;
    }
  }
  std::vector<std::string> names;
  for (const Port& port : graph.inputs) {
    if (port.role == PortRole::plain && port.node <= id && is_source[port.node])
      names.emplace_back(graph.text(port.name));
  }
  if (names.empty()) return "depends on an open extent or a state; fix the inputs' shapes with --shape";
  const std::string more = names.size() > 1 ? " and " + std::to_string(names.size() - 1) + " more" : "";
  return joined({"depends on the input '", names[0], "'", more, "; if that is a setting, give it with --fill ",
                 names[0], "=NUMBER, FILL or ImportOptions::fills"});
}

}  // namespace ingot::inline INGOT_ABI::detail
