// The dot product of four signed bytes in each instruction set that has one, and the probe that tries it.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view dot_product_source = R"cl(
// DOT_INSTRUCTION  0 for none, 1 for NVIDIA's dp4a, 2 for Arm's extension, 3 for that of Khronos
#if DOT_INSTRUCTION == 2
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#endif

INLINE int add_dot_product(int sum, int a, int b) {
#if DOT_INSTRUCTION == 1
  __asm__("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
#elif DOT_INSTRUCTION == 2
  return sum + arm_dot(as_char4(a), as_char4(b));
#elif DOT_INSTRUCTION == 3
  return sum + dot_4x8packed_ss_int(as_uint(a), as_uint(b));
#else
  const int4 products = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
  return sum + products.x + products.y + products.z + products.w;
#endif
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view dot_probe_source = R"cl(
KERNEL probe(global int* data) { data[0] = add_dot_product(data[0], data[1], data[2]); }
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
