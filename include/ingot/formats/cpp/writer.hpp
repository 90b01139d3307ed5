// Writes a model as a C++ header and a file of weights.
#pragma once

#include <filesystem>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/formats/cpp/graph_function.hpp"
#include "ingot/formats/cpp/identifiers.hpp"
#include "ingot/formats/cpp/shared_weights.hpp"
#include "ingot/formats/cpp/weight_file.hpp"
#include "ingot/formats/output_folder.hpp"

namespace ingot::inline INGOT_ABI {

struct CppOptions {
  std::string name = {};  ///< Of the namespace and the files.
  /// Whether the assembler links the weights into the program. Otherwise `weights()` reads their file.
  bool embed_weights = true;
  /// Whether to write `NAME_model.hpp` too. It declares `NAME::Model`, which the `ARCH` of `ingot_add_model` compiles.
  bool model_class = false;
};

namespace detail::cpp {

inline void write_weight_table(std::ostream& out, const Weights& weights) {
  out << "inline constexpr std::array<detail::cpp::NamedInfo, " << std::to_string(weights.size())
      << "> weight_table{{\n";
  for (const auto& [name, tensor] : weights) {
    out << "    {" << name_literal(name) << ", {" << literal(tensor.info().type) << ", " << literal(tensor.shape())
        << "}},\n";
  }
  out << "}};\n\n";
}

inline void write_port_table(std::ostream& out, const char* name, const Graph& graph, const Port* ports, int count) {
  out << "inline constexpr std::array<detail::cpp::PortInfo, " << std::to_string(count) << "> " << name << "{{\n";
  for (const Port& port : std::span(ports, count)) {
    const TensorInfo& info = graph[port.node].info;
    out << "    {" << name_literal(graph.text(port.name)) << ", " << literal(info.type) << ", "
        << std::to_string(info.size()) << ", " << std::to_string(info.shape.rank) << ", {";
    for (const int extent : info.shape) out << std::to_string(extent) << ", ";
    out << "}},\n";
  }
  out << "}};\n\n";
}

/// The compiler never sees the values. The section is a COMDAT group, so any number of sources may include the header;
/// `.ifndef` is for link-time optimisation, which joins them. The hash makes the header change when the values do.
inline void write_embedded_weights(std::ostream& out, const WeightFile& file, const std::string& name,
                                   const std::filesystem::path& path) {
  const std::string symbol = "ingot_weights_" + name + "_" + std::to_string(file.content_hash());
  const std::string range = std::to_string(file.values_offset()) + ", " + std::to_string(file.values_bytes());
  const std::string lines[] = {
      ".ifndef " + symbol,
      ".pushsection .rodata." + symbol + ", \"aG\", %progbits, " + symbol + ", comdat",
      ".weak " + symbol,
      ".hidden " + symbol,
      ".balign 64",
      symbol + ":",
      file.values_bytes() > 0 ? ".incbin " + string_literal(path.string()) + ", " + range : ".byte 0",
      ".popsection",
      ".endif"};
  out << "#if !defined(__ELF__)\n"
         "#error \"weights can be embedded only in ELF programs; use WEIGHTS file, or --weights file\"\n"
         "#endif\n"
         "__asm__(";
  for (const std::string& line : lines) {
    const std::string text = string_literal(line);
    out << "\n    " << text.substr(0, text.size() - 1) << "\\n\"";
  }
  out << ");\nextern \"C\" [[gnu::visibility(\"hidden\")]] const unsigned char " << symbol << "[];\n\n"
      << "/// The weights that are linked into the program.\n"
      << "inline Weights weights() { return detail::cpp::weights_in_memory(" << symbol << ", weight_table); }\n";
}

inline void write_weights_loader(std::ostream& out, const WeightFile& file, const std::filesystem::path& path) {
  out << "/// Reads the weights. Give the path of their file if it has moved.\n"
      << "inline Weights weights(const std::filesystem::path& file = " << string_literal(path.string()) << ") {\n"
      << "  return detail::cpp::weights_in_file(file, " << std::to_string(file.header_digest())
      << "U, weight_table);\n}\n";
}

/// The code stands inside `ingot`, where no name of the user's can hide a builder function.
inline void write_graphs(std::ostream& out, std::span<const Graph> graphs, const std::string& name) {
  const std::string inner = "ingot::imported_" + name;
  std::string functions;
  std::string networks;
  for (std::size_t i = 0; i < graphs.size(); ++i) {
    const std::string space = i == 0 ? inner : inner + "::variant_" + std::to_string(i);
    out << "namespace " << space << " {\n\n" << graph_function(graphs[i]) << "\n}  // namespace " << space << "\n\n";
    functions.append(i == 0 ? "&" : ", &").append(space).append("::graph");
    networks.append(i == 0 ? "" : ", ").append("ingot::Network<").append(space).append("::graph, Backends...>");
  }
  out << "namespace " << name << " {\nusing " << inner << "::graph;\n";
  if (graphs.size() > 1) {
    out << "inline constexpr std::array graphs{" << functions << "};\n"
        << "template <class... Backends>\nusing Variants = ingot::Variants<" << networks << ">;\n";
  }
  out << "}\n\n";
}

inline void write_header(std::ostream& out, std::span<const Graph> graphs, const WeightFile& file,
                         const CppOptions& options, const std::filesystem::path& weights_path) {
  const std::string inner = "ingot::imported_" + options.name;
  out << "// The model " << options.name << ", generated by Ingot. Changes are lost when it is generated again.\n"
      << "#pragma once\n\n#include <array>\n#include <ingot/formats/cpp/stored_weights.hpp>\n\n"
      << "static_assert(ingot::detail::cpp::format_version == " << format_version
      << ", \"another version of Ingot wrote this header; generate it again\");\n\n"
      << "#if !defined(INGOT_WEIGHTS_ONLY)\n\n#include <ingot/formats/cpp/generated.hpp>\n#include "
         "<ingot/ingot.hpp>\n\n";
  write_graphs(out, graphs, options.name);
  out << "#endif\n#if !defined(INGOT_GRAPH_ONLY)\n\nnamespace " << inner << " {\n\n";
  write_weight_table(out, file.weights());
  if (options.embed_weights) {
    write_embedded_weights(out, file, options.name, weights_path);
  } else {
    write_weights_loader(out, file, weights_path);
  }
  out << "\n}  // namespace " << inner << "\n\n"
      << "namespace " << options.name << " {\nusing " << inner << "::weights;\n}\n\n#endif\n";
}

inline void write_model_class(std::ostream& out, const Graph& graph, const std::string& name) {
  const std::string inner = "ingot::imported_" + name;
  out << "// The class " << name << "::Model, generated by Ingot. Changes are lost when it is generated again.\n"
      << "#pragma once\n\n#include <ingot/formats/cpp/model_class.hpp>\n\nnamespace " << inner << " {\n\n";
  write_port_table(out, "input_table", graph, graph.inputs.begin(), graph.input_count());
  write_port_table(out, "output_table", graph, graph.outputs.begin(), graph.output_count());
  out << "}  // namespace " << inner << "\n\nnamespace " << name << " {\n\n"
      << "class Model : public ingot::detail::cpp::ModelClass<" << inner << "::input_table, " << inner
      << "::output_table> {\n"
      << " public:\n  Model();\n  explicit Model(const ingot::Weights& weights);\n\n"
      << "  /// As the constructors, but gives an error in place of throwing it.\n"
      << "  static ingot::Result<Model> create();\n  static ingot::Result<Model> create(const ingot::Weights& "
         "weights);\n\n"
      << " private:\n  explicit Model(ingot::detail::cpp::ChosenNetwork&& chosen) : ModelClass(std::move(chosen)) {}\n"
      << "};\n\n}  // namespace " << name << "\n";
}

inline void write_files(OutputFolder& files, std::span<const Graph> graphs, const Weights& shared,
                        const CppOptions& options) {
  require_namespace_name(options.name);
  if (graphs.empty()) fail("there is no model to write");
  if (options.model_class && graphs.size() > 1) fail("a model with several variants cannot be compiled apart");
  const WeightFile weights(shared);
  const std::string weights_name = options.name + ".safetensors";
  const std::filesystem::path weights_path = std::filesystem::absolute(files.path() / weights_name);
  files.write(weights_name, [&](std::ostream& out) { weights.write(out); });
  files.write(options.name + ".hpp",
              [&](std::ostream& out) { write_header(out, graphs, weights, options, weights_path); });
  if (options.model_class) {
    files.write(options.name + "_model.hpp",
                [&](std::ostream& out) { write_model_class(out, graphs[0], options.name); });
  }
}

}  // namespace detail::cpp

/// Writes `NAME.hpp`, which offers `NAME::graph` and `NAME::weights()`, and `NAME.safetensors`, to which the header
/// refers by its absolute path. After an `Error` no file has changed.
inline void save_cpp(const std::filesystem::path& folder, const Model& model, const CppOptions& options) {
  detail::cpp::SharedWeights weights;
  const Graph graph = weights.add(model);
  detail::OutputFolder files(folder);
  detail::cpp::write_files(files, {&graph, 1}, weights.all(), options);
  files.commit();
}

}  // namespace ingot::inline INGOT_ABI
