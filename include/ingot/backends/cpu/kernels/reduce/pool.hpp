// Max and average pooling, vectorised across channels.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>

#include "ingot/backends/cpu/epilogue/stored_rows.hpp"
#include "ingot/backends/cpu/kernels/conv/window_taps.hpp"
#include "ingot/backends/cpu/math/compensated_sum.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one row of the output, or where there are few, a group of its channels.
struct Pool {
  using Heads = LayerSet<Pool2d>;

  static constexpr int vectors = 4;  ///< Pooled at once, so that no addition waits for the one before it.

  int batch = 1;
  int channels = 1;
  int lanes = 1;
  Window window = {};
  bool count_padding = false;
  Pooling pooling = Pooling::max;
  Epilogue epilogue = {};

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) { return is_f32(graph, id); }

  static constexpr Pool of(const Machine& machine, const Graph& graph, NodeId id) {
    const auto pool = graph.as<Pool2d>(id);
    const Shape& image = graph.input_shape(id, 0);
    return {image[0],           image[3],     machine.lanes,         pool.window(image),
            pool.count_padding, pool.pooling, epilogue_of(graph, id)};
  }

  static constexpr Pooling pooling_of(const Pool& pool) { return pool.pooling; }

  constexpr int group_channels() const {
    return batch * window.rows.output < 8 ? std::min(channels, vectors * lanes) : channels;
  }
  constexpr int groups() const { return divide_up(channels, group_channels()); }
  constexpr int units() const { return batch * window.rows.output * groups(); }
  constexpr std::int64_t cycles() const {
    return std::int64_t{batch} * window.rows.output * window.columns.output * divide_up(channels, lanes) *
           window.rows.kernel * window.columns.kernel;
  }
  constexpr KernelInfo info() const {
    return {"pool", 1, vectors * lanes,
            staging_bytes(epilogue, std::size_t{1} * window.columns.output * group_channels()), operand_mask(epilogue)};
  }

  /// The taps of one window that are inside the image.
  struct Box {
    int rows = 0;
    int columns = 0;
    std::ptrdiff_t row_step = 0;
    std::ptrdiff_t column_step = 0;
    float scale = 1;
  };

  /// Pools `Vectors` vectors of channels, of which the last has `last_lanes`.
  template <class Arch, Pooling Kind, int Vectors>
  [[gnu::always_inline]] static void pool_box(const float* from, const Box& box, int last_lanes, float* to) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    constexpr bool is_max = Kind == Pooling::max;
    const auto lanes_of = [&](int v) { return v + 1 < Vectors ? S::lanes : last_lanes; };
    CompensatedSum<Arch> totals[Vectors];
    Batch partial[Vectors];
    INGOT_UNROLL for (Batch& value : partial) value = Batch(is_max ? -std::numeric_limits<float>::infinity() : 0.F);
    for (int i = 0, room = plain_sum_terms; i < box.rows; ++i) {
      for (int j = 0; j < box.columns; ++j) {
        const float* pixel = from + i * box.row_step + j * box.column_step;
        INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
          const Batch tap = S::load(pixel + v * S::lanes, lanes_of(v));
          partial[v] = is_max ? S::maximum(partial[v], tap) : partial[v] + tap;
        }
        if (is_max || --room > 0) [[likely]]
          continue;
        room = plain_sum_terms;
        INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
          totals[v].add(partial[v]);
          partial[v] = Batch(0.F);
        }
      }
    }
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
      S::store(to + v * S::lanes, is_max ? partial[v] : (totals[v].total + partial[v]) * box.scale, lanes_of(v));
    }
  }

  /// `image` starts at the first of `count` channels.
  template <class Arch, Pooling Kind, class P>
  [[gnu::noinline, gnu::flatten]] static void pool_row(P pool, const float* image, int y, int count, float* to,
                                                       std::ptrdiff_t stride) {
    constexpr int lanes = Simd<Arch>::lanes;
    const WindowAxis rows = pool->window.rows;
    const WindowAxis columns = pool->window.columns;
    const std::ptrdiff_t channels = pool->channels;
    const auto divisor = [&](const WindowAxis& axis, int out, Taps inside) {
      return (pool->count_padding ? taps_within(axis, out, -axis.before, axis.input + axis.after) : inside).count();
    };
    const Taps down = taps_within(rows, y, 0, rows.input);
    const int height = divisor(rows, y, down);
    Box box{down.count(), 0, rows.dilation * (columns.input * channels), columns.dilation * channels};
    Taps across;
    for (int x = 0; x < columns.output; ++x, to += stride) {
      if (box.columns != columns.kernel || columns.position(x, columns.kernel - 1) >= columns.input) {
        across = taps_within(columns, x, 0, columns.input);
        box.columns = across.count();
        box.scale = 1.F / static_cast<float>(std::max(1, height * divisor(columns, x, across)));
      }
      const float* from = image;
      if (box.rows > 0 && box.columns > 0) {
        from += (rows.position(y, down.begin) * columns.input + columns.position(x, across.begin)) * channels;
      }
      int at = 0;
      for (; at + vectors * lanes <= count; at += vectors * lanes)
        pool_box<Arch, Kind, vectors>(from + at, box, lanes, to + at);
      for (; at + lanes < count; at += 2 * lanes) pool_box<Arch, Kind, 2>(from + at, box, count - at - lanes, to + at);
      if (at < count) pool_box<Arch, Kind, 1>(from + at, box, count - at, to + at);
    }
  }

  template <class Arch, class P>
  static void run(P pool, const std::byte* /*packed*/, const KernelCall& call, int begin, int end, std::byte* scratch) {
    const auto row_of = select_kernel<pooling_of, std::array{Pooling::max, Pooling::average}>(
        pool, []<Pooling Kind>() { return &pool_row<Arch, Kind, P>; });
    const Target target = target_of(pool->epilogue, call);
    const WindowAxis& rows = pool->window.rows;
    const WindowAxis& columns = pool->window.columns;
    for (int unit = begin; unit < end; ++unit) {
      const int row = unit / pool->groups();
      const int first = unit % pool->groups() * pool->group_channels();
      const Region region{row * columns.output, first, columns.output,
                          std::min(pool->group_channels(), pool->channels - first)};
      const float* image =
          call.inputs[0].as() + row / rows.output * rows.input * columns.input * pool->channels + first;
      store_through<Arch>(scratch, part<&Pool::epilogue>(pool), target, region, [&](float* to, std::ptrdiff_t stride) {
        row_of(pool, image, row % rows.output, region.columns, to, stride);
      });
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
