// `ingot compile` and nothing else, so that ingot_add_model can build it quickly for the build machine.
#include <exception>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "ingot/formats/cpp/compile.hpp"

int main(int count, char** values) try {
  ingot::discard_drafts_on_signals();
  std::vector<std::string> arguments(values + 1, values + count);
  ingot::detail::cpp::CompileRequest request;
  request.options.model_class = std::erase(arguments, "--model-class") > 0;
  bool understood = arguments.size() >= 2 && arguments.size() % 2 == 0 && arguments[0] == "compile";
  for (std::size_t i = 2; understood && i < arguments.size(); i += 2) {
    const std::string& option = arguments[i];
    const std::string& value = arguments[i + 1];
    if (option == "--name") {
      request.options.name = value;
    } else if (option == "--output-dir") {
      request.folder = value;
    } else if (option == "--shape") {
      request.shapes.push_back(value);
    } else if (option == "--fill") {
      request.fills.push_back(value);
    } else if (option == "--variant") {
      request.variants.push_back(value);
    } else if (option == "--state") {
      request.states.push_back(value);
    } else if (option == "--signature") {
      request.signature = value;
    } else if (option == "--outputs") {
      std::istringstream names(value);
      for (std::string name; std::getline(names, name, ',');) request.outputs.push_back(name);
    } else if (option == "--precision") {
      request.options.precision = ingot::detail::precision_named(value);
    } else if (option == "--rounding") {
      request.fast_rounding = value == "fast";
    } else if (option == "--weight-bits") {
      request.weight_bits = std::stoi(value);
    } else if (option == "--weights") {
      request.options.embed_weights = value == "embed";
    } else if (option == "--folder-macro") {
      request.options.folder_macro = value;
    } else if (option == "--depfile") {
      request.depfile = value;
    } else {
      understood = false;
    }
  }
  if (!understood) {
    std::cerr
        << "Usage: ingot_generator compile MODEL --name NAME --output-dir DIR [--shape NAME=1x3x224x224]...\n"
           "                       [--variant A=1x16,B=1x16]... [--state INPUT=OUTPUT]... [--rounding exact|fast]\n"
           "                       [--signature NAME] [--outputs A,B] [--precision f32|bf16|f16] [--weight-bits 8|4]\n"
           "                       [--fill NAME=16000]... [--weights embed|file] [--depfile FILE] [--model-class]\n"
           "                       [--folder-macro NAME]\n";
    return 2;
  }
  request.model = arguments[1];
  ingot::detail::cpp::compile(request);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "ingot: " << error.what() << "\n";
  return 1;
}
