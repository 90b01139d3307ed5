// Seeded graphs that use each mapping to TOSA, with inputs.
#pragma once

#include <string>
#include <vector>

#include "support/run_tensors.hpp"

namespace testing {

struct TosaCase {
  std::string name = {};
  ingot::Model model = {};
  Tensors inputs = {};
  int steps = 0;  ///< How far an integer result may be off. It is 1 for the layers that docs/tosa.md names.
};

/// Every probe of the table of support in every type, awkward attributes, and the random layers and graphs. Some do
/// not map.
std::vector<TosaCase> tosa_cases();

}  // namespace testing
