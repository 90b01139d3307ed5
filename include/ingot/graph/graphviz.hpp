// A plan as a Graphviz drawing.
#pragma once

#include <string>
#include <string_view>

#include "ingot/graph/plan.hpp"
#include "ingot/graph/plan_table.hpp"

namespace ingot {
namespace detail {

/// Text for the inside of a quoted label, which Graphviz then shows as it is.
inline std::string dot_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    switch (c) {
      case '"': escaped += "\\\""; break;
      case '\\': escaped += "\\\\"; break;
      case '&': escaped += "&amp;"; break;
      case '\n': escaped += "\\n"; break;
      default: escaped += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return escaped;
}

}  // namespace detail

/// The plan in the DOT language, without its constants. Each back end has a colour, and views are dashed.
inline std::string to_graphviz(const Plan& plan) {
  const Graph& graph = plan.graph;
  std::string dot = "digraph plan {\n  node [shape=box, colorscheme=pastel19];\n";
  const auto node = [](NodeId id) { return "n" + std::to_string(id); };
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].constant) continue;
    std::string label = graph.name(id).empty() ? "" : std::string(graph.name(id)) + "\n";
    label += plan.operations(id).str() + "\n" + to_name(graph[id].info).str() + "\n" + detail::kernel_text(plan, id);
    const std::string style =
        plan.placements[id].runs ? "filled, fillcolor=" + std::to_string(graph[id].backend % 8 + 2) : "dashed";
    dot += "  " + node(id) + " [label=\"" + detail::dot_escaped(label) + "\", style=" + style + "];\n";
    for (const NodeId input : graph.inputs_of(id)) {
      if (!graph[input].constant) dot += "  " + node(input) + " -> " + node(id) + ";\n";
    }
  }
  for (int i = 0; i < graph.outputs.size(); ++i) {
    const std::string number = std::to_string(i);
    dot += "  out" + number + " [shape=oval, label=\"output " + number + " " +
           detail::dot_escaped(graph.text(graph.outputs[i].name)) + "\"];\n  " + node(graph.outputs[i].node) +
           " -> out" + number + ";\n";
  }
  return dot + "}\n";
}

}  // namespace ingot
