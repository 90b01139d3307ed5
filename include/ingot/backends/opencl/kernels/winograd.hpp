// The transforms of Winograd's F(4x4, 3x3), which turns a 3x3 convolution into 36 small matrix products.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

inline constexpr std::string_view winograd_input_source = R"cl(
// The interpolation points are 0, 1, -1, 2, -2 and infinity.
INLINE void transform_input(Vector* v, int stride) {
  const Vector a = v[0], b = v[stride], c = v[2 * stride], d = v[3 * stride], e = v[4 * stride], f = v[5 * stride];
  v[0] = 4.0f * a - 5.0f * c + e;
  v[stride] = (e - 4.0f * c) + (d - 4.0f * b);
  v[2 * stride] = (e - 4.0f * c) - (d - 4.0f * b);
  v[3 * stride] = (e - c) + 2.0f * (d - b);
  v[4 * stride] = (e - c) - 2.0f * (d - b);
  v[5 * stride] = 4.0f * b - 5.0f * d + f;
}

// Each work item takes one 6 x 6 patch of a vector of channels. The output is [36, TILES, CHANNELS].
KERNEL winograd_input(OUTPUT(output), INPUT(input)) {
  uint index = get_global_id(0);
  const int channel = take(&index, CHANNELS / LANES) * LANES;
  const int tile = index;
  if (tile >= TILES) return;
  const int left = take(&index, DIVIDE_UP(OUTPUT_WIDTH, 4)) * 4 - PAD_LEFT;
  const int top = take(&index, DIVIDE_UP(OUTPUT_HEIGHT, 4)) * 4 - PAD_TOP;
  const int corner = (((int)index * HEIGHT + top) * WIDTH + left) * CHANNELS + channel;

  Vector patch[36];
#pragma unroll
  for (int i = 0; i < 36; ++i) {
    patch[i] = 0.0f;
    if (within(top + i / 6, HEIGHT) & within(left + i % 6, WIDTH)) {
      patch[i] = load_vector(DATA(input) + corner + (i / 6 * WIDTH + i % 6) * CHANNELS, LANES);
    }
  }
#pragma unroll
  for (int i = 0; i < 6; ++i) transform_input(patch + i * 6, 1);
#pragma unroll
  for (int i = 0; i < 6; ++i) transform_input(patch + i, 6);
  global Output* output = DATA(output) + (tile * CHANNELS + channel);
#pragma unroll
  for (int i = 0; i < 36; ++i) store_vector(output + i * TILES * CHANNELS, LANES, patch[i]);
}
)cl";

inline constexpr std::string_view winograd_output_source = R"cl(
// Reduces six values to four, in place.
INLINE void transform_output(Vector* v, int stride) {
  const Vector near_sum = v[stride] + v[2 * stride], near_difference = v[stride] - v[2 * stride];
  const Vector far_sum = v[3 * stride] + v[4 * stride], far_difference = v[3 * stride] - v[4 * stride];
  v[0] += near_sum + far_sum;
  v[stride] = near_difference + 2.0f * far_difference;
  v[2 * stride] = near_sum + 4.0f * far_sum;
  v[3 * stride] = near_difference + 8.0f * far_difference + v[5 * stride];
}

// Each work item makes 4 x 4 pixels of a vector of channels. The input is [36, TILES, CHANNELS].
KERNEL winograd_output(OUTPUT(output), INPUT(input) OPERAND_PARAMETERS) {
  uint index = get_global_id(0);
  const int channel = take(&index, CHANNELS / LANES) * LANES;
  const int tile = index;
  if (tile >= TILES) return;
  const int left = take(&index, DIVIDE_UP(OUTPUT_WIDTH, 4)) * 4;
  const int top = take(&index, DIVIDE_UP(OUTPUT_HEIGHT, 4)) * 4;
  const int image_top = index * OUTPUT_HEIGHT;

  global const Input* input = DATA(input) + (tile * CHANNELS + channel);
  Vector patch[36];
#pragma unroll
  for (int i = 0; i < 36; ++i) patch[i] = load_vector(input + i * TILES * CHANNELS, LANES);
#pragma unroll
  for (int i = 0; i < 6; ++i) transform_output(patch + i, 6);
#pragma unroll
  for (int i = 0; i < 4; ++i) transform_output(patch + i * 6, 1);
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int y = i / 4, x = i % 4;
    const int pixel = (image_top + min(top + y, OUTPUT_HEIGHT - 1)) * OUTPUT_WIDTH + min(left + x, OUTPUT_WIDTH - 1);
    patch[y * 6 + x] = epilogue(patch[y * 6 + x], pixel, channel, LANES OPERAND_ARGUMENTS);
  }
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int y = i / 4, x = i % 4;
    const int pixel = (image_top + top + y) * OUTPUT_WIDTH + left + x;
    if (top + y < OUTPUT_HEIGHT && left + x < OUTPUT_WIDTH) {
      store_vector(DATA(output) + (pixel * CHANNELS + channel), LANES, patch[y * 6 + x]);
    }
  }
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
