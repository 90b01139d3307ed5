// The readers and the C++ writer.
#include "cli/formats.hpp"

#include "ingot/formats/import/named_shape.hpp"
#include "ingot/formats/load_model.hpp"

namespace cli {

ingot::Model read_model(const Options& options, const std::vector<ingot::Shape>& input_shapes) {
  ingot::ImportOptions import{.input_shapes = input_shapes};
  for (const std::string& text : options.shapes) {
    const auto [name, shape] = ingot::detail::parse_named_shape(text);
    import.shapes.insert_or_assign(name, shape);
  }
  return ingot::load_model(options.model, import);
}

void compile(const Options&) { throw ingot::Error("not built"); }
void print_support() { throw ingot::Error("not built"); }

}  // namespace cli
