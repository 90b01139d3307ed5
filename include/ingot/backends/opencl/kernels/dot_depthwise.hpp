// The 8-bit depthwise convolution kernel for devices with a dot-product instruction.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view dot_depthwise_source = R"cl(
// A work item reads four channels of four neighbouring pixels, and turns them into one word for each channel.
// One instruction then covers as many taps of a row of the window as lie among the four.
// M0, K0  its outputs along the width and the height
// SPAN    the width of the window, with its gaps
// filter  [KERNEL_HEIGHT, 3 + SPAN, CHANNELS]: words of four weights, from three before the window on

#define REACH_X ((M0 - 1) * STRIDE_X + SPAN)
#define REACH_Y ((K0 - 1) * STRIDE_Y + (KERNEL_HEIGHT - 1) * DILATION_Y + 1)

#if INLINE_PTX
INLINE int pick_bytes(int a, int b, int which) {
  int result;
  __asm__("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(which));
  return result;
}
INLINE int4 transpose_bytes(int4 words) {
  const int4 pairs = (int4)(pick_bytes(words.x, words.y, 0x5140), pick_bytes(words.x, words.y, 0x7362),
                            pick_bytes(words.z, words.w, 0x5140), pick_bytes(words.z, words.w, 0x7362));
  return (int4)(pick_bytes(pairs.x, pairs.z, 0x5410), pick_bytes(pairs.x, pairs.z, 0x7632),
                pick_bytes(pairs.y, pairs.w, 0x5410), pick_bytes(pairs.y, pairs.w, 0x7632));
}
#else
INLINE int4 transpose_bytes(int4 words) { return as_int4(as_char16(words).s048c159d26ae37bf); }
#endif

INLINE int4 add_dot_products(int4 sums, int4 a, int4 b) {
  return (int4)(add_dot_product(sums.x, a.x, b.x), add_dot_product(sums.y, a.y, b.y),
                add_dot_product(sums.z, a.z, b.z), add_dot_product(sums.w, a.w, b.w));
}

KERNEL dot_depthwise(OUTPUT(output), INPUT(input) OPERAND_PARAMETERS) {
  uint index = get_global_id(0);
  const int channel = take(&index, CHANNELS / 4) * 4;
  const int x = take(&index, DIVIDE_UP(OUTPUT_WIDTH, M0)) * M0;
  const int y = take(&index, DIVIDE_UP(OUTPUT_HEIGHT, K0)) * K0;
  if (index >= IMAGES) return;
  const int left = x * STRIDE_X - PAD_LEFT;
  const int top = y * STRIDE_Y - PAD_TOP;
  global const Input* corner = DATA(input) + ((((int)index * HEIGHT + top) * WIDTH + left) * CHANNELS + channel);

  int4 sums[K0 * M0];
#pragma unroll
  for (int i = 0; i < K0 * M0; ++i) sums[i] = 0;
#pragma unroll
  for (int down = 0; down < REACH_Y; ++down) {
#pragma unroll
    for (int across = 0; across < REACH_X; across += 4) {
      int words[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        words[i] = (INPUT_ZERO & 255) * 0x01010101u;
        if (across + i < REACH_X && (within(top + down, HEIGHT) & within(left + across + i, WIDTH))) {
          words[i] = *(global const int*)(corner + (down * WIDTH + across + i) * CHANNELS);
        }
      }
      // Unsigned bytes are made signed by taking 128 off them.
      const int4 pixels = transpose_bytes(vload4(0, words)) ^ (LEFT_UNSIGNED ? (int)0x80808080 : 0);
#pragma unroll
      for (int i = 0; i < K0 * M0; ++i) {
        const int row = down - i / M0 * STRIDE_Y;
        const int start = across - i % M0 * STRIDE_X;
        if (row < 0 || row % DILATION_Y != 0 || row / DILATION_Y >= KERNEL_HEIGHT) continue;
        if (start < -3 || start >= SPAN) continue;
        const int4 weights = read_i32(DATA(filter) + channel + (row / DILATION_Y * (3 + SPAN) + 3 + start) * CHANNELS);
        sums[i] = add_dot_products(sums[i], pixels, weights);
      }
    }
  }
  finish_block(DATA(output), sums, index, y, x, channel OPERAND_ARGUMENTS);
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
