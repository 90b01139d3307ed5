// Seeded graphs with branches, views and several outputs, dense in the patterns that the optimizer rewrites.
#pragma once

#include <cstdint>

#include "support/cases.hpp"

namespace testing {

Case random_graph(std::uint32_t seed);

}  // namespace testing
