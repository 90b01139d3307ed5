// From a model file to C++: what `ingot compile` and the generator of ingot_add_model both do.
#pragma once

#include <filesystem>
#include <ostream>
#include <sstream>
#include <string>
#include <vector>

#include "ingot/builder/state.hpp"
#include "ingot/formats/cpp/cancel_transposes.hpp"
#include "ingot/formats/cpp/writer.hpp"
#include "ingot/formats/import/named_shape.hpp"
#include "ingot/formats/load_model.hpp"
#include "ingot/graph/quantisation.hpp"

namespace ingot::inline INGOT_ABI::detail::cpp {

struct CompileRequest {
  std::filesystem::path model = {};
  std::vector<std::string> shapes = {};  ///< Each as `parse_named_shape` takes it.
  std::vector<std::string> fills = {};   ///< Each as `parse_named_number` takes it.
  std::filesystem::path folder = {};
  CppOptions options = {};
  std::filesystem::path depfile = {};    ///< Unless empty, it gets a rule for make that names every file that was read.
  std::vector<std::string> states = {};  ///< Each as INPUT=OUTPUT.
  std::vector<std::string> variants = {};  ///< Each as shapes with commas between them, which add to `shapes`.
  bool fast_rounding = false;
  std::string signature = {};
  std::vector<std::string> outputs = {};
  int weight_bits = 0;
};

inline std::string for_make(const std::filesystem::path& path) {
  std::string text;
  for (const char c : std::filesystem::absolute(path).generic_string()) {
    if (c == ' ' || c == '#') text += '\\';
    if (c == '$') text += '$';
    text += c;
  }
  return text;
}

inline Model load_variant(const CompileRequest& request, const std::string& variant) {
  std::vector<std::string> shapes = request.shapes;
  std::istringstream parts(variant);
  for (std::string shape; std::getline(parts, shape, ',');) shapes.push_back(shape);
  Model model = load_model(request.model, with_named_shapes({.fills = parse_named_numbers(request.fills),
                                                             .signature = request.signature,
                                                             .outputs = request.outputs,
                                                             .fixes_batch = true,
                                                             .weight_bits = request.weight_bits},
                                                            shapes));
  for (const std::string& pair : request.states) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) fail("the state '" + pair + "' must be given as INPUT=OUTPUT");
    keep_as_state(model.graph, pair.substr(0, equals), pair.substr(equals + 1));
  }
  if (request.fast_rounding) set_rounding(model.graph, Rounding::fast);
  return model;
}

inline void compile(const CompileRequest& request) {
  SharedWeights weights;
  std::vector<Graph> graphs;
  Model model;
  for (std::size_t i = 0; i == 0 || i < request.variants.size(); ++i) {
    model = load_variant(request, request.variants.empty() ? "" : request.variants[i]);
    graphs.push_back(without_cancelling_transposes(with_fixed_batch(weights.add(model))));
  }
  OutputFolder files(request.folder);
  write_files(files, graphs, weights.all(), request.options);
  if (!request.depfile.empty()) {
    files.write(std::filesystem::absolute(request.depfile), [&](std::ostream& rule) {
      rule << for_make(request.folder / (request.options.name + ".hpp")) << ": " << for_make(request.model);
      for (const std::filesystem::path& file : model.data_files) rule << " " << for_make(file);
      rule << "\n";
    });
  }
  files.commit();
}

}  // namespace ingot::inline INGOT_ABI::detail::cpp
