// Integer depthwise convolution, two taps at a time.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <numeric>
#include <type_traits>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/epilogue/output_stage.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/backends/cpu/runtime/problem.hpp"
#include "ingot/graph/quantisation.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// A unit of work is one output row. Input rows are widened into a ring in scratch, padded, and split into one phase
/// for each step of the stride. Each tap then reads one flat run, whatever the number of channels. The weights repeat
/// after `period` values, which are as many pixels as fill whole vectors.
struct Depthwise {
  using Heads = LayerSet<Quantised>;
  static constexpr bool is_special = true;

  Window window = {};
  int batch = 1;
  int channels = 1;
  int chunk = 8;  ///< The values in a vector of 16 bits.
  int period = 1;
  Rounding rounding = Rounding::exact;
  int input_count = 0;
  bool overwrites_input = false;  ///< One thread has each row in the ring before it writes over that.

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    if (!is_quantised<Conv2d>(graph, id) || !is_byte(graph[id].info.type) || !graph.has_constant_parameters(id))
      return false;
    const auto conv = graph.as<Quantised>(id).as<Conv2d>();
    return conv.groups == graph.input_shape(id, 0)[3] && conv.filters == conv.groups;
  }

  static constexpr Depthwise of(const Machine& machine, const Graph& graph, NodeId id) {
    const auto layer = graph.as<Quantised>(id);
    const Shape& image = graph.input_shape(id, 0);
    const int chunk = 2 * machine.integer_dot().n;
    const int period = image[3] < 16 * chunk ? std::lcm(image[3], chunk) : image[3];
    const Window window = layer.as<Conv2d>().window(image);
    const bool overwrites = machine.options.saves_memory && !graph[id].varies && graph.shape(id) == image &&
                            window.rows.stride == 1 && window.rows.dilation == 1 &&
                            window.rows.before < window.rows.kernel;
    return {window, image[0], image[3], chunk, period, layer.rounding, graph[id].inputs.count, overwrites};
  }

  constexpr int taps() const { return window.rows.kernel * window.columns.kernel; }
  constexpr int pairs() const { return divide_up(taps(), 2); }
  constexpr int chunks() const { return divide_up(period, chunk); }
  constexpr int phases() const { return std::min(window.columns.stride, window.columns.span()); }
  constexpr int phase_pixels() const {
    return window.columns.output + (window.columns.span() - 1) / window.columns.stride;
  }
  constexpr int phase_size() const { return round_up(phase_pixels() * channels + chunk, 32); }
  /// Where in a row of the ring a column of taps starts.
  constexpr int across(int column) const {
    const int x = column * window.columns.dilation;
    return x % window.columns.stride * phase_size() + x / window.columns.stride * channels;
  }
  constexpr int ring_rows() const { return window.rows.span(); }
  constexpr std::size_t table_bytes() const {
    return round_up(sizeof(int) * (2 * pairs() + ring_rows() + window.columns.kernel), 64);
  }

  /// For each chunk: two vectors of biases, two `Factors`, and two vectors for each pair of taps.
  constexpr std::size_t chunk_bytes() const { return std::size_t{2} * chunk * (6 + 2 * pairs()); }
  constexpr std::size_t packed_bytes() const { return stage_bytes + chunks() * chunk_bytes(); }
  constexpr int zero_point_input() const { return input_count - 5; }
  constexpr unsigned packed_inputs() const { return inputs_from(1, input_count) & ~(1U << zero_point_input()); }
  constexpr int units() const { return batch * window.rows.output; }
  constexpr std::int64_t cycles() const {
    return std::int64_t{units()} * window.columns.output * channels * (pairs() + 2) * 2 / chunk;
  }
  constexpr KernelInfo info() const {
    return {"integer-depthwise", 0, 0, table_bytes() + sizeof(std::int16_t) * ring_rows() * phases() * phase_size(),
            overwrites_input ? 1U : 0U};
  }

  template <class Arch>
  struct Head {
    typename IntegerSimd<Arch>::Ints bias[2];
    Factors<Arch> factors[2];
  };

  template <class Arch>
  void pack(const Layer& any, Constants constants, std::byte* to) const {
    using I = IntegerSimd<Arch>;
    const auto& layer = any.as<Quantised>();
    const QuantisedArguments arguments(layer, constants);
    std::memset(to, 0, packed_bytes());
    auto& stage = *new (to) OutputStage<Arch>(arguments, rounding);
    const int flip = flip_of(arguments.type(1));
    const auto input_zero = static_cast<std::uint32_t>(arguments.zero_point(0) + flip_of(arguments.type(0)));
    for (int i = 0; i < period; ++i) {
      const int channel = i % channels;
      auto* head = reinterpret_cast<Head<Arch>*>(to + stage_bytes + i / chunk * chunk_bytes());
      auto* weights = reinterpret_cast<std::int16_t*>(head + 1);
      std::uint32_t bias = layer.has_bias() ? constants[2].ref().as<std::int32_t>()[channel] : 0;
      const int zero = arguments.zero_point(1, channel) + flip;
      const std::uint8_t* stored = constants[1].ref().as<std::uint8_t>() + channel * taps();
      for (int tap = 0; tap < taps(); ++tap) {
        const int weight = (stored[tap] ^ flip) - zero;
        weights[tap / 2 * 2 * chunk + I::tap_place(i % chunk, tap % 2)] = static_cast<std::int16_t>(weight);
        bias -= input_zero * weight;
      }
      const int place = I::channel_place(i % chunk);
      head->bias[place / I::lanes][place % I::lanes] = static_cast<std::int32_t>(bias);
      stage.admit(head->factors[place / I::lanes].set(place % I::lanes, arguments.product(channel), rounding));
    }
  }

  /// `from` is null for a row of padding.
  template <class Arch, class P>
  [[gnu::flatten]] static void copy_row(P conv, const std::uint8_t* from, const std::uint8_t* end, std::uint8_t flip,
                                        std::int16_t zero, std::int16_t* to) {
    using I = IntegerSimd<Arch>;
    const WindowAxis columns = conv->window.columns;
    const int channels = conv->channels;
    const int pixels = conv->phase_pixels();
    for (int phase = 0; phase < conv->phases(); ++phase, to += conv->phase_size()) {
      const auto pixels_before = [&](int x) {
        return std::clamp(divide_up(std::max(x + columns.before - phase, 0), columns.stride), 0, pixels);
      };
      const int first = from == nullptr ? pixels : pixels_before(0);
      const int last = from == nullptr ? pixels : pixels_before(columns.input);
      I::fill(to, first * channels, zero);
      const int together = columns.stride == 1 ? last - first : 1;
      for (int x = first; x < last; x += together) {
        I::convert(from + (x * columns.stride + phase - columns.before) * channels, end, to + x * channels,
                   together * channels, flip);
      }
      I::fill(to + last * channels, (pixels - last) * channels, zero);
    }
  }

  /// One chunk of `Count` periods. `count` bytes of it are stored.
  template <class Arch, Rounding R, int Count, class P>
  [[gnu::always_inline]] static void tile([[maybe_unused]] const Depthwise& conv, const OutputStage<Arch>& stage,
                                          const std::byte* packed, const std::int16_t* ring, const int* starts,
                                          [[maybe_unused]] int pairs, std::ptrdiff_t period, std::uint8_t* to,
                                          int count) {
    using I = IntegerSimd<Arch>;
    using Shorts = typename I::Shorts;
    const auto& head = *reinterpret_cast<const Head<Arch>*>(packed);
    const auto* weights = reinterpret_cast<const Shorts*>(&head + 1);
    typename I::Ints sums[2 * Count];
    INGOT_UNROLL for (int i = 0; i < 2 * Count; ++i) sums[i] = head.bias[i % 2];
    if constexpr (P::is_fixed && I::lanes == 1) {  // Tap by tap, at constant offsets from each row.
      const int width = conv.window.columns.kernel;
      _Pragma("GCC unroll 3") for (int row = 0; row < conv.window.rows.kernel; ++row) {
        const std::int16_t* line = opaque(ring + starts[row * width]);
        _Pragma("GCC unroll 5") for (int j = 0; j < width; ++j) {
          const Shorts weight = in_register(*weights++);
          INGOT_UNROLL for (int i = 0; i < Count; ++i) {
            I::add_tap(sums[2 * i], sums[2 * i + 1], load<Shorts>(line + conv.across(j) + i * period), weight);
          }
        }
      }
    } else {
      for (const int* const end = opaque(starts + 2 * pairs); starts < end; starts += 2, weights += 2) {
        const std::int16_t* a = opaque(ring + starts[0]);
        const std::int16_t* b = opaque(ring + starts[1]);
        const Shorts first = in_register(weights[0]);
        const Shorts second = in_register(weights[1]);
        INGOT_UNROLL for (int i = 0; i < Count; ++i) {
          I::add_taps(sums[2 * i], sums[2 * i + 1], in_register(load<Shorts>(a + i * period)),
                      in_register(load<Shorts>(b + i * period)), first, second);
        }
      }
    }
    stage.template scale<R, 2>(sums, [&head](int i) -> const auto& { return head.factors[i % 2]; });
    constexpr int half = I::width / 2;
    INGOT_UNROLL for (int i = 0; i < Count; i += 2) {
      const int next = std::min(i + 1, Count - 1);
      const auto bytes =
          I::order_shorts(stage.template packed<R>(sums[2 * i], sums[2 * i + 1], sums[2 * next], sums[2 * next + 1]));
      I::template store_bytes<0, half>(to + i * period, bytes, count);
      if (next > i) I::template store_bytes<half, half>(to + next * period, bytes, count);
    }
  }

  template <class Arch, Rounding R, class P>
  [[gnu::noinline, gnu::flatten]] static void compute_row(P conv, const std::byte* packed, const std::int16_t* ring,
                                                          const int* starts, std::uint8_t* to) {
    constexpr int chunk = 2 * IntegerSimd<Arch>::lanes;
    const auto& stage = *reinterpret_cast<const OutputStage<Arch>*>(packed);
    const int period = conv->period;
    const int pairs = conv->pairs();
    const int length = conv->window.columns.output * conv->channels;
    const std::size_t chunk_bytes = conv->chunk_bytes();
    int done = 0;
    const auto periods = [&]<int Count>(std::integral_constant<int, Count> /*at_once*/) {
      for (; Count == 1 ? done < length : period % chunk == 0 && done + Count * period <= length;
           done += Count * period) {
        const std::byte* own = packed + stage_bytes;
        for (int i = done, end = std::min(done + period, length); i < end; i += chunk, own += chunk_bytes) {
          tile<Arch, R, Count, P>(*conv, stage, own, ring + i, starts, pairs, period, to + i,
                                  Count == 1 ? end - i : chunk);
        }
      }
    };
    periods(std::integral_constant<int, (chunk > 2 ? 4 : 3)>{});
    periods(std::integral_constant<int, 2>{});
    periods(std::integral_constant<int, 1>{});
  }

  template <class Arch, class P>
  static void run(P conv, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch) {
    const auto& [rows, columns] = conv->window;
    const auto compute =
        select_kernel<[](const Depthwise& of) { return of.rounding; }, std::array{Rounding::exact, Rounding::fast}>(
            conv, []<Rounding R>() { return &compute_row<Arch, R, P>; });
    int* starts = reinterpret_cast<int*>(scratch);
    int* held = starts + 2 * conv->pairs();  // The padded row that each place of the ring holds.
    auto* ring = reinterpret_cast<std::int16_t*>(scratch + conv->table_bytes());
    const TensorRef& input = call.inputs[0];
    const std::uint8_t flip = flip_of(input.info.type);
    const auto zero =
        static_cast<std::int16_t>(*call.inputs[conv->zero_point_input()].template as<std::uint8_t>() ^ flip);
    const std::ptrdiff_t length = columns.input * conv->channels;
    starts[2 * conv->pairs() - 1] = 0;
    int* across = held + conv->ring_rows();
    for (int j = 0; j < columns.kernel; ++j) across[j] = conv->across(j);
    const int row_size = conv->phases() * conv->phase_size();
    for (int unit = begin; unit < end; ++unit) {
      const int line = unit % rows.output;
      const std::uint8_t* image = input.as<std::uint8_t>() + unit / rows.output * rows.input * length;
      if (unit == begin || line == 0) std::fill_n(held, conv->ring_rows(), -1);
      for (int i = 0; i < rows.kernel; ++i) {
        const int y = rows.position(line, i);
        const int place = (y + rows.before) % conv->ring_rows();
        const int start = place * row_size;
        if (held[place] != y + rows.before) {
          copy_row<Arch>(conv, y < 0 || y >= rows.input ? nullptr : image + y * length, image + rows.input * length,
                         flip, zero, ring + start);
          held[place] = y + rows.before;
        }
        for (int j = 0; j < columns.kernel; ++j) starts[i * columns.kernel + j] = start + across[j];
      }
      compute(conv, packed, ring, starts, call.output.as<std::uint8_t>() + unit * columns.output * conv->channels);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
