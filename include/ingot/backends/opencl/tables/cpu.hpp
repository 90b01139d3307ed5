// The candidates for CPU devices, measured with PoCL on an AVX2 processor.
#pragma once

#include "ingot/backends/opencl/configuration.hpp"

namespace ingot::detail::opencl::cpu {

inline constexpr Configuration products[] = {{.m0 = 6, .n0 = 16, .k0 = 4, .group_m = 8, .group_n = 1}};
inline constexpr Configuration depthwise[] = {{.m0 = 4, .n0 = 8, .k0 = 1, .group_m = 8, .group_n = 8}};

}  // namespace ingot::detail::opencl::cpu
