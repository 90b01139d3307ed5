#include "backends/cpu/matrix_cpu.hpp"

#if defined(INGOT_TESTS_MATRICES)
ingot::Kernel testing::MatrixCpu::prepare(const ingot::Graph& graph, ingot::NodeId id, ingot::Constants constants) {
  return BasicCpu::prepare(graph, id, constants);
}
#endif
