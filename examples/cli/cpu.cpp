// The CPU back end's kernels for run-time extents. A packaged program compiles this once for each level of INGOT_ARCH.
#include "ingot/backends/cpu/cpu.hpp"

#include "cli/backends.hpp"
#include "ingot/network/cpu_levels.hpp"

namespace {

template <ingot::Precision Precision>
using CpuIn = ingot::Cpu<xsimd::default_arch, ingot::CallersExecutor, ingot::CpuOptions{.precision = Precision}>;

template <class Cpu>
constexpr cli::Backend backend_of{.table = ingot::detail::backend_table<Cpu>, .prepare = &Cpu::prepare};

}  // namespace

extern "C" constinit const cli::CpuLevel INGOT_LEVEL_SYMBOL{.name = INGOT_LEVEL_NAME,
                                                            .refusal = ingot::detail::INGOT_LEVEL_REFUSAL,
                                                            .f32 = backend_of<CpuIn<ingot::Precision::f32>>,
                                                            .bf16 = backend_of<CpuIn<ingot::Precision::bf16>>};
