// The CPU back end's kernels for run-time extents.
#include "ingot/backends/cpu/cpu.hpp"

#include "cli/backends.hpp"

namespace cli {

Backend cpu_backend() {
  return {.table = ingot::detail::backend_table<ingot::Cpu<>>, .prepare = &ingot::Cpu<>::prepare};
}

std::string cpu_instruction_set() { return xsimd::default_arch::name(); }

}  // namespace cli
