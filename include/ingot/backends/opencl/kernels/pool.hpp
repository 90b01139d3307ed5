// The max and average pooling kernel.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view pool_source = R"cl(
// SLICES         the work items that share out one window, where windows are large and few: a power of two
// RUN            the windows of one work item. They lie above each other and overlap, so they share their reads.
// COUNT_PADDING  an average's divisor counts the padding, as far as PADDED_HEIGHT and PADDED_WIDTH
// An INTEGER kernel averages bytes. It DIVIDES their sum, or else takes an f32 factor from `factors`, by the divisor.

#define TAPS ((KERNEL_HEIGHT + (RUN - 1) * STRIDE_Y) * KERNEL_WIDTH)
#define WINDOWS (ITEMS / SLICES)

INLINE Vector combine(Vector a, Vector b) {
#if AVERAGE
  return a + b;
#elif INLINE_PTX && !INTEGER
  float first[LANES], second[LANES];
  UNPACK(a, first);
  UNPACK(b, second);
#pragma unroll
  for (int i = 0; i < LANES; ++i) __asm__("max.NaN.f32 %0, %0, %1;" : "+f"(first[i]) : "f"(second[i]));
  return PACK(first);
#else
  return (a > b) | isnan(a) ? a : b;
#endif
}

// The taps of one axis that fall in [0, extent).
INLINE int count_taps(int first, int taps, int dilation, int extent) {
  return clamp(DIVIDE_UP(extent - first, dilation), 0, taps) - clamp(DIVIDE_UP(-first, dilation), 0, taps);
}

KERNEL pool(OUTPUT(output), INPUT(input) OPERAND_PARAMETERS) {
  const uint item = get_local_id(0);
  const int slice = SLICES == 1 ? 0 : item / WINDOWS;
  uint index = get_group_id(0) * WINDOWS + item % WINDOWS;
  const int channel = take(&index, CHANNELS / LANES) * LANES;
  const int column = take(&index, OUTPUT_WIDTH);
  const int first_row = take(&index, DIVIDE_UP(OUTPUT_HEIGHT, RUN)) * RUN;
  const int left = column * STRIDE_X - PAD_LEFT;
  const int first_top = first_row * STRIDE_Y - PAD_TOP;
  const bool active = index < IMAGES;
  global const Input* image = DATA(input) + (active ? index * (HEIGHT * WIDTH * CHANNELS) + channel : 0);

  const Vector nothing = (Scalar)(AVERAGE ? 0.0f : -INFINITY);
  Vector results[RUN];
#pragma unroll
  for (int r = 0; r < RUN; ++r) results[r] = nothing;
  BEGIN_SUMS(Vector, RUN);
#if TAPS <= 16 || RUN > 1
#pragma unroll
#else
#pragma unroll 9
#endif
  for (uint i = 0; i < DIVIDE_UP(TAPS, SLICES); ++i) {
    const uint tap = i * SLICES + slice;
    const int y = first_top + tap / KERNEL_WIDTH * DILATION_Y;
    const int x = left + tap % KERNEL_WIDTH * DILATION_X;
    const bool inside = (tap < TAPS) & within(y, HEIGHT) & within(x, WIDTH);
    const Vector value = load_vector(image + (inside ? (y * WIDTH + x) * CHANNELS : 0), LANES);
#pragma unroll
    for (int r = 0; r < RUN; ++r) {
      if (RUN == 1 || within(tap / KERNEL_WIDTH - r * STRIDE_Y, KERNEL_HEIGHT)) {
        results[r] = combine(results[r], inside ? value : nothing);
      }
    }
    ADDED_TERMS(1, results[nth]);
  }
  END_SUMS(results[nth]);
#if SLICES > 1
  local Vector parts[ITEMS];
  parts[item] = results[0];
  for (int remaining = SLICES / 2; remaining > 0; remaining /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (slice < remaining) parts[item] = results[0] = combine(results[0], parts[item + remaining * WINDOWS]);
  }
#endif
  if (!active || slice != 0) return;
#pragma unroll
  for (int r = 0; r < RUN; ++r) {
    if (r > 0 && first_row + r >= OUTPUT_HEIGHT) return;
    const int top = first_top + r * STRIDE_Y;
    const int pixel = (index * OUTPUT_HEIGHT + first_row + r) * OUTPUT_WIDTH + column;
    Vector result = results[r];
#if AVERAGE
    const int read =
        count_taps(top, KERNEL_HEIGHT, DILATION_Y, HEIGHT) * count_taps(left, KERNEL_WIDTH, DILATION_X, WIDTH);
    const int count = !COUNT_PADDING ? read
                                     : count_taps(top + PAD_TOP, KERNEL_HEIGHT, DILATION_Y, PADDED_HEIGHT) *
                                           count_taps(left + PAD_LEFT, KERNEL_WIDTH, DILATION_X, PADDED_WIDTH);
#if !INTEGER
    result /= (float)max(count, 1);
#elif DIVIDES
    result += (max(count, 1) - read) * INPUT_ZERO;
    result = (result + (result > 0 ? (Vector)(count / 2) : (Vector)(-count / 2))) / max(count, 1);
#else
    result = times_real(result - read * INPUT_ZERO, DATA(factors)[count], -256, 256) + OUTPUT_ZERO;
#endif
#endif
    result = epilogue(result, pixel, channel, LANES OPERAND_ARGUMENTS);
    store_vector(DATA(output) + (pixel * CHANNELS + channel), LANES, result);
  }
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
