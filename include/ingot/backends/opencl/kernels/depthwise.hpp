// The depthwise convolution kernel.
#pragma once

#include <string_view>

namespace ingot::detail::opencl {

inline constexpr std::string_view depthwise_source = R"cl(
// M0          the neighbouring output pixels of one work item, along the width
// K0          its rows of such pixels
// LANES       its output channels
// MULTIPLIER  the output channels for each input channel

#define INPUT_CHANNELS (CHANNELS / MULTIPLIER)

// A pixel in the padding reads the nearest edge and discards it. With no branch round the load, the compiler keeps one
// load for all the outputs whose windows share a pixel.
INLINE Vector load_pixel(global const float* image, int y, int x, int channel) {
  global const float* pixel = image + (clamp(y, 0, HEIGHT - 1) * WIDTH + clamp(x, 0, WIDTH - 1)) * INPUT_CHANNELS;
#if MULTIPLIER == 1
  const Vector value = load_vector(pixel + channel, CHANNELS - channel);
#else
  float lanes[LANES];
#pragma unroll
  for (int i = 0; i < LANES; ++i) lanes[i] = pixel[min(channel + i, CHANNELS - 1) / MULTIPLIER];
  const Vector value = PACK(lanes);
#endif
  return within(y, HEIGHT) & within(x, WIDTH) ? value : (Vector)0.0f;
}

KERNEL depthwise(OUTPUT(output), INPUT(input), INPUT(filter) OPERAND_PARAMETERS) {  // filter: [KH, KW, CHANNELS]
  uint index = get_global_id(0);
  const int channel = take(&index, DIVIDE_UP(CHANNELS, LANES)) * LANES;
  const int x = take(&index, DIVIDE_UP(OUTPUT_WIDTH, M0)) * M0;
  const int y = take(&index, DIVIDE_UP(OUTPUT_HEIGHT, K0)) * K0;
  if (index >= IMAGES) return;
  global const float* image = DATA(input) + index * (HEIGHT * WIDTH * INPUT_CHANNELS);
  const int count = CHANNELS - channel;

  Vector sums[K0 * M0];
#pragma unroll
  for (int i = 0; i < K0 * M0; ++i) sums[i] = 0.0f;
#if KERNEL_HEIGHT * KERNEL_WIDTH <= 49
#pragma unroll
#else
#pragma unroll 1
#endif
  for (int tap_y = 0; tap_y < KERNEL_HEIGHT; ++tap_y) {
#if KERNEL_WIDTH <= 15
#pragma unroll
#endif
    for (int tap_x = 0; tap_x < KERNEL_WIDTH; ++tap_x) {
      const Vector weights = load_vector(DATA(filter) + channel + (tap_y * KERNEL_WIDTH + tap_x) * CHANNELS, count);
#pragma unroll
      for (int i = 0; i < K0 * M0; ++i) {
        const int down = i / M0 * STRIDE_Y + tap_y * DILATION_Y - PAD_TOP;
        const int across = i % M0 * STRIDE_X + tap_x * DILATION_X - PAD_LEFT;
        sums[i] += load_pixel(image, y * STRIDE_Y + down, x * STRIDE_X + across, channel) * weights;
      }
    }
  }

  const int image_top = index * OUTPUT_HEIGHT;
#pragma unroll
  for (int i = 0; i < K0 * M0; ++i) {
    const int row = image_top + min(y + i / M0, OUTPUT_HEIGHT - 1);
    const int pixel = row * OUTPUT_WIDTH + min(x + i % M0, OUTPUT_WIDTH - 1);
    sums[i] = epilogue(sums[i], pixel, channel, count OPERAND_ARGUMENTS);
  }
#pragma unroll
  for (int i = 0; i < K0 * M0; ++i) {
    const int pixel = (image_top + y + i / M0) * OUTPUT_WIDTH + x + i % M0;
    if (y + i / M0 < OUTPUT_HEIGHT && x + i % M0 < OUTPUT_WIDTH) {
      store_vector(DATA(output) + (pixel * CHANNELS + channel), count, sums[i]);
    }
  }
}
)cl";

}  // namespace ingot::detail::opencl
