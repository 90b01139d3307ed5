// A back end of the CPU's 8-bit kernels alone, which one source compiles.
#pragma once

#include "ingot/backend/backend.hpp"

namespace testing {

struct IntegerKernels {
  static constexpr const char* name = "cpu";

  static const char* refusal(const ingot::Graph& graph, ingot::NodeId id);
  static ingot::KernelInfo describe(const ingot::Graph& graph, ingot::NodeId id);
  static ingot::Kernel prepare(const ingot::Graph& graph, ingot::NodeId id, ingot::Constants constants);
  static ingot::ExecutorRef executor(ingot::ExecutorRef passed) { return passed; }

  /// The instruction that products must use under the flags of that source.
  static const char* product_name();
};

}  // namespace testing
