// From a model file to C++: what `ingot compile` and the generator of ingot_add_model both do.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "ingot/formats/cpp/writer.hpp"
#include "ingot/formats/import/named_shape.hpp"
#include "ingot/formats/load_model.hpp"

namespace ingot::detail::cpp {

struct CompileRequest {
  std::filesystem::path model = {};
  std::vector<std::string> shapes = {};  ///< Each as `parse_named_shape` takes it.
  std::filesystem::path folder = {};
  CppOptions options = {};
  std::filesystem::path depfile = {};  ///< Unless empty, it gets a rule for make that names every file that was read.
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

inline void compile(const CompileRequest& request) {
  const Model model = load_model(request.model, {.shapes = parse_named_shapes(request.shapes)});
  save_cpp(request.folder, model, request.options);
  if (request.depfile.empty()) return;
  std::ofstream rule(request.depfile);
  rule << for_make(request.folder / (request.options.name + ".hpp")) << ": " << for_make(request.model);
  for (const std::filesystem::path& file : model.data_files) rule << " " << for_make(file);
  if (!(rule << "\n" << std::flush)) fail("cannot save '" + request.depfile.string() + "'");
}

}  // namespace ingot::detail::cpp
