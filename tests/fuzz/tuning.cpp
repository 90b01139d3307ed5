// The target for OpenCL's tuning file, up to the choice of each layer's configuration. It needs no device.
#include "ingot/backends/opencl/tuning/selection.hpp"
#include "targets.hpp"

void fuzz::tuning(std::string_view bytes) {
  using namespace ingot;
  using namespace detail::opencl;
  const TuningFile file(write_file("tuning", bytes), false);
  const WindowAxis axis{.input = 8, .output = 8, .kernel = 3, .before = 1, .after = 1};
  const Problem convolution{.operation = Operation::convolution,
                            .rows = 64,
                            .columns = 32,
                            .depth = 288,
                            .constant_right = true,
                            .y = axis,
                            .x = axis};
  Problem depthwise = convolution;
  depthwise.operation = Operation::depthwise;
  depthwise.depth = 9;
  const Limits limits{1024, 48 * 1024, 100, 16384, 16384, false, true, true, DotInstruction::nvidia};
  for (Problem problem : {convolution, depthwise, matmul_problem({64, 48}, {48, 32}, false, false, true)}) {
    for (const ElementType type : {ElementType::f32, ElementType::f16, ElementType::i8}) {
      problem.type = type;
      if (file.find("Device", problem) == nullptr) continue;
      const Configuration chosen = choose_configuration(problem, "Device", {}, limits, file).configuration;
      if (!(estimate_cost(problem, chosen, limits) > 0)) std::abort();
    }
  }
}
