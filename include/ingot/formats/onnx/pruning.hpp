// Cuts an ONNX graph down to what the chosen outputs need.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/formats/import/chosen_outputs.hpp"
#include "ingot/formats/onnx/messages.hpp"
#include "ingot/formats/onnx/tensors.hpp"

namespace ingot::inline INGOT_ABI::detail::onnx {

/// Appends the names that a node reads. Its branches and loop bodies read those of the graph round them too.
inline void append_reads(const NodeMessage& node, std::vector<std::string>& names, int depth = 0) {
  if (depth > max_nesting) fail("its branches are nested too deeply");
  for (const std::string_view input : node.inputs) {
    if (!input.empty()) names.emplace_back(input);
  }
  for (const Attribute& attribute : node.attributes) {
    if (attribute.type != AttributeType::graph || attribute.texts.empty()) continue;
    const GraphMessage body = parse_graph(attribute.texts.back());
    for (const NodeMessage& inner : body.nodes) append_reads(inner, names, depth + 1);
    for (const PortMessage& port : body.outputs) names.push_back(port.name);
  }
}

/// The inputs stay, but for those that are neither needed nor of a type that a graph can have.
inline GraphMessage pruned(GraphMessage graph, const ImportOptions& options) {
  std::vector<std::string> names;
  names.reserve(graph.outputs.size());
  for (const PortMessage& port : graph.outputs) names.push_back(port.name);
  std::vector<PortMessage> outputs;
  for (const std::size_t place : chosen_outputs(names, options)) outputs.push_back(graph.outputs[place]);
  graph.outputs = std::move(outputs);

  Dependencies<std::string> dependencies;
  for (const NodeMessage& node : graph.nodes) {
    std::vector<std::string> reads;
    append_reads(node, reads);
    dependencies.add(std::move(reads), {node.outputs.begin(), node.outputs.end()});
  }
  const std::set<std::string> needed = dependencies.prune(graph.nodes, options.outputs);

  std::set<std::string> dropped;
  std::erase_if(graph.initializers, [&](std::string_view bytes) {
    const std::string name = parse_tensor(bytes).name;
    if (needed.contains(name) || options.constants.contains(name) || options.fills.contains(name)) return false;
    dropped.insert(name);
    return true;
  });
  std::erase_if(graph.inputs, [&](const PortMessage& port) {
    const bool is_usable = port.is_tensor && find_element_type(port.type_code);
    return dropped.contains(port.name) || (!is_usable && !needed.contains(port.name));
  });
  return graph;
}

}  // namespace ingot::inline INGOT_ABI::detail::onnx
