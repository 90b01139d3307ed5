// The readers, the C++ writer and the table of what they support.
#include "cli/formats.hpp"

#include <iostream>

#include "cli/support.hpp"
#include "ingot/formats/cpp/compile.hpp"

namespace cli {

ingot::Model read_model(const Options& options, const std::vector<ingot::Shape>& input_shapes) {
  return ingot::load_model(options.model,
                           {.shapes = ingot::detail::parse_named_shapes(options.shapes), .input_shapes = input_shapes});
}

void compile(const Options& options) {
  ingot::detail::cpp::compile({.model = options.model,
                               .shapes = options.shapes,
                               .folder = options.output_folder,
                               .options = {.name = options.name,
                                           .embed_weights = options.weights == "embed",
                                           .model_class = options.model_class},
                               .depfile = options.depfile});
}

void print_support() { print_support(std::cout); }

}  // namespace cli
