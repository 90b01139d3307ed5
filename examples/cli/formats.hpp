// The readers, which are compiled in a source of their own.
#pragma once

#include <ostream>
#include <vector>

#include "cli/commands.hpp"
#include "ingot/formats/model.hpp"

namespace cli {

/// Reads the model. Extents that it leaves open come from --shape, or else from `input_shapes`.
ingot::Model read_model(const Options& options, const std::vector<ingot::Shape>& input_shapes = {});

/// A Markdown table of each format's operators.
void print_operators(std::ostream& out);

}  // namespace cli
