// The CPU back end for tests of a `DynamicNetwork`, without compiling all its kernels once more.
#pragma once

#include "ingot/backends/cpu/cpu.hpp"

namespace testing {

/// Defined in run_cpu.cpp.
ingot::Kernel prepare_linked(ingot::Precision precision, const ingot::Graph& graph, ingot::NodeId id,
                             ingot::Constants constants);

template <ingot::Precision P>
struct LinkedCpuIn : ingot::Cpu<ingot::DefaultArch, ingot::CallersExecutor, ingot::CpuOptions{.precision = P}> {
  static ingot::Kernel prepare(const ingot::Graph& graph, ingot::NodeId id, ingot::Constants constants) {
    return prepare_linked(P, graph, id, constants);
  }
};

using LinkedCpu = LinkedCpuIn<ingot::Precision::f32>;

}  // namespace testing
