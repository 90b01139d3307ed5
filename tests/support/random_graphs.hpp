// Seeded graphs with branches, views and several outputs, dense in the patterns that the optimizer rewrites.
#pragma once

#include <cstdint>

#include "support/cases.hpp"

namespace testing {

/// Float layers on small images.
Case random_graph(std::uint32_t seed);

/// Those layers among larger images, fused patterns, nested views, other ranks, and integer and 8-bit layers.
Case varied_graph(std::uint32_t seed);

}  // namespace testing
