// Depthwise convolution with a common square window.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/conv_shape.hpp"
#include "ingot/backends/cpu/finish.hpp"
#include "ingot/backends/cpu/sliding.hpp"

namespace ingot::detail::cpu {

/// A unit of work is one group of channels in a pair of output rows. The last group takes the remainder too.
struct DepthwiseConv {
  static constexpr int group_channels = 128;

  int batch = 1;
  bool has_bias = false;
  Sliding sliding = {};
  Epilogue epilogue = {};  ///< What follows the bounds, in a second pass over the unit's results.

  static constexpr bool takes(Machine machine, const ConvShape& shape) {
    return shape.groups == shape.channels && shape.filters == shape.channels &&
           Sliding::takes(machine, shape.window, shape.channels);
  }

  static constexpr DepthwiseConv of(Machine machine, const ConvShape& shape, Epilogue epilogue) {
    const Bounds bounds = take_bounds(epilogue);
    return {shape.batch, shape.has_bias, Sliding::of(machine, shape.window, shape.channels, bounds), epilogue};
  }

  constexpr int groups() const { return std::max(1, sliding.channels / group_channels); }
  constexpr int units() const { return batch * sliding.pairs() * groups(); }
  constexpr std::int64_t cycles() const { return batch * sliding.cycles(); }
  constexpr std::size_t packed_size() const { return sliding.packed_size(); }
  constexpr KernelInfo info() const { return {"depthwise", 2, sliding.lanes}; }
  constexpr unsigned packed_inputs() const { return has_bias ? 0b110 : 0b10; }

  template <class Arch>
  void pack(Constants constants, float* to) const {
    sliding.pack(constants[1].ref().as(), has_bias ? constants[2].ref().as() : nullptr, sliding.channels, to);
  }

  template <class Arch, class P>
  static void run(P conv, const float* packed, const KernelCall& call, int begin, int end, float* /*scratch*/) {
    const Sliding& sliding = conv->sliding;
    const WindowAxis& down = sliding.window.rows;
    const WindowAxis& across = sliding.window.columns;
    const auto slide = slider_for<Arch>(part<&DepthwiseConv::sliding>(conv));
    const Target target = target_of(conv->epilogue, call);
    const int channels = sliding.channels;
    SlidingRows rows{.input_stride = channels, .output_stride = channels};
    for (int unit = begin; unit < end; ++unit) {
      const int group = unit % conv->groups();
      const int pair = unit / conv->groups() % sliding.pairs();
      const int image = unit / conv->groups() / sliding.pairs();
      const Region region{(image * down.output + 2 * pair) * across.output, group * group_channels,
                          sliding.rows_in(pair) * across.output,
                          group + 1 < conv->groups() ? group_channels : channels - group * group_channels};
      sliding.find_lines(pair, rows, [&](int y) {
        return call.inputs[0].as() + (image * down.input + y) * across.input * channels + region.column;
      });
      rows.outputs[0] = target.output + region.row * channels + region.column;
      rows.outputs[1] = rows.outputs[0] + (region.rows - across.output) * channels;
      rows.weights = packed + sliding.weights_before(region.column);
      rows.channels = region.columns;
      // The window takes a few bytes from each of many pixels, which hardware prefetchers follow badly.
      rows.prefetches = exceeds_cache(std::int64_t{2} * down.input * across.input * channels);
      const std::ptrdiff_t input_row = std::ptrdiff_t{image} * down.input + sliding.end_line(pair);
      rows.next_input =
          Prefetcher(call.inputs[0].as(), (input_row * channels + 2 * down.stride * region.column) * across.input,
                     sliding.prefetch_step());
      rows.next_output =
          Prefetcher(target.output, std::ptrdiff_t{region.row + region.rows} * channels + region.rows * region.column,
                     sliding.prefetch_step());
      slide(sliding, rows);
      finish_stored<Arch>(part<&DepthwiseConv::epilogue>(conv), target, region);
    }
  }
};

}  // namespace ingot::detail::cpu
