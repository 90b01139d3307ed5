// The readers, which are compiled in a source of their own.
#pragma once

#include <vector>

#include "cli/commands.hpp"
#include "ingot/formats/model.hpp"

namespace cli {

/// Reads the model. Extents that it leaves open come from --shape, or else from `input_shapes`.
ingot::Model read_model(const Options& options, const std::vector<ingot::Shape>& input_shapes = {});

}  // namespace cli
