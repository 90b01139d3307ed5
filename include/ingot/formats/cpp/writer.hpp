// Writes a model as a C++ header and a file of weights.
#pragma once

#include <algorithm>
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

/// How `save_cpp` writes a model.
struct CppOptions {
  std::string name = {};  ///< Of the namespace and the files.
  /// Whether the assembler links the weights into the program. Otherwise `weights()` reads their file.
  bool embed_weights = true;
  /// Whether to write `NAME_model.hpp` too. It declares `NAME::Model`, which the `ARCH` of `ingot_add_model` compiles.
  bool model_class = false;
  Precision precision = Precision::f32;  ///< That of `NAME::CpuBackend` and `NAME::Model`.
  /// A macro that a build may define as the folder of the weights, in quotes. The header itself holds no path.
  std::string folder_macro = "INGOT_WEIGHTS_FOLDER";
};

namespace detail::cpp {

/// What a header is written from.
struct GeneratedModel {
  CppOptions options;
  std::vector<std::string> functions;  ///< The graph function of each variant.
  WeightFile weights;

  /// An inline namespace that differs if anything does. Without it, two plug-ins whose models have one name could each
  /// get the other's functions from the dynamic linker.
  std::string fingerprint() const {
    std::string text = std::to_string(weights.content_hash()) + name_of(options.precision);
    if (!options.embed_weights) text += options.folder_macro;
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

/// The compiler never sees the values. The hash makes the header change when they do.
inline void write_embedded_weights(std::ostream& out, const WeightFile& file, const CppOptions& options) {
  const std::string symbol = "ingot_weights_" + options.name + "_" + std::to_string(file.content_hash());
  out << "#if !defined(INGOT_BEGIN_WEIGHTS)\n"
         "#error \"weights cannot be embedded for this target; use WEIGHTS file or packed, or --weights file\"\n"
         "#endif\n"
      << "__asm__(INGOT_BEGIN_WEIGHTS(\"" << symbol << "\")\n";
  if (file.values_bytes() > 0) {
    out << "    \".incbin \\\"\"\n#if defined(" << options.folder_macro << ")\n    " << options.folder_macro
        << " \"/\"\n#endif\n    \"" << options.name << ".safetensors\\\", " << std::to_string(file.values_offset())
        << ", " << std::to_string(file.values_bytes());
  } else {
    out << "    \".byte 0";
  }
  out << "\\n\" INGOT_END_WEIGHTS);\n"
      << "extern \"C\" INGOT_HIDDEN const unsigned char " << symbol << "[]\n    __asm__(\"" << symbol << "\");\n\n"
      << "/// The weights that are linked into the program.\n"
      << "inline Weights weights() {\n  return detail::cpp::weights_in_memory(" << symbol << ", weight_table, "
      << std::to_string(sample_digest(file.weights())) << "U);\n}\n";
}

inline void write_weights_loader(std::ostream& out, const WeightFile& file, const CppOptions& options) {
  const std::string name = options.name + ".safetensors";
  out << "/// Reads the weights. Give the path of their file if it has moved.\n"
      << "inline Weights weights(const std::filesystem::path& file =\n"
      << "#if defined(" << options.folder_macro << ")\n    " << options.folder_macro << " \"/" << name << "\"\n"
      << "#else\n    std::filesystem::path(__FILE__).replace_filename(\"" << name << "\")\n#endif\n) {\n"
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
    write_embedded_weights(out, model.weights, model.options);
  } else {
    write_weights_loader(out, model.weights, model.options);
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
  struct Alike {
    std::string first;
    std::string lack;
    int others = 0;
  };
  std::vector<Alike> unbounded;  // A decoder has dozens of inputs of one shape.
  for (const Port& port : graph.inputs) {
    const Shape shape = graph.shape(port.node);
    const std::string name = "'" + std::string(graph.text(port.name)) + "'";
    if (port.role == PortRole::state && shape.is_open()) fail("the state " + name + " must have fixed extents");
    std::string axes;
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (!has_bounds(graph.open, {shape.at(axis)})) axes += (axes.empty() ? "" : ", ") + std::to_string(axis);
    }
    if (axes.empty()) continue;
    const std::string lack = to_name(shape).str() + " has none for axis " + axes;
    if (const auto alike = std::ranges::find(unbounded, lack, &Alike::lack); alike != unbounded.end()) {
      ++alike->others;
    } else {
      unbounded.push_back({name, lack});
    }
  }
  if (unbounded.empty()) return;
  std::vector<std::string> lines;
  for (const auto& [first, lack, others] : unbounded) {
    lines.push_back(joined({"input ", first, " ", lack}));
    if (others > 0) lines.back() += ", and so with " + std::to_string(others) + " more of that shape";
  }
  fail(
      Error("a compiled model needs bounds; give these shapes, such as 1x128 or 1x1..512, with SHAPE, --shape or "
            "ImportOptions::shapes (axes that the file names alike need only one):",
            lines));
}

inline void write_files(OutputFolder& files, std::span<const Graph> graphs, const Weights& shared,
                        const CppOptions& options) {
  require_namespace_name(options.name);
  require_namespace_name(options.folder_macro);
  if (graphs.empty()) fail("there is no model to write");
  if (options.model_class && graphs.size() > 1) fail("a model with several variants cannot be compiled apart");
  const std::string weights_name = options.name + ".safetensors";
  GeneratedModel model{options, {}, WeightFile(shared)};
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

/// Writes `NAME.hpp`, which offers `NAME::graph` and `NAME::weights()`, and `NAME.safetensors`. Put the folder on
/// the include path, where the assembler looks for that. A batch that the model's file left open becomes 1, and any
/// other open axis of an input needs a bound. After an `Error` no file has changed.
inline void save_cpp(const std::filesystem::path& folder, const Model& model, const CppOptions& options) {
  detail::cpp::SharedWeights weights;
  const Graph graph = with_fixed_batch(weights.add(model));
  detail::OutputFolder files(folder);
  detail::cpp::write_files(files, {&graph, 1}, weights.all(), options);
  files.commit();
}

}  // namespace ingot::inline INGOT_ABI
