// The parts of an ONNX file that the reader uses. They point into the file's bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/formats/import/checks.hpp"
#include "ingot/formats/import/input_shapes.hpp"
#include "ingot/formats/onnx/wire.hpp"

namespace ingot::inline INGOT_ABI::detail::onnx {

/// The most bytes of functions and loops' bodies, each counted as often as it is called.
INGOT_HIDDEN inline constexpr std::uint64_t max_expanded_bytes = std::uint64_t{1} << 32;

using Integers = std::vector<std::int64_t>;

enum class AttributeType { undefined, real, integer, text, tensor, graph, reals, integers, texts };

struct Attribute {
  std::string_view name;
  AttributeType type = AttributeType::undefined;
  std::vector<float> reals;             ///< Also holds a single real.
  Integers integers;                    ///< Also holds a single integer.
  std::vector<std::string_view> texts;  ///< Also holds a single text, or a tensor or graph that is not yet parsed.
  std::string_view reference;           ///< In a function's body, the caller's attribute that it stands for.
  std::size_t bytes = 0;                ///< In the file.
};

inline Attribute parse_attribute(std::string_view bytes) {
  Attribute attribute;
  attribute.bytes = bytes.size();
  AttributeType seen = AttributeType::undefined;  // The oldest files do not state the type.
  for (Fields field(bytes); field.next();) {
    const std::uint32_t number = field.number();
    if (number >= 2 && number <= 9) seen = static_cast<AttributeType>(number - 1);
    switch (number) {
      case 1: attribute.name = field.bytes(); break;
      case 2:
      case 7: field.append_to(attribute.reals); break;
      case 3:
      case 8: field.append_to(attribute.integers); break;
      case 4:
      case 5:
      case 6:
      case 9: attribute.texts.push_back(field.bytes()); break;
      case 20: attribute.type = static_cast<AttributeType>(field.scalar()); break;
      case 21: attribute.reference = field.bytes(); break;
      default: field.skip();
    }
  }
  if (attribute.type == AttributeType::undefined) attribute.type = seen;
  return attribute;
}

/// The standard operators' domain has two spellings.
inline std::string_view canonical_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

/// What a node calls.
struct OperatorName {
  std::string_view domain;
  std::string_view name;
  std::string_view overload;

  bool operator==(const OperatorName&) const = default;
  std::string str() const { return (domain.empty() ? "" : std::string(domain) + ".") + std::string(name); }
};

struct NodeMessage {
  OperatorName operation;
  std::string_view name;
  std::vector<std::string_view> inputs;  ///< An optional input or output that is left out has an empty name.
  std::vector<std::string_view> outputs;
  std::vector<Attribute> attributes;
};

inline NodeMessage parse_node(std::string_view bytes) {
  NodeMessage node;
  for (Fields field(bytes); field.next();) {
    switch (field.number()) {
      case 1: node.inputs.push_back(field.bytes()); break;
      case 2: node.outputs.push_back(field.bytes()); break;
      case 3: node.name = field.bytes(); break;
      case 4: node.operation.name = field.bytes(); break;
      case 5: node.attributes.push_back(parse_attribute(field.bytes())); break;
      case 7: node.operation.domain = canonical_domain(field.bytes()); break;
      case 8: node.operation.overload = field.bytes(); break;
      default: field.skip();
    }
  }
  for (const std::string_view name : node.outputs) require_name(name);
  // Names of nodes are optional, and those of values are not.
  if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs.front();
  require_name(node.name);
  return node;
}

/// An input or output of a graph.
struct PortMessage : DeclaredInput {
  bool is_tensor = true;  ///< It is no sequence, map, optional or sparse tensor.
  std::int64_t type_code = 0;
};

inline DeclaredExtent parse_extent(std::string_view bytes) {
  DeclaredExtent extent;
  for (Fields field(bytes); field.next();) {
    switch (field.number()) {
      case 1: extent.value = field.scalar(); break;
      case 2: extent.symbol = field.bytes(); break;
      default: field.skip();
    }
  }
  if (extent.symbol == "?") extent.symbol.clear();  // Some writers' mark of any unknown extent.
  return extent;
}

inline void parse_tensor_type(std::string_view bytes, PortMessage& port) {
  for (Fields field(bytes); field.next();) {
    if (field.number() == 1) {
      port.type_code = field.scalar();
    } else if (field.number() == 2) {
      port.has_rank = true;
      for (Fields extent(field.bytes()); extent.next();) port.extents.push_back(parse_extent(extent.bytes()));
    } else {
      field.skip();
    }
  }
}

inline void parse_type(std::string_view bytes, PortMessage& port) {
  constexpr std::uint32_t denotation = 6;
  for (Fields field(bytes); field.next();) {
    if (field.number() == 1) {
      parse_tensor_type(field.bytes(), port);
    } else {
      port.is_tensor = port.is_tensor && field.number() == denotation;
      field.skip();
    }
  }
}

inline PortMessage parse_port(std::string_view bytes) {
  PortMessage port;
  port.has_rank = false;
  for (Fields field(bytes); field.next();) {
    switch (field.number()) {
      case 1: port.name = field.bytes(); break;
      case 2: parse_type(field.bytes(), port); break;
      default: field.skip();
    }
  }
  return port;
}

struct GraphMessage {
  std::vector<NodeMessage> nodes;
  std::vector<std::string_view> initializers;  ///< Tensors that are not yet parsed.
  std::vector<PortMessage> inputs;
  std::vector<PortMessage> outputs;
  std::size_t bytes = 0;  ///< In the file, without the initializers.
};

inline GraphMessage parse_graph(std::string_view bytes) {
  GraphMessage graph;
  for (Fields field(bytes); field.next();) {
    switch (field.number()) {
      case 1: graph.nodes.push_back(parse_node(field.bytes())); break;
      case 5: graph.initializers.push_back(field.bytes()); break;
      case 11: graph.inputs.push_back(parse_port(field.bytes())); break;
      case 12: graph.outputs.push_back(parse_port(field.bytes())); break;
      case 15: fail("it has sparse initializers, which are not supported");
      default: field.skip();
    }
    require_at_most(graph.nodes.size() + graph.initializers.size() + graph.inputs.size(), max_nodes, "nodes");
  }
  graph.bytes = bytes.size();
  for (const std::string_view initializer : graph.initializers) graph.bytes -= initializer.size();
  return graph;
}

/// Sets `version` if the message is about the standard operators.
inline void parse_opset(std::string_view bytes, std::int64_t& version) {
  std::string_view domain;
  std::int64_t stated = 0;
  for (Fields field(bytes); field.next();) {
    switch (field.number()) {
      case 1: domain = canonical_domain(field.bytes()); break;
      case 2: stated = field.scalar(); break;
      default: field.skip();
    }
  }
  if (domain.empty()) version = stated;
}

struct FunctionMessage {
  OperatorName operation;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<Attribute> defaults;
  std::vector<NodeMessage> nodes;
  std::int64_t opset = 0;
  std::size_t bytes = 0;  ///< In the file.
};

inline FunctionMessage parse_function(std::string_view bytes) {
  FunctionMessage function;
  function.bytes = bytes.size();
  for (Fields field(bytes); field.next();) {
    switch (field.number()) {
      case 1: function.operation.name = field.bytes(); break;
      case 4: function.inputs.push_back(field.bytes()); break;
      case 5: function.outputs.push_back(field.bytes()); break;
      case 7: function.nodes.push_back(parse_node(field.bytes())); break;
      case 9: parse_opset(field.bytes(), function.opset); break;
      case 10: function.operation.domain = canonical_domain(field.bytes()); break;
      case 11: function.defaults.push_back(parse_attribute(field.bytes())); break;
      case 13: function.operation.overload = field.bytes(); break;
      default: field.skip();
    }
    require_at_most(function.nodes.size(), max_nodes, "nodes");
  }
  return function;
}

struct ModelMessage {
  std::optional<GraphMessage> graph;
  std::vector<FunctionMessage> functions;
  std::int64_t opset = 0;
};

inline ModelMessage parse_model(std::string_view bytes) {
  ModelMessage model;
  for (Fields field(bytes); field.next();) {
    switch (field.number()) {
      case 7: model.graph = parse_graph(field.bytes()); break;
      case 8: parse_opset(field.bytes(), model.opset); break;
      case 25: model.functions.push_back(parse_function(field.bytes())); break;
      default: field.skip();
    }
  }
  return model;
}

}  // namespace ingot::inline INGOT_ABI::detail::onnx
