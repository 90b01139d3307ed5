// A dense layer or a convolution with so few outputs that a tile's vectors would be mostly empty.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "ingot/backends/cpu/epilogue/stored_rows.hpp"
#include "ingot/backends/cpu/gemm/conv_shape.hpp"
#include "ingot/backends/cpu/isa/lane_sums.hpp"
#include "ingot/backends/cpu/kernels/conv/window_taps.hpp"
#include "ingot/backends/cpu/kernels/conv/winograd_conv.hpp"
#include "ingot/backends/cpu/math/compensated_sum.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Each output is a dot product with vectors along the depth, and the weights are read in place. A unit of work is a
/// run of pixels in one line. Where the window is one pixel, all pixels are one line.
struct DotProducts {
  using Heads = LayerSet<Conv2d, Dense>;
  static constexpr bool is_special = true;

  ConvShape shape = {};
  int lanes = 1;
  /// Applied in a second pass over the run.
  Epilogue epilogue = {};

  /// Folding the lanes of a sum costs about as much as this many multiply-adds.
  static constexpr int folding = 8;

  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    // A GEMM whose one vector is three quarters full is always the faster.
    if (graph.shape(id)[-1] > 3 * machine.lanes / 4 || !is_float(graph, id)) return false;
    ConvShape shape = shape_of(graph, id);
    if (shape.groups > 1) return false;
    if (is_pointwise(shape.window)) {
      // The GEMM takes a multiply-add for each step of the depth. These load twice for each, so they must save a third.
      return 3 * std::int64_t{shape.filters} * (divide_up(shape.channels, machine.lanes) + folding) <=
             2 * std::int64_t{shape.channels};
    }
    shape.batch = 1;
    return DotProducts{shape, machine.lanes}.cycles() < WinogradConv::choose(machine, shape).cycles;
  }

  static constexpr ConvShape shape_of(const Graph& graph, NodeId id) {
    if (graph.is<Conv2d>(id)) return conv_shape(graph, id);
    const auto dense = graph.as<Dense>(id);
    const Shape& input = graph.input_shape(id, 0);
    return matrix_shape(static_cast<int>(input.size(0, input.rank - 1)), input[-1], dense.units, dense.bias);
  }

  static constexpr DotProducts of(const Machine& machine, const Graph& graph, NodeId id) {
    const ConvShape shape = shape_of(graph, id);
    return {is_pointwise(shape.window) ? as_one_line(shape) : shape, machine.lanes, epilogue_of(graph, id)};
  }

  /// Each lane's sum is too long for f32, and goes in parts.
  constexpr bool sums_in_parts() const { return shape.depth() / lanes > 16 * plain_sum_terms; }
  constexpr int taps() const { return shape.window.rows.kernel * shape.window.columns.kernel; }
  /// The filters and the pixels in a tile.
  static constexpr int tile_filters(const DotProducts& product) {
    const int filters = product.shape.filters;
    return filters % 3 == 0 ? 3 : filters % 2 == 0 ? 2 : 1;
  }
  static constexpr int tile_pixels(int lanes, int filters) { return std::min(8, (lanes == 16 ? 16 : 12) / filters); }

  constexpr int run_length() const { return 120 * divide_up(64, shape.channels); }
  constexpr int line_units() const { return divide_up(shape.window.columns.output, run_length()); }
  constexpr int units() const { return shape.batch * shape.window.rows.output * line_units(); }
  constexpr std::int64_t cycles() const {
    const auto& [rows, columns] = shape.window;
    const int adjoining = columns.dilation == 1 ? columns.kernel : 1;
    const std::int64_t runs = taps() / adjoining;
    const int loads = shape.channels % lanes == 0 ? 1 : 2;  // Or vectors straddle cache lines.
    const std::int64_t work = runs * (loads * divide_up(adjoining * shape.channels, lanes) + 3) + folding;
    // A pixel that no tile takes costs about three times as much.
    const int tiled = std::max(columns.output - divide_up(columns.before + columns.after, columns.stride), 0);
    const int alone = columns.output - (tiled < tile_pixels(lanes, tile_filters(*this)) ? 0 : tiled);
    return work * shape.filters * shape.batch * rows.output * (columns.output + 2 * std::int64_t{alone}) * 3 / 4;
  }
  static constexpr KernelInfo info() { return {"dot"}; }

  template <class Arch, class P>
  static void run(P product, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch);
};

/// One output line of a `DotProducts`.
template <class Arch, class P>
struct DotProductLine {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;

  P product;
  const float* image = nullptr;
  const float* weights = nullptr;  // [filters, KH, KW, channels]
  const float* bias = nullptr;
  float* output = nullptr;
  int y = 0;

  /// The pixels from `first` up to `last`. Tiles take those whose windows lie between the edges.
  template <int Filters>
  [[gnu::flatten]] static void run(const DotProductLine& line, int first, int last) {
    constexpr int pixels = DotProducts::tile_pixels(S::lanes, Filters);
    const WindowAxis& columns = line.product->shape.window.columns;
    if (line.product->sums_in_parts()) {
      for (int x = first; x < last; ++x) line.long_pixel(x);
      return;
    }
    for (int x = first; x < last;) {
      const bool whole = columns.output >= pixels && x + pixels <= last && columns.position(x, 0) >= 0 &&
                         columns.position(x + pixels - 1, columns.kernel - 1) < columns.input;
      for (int filter = 0; filter < line.product->shape.filters; filter += Filters) {
        if (whole) {
          line.template tile<pixels, Filters>(x, filter, {0, columns.kernel});
        } else {
          line.template tile<1, Filters>(x, filter, taps_within(columns, x, 0, columns.input));
        }
      }
      x += whole ? pixels : 1;
    }
  }

  [[gnu::noinline]] void long_pixel(int x) const {
    const ConvShape& shape = product->shape;
    const auto& [rows, columns] = shape.window;
    const std::ptrdiff_t channels = shape.channels;
    const Taps down = taps_within(rows, y, 0, rows.input);
    const Taps across = taps_within(columns, x, 0, columns.input);
    const int adjoining = columns.dilation == 1 ? across.count() : 1;
    for (int filter = 0; filter < shape.filters; ++filter) {
      CompensatedSum<Arch> sum;
      for (int i = down.begin; i < down.end; ++i) {
        for (int j = across.begin; j < across.end; j += adjoining) {
          const float* a =
              image + (std::ptrdiff_t{rows.position(y, i)} * columns.input + columns.position(x, j)) * channels;
          const float* b = weights + ((std::ptrdiff_t{filter} * rows.kernel + i) * columns.kernel + j) * channels;
          for (int at = 0, length = adjoining * shape.channels; at < length;) {
            Batch part(0.F);
            for (const int end = std::min(length, at + 32 * S::lanes); at < end; at += S::lanes) {
              part = S::multiply_add(S::load(a + at, length - at), S::load(b + at, length - at), part);
            }
            sum.add(part);
          }
        }
      }
      output[x * shape.filters + filter] = S::reduce(sum.total, std::plus<>()) + (shape.has_bias ? bias[filter] : 0);
    }
  }

  template <int Pixels, int Filters>
  [[gnu::always_inline]] void tile(int x, int filter, Taps across) const {
    // A lone pixel deals its terms out to several copies, or each sum would wait for its last multiply-add.
    constexpr int copies = Pixels > 1 ? 1 : 4;
    const ConvShape& shape = product->shape;
    const auto& [rows, columns] = shape.window;
    const std::ptrdiff_t channels = shape.channels;
    const std::ptrdiff_t depth = product->taps() * channels;
    const int adjoining = columns.dilation == 1 ? across.count() : 1;
    const int length = adjoining * shape.channels;
    constexpr int count = round_up(copies * Pixels * Filters, S::lanes);
    Batch sums[count];
    INGOT_UNROLL for (Batch& sum : sums) sum = Batch(0.F);
    const Taps down = taps_within(rows, y, 0, rows.input);
    for (int i = down.begin; i < down.end; ++i) {
      for (int j = across.begin; j < across.end; j += adjoining) {
        const float* a =
            image + (std::ptrdiff_t{rows.position(y, i)} * columns.input + columns.position(x, j)) * channels;
        const float* b = weights + filter * depth + (i * columns.kernel + j) * channels;
        const auto add = [&](int copy, int at, int left) __attribute__((always_inline)) {
          Batch held[Filters];
          INGOT_UNROLL for (int f = 0; f < Filters; ++f) held[f] = S::load(b + f * depth + at, left);
          INGOT_UNROLL for (int p = 0; p < Pixels; ++p) {
            const Batch value = S::pinned(S::load(a + p * columns.stride * channels + at, left));
            INGOT_UNROLL for (int f = 0; f < Filters; ++f)
                S::accumulate(sums[(copy + p) * Filters + f], value, held[f]);
          }
        };
        int at = 0;
        for (; at + copies * S::lanes <= length; at += copies * S::lanes) {
          INGOT_UNROLL for (int copy = 0; copy < copies; ++copy) add(copy, at + copy * S::lanes, S::lanes);
        }
        for (; at < length; at += S::lanes) add(0, at, length - at);
      }
    }
    float totals[count];
    if constexpr (Pixels == 1) {
      INGOT_UNROLL for (int f = 0; f < Filters; ++f) {
        totals[f] =
            S::reduce((sums[f] + sums[Filters + f]) + (sums[2 * Filters + f] + sums[3 * Filters + f]), std::plus<>());
      }
    } else {
      INGOT_UNROLL for (int i = 0; i < count; i += S::lanes) S::store(totals + i, lane_sums<Arch>(sums + i));
    }
    INGOT_UNROLL for (int i = 0; i < Pixels * Filters; ++i) {
      const int column = filter + i % Filters;
      output[(x + i / Filters) * shape.filters + column] = shape.has_bias ? totals[i] + bias[column] : totals[i];
    }
  }
};

template <class Arch, class P>
void DotProducts::run(P product, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                      std::byte* /*scratch*/) {
  using Line = DotProductLine<Arch, P>;
  const auto compute = select_kernel<tile_filters, std::array{1, 2, 3}>(
      product, []<int Filters>() { return &Line::template run<Filters>; });
  const ConvShape& shape = product->shape;
  const auto& [rows, columns] = shape.window;
  for (int unit = begin; unit < end; ++unit) {
    const int line = unit / product->line_units();
    const int first = unit % product->line_units() * product->run_length();
    const int last = std::min(first + product->run_length(), columns.output);
    float* output = call.output.as() + line * columns.output * shape.filters;
    compute({product, call.inputs[0].as() + line / rows.output * shape.image_size(), call.inputs[1].as(),
             shape.has_bias ? call.inputs[2].as() : nullptr, output, line % rows.output},
            first, last);
    if (product->epilogue.count == 0) continue;
    apply_epilogue_in_place<Arch>(part<&DotProducts::epilogue>(product), target_of(product->epilogue, call),
                                  {line * columns.output + first, 0, last - first, shape.filters});
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
