// The candidates for CPU devices, measured with PoCL on an AVX2 processor.
#pragma once

#include "ingot/backends/opencl/tuning/configuration.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl::cpu {

INGOT_HIDDEN inline constexpr Configuration products[] = {
    {.m0 = 5, .n0 = 16, .k0 = 4, .group_m = 8, .group_n = 1},
    {.m0 = 8, .n0 = 8, .k0 = 4, .group_m = 8, .group_n = 1},
    {.m0 = 5, .n0 = 16, .k0 = 1, .group_m = 8, .group_n = 1, .winograd = true},
};
INGOT_HIDDEN inline constexpr Configuration few_rows[] = {
    {.m0 = 1, .n0 = 16, .k0 = 4, .group_m = 1, .group_n = 1},
    {.m0 = 4, .n0 = 16, .k0 = 4, .group_m = 8, .group_n = 1},
    {.m0 = 4, .n0 = 16, .k0 = 4, .group_m = 1, .group_n = 1, .winograd = true},
};
INGOT_HIDDEN inline constexpr Configuration depthwise[] = {{.m0 = 2, .n0 = 8, .k0 = 2, .group_m = 64, .group_n = 1}};

}  // namespace ingot::inline INGOT_ABI::detail::opencl::cpu
