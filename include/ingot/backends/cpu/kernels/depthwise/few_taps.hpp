// Depthwise convolution with a few taps, which reads the image where it lies.
//
// It goes pixel by pixel and then along the channels, so each tap is one sequential stream whatever the dilation. That
// takes two loads for a multiply, but with so few of them, copying a band as the general kernel does would cost more.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/kernels/depthwise/general_depthwise.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is a run of output pixels. The packed weights are [bias and taps, channels].
struct FewTapsDepthwise {
  using Heads = LayerSet<Conv2d>;
  static constexpr bool is_special = true;

  static constexpr int most_taps = 5;
  static constexpr int together = 4;  ///< The vectors that are summed at once.

  ConvShape shape = {};
  int lanes = 1;
  Bounds bounds = {};
  Epilogue epilogue = {};  ///< What follows the bounds.
  FilledRows filled = {};

  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    const auto conv = graph.as<Conv2d>(id);
    return has_few_filters_per_channel(machine, graph, id) && conv.filters == conv.groups &&
           conv.groups >= together * machine.lanes && conv.kernel.height * conv.kernel.width <= most_taps;
  }

  static constexpr FewTapsDepthwise of(const Machine& machine, const Graph& graph, NodeId id) {
    Epilogue epilogue = epilogue_of(graph, id);
    const Bounds bounds = take_bounds(epilogue);
    return {conv_shape(graph, id), machine.lanes, bounds, epilogue, FilledRows::of(graph, id)};
  }

  constexpr int pixels() const { return shape.batch * shape.pixels(); }
  constexpr int unit_pixels() const { return divide_up(2048, shape.channels); }
  constexpr int units() const { return divide_up(pixels(), unit_pixels()); }
  constexpr std::int64_t cycles() const {
    return std::int64_t{pixels()} * divide_up(shape.channels, lanes) * (shape.depth() + 1);
  }
  constexpr KernelInfo info() const {
    return {"depthwise-few-taps", 1, together * lanes,
            staging_bytes(epilogue, std::size_t{1} * unit_pixels() * shape.channels), operand_mask(epilogue)};
  }
  constexpr std::size_t packed_bytes() const { return sizeof(float) * (1 + shape.depth()) * shape.channels; }
  constexpr unsigned packed_inputs() const { return shape.weight_inputs(); }

  template <class Arch>
  void pack(const Layer& /*layer*/, Constants constants, std::byte* packed) const {
    auto* const to = reinterpret_cast<float*>(packed);
    std::fill_n(to, shape.channels, 0.F);
    if (shape.has_bias) std::ranges::copy(constants[2].values(), to);
    transpose(constants[1].ref().as(), shape.depth(), to + shape.channels, shape.channels, shape.channels,
              shape.depth());
  }

  /// Writes `count` pixels from `first` on.
  template <class Arch>
  [[gnu::noinline, gnu::flatten]] void convolve(const float* images, const float* packed, int first, int count,
                                                float* to) const {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    const Window window = shape.window;  // Stores could alias the originals.
    const auto& [rows, columns] = window;
    const std::ptrdiff_t channels = shape.channels;
    const Batch low(bounds.low);
    const Batch high(bounds.high);
    int line = first / columns.output;
    for (int x = first % columns.output; count > 0; x = 0, ++line) {
      const float* const image = images + std::ptrdiff_t{line / rows.output} * shape.image_size();
      for (const int y = line % rows.output; x < columns.output && count > 0; ++x, --count, to += channels) {
        const float* values[most_taps];
        const float* weights[most_taps];
        int taps = 0;
        for (int i = 0; i < rows.kernel; ++i) {
          for (int j = 0; j < columns.kernel; ++j) {
            const int down = rows.position(y, i);
            const int across = columns.position(x, j);
            if (down < 0 || down >= rows.input || across < 0 || across >= columns.input) continue;
            values[taps] = image + (down * columns.input + across) * channels;
            weights[taps++] = packed + (1 + i * columns.kernel + j) * channels;
          }
        }
        for (std::ptrdiff_t next = 0; next < channels; next += together * S::lanes) {
          const std::ptrdiff_t at = std::min(next, channels - together * S::lanes);  // The last vectors may overlap.
          Batch sums[together];
          INGOT_UNROLL for (int v = 0; v < together; ++v) sums[v] = S::load(packed + at + v * S::lanes);
          for (int tap = 0; tap < taps; ++tap) {
            INGOT_UNROLL for (int v = 0; v < together; ++v) {
              S::accumulate(sums[v], S::load(weights[tap] + at + v * S::lanes),
                            S::load(values[tap] + at + v * S::lanes));
            }
          }
          INGOT_UNROLL for (int v = 0; v < together; ++v)
              S::store(to + at + v * S::lanes, S::at_most(S::at_least(sums[v], low), high));
        }
      }
    }
  }

  template <class Arch, class P>
  static void run(P conv, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch) {
    const Target target = target_of(conv->epilogue, call);
    const int short_steps = conv->filled.short_steps(call);
    for (int unit = begin; unit < end; ++unit) {
      const int first = unit * conv->unit_pixels();
      const int count = std::min(conv->unit_pixels(), conv->pixels() - first);
      if (short_steps > 0 && !conv->filled.has_any(short_steps, first, first + count)) {
        clear_rows(conv->epilogue, target, first, first + count, 0, conv->shape.channels);
        continue;
      }
      store_through<Arch>(scratch, part<&FewTapsDepthwise::epilogue>(conv), target,
                          {first, 0, count, conv->shape.channels}, [&](float* to, std::ptrdiff_t /*stride*/) {
                            conv->template convolve<Arch>(call.inputs[0].as(), reinterpret_cast<const float*>(packed),
                                                          first, count, to);
                          });
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
