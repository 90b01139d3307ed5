// The CPU back end for tests of a `DynamicNetwork`, without compiling all its kernels once more.
#pragma once

#include "ingot/backends/cpu/cpu.hpp"

namespace testing {

struct LinkedCpu : ingot::Cpu<> {
  /// Defined in run_cpu.cpp.
  static ingot::Kernel prepare(const ingot::Graph& graph, ingot::NodeId id, ingot::Constants constants);
};

}  // namespace testing
