// Depthwise convolution with any window and multiplier, vectorised across channels.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "ingot/backends/cpu/epilogue/accumulators.hpp"
#include "ingot/backends/cpu/gemm/conv_shape.hpp"
#include "ingot/backends/cpu/isa/barriers.hpp"
#include "ingot/backends/cpu/kernels/conv/window_taps.hpp"
#include "ingot/backends/cpu/kernels/depthwise/next_strip.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Whether a node is depthwise. With many filters for each channel, a GEMM for each group fills its vectors and is the
/// faster.
constexpr bool has_few_filters_per_channel(const Machine& machine, const Graph& graph, NodeId id) {
  const auto conv = graph.as<Conv2d>(id);
  return conv.groups > 1 && conv.groups == graph.input_shape(id, 0)[3] &&
         conv.filters / conv.groups < machine.lanes / 2;
}

/// A unit of work is one strip of pixels in a row of the output.
struct GeneralDepthwise {
  using Heads = LayerSet<Conv2d>;
  static constexpr bool is_special = true;

  ConvShape shape = {};
  int lanes = 1;
  int strip = 8;  ///< The output pixels that are computed at once.
  Epilogue epilogue = {};

  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    return has_few_filters_per_channel(machine, graph, id);
  }

  static constexpr GeneralDepthwise of(const Machine& machine, const Graph& graph, NodeId id) {
    const ConvShape shape = conv_shape(graph, id);
    const int width = shape.window.columns.output;
    return {shape, machine.lanes,
            width <= 4 || (width < 32 && width % 8 == 4) ? 4
            : width % 7 == 0 && width % 8 != 0           ? 7
                                                         : 8,
            epilogue_of(graph, id)};
  }

  constexpr int taps() const { return shape.window.rows.kernel * shape.window.columns.kernel; }
  constexpr int strips() const { return divide_up(shape.window.columns.output, strip); }
  constexpr int units() const { return shape.batch * shape.window.rows.output * strips(); }
  constexpr std::int64_t cycles() const {
    return std::int64_t{shape.batch} * shape.pixels() * divide_up(shape.filters, lanes) * (taps() + 2);
  }
  constexpr std::size_t packed_size() const { return std::size_t{1} * round_up(shape.filters, lanes) * (1 + taps()); }
  constexpr KernelInfo info() const { return {"depthwise-general", strip, lanes, 0, operand_mask(epilogue)}; }
  constexpr std::size_t packed_bytes() const { return sizeof(float) * packed_size(); }
  constexpr unsigned packed_inputs() const { return shape.weight_inputs(); }

  /// For each vector of channels: the bias, then the taps.
  template <class Arch>
  void pack(const Layer& /*layer*/, Constants constants, std::byte* packed) const {
    auto* to = reinterpret_cast<float*>(packed);
    std::fill_n(to, packed_size(), 0.F);
    for (int filter = 0; filter < shape.filters; ++filter) {
      float* lane = to + std::ptrdiff_t{filter / lanes} * lanes * (1 + taps()) + filter % lanes;
      if (shape.has_bias) lane[0] = constants[2].ref().as()[filter];
      for (int tap = 0; tap < taps(); ++tap) lane[(1 + tap) * lanes] = constants[1].ref().as()[filter * taps() + tap];
    }
  }

  template <class Arch, class P>
  static void run(P conv, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch);
};

template <class Arch, int Pixels>
class DepthwiseRows {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  using Sums = Accumulators<Arch, Pixels, 1>;

 public:
  template <class P>
  [[gnu::noinline, gnu::flatten]] static void run(P conv, const float* packed, const float* images,
                                                  const Target& target, int begin, int end) {
    const ConvShape shape = conv->shape;
    const WindowAxis& rows = shape.window.rows;
    const WindowAxis& columns = shape.window.columns;
    const std::ptrdiff_t channels = shape.channels;
    for (int unit = begin; unit < end; ++unit) {
      const int row = unit / conv->strips();
      const int x = unit % conv->strips() * Pixels;
      const int y = row % rows.output;
      const float* image = images + row / rows.output * shape.image_size();
      const Taps down = taps_within(rows, y, 0, rows.input);
      const bool is_plain = shape.filters == shape.channels && x + Pixels <= columns.output &&
                            columns.position(x, 0) >= 0 &&
                            columns.position(x + Pixels - 1, columns.kernel - 1) < columns.input;
      NextStrip<Pixels, S::lanes> next(shape, image, target.output, row, x);
      const float* weights = packed;
      for (int filter = 0; filter < shape.filters; filter += S::lanes, weights += (1 + conv->taps()) * S::lanes) {
        const int count = part_inside(shape.filters, filter, S::lanes);
        next.fetch();
        Sums sums;
        INGOT_UNROLL for (int r = 0; r < Pixels; ++r) sums.at[r][0] = S::load(weights);
        _Pragma("GCC unroll 1") for (int i = down.begin; i < down.end; ++i) {
          const float* line = image + rows.position(y, i) * columns.input * channels;
          const float* taps = weights + (1 + i * columns.kernel) * S::lanes;
          if (is_plain && count == S::lanes) {
            add_plain_line(sums, shape, line + columns.position(x, 0) * channels + filter, taps);
          } else {
            add_line(sums, shape, line, taps, x, filter, count);
          }
        }
        sums.store_tile(part<&GeneralDepthwise::epilogue>(conv), target,
                        {row * columns.output + x, filter, part_inside(columns.output, x, Pixels), count});
      }
    }
  }

 private:
  /// Whole vectors, and no window over an edge.
  [[gnu::always_inline]] static void add_plain_line(Sums& sums, const ConvShape& shape, const float* pixel,
                                                    const float* taps) {
    const WindowAxis& columns = shape.window.columns;
    const std::ptrdiff_t step = std::ptrdiff_t{columns.stride} * shape.channels;
    _Pragma("GCC unroll 1") for (int tap = 0; tap < columns.kernel; ++tap) {
      const Batch weight = S::load(taps + tap * S::lanes);
      const float* first = opaque(pixel + std::ptrdiff_t{tap} * columns.dilation * shape.channels);
      INGOT_UNROLL for (int r = 0; r < Pixels; ++r) S::accumulate(sums.at[r][0], weight, S::load(first + r * step));
    }
  }

  [[gnu::always_inline]] static void add_line(Sums& sums, const ConvShape& shape, const float* line, const float* taps,
                                              int x, int filter, int count) {
    const WindowAxis& columns = shape.window.columns;
    const int multiplier = shape.filters / shape.channels;
    for (int tap = 0; tap < columns.kernel; ++tap) {
      const Batch weight = S::load(taps + tap * S::lanes);
      const int first = columns.position(x, tap);
      if (multiplier == 1 && count == S::lanes && first >= 0 &&
          first + std::int64_t{Pixels - 1} * columns.stride < columns.input) {
        const float* pixel = line + first * shape.channels + filter;
        const std::ptrdiff_t step = columns.stride * shape.channels;
        INGOT_UNROLL for (int r = 0; r < Pixels; ++r) sums.at[r][0] =
            S::multiply_add(S::load(pixel + r * step), weight, sums.at[r][0]);
        continue;
      }
      INGOT_UNROLL for (int r = 0; r < Pixels; ++r) {
        const std::ptrdiff_t position = first + std::ptrdiff_t{r} * columns.stride;
        if (position < 0 || position >= columns.input) continue;
        const float* pixel = line + position * shape.channels;
        const Batch value =
            multiplier == 1 ? S::load(pixel + filter, count) : repeated(pixel, filter, count, multiplier);
        sums.at[r][0] = S::multiply_add(value, weight, sums.at[r][0]);
      }
    }
  }

  /// The input channel of each of `count` filters.
  [[gnu::noinline]] static Batch repeated(const float* pixel, int filter, int count, int multiplier) {
    float values[S::lanes] = {};
    const float* channel = pixel + filter / multiplier;
    for (int lane = 0, used = filter % multiplier; lane < count; ++lane) {
      values[lane] = *channel;
      if (++used == multiplier) {
        used = 0;
        ++channel;
      }
    }
    return S::load(values);
  }
};

constexpr int strip_of(const GeneralDepthwise& conv) { return conv.strip; }

template <class Arch, class P>
void GeneralDepthwise::run(P conv, const std::byte* packed, const KernelCall& call, int begin, int end,
                           std::byte* /*scratch*/) {
  const auto rows = select_kernel<strip_of, std::array{4, 7, 8}>(
      conv, []<int Pixels>() { return &DepthwiseRows<Arch, Pixels>::template run<P>; });
  rows(conv, reinterpret_cast<const float*>(packed), call.inputs[0].as(), target_of(conv->epilogue, call), begin, end);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
