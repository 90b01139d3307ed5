// Max pooling with a window of 2x2 or 3x3.
#pragma once

#include <algorithm>
#include <array>

#include "ingot/backends/cpu/epilogue/accumulators.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one row of the output. Taking a value twice changes no maximum, so a tap in the padding reads the
/// nearest pixel, and the last vector of channels overlaps the one before it.
struct SmallMaxPool {
  using Heads = LayerSet<Pool2d>;
  static constexpr bool is_special = true;

  int batch = 1;
  int channels = 1;
  int lanes = 1;
  Window window = {};
  Epilogue epilogue = {};  ///< Applied in a second pass over the row.

  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    const auto pool = graph.as<Pool2d>(id);
    const Shape& image = graph.input_shape(id, 0);
    const Window window = pool.window(image);
    const auto fits = [&](const WindowAxis& axis) {
      return axis.kernel == window.rows.kernel && axis.dilation == 1 && axis.before < axis.kernel &&
             axis.position(axis.output - 1, 0) < axis.input;
    };
    return pool.pooling == Pooling::max && image[3] >= machine.lanes &&
           (window.rows.kernel == 2 || window.rows.kernel == 3) && fits(window.rows) && fits(window.columns);
  }

  static constexpr SmallMaxPool of(const Machine& machine, const Graph& graph, NodeId id) {
    const Shape& image = graph.input_shape(id, 0);
    return {image[0], image[3], machine.lanes, graph.as<Pool2d>(id).window(image), epilogue_of(graph, id)};
  }

  static constexpr int taps_of(const SmallMaxPool& pool) { return pool.window.rows.kernel; }

  constexpr int units() const { return batch * window.rows.output; }
  constexpr std::int64_t cycles() const {
    return std::int64_t{units()} * window.columns.output * divide_up(channels, lanes) * window.rows.kernel *
           window.columns.kernel;
  }
  constexpr KernelInfo info() const { return {"max-pool", 1, lanes}; }

  template <class Arch, int Taps>
  [[gnu::noinline, gnu::flatten]] static void pool_row(const SmallMaxPool& pool, const float* image, int y, float* to) {
    using S = Simd<Arch>;
    const auto [rows, columns] = pool.window;
    const int channels = pool.channels;
    const float* lines[Taps];
    INGOT_UNROLL for (int i = 0; i < Taps; ++i) {
      lines[i] = image + std::clamp(rows.position(y, i), 0, rows.input - 1) * columns.input * channels;
    }
    for (int x = 0, left = -columns.before; x < columns.output; ++x, left += columns.stride, to += channels) {
      std::ptrdiff_t offsets[Taps];
      INGOT_UNROLL for (int j = 0; j < Taps; ++j) offsets[j] = std::clamp(left + j, 0, columns.input - 1) * channels;
      for (int start = 0; start < channels; start += S::lanes) {
        const std::ptrdiff_t channel = std::min(start, channels - S::lanes);
        typename S::Batch largest[Taps];
        INGOT_UNROLL for (int j = 0; j < Taps; ++j) {
          largest[j] = S::load(lines[0] + offsets[j] + channel);
          INGOT_UNROLL for (int i = 1; i < Taps; ++i) largest[j] =
              S::maximum(largest[j], S::load(lines[i] + offsets[j] + channel));
          if (j > 0) largest[0] = S::maximum(largest[0], largest[j]);
        }
        S::store(to + channel, largest[0]);
      }
    }
  }

  template <class Arch, class P>
  static void run(P pool, const std::byte* /*packed*/, const KernelCall& call, int begin, int end, std::byte* /*scratch*/) {
    const auto row = select_kernel<taps_of, std::array{2, 3}>(pool, []<int Taps>() { return &pool_row<Arch, Taps>; });
    const Target target = target_of(pool->epilogue, call);
    const auto& [rows, columns] = pool->window;
    for (int unit = begin; unit < end; ++unit) {
      row(*pool, call.inputs[0].as() + unit / rows.output * rows.input * columns.input * pool->channels,
          unit % rows.output, target.output + unit * columns.output * pool->channels);
      apply_epilogue_in_place<Arch>(part<&SmallMaxPool::epilogue>(pool), target,
                          {unit * columns.output, 0, columns.output, pool->channels});
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
