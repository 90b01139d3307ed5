// A graph as the source of a function that records it.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "ingot/formats/cpp/descriptors.hpp"
#include "ingot/formats/cpp/formulas.hpp"
#include "ingot/graph/graph.hpp"

namespace ingot::inline INGOT_ABI::detail::cpp {

/// No text of the model's goes into an identifier.
inline std::string variable_of(const Graph& graph, NodeId id) {
  return kind_of(graph[id].layer) + ("_" + std::to_string(id));
}

/// Null unless the builder has an operator for the node.
inline const char* operator_of(const Graph& graph, NodeId id) {
  if (!graph.is<Elementwise>(id)) return nullptr;
  switch (graph.as<Elementwise>(id).op) {
    case Op::add: return "+";
    case Op::negate:
    case Op::subtract: return "-";
    case Op::multiply: return "*";
    case Op::divide: return "/";
    default: return nullptr;
  }
}

/// Empty for the layers that only open graphs have.
inline std::string builder_function(const Layer& layer) {
  const auto function = [](const auto& descriptor) {
    if constexpr (requires { function_of(descriptor); }) return function_of(descriptor);
    return std::string();
  };
  return layer.visit(function);
}

inline std::string expression_of(const Graph& graph, NodeId id) {
  std::vector<std::string> arguments;
  for (const NodeId input : graph.inputs_of(id)) arguments.push_back(variable_of(graph, input));
  if (arguments.empty()) arguments.emplace_back("builder");
  const std::string name = name_literal(graph.name(id));
  const bool takes_name = graph.is<Input>(id) || graph.is<Weight>(id);
  if (takes_name) arguments.push_back(name);

  std::string text;
  if (const char* symbol = operator_of(graph, id)) {
    text = arguments.size() == 1 ? symbol + arguments[0] : arguments[0] + " " + symbol + " " + arguments[1];
  } else {
    text = builder_function(graph[id].layer);
    for (const std::string& argument : arguments) text += (&argument == arguments.data() ? "(" : ", ") + argument;
    text += ")";
  }
  return takes_name || graph.name(id).empty() ? text : "named(" + text + ", " + name + ")";
}

/// A call of `OpenRecorder::add`.
inline std::string open_expression_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  std::string inputs;
  for (const NodeId input : graph.inputs_of(id)) inputs += (inputs.empty() ? "" : ", ") + variable_of(graph, input);
  return "open.add(" + node.layer.visit([](const auto& layer) { return descriptor_of(layer); }) + ", {" + inputs +
         "}, " + literal(node.info) + ", " + name_literal(graph.name(id)) +
         (node.constant || node.guard == 1 ? ")" : ", " + literal(node.guard) + ")");
}

/// Whether the typed builder can record the graph. Its types hold no formulas, and it has no branches.
inline bool is_typed(const Graph& graph) {
  const auto has_function = [](const Node& node) { return node.guard == 1 && !builder_function(node.layer).empty(); };
  return graph.open.empty() && std::ranges::all_of(graph.nodes, has_function);
}

/// `constexpr void graph(Builder&)`, with one line for each node, for a namespace inside `ingot`.
inline std::string graph_function(const Graph& graph) {
  std::vector<bool> is_read(graph.size(), false);
  for (const NodeId input : graph.edges) is_read[input] = true;
  for (int i = 0; i < graph.state_count(); ++i) is_read[graph.state(i).node] = true;
  for (const Port& port : graph.outputs) is_read[port.node] = true;

  const bool typed = is_typed(graph);
  std::string text = "constexpr void graph(Builder& builder) {\n" + (typed ? "" : formula_statements(graph));
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].epilogue.count > 0) fail("a graph that has been fused cannot be written as C++");
    text += is_read[id] ? "  const auto " + variable_of(graph, id) + " = " : "  ";
    text += (typed ? expression_of(graph, id) : open_expression_of(graph, id)) + ";";
    text += typed && graph[id].inputs.count > 0 ? "  // " + to_name(graph[id].info).str() + "\n" : "\n";
  }
  std::string links;
  for (int states = 0; const Port& port : graph.outputs) {
    const std::string value = variable_of(graph, port.node);
    if (port.role == PortRole::state) {
      links += "      {" + variable_of(graph, graph.state(states++).node) + ".id, " + value + ".id},\n";
    } else {
      text += (typed ? "  output(" : "  open.output(") + value + ", " + name_literal(graph.text(port.name)) + ");\n";
    }
  }
  if (!links.empty()) text += "  const StateLink states[] = {\n" + links + "  };\n  builder.add_states(states);\n";
  return text + "}\n";
}

}  // namespace ingot::inline INGOT_ABI::detail::cpp
