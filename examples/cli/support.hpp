// The page docs/support.md, worked out by planning each layer on each back end and from the readers' tables.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <ostream>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "cli/backends.hpp"
#include "cli/probes.hpp"
#include "ingot/formats/load_model.hpp"
#include "ingot/formats/tosa/refusal.hpp"

namespace cli {

/// The element types of plain operands, and of quantised ones.
struct Support {
  using TypeSet = std::bitset<type_count>;
  TypeSet plain = {};
  TypeSet quantised = {};
};

inline void append_item(std::string& list, std::string_view item) { (list += list.empty() ? "" : ", ") += item; }

inline std::string text_of(const Support& support) {
  const auto& [types, quantised] = support;
  Support::TypeSet integers;
  for (int i = 0; i < type_count; ++i) integers[i] = is_integer(static_cast<ingot::ElementType>(i));
  const bool all_integers = (types & integers) == integers;
  std::string text = types.all() ? "all" : "";
  for (int i = 0; i < type_count && !types.all(); ++i) {
    if (types[i] && !(all_integers && integers[i])) append_item(text, name_of(static_cast<ingot::ElementType>(i)));
  }
  if (all_integers && !types.all()) append_item(text, "integers");
  if (quantised.count() == 2) append_item(text, "q8");
  for (int i = 0; i < type_count && quantised.count() == 1; ++i) {
    if (quantised[i]) append_item(text, "q" + std::string(name_of(static_cast<ingot::ElementType>(i))));
  }
  return text.empty() ? "–" : text;
}

/// The operators that become this layer.
inline std::string operators_giving(const std::string& layer, const auto& operators) {
  std::string text;
  for (const auto& row : operators) {
    if ((" " + std::string(row.layers) + " ").find(" " + layer + " ") != std::string::npos) append_item(text, row.name);
  }
  return text;
}

class LayerTable {
 public:
  void print(std::ostream& out) {
    out << "| Layer | reference | cpu | opencl | TOSA | ONNX | TFLite |\n|---|---|---|---|---|---|---|\n";
    std::vector<Probe> all = probes();
    std::ranges::sort(all, {}, [](const Probe& probe) { return std::tie(probe.layer, probe.form); });
    for (const Probe& probe : all) {
      out << "| `" << probe.layer << "`" << (probe.form.empty() ? "" : " (" + probe.form + ")");
      for (const Support& types : supported_types(probe)) out << " | " << text_of(types);
      out << " | " << operators_giving(probe.layer, ingot::detail::onnx::operators) << " | "
          << operators_giving(probe.layer, ingot::detail::tflite::all_operators()) << " |\n";
    }
  }

 private:
  static constexpr std::array backends{"reference", "cpu", "opencl"};
  using Columns = std::array<Support, backends.size() + 1>;  // TOSA comes last.

  Columns supported_types(const Probe& probe) {
    Columns columns;
    if (probe.add) try_types(probe.add, &Support::plain, columns);
    if (probe.add_quantised) try_types(probe.add_quantised, &Support::quantised, columns);
    if (columns[0].plain.none() && columns[0].quantised.none()) {
      throw ingot::Error("the probe of " + probe.layer + " fits no element type");
    }
    return columns;
  }

  void try_types(const decltype(Probe::add)& add, Support::TypeSet Support::* types, Columns& columns) {
    for (int type = 0; type < type_count; ++type) {
      ingot::Graph graph;
      const auto output = try_probe(add, graph, static_cast<ingot::ElementType>(type));
      if (!output) continue;
      graph.add_output(*output);
      for (std::size_t i = 0; i < backends.size(); ++i) {
        const ingot::Plan plan = make_plan(graph, {backends[i]});
        // The host counts a cache's length.
        const ingot::NodeId count =
            plan.graph.state_count() > 0 ? plan.graph.outputs[plan.graph.output_count()].node : -1;
        bool is_taken = true;
        for (ingot::NodeId id = 0; id < plan.graph.size(); ++id)
          is_taken = is_taken && (plan.graph[id].refusal == nullptr || id == count);
        (columns[i].*types)[type] = is_taken;
      }
      (columns.back().*types)[type] = ingot::tosa_refusals(graph).size() == 0;
    }
  }
};

inline std::string_view operator_name(const std::string& name) { return name; }
std::string_view operator_name(const auto& row) { return row.name; }

/// The names in lines of at most 120 characters.
inline void print_operators(std::ostream& out, const char* format, const auto& operators) {
  out << "\n## " << format << " operators\n\n" << std::size(operators) << " operators:\n\n";
  std::string line;
  for (const auto& row : operators) {
    const std::string_view name = operator_name(row);
    if (line.size() + name.size() > 115) out << std::exchange(line, "") << ",\n";
    append_item(line, "`" + std::string(name) + "`");
  }
  out << line << "\n";
}

inline void print_support(std::ostream& out) {
  out << R"(# Supported layers and operators

`build/ingot support > docs/support.md` writes this page from the code, and a test checks that it is current.

## Layers

A back end's column gives the element types for which it runs the whole of a small use of the layer, with constant
weights. All else falls to the next back end and at last to `reference`; `ingot inspect` shows where and why for a real
model. `q8` is the [quantised layer](quantisation.md) on i8 and u8, and `qi8` or `qu8` on one of them. The readers
compute f16 and bf16 models in f32. The column TOSA gives the types in which the layer can be [written](tosa.md), and the
last two the operators that become the layer. The lists at the end are of the operators that are read.

)";
  LayerTable().print(out);
  print_operators(out, "ONNX", ingot::detail::onnx::operators);
  print_operators(out, "ONNX Runtime (`com.microsoft`)", ingot::detail::onnx::runtime_operators);
  print_operators(out, "TFLite", ingot::detail::tflite::all_operators());
  print_operators(out, "TOSA", ingot::detail::tosa::operator_names());
}

}  // namespace cli
