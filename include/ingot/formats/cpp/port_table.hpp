// Writes the tables of a generated `Model`'s inputs and outputs.
#pragma once

#include <ostream>
#include <span>
#include <string>

#include "ingot/formats/cpp/literals.hpp"
#include "ingot/graph/graph.hpp"

namespace ingot::inline INGOT_ABI::detail::cpp {

inline void write_port_table(std::ostream& out, const char* name, const Graph& graph, const Port* ports, int count) {
  out << "inline constexpr std::array<detail::cpp::PortInfo, " << std::to_string(count) << "> " << name << "{{\n";
  for (const Port& port : std::span(ports, count)) {
    const auto& [type, shape] = graph[port.node].info;
    out << "    {" << name_literal(graph.text(port.name)) << ", " << literal(type) << ", "
        << (shape.is_open() ? "0" : std::to_string(shape.size())) << ", " << std::to_string(shape.rank) << ", {";
    for (int axis = 0; axis < shape.rank; ++axis)
      out << (shape.at(axis).is_open() ? "-1" : literal(shape[axis])) << ", ";
    out << "}},\n";
  }
  out << "}};\n\n";
}

inline void write_port_tables(std::ostream& out, const Graph& graph) {
  write_port_table(out, "input_table", graph, graph.inputs.begin(), graph.input_count());
  write_port_table(out, "output_table", graph, graph.outputs.begin(), graph.output_count());
}

}  // namespace ingot::inline INGOT_ABI::detail::cpp
