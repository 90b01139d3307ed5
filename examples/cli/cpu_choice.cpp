// Chooses among the levels that cpu.cpp was compiled for, and ends the program on a CPU that has none of them.
#include <cstdlib>
#include <functional>
#include <iterator>

#include "cli/backends.hpp"
#include "ingot/network/cpu_check.hpp"

extern "C" const cli::CpuLevel INGOT_LEVEL_SYMBOLS;  // With commas between them, and the best first.

namespace cli {
namespace {

constexpr std::reference_wrapper<const CpuLevel> levels[] = {INGOT_LEVEL_SYMBOLS};

/// The rest of the program is compiled for the last level, and its static objects come before `main`.
INGOT_ANY_CPU [[gnu::constructor(101)]] void require_last_level() {
  if (ingot::detail::report_cpu_refusal()) std::_Exit(EXIT_FAILURE);
}

const CpuLevel& best_level() {
  for (const CpuLevel& level : levels) {
    if (level.refusal() == nullptr) return level;
  }
  return levels[std::size(levels) - 1];  // It is `amx`, whose kernels do without the tiles if they must.
}

}  // namespace

Backend cpu_backend(ingot::Precision precision) { return best_level().by_precision[static_cast<int>(precision)]; }

std::string cpu_instruction_set() {
  const CpuLevel& level = best_level();
  return std::string(level.by_precision[0].table.instruction_set) + " (level " + level.name + ")";
}

}  // namespace cli
