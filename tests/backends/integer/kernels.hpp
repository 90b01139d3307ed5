// The CPU's 8-bit kernels alone, which one source compiles.
#pragma once

#include "ingot/backend/backend.hpp"

namespace testing {

/// That source may have other flags than its caller. A function's name would then differ between them, so this is data.
struct KernelTable {
  const char* (*refusal)(const ingot::Graph&, ingot::NodeId);
  ingot::KernelInfo (*describe)(const ingot::Graph&, ingot::NodeId);
  ingot::Kernel (*prepare)(const ingot::Graph&, ingot::NodeId, ingot::Constants);
  const char* product_name;  ///< The instruction that products must use under the flags of that source.
};

extern const KernelTable integer_table;

}  // namespace testing
