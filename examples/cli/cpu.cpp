// The CPU back end's kernels for run-time extents. A packaged program compiles this once for each level of INGOT_ARCH.
#include "ingot/backends/cpu/cpu.hpp"

#include "cli/backends.hpp"
#include "ingot/network/cpu_levels.hpp"

namespace {

template <ingot::Precision Precision>
using CpuIn = ingot::Cpu<ingot::DefaultArch, ingot::CallersExecutor, ingot::CpuOptions{.precision = Precision}>;

template <ingot::Precision Precision>
constexpr cli::Backend backend_in{.table = ingot::detail::backend_table<CpuIn<Precision>>,
                                  .prepare = &CpuIn<Precision>::prepare};

/// Without half arithmetic the kernels for f16 are those for f32, and need no second copy of their choice.
constexpr auto halves =
    INGOT_HAS(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC) != 0 ? ingot::Precision::f16 : ingot::Precision::f32;

}  // namespace

extern "C" constinit const cli::CpuLevel INGOT_LEVEL_SYMBOL{
    .name = INGOT_LEVEL_NAME,
    .refusal = ingot::detail::INGOT_LEVEL_REFUSAL,
    .by_precision = {backend_in<ingot::Precision::f32>, backend_in<halves>, backend_in<ingot::Precision::bf16>}};
