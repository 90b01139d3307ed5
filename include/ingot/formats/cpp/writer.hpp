// Writes a model as a C++ header and a file of weights.
#pragma once

#include <filesystem>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/backend/precision.hpp"
#include "ingot/formats/cpp/graph_function.hpp"
#include "ingot/formats/cpp/identifiers.hpp"
#include "ingot/formats/cpp/port_table.hpp"
#include "ingot/formats/cpp/shared_weights.hpp"
#include "ingot/formats/cpp/weight_file.hpp"
#include "ingot/formats/output_folder.hpp"
#include "ingot/graph/settle_extents.hpp"

namespace ingot::inline INGOT_ABI {

struct CppOptions {
  std::string name = {};  ///< Of the namespace and the files.
  /// Whether the assembler links the weights into the program. Otherwise `weights()` reads their file.
  bool embed_weights = true;
  /// Whether to write `NAME_model.hpp` too. It declares `NAME::Model`, which the `ARCH` of `ingot_add_model` compiles.
  bool model_class = false;
  Precision precision = Precision::f32;  ///< That of `NAME::CpuBackend` and `NAME::Model`.
};

namespace detail::cpp {

/// What a header is written from.
struct GeneratedModel {
  CppOptions options;
  std::vector<std::string> functions;  ///< The graph function of each variant.
  WeightFile weights;
  std::filesystem::path weights_path;

  /// An inline namespace that differs if anything does. Without it, two plug-ins whose models have one name could each
  /// get the other's functions from the dynamic linker.
  std::string fingerprint() const {
    std::string text = std::to_string(weights.content_hash()) + name_of(options.precision);
    if (!options.embed_weights) text += weights_path.string();
    for (const std::string& function : functions) text += function;
    return "model_" + std::to_string(digest_of(text));
  }
};

inline void write_weight_table(std::ostream& out, const Weights& weights) {
  out << "inline constexpr std::array<detail::cpp::NamedInfo, " << std::to_string(weights.size())
      << "> weight_table{{\n";
  for (const auto& [name, tensor] : weights) {
    out << "    {" << name_literal(name) << ", {" << literal(tensor.info().type) << ", " << literal(tensor.shape())
        << "}},\n";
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

/// `space` is the namespace to write in, and `inner` a shorter name for it.
inline void write_graphs(std::ostream& out, const GeneratedModel& model, const std::string& space,
                         const std::string& inner) {
  const std::size_t variants = model.functions.size();
  std::string functions = "&graph";
  std::string networks = "Network<graph, Backends...>";
  out << "namespace " << space << " {\n\n" << model.functions[0] << "\n";
  for (std::size_t i = 1; i < variants; ++i) {
    const std::string variant = "variant_" + std::to_string(i);
    out << "namespace " << variant << " {\n\n" << model.functions[i] << "\n}  // namespace " << variant << "\n\n";
    functions.append(", &").append(variant).append("::graph");
    networks.append(", Network<").append(variant).append("::graph, Backends...>");
  }
  if (variants > 1) {
    out << "INGOT_HIDDEN inline constexpr std::array graphs{" << functions << "};\n"
        << "template <class... Backends>\nusing Variants = ingot::Variants<" << networks << ">;\n\n";
  }
  out << "/// The precision that was asked for, and the CPU back end that computes in it.\n"
      << "INGOT_HIDDEN inline constexpr Precision precision = Precision::" << name_of(model.options.precision) << ";\n"
      << "using CpuBackend = Cpu<DefaultArch, CallersExecutor, CpuOptions{.precision = precision}>;\n\n"
      << "}  // namespace " << space << "\n\nnamespace " << model.options.name << " {\n";
  for (const char* member : {"graph", "precision", "CpuBackend"}) out << "using " << inner << "::" << member << ";\n";
  if (variants > 1) out << "using " << inner << "::graphs;\nusing " << inner << "::Variants;\n";
  out << "}\n\n";
}

/// The code stands inside `ingot`, where no name of the user's can hide a builder function.
inline void write_header(std::ostream& out, const GeneratedModel& model, const std::string& fingerprint) {
  const std::string& name = model.options.name;
  const std::string inner = "ingot::imported_" + name;
  const std::string space = "ingot::inline INGOT_ABI::imported_" + name + "::inline " + fingerprint;
  out << "// The model " << name << ", generated by Ingot. Changes are lost when it is generated again.\n"
      << "#pragma once\n\n#include <array>\n#include <ingot/formats/cpp/stored_weights.hpp>\n\n"
      << "static_assert(ingot::detail::cpp::format_version == " << format_version
      << ", \"another version of Ingot wrote this header; generate it again\");\n\n"
      << "#if !defined(INGOT_WEIGHTS_ONLY)\n\n#include <ingot/formats/cpp/generated.hpp>\n#include "
         "<ingot/ingot.hpp>\n\n";
  write_graphs(out, model, space, inner);
  out << "#endif\n#if !defined(INGOT_GRAPH_ONLY)\n\nnamespace " << space << " {\n\n";
  write_weight_table(out, model.weights.weights());
  if (model.options.embed_weights) {
    write_embedded_weights(out, model.weights, name, model.weights_path);
  } else {
    write_weights_loader(out, model.weights, model.weights_path);
  }
  out << "\n}  // namespace " << space << "\n\n"
      << "namespace " << name << " {\nusing " << inner << "::weights;\n}\n\n#endif\n";
}

inline void write_model_class(std::ostream& out, const Graph& graph, const std::string& name,
                              const std::string& fingerprint) {
  out << "// The class " << name << "::Model, generated by Ingot. Changes are lost when it is generated again.\n"
      << "#pragma once\n\n#include <ingot/formats/cpp/model_class.hpp>\n\n"
      << "namespace ingot::compiled::" << fingerprint << "_" << name << " {\n\n";
  write_port_tables(out, graph);
  out << "using Base = detail::cpp::ModelClass<input_table, output_table>;\n\n}\n\n"
      << "namespace " << name << " {\ninline namespace " << fingerprint << " {\n\n"
      << "class Model : public ingot::compiled::" << fingerprint << "_" << name << "::Base" << R"( {
 public:
  Model();
  /// The CPU back end runs on the executor's threads. It must outlive the model.
  explicit Model(ingot::ExecutorRef executor);
  explicit Model(const ingot::Weights& weights, ingot::ExecutorRef executor = {});

  /// As the constructors, but gives an error in place of throwing it.
  static ingot::Result<Model> create(ingot::ExecutorRef executor = {});
  static ingot::Result<Model> create(const ingot::Weights& weights, ingot::ExecutorRef executor = {});

 private:
  explicit Model(ingot::detail::cpp::ChosenNetwork&& chosen) : ModelClass(std::move(chosen)) {}
};

}
}
)";
}

/// A `Network` plans its memory for the bounds of its inputs, and keeps states of one size.
inline void require_bounds(const Graph& graph) {
  std::vector<std::string> unbounded;
  for (const Port& port : graph.inputs) {
    const Shape shape = graph.shape(port.node);
    const std::string name = "'" + std::string(graph.text(port.name)) + "'";
    if (port.role == PortRole::state && shape.is_open()) fail("the state " + name + " must have fixed extents");
    std::string axes;
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (!has_bounds(graph.open, {shape.at(axis)})) axes += (axes.empty() ? "" : ", ") + std::to_string(axis);
    }
    if (!axes.empty())
      unbounded.push_back(joined({"input ", name, " ", to_name(shape).str(), " has none for axis ", axes}));
  }
  if (unbounded.empty()) return;
  fail(
      Error("a compiled model needs bounds; give these shapes, such as 1x128 or 1x1..512, with SHAPE, --shape or "
            "ImportOptions::shapes:",
            unbounded));
}

inline void write_files(OutputFolder& files, std::span<const Graph> graphs, const Weights& shared,
                        const CppOptions& options) {
  require_namespace_name(options.name);
  if (graphs.empty()) fail("there is no model to write");
  if (options.model_class && graphs.size() > 1) fail("a model with several variants cannot be compiled apart");
  const std::string weights_name = options.name + ".safetensors";
  GeneratedModel model{options, {}, WeightFile(shared), std::filesystem::absolute(files.path() / weights_name)};
  for (const Graph& graph : graphs) {
    require_bounds(graph);
    model.functions.push_back(graph_function(graph));
  }
  const std::string fingerprint = model.fingerprint();
  files.write(weights_name, [&](std::ostream& out) { model.weights.write(out); });
  files.write(options.name + ".hpp", [&](std::ostream& out) { write_header(out, model, fingerprint); });
  if (options.model_class) {
    files.write(options.name + "_model.hpp",
                [&](std::ostream& out) { write_model_class(out, graphs[0], options.name, fingerprint); });
  }
}

}  // namespace detail::cpp

/// Writes `NAME.hpp`, which offers `NAME::graph` and `NAME::weights()`, and `NAME.safetensors`, to which the header
/// refers by its absolute path. A batch that the model's file left open becomes 1, and any other open axis of an
/// input needs a bound. After an `Error` no file has changed.
inline void save_cpp(const std::filesystem::path& folder, const Model& model, const CppOptions& options) {
  detail::cpp::SharedWeights weights;
  const Graph graph = with_fixed_batch(weights.add(model));
  detail::OutputFolder files(folder);
  detail::cpp::write_files(files, {&graph, 1}, weights.all(), options);
  files.commit();
}

}  // namespace ingot::inline INGOT_ABI
