// The readers, the writers and the table of what they support.
#include "cli/formats.hpp"

#include <iostream>

#include "cli/progress.hpp"
#include "cli/support.hpp"
#include "ingot/formats/cpp/compile.hpp"
#include "ingot/formats/tosa/writer.hpp"

namespace cli {

ingot::Model read_model(const Options& options, const std::vector<ingot::Shape>& input_shapes) {
  const Progress progress("Reading the model");
  // Every command has the extents of one run, or times one, so a batch needs to be open only where it is given a range.
  const ingot::ImportOptions given{.input_shapes = input_shapes,
                                   .fills = ingot::detail::parse_named_numbers(options.fills),
                                   .signature = options.signature,
                                   .outputs = options.outputs,
                                   .fixes_batch = true,
                                   .weight_bits = options.weight_bits,
                                   .context = options.context,
                                   .all_logits = options.all_logits};
  ingot::Model model =
      ingot::load_model(path_of(options.model), ingot::detail::with_named_shapes(given, options.shapes));
  if (options.rounding == "fast") ingot::set_rounding(model.graph, ingot::Rounding::fast);
  return model;
}

void compile(const Options& options) {
  const Progress progress("Generating C++");
  ingot::detail::cpp::compile({.model = path_of(options.model),
                               .shapes = options.shapes,
                               .fills = options.fills,
                               .folder = path_of(options.output_folder),
                               .options = {.name = options.name,
                                           .embed_weights = options.weights == "embed",
                                           .model_class = options.model_class,
                                           .precision = ingot::detail::precision_named(options.precision),
                                           .folder_macro = options.folder_macro},
                               .depfile = path_of(options.depfile),
                               .states = options.states,
                               .variants = options.variants,
                               .fast_rounding = options.rounding == "fast",
                               .signature = options.signature,
                               .outputs = options.outputs,
                               .weight_bits = options.weight_bits});
}

void tosa(const Options& options) {
  const ingot::Model model = read_model(options);
  // Errors name the layers as they were imported. The rewrites then cancel transposes and fold batch norms.
  ingot::detail::tosa::require_mapping(model.graph);
  const Progress progress("Writing TOSA");
  ingot::save_tosa(path_of(options.output_file), make_plan(model.graph, {"reference"}).graph, model.weights);
}

void print_support() { print_support(std::cout); }

}  // namespace cli
