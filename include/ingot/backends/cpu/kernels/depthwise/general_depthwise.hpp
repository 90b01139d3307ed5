// Depthwise convolution with any window and multiplier, vectorised across channels.
//
// The output is cut into tiles. For one vector of channels, all that a tile reads is first copied into a *band* in the
// first-level cache, with zeros for the padding. There the inputs of neighbouring outputs lie side by side for every
// tap, whatever the stride and the dilation. So the inner loop meets no edge, and makes one load for each multiply.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>

#include "ingot/backends/cpu/epilogue/stored_rows.hpp"
#include "ingot/backends/cpu/gemm/conv_shape.hpp"
#include "ingot/backends/cpu/gemm/filled_rows.hpp"
#include "ingot/backends/cpu/isa/barriers.hpp"
#include "ingot/backends/cpu/isa/transpose.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Whether a node is depthwise. With many filters for each channel, a GEMM for each group fills its vectors and is the
/// faster.
constexpr bool has_few_filters_per_channel(const Machine& machine, const Graph& graph, NodeId id) {
  const auto conv = graph.as<Conv2d>(id);
  return conv.groups > 1 && conv.groups == graph.input_shape(id, 0)[3] &&
         conv.filters / conv.groups < machine.lanes / 2;
}

/// One axis of a band. It holds `runs` runs of inputs that lie a stride apart, and tap `t` reads run `t % runs`.
struct BandAxis {
  int outputs = 1;  ///< Of a tile.
  int runs = 1;
  int shift = 0;  ///< The places between two taps that share a run.
  int length = 1;

  static constexpr BandAxis of(const WindowAxis& axis, int outputs) {
    const int common = std::gcd(axis.stride, axis.dilation);
    const int shift = axis.dilation / common;
    const int runs = shift < outputs ? std::min(axis.kernel, axis.stride / common) : axis.kernel;
    return {outputs, runs, shift, outputs + (axis.kernel - 1) / runs * shift};
  }

  constexpr int places() const { return runs * length; }
  /// Where a tile's first output has a tap.
  constexpr int place_of(int tap) const { return tap % runs * length + tap / runs * shift; }
};

/// A unit of work is one group of channels of one tile. Scratch holds the taps' places, the band, and results that wait
/// for the epilogue.
struct GeneralDepthwise {
  using Heads = LayerSet<Conv2d>;
  static constexpr bool is_special = true;

  ConvShape shape = {};
  int lanes = 1;
  int strip = 8;  ///< The output pixels that are computed at once.
  int group_channels = 1;
  BandAxis down = {};
  BandAxis across = {};
  Bounds bounds = {};
  Epilogue epilogue = {};  ///< What follows the bounds.
  FilledRows filled = {};

  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    return has_few_filters_per_channel(machine, graph, id);
  }

  static constexpr GeneralDepthwise of(const Machine& machine, const Graph& graph, NodeId id) {
    GeneralDepthwise conv{.shape = conv_shape(graph, id), .lanes = machine.lanes, .epilogue = epilogue_of(graph, id)};
    conv.bounds = take_bounds(conv.epilogue);
    conv.filled = FilledRows::of(graph, id);
    const auto& [rows, columns] = conv.shape.window;
    const int width = columns.output;
    conv.strip = width <= 4 || width == 12 ? 4 : width % 7 == 0 && width % 8 != 0 ? 7 : 8;
    conv.group_channels = std::min(conv.shape.channels, (machine.options.saves_memory ? 1 : 4) * machine.lanes);
    const int room = machine.options.caches.first * 3 / 4 / (machine.lanes * int{sizeof(float)});
    // A tile of several rows is narrow, so that they share the more of what they read.
    const int strips = divide_up(width, conv.strip);
    const int most_strips = rows.kernel > 1 && columns.stride > 1 ? 1 : rows.kernel > 1 ? 2 : 8;
    conv.across = BandAxis::of(columns, divide_up(strips, divide_up(strips, most_strips)) * conv.strip);
    int height = std::min(rows.output, std::max(1, room / conv.across.outputs));
    while (height > 1 && std::int64_t{BandAxis::of(rows, height).places()} * conv.across.places() > room) --height;
    conv.down = BandAxis::of(rows, divide_up(rows.output, divide_up(rows.output, height)));
    return conv;
  }

  constexpr int multiplier() const { return shape.filters / shape.channels; }
  constexpr int taps() const { return shape.window.rows.kernel * shape.window.columns.kernel; }
  constexpr int groups() const { return divide_up(shape.channels, group_channels); }
  constexpr int tiles_across() const { return divide_up(shape.window.columns.output, across.outputs); }
  constexpr int tiles_down() const { return divide_up(shape.window.rows.output, down.outputs); }
  constexpr int units() const { return shape.batch * tiles_down() * tiles_across() * groups(); }
  constexpr std::int64_t cycles() const {
    return std::int64_t{shape.batch} * shape.pixels() * divide_up(shape.channels, lanes) * multiplier() *
           (taps() / 2 + 4);
  }

  constexpr std::size_t band_offset() const { return round_up(sizeof(int) * taps(), alignment); }
  constexpr std::size_t staging_offset() const {
    return band_offset() + sizeof(float) * lanes * down.places() * across.places();
  }
  constexpr KernelInfo info() const {
    const std::size_t results = std::size_t{1} * down.outputs * across.outputs * group_channels * multiplier();
    return {"depthwise-general", strip, lanes, staging_offset() + staging_bytes(epilogue, results),
            operand_mask(epilogue)};
  }
  /// The packed values for one vector of channels and one of each channel's filters.
  constexpr int filter_size() const { return lanes * (1 + taps()); }
  constexpr std::size_t packed_bytes() const {
    return sizeof(float) * divide_up(shape.channels, lanes) * multiplier() * filter_size();
  }
  constexpr unsigned packed_inputs() const { return shape.weight_inputs(); }

  template <class Arch>
  void pack(const Layer& /*layer*/, Constants constants, std::byte* packed) const {
    pack_reals<Arch>(constants[1].ref().as(), shape.has_bias ? constants[2].ref().as() : nullptr, packed);
  }

  /// For each vector of channels, and each of their filters: the bias, then the taps.
  template <class Arch>
  void pack_reals(const float* filters, const float* bias, std::byte* packed) const {
    std::fill_n(packed, packed_bytes(), std::byte{0});
    for (int filter = 0; filter < shape.filters; ++filter) {
      const int channel = filter / multiplier();
      const std::ptrdiff_t vector = channel / lanes * multiplier() + filter % multiplier();
      float* lane = reinterpret_cast<float*>(packed) + vector * filter_size() + channel % lanes;
      if (bias != nullptr) lane[0] = bias[filter];
      for (int tap = 0; tap < taps(); ++tap) lane[(1 + tap) * lanes] = filters[filter * taps() + tap];
    }
  }

  /// Where a tile starts, and how much of it is inside the output.
  struct Tile {
    int y = 0;
    int x = 0;
    int rows = 0;
    int columns = 0;
  };

  /// `image` starts at the first of `count` channels.
  template <class Arch>
  [[gnu::noinline, gnu::flatten]] void copy_band(const float* image, Tile tile, int count, float* to) const {
    using S = Simd<Arch>;
    const Window window = shape.window;  // Stores could alias the originals.
    const auto& [rows, columns] = window;
    const BandAxis line = across;
    const std::ptrdiff_t channels = shape.channels;
    const int unread = line.outputs - round_up(tile.columns, strip);
    for (int place = 0; place < down.places(); ++place) {
      const std::int64_t y =
          rows.position(tile.y, place / down.length) + std::int64_t{place % down.length} * rows.stride;
      const std::uint64_t width = y >= 0 && y < rows.input ? columns.input : 0;
      for (int run = 0; run < line.runs; ++run, to += unread * S::lanes) {
        std::int64_t x = columns.position(tile.x, run);
        for (int i = 0; i < line.length - unread; ++i, x += columns.stride, to += S::lanes) {
          const bool is_inside = static_cast<std::uint64_t>(x) < width;
          S::store(to, is_inside ? S::load(image + (y * columns.input + x) * channels, count) : typename S::Batch(0.F));
        }
      }
    }
  }

  /// Writes a tile's results for `count` channels. Its pixels lie `stride` apart in rows of `pitch` pixels.
  template <class Arch, int Pixels>
  [[gnu::noinline, gnu::flatten]] void convolve(const std::byte* scratch, const float* weights, Tile tile, int count,
                                                float* to, std::ptrdiff_t stride, int pitch) const {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    const auto* const places = reinterpret_cast<const int*>(scratch);
    const auto* const band = reinterpret_cast<const float*>(scratch + band_offset());
    const int all_taps = taps();
    const int filters = multiplier();
    const Batch low(bounds.low);
    const Batch high(bounds.high);
    for (int y = 0; y < tile.rows; ++y) {
      for (int x = 0; x < tile.columns; x += Pixels) {
        const float* const first = band + (y * across.places() + x) * S::lanes;
        float* const corner = to + (y * pitch + x) * stride;
        const int pixels = std::min(Pixels, tile.columns - x);
        Batch results[Pixels][S::lanes / 2];
        for (int filter = 0; filter < filters; ++filter) {
          const float* const own = weights + filter * (1 + all_taps) * S::lanes;
          Batch sums[Pixels];
          INGOT_UNROLL for (Batch& sum : sums) sum = S::load(own);
          _Pragma("GCC unroll 1") for (int tap = 0; tap < all_taps; ++tap) {
            const Batch weight = S::load(own + (1 + tap) * S::lanes);
            const float* const values = opaque(first + places[tap]);
            INGOT_UNROLL for (int p = 0; p < Pixels; ++p)
                S::accumulate(sums[p], weight, S::load(values + p * S::lanes));
          }
          INGOT_UNROLL for (int p = 0; p < Pixels; ++p) {
            const Batch result = S::at_most(S::at_least(sums[p], low), high);
            if (filters > 1) {
              results[p][filter] = result;
            } else if (p < pixels) {
              S::store(corner + p * stride, result, count);
            }
          }
        }
        for (int p = 0; filters > 1 && p < pixels; ++p)
          store_in_turn<Arch>(results[p], filters, count, corner + p * stride);
      }
    }
  }

  /// Writes the first `count` lanes of several vectors, so that each lane's values are neighbours.
  template <class Arch>
  static void store_in_turn(const BatchOf<Arch>* vectors, int number, int count, float* to) {
    using S = Simd<Arch>;
    if (number != 2) return transpose(reinterpret_cast<const float*>(vectors), S::lanes, to, number, number, count);
    constexpr auto places = std::make_integer_sequence<int, S::lanes>{};
    S::store(to, interleaved<false>(vectors[0].data, vectors[1].data, places), 2 * count);
    S::store(to + S::lanes, interleaved<true>(vectors[0].data, vectors[1].data, places), 2 * count - S::lanes);
  }

  /// In a short block of a stream, cuts a tile down to its filled steps and clears the rest. It starts at `pixel`.
  [[gnu::noinline]] void shorten(Tile& tile, int steps, const Target& target, int pixel, int filter,
                                 int filters) const {
    const int width = shape.window.columns.output;
    const Tile whole = tile;
    if (width == 1) {
      tile.rows = std::clamp(steps - tile.y, 0, tile.rows);
      return clear_rows(epilogue, target, pixel + tile.rows, pixel + whole.rows, filter, filters);
    }
    tile.columns = std::clamp(steps - tile.x, 0, tile.columns);
    for (int y = 0; y < tile.rows; ++y, pixel += width)
      clear_rows(epilogue, target, pixel + tile.columns, pixel + whole.columns, filter, filters);
  }

  static constexpr int strip_of(const GeneralDepthwise& conv) { return conv.strip; }

  template <class Arch, class P>
  static void run(P conv, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch) {
    constexpr int lanes = Simd<Arch>::lanes;
    const auto convolve = select_kernel<strip_of, std::array{4, 7, 8}>(
        conv, []<int Pixels>() { return &GeneralDepthwise::convolve<Arch, Pixels>; });
    const ConvShape& shape = conv->shape;
    const auto& [rows, columns] = shape.window;
    for (int tap = 0; tap < conv->taps(); ++tap) {
      const int place = conv->down.place_of(tap / columns.kernel) * conv->across.places() +
                        conv->across.place_of(tap % columns.kernel);
      reinterpret_cast<int*>(scratch)[tap] = place * lanes;
    }
    const Target target = target_of(conv->epilogue, call);
    const int multiplier = conv->multiplier();
    const bool is_staged = conv->epilogue.count > 0;
    const int short_steps = conv->filled.short_steps(call);
    for (int unit = begin; unit < end; ++unit) {
      const int index = unit / conv->groups();
      const int image = index / conv->tiles_across() / conv->tiles_down();
      Tile tile{index / conv->tiles_across() % conv->tiles_down() * conv->down.outputs,
                index % conv->tiles_across() * conv->across.outputs};
      tile.rows = std::min(conv->down.outputs, rows.output - tile.y);
      tile.columns = std::min(conv->across.outputs, columns.output - tile.x);
      const int first = unit % conv->groups() * conv->group_channels;
      const int channels = std::min(conv->group_channels, shape.channels - first);
      const int pixel = (image * rows.output + tile.y) * columns.output + tile.x;
      if (short_steps > 0) conv->shorten(tile, short_steps, target, pixel, first * multiplier, channels * multiplier);
      if (tile.rows == 0 || tile.columns == 0) continue;
      const std::ptrdiff_t stride = is_staged ? channels * multiplier : shape.filters;
      float* const to = is_staged ? reinterpret_cast<float*>(scratch + conv->staging_offset())
                                  : target.output + pixel * stride + first * multiplier;
      for (int at = 0; at < channels; at += lanes) {
        conv->template copy_band<Arch>(call.inputs[0].as() + image * shape.image_size() + first + at, tile,
                                       channels - at, reinterpret_cast<float*>(scratch + conv->band_offset()));
        const auto* weights =
            reinterpret_cast<const float*>(packed) + (first + at) / lanes * multiplier * conv->filter_size();
        (*conv.*convolve)(scratch, weights, tile, std::min(lanes, channels - at), to + at * multiplier, stride,
                          is_staged ? tile.columns : columns.output);
      }
      const int together = tile.columns == columns.output ? tile.rows : 1;
      for (int y = 0; is_staged && y < tile.rows; y += together) {
        store_with_epilogue<Arch>(
            part<&GeneralDepthwise::epilogue>(conv), target,
            {pixel + y * columns.output, first * multiplier, together * tile.columns, channels * multiplier},
            to + y * tile.columns * stride, stride);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
