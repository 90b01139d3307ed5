// Integer 3x3 depthwise convolution for machines that multiply four bytes at once.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <utility>

#include "ingot/backends/cpu/epilogue/bounded_rescaling.hpp"
#include "ingot/backends/cpu/isa/dot_neon.hpp"
#include "ingot/backends/cpu/isa/dot_x86.hpp"
#include "ingot/backends/cpu/kernels/depthwise/integer_depthwise.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// The window slides along the rows in registers, for one vector of channels at a time. Four input rows are interleaved
/// so that each sum has one column of its window in one step. With a stride of 1 the same four serve two output rows,
/// a dilation apart, and a unit of work is such a pair. The last vector of channels may overlap the one before it.
struct SlidingDepthwise {
  using Heads = LayerSet<Quantised>;
  static constexpr bool is_special = true;

  Window window = {};
  int batch = 1;
  int channels = 1;
  int width = 16;  ///< The channels in a vector.
  Rounding rounding = Rounding::exact;
  int input_count = 0;

  static constexpr bool slides(const Instruction& dot) { return dot.k == 4 && dot.b == ElementType::i8; }
  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    if (!slides(machine.integer_dot()) || !Depthwise::takes(machine, graph, id)) return false;
    const Depthwise general = Depthwise::of(machine, graph, id);
    const auto& [rows, columns] = general.window;
    return general.channels >= 4 * machine.integer_dot().n && rows.kernel == 3 && columns.kernel == 3 &&
           rows.stride == columns.stride && (rows.stride == 1 || (rows.stride == 2 && columns.dilation == 1));
  }

  static constexpr SlidingDepthwise of(const Machine& machine, const Graph& graph, NodeId id) {
    const Depthwise general = Depthwise::of(machine, graph, id);
    return {general.window,   general.batch,      general.channels, 4 * machine.integer_dot().n,
            general.rounding, general.input_count};
  }

  constexpr int groups() const { return divide_up(channels, width); }
  constexpr int first_channel(int group) const { return std::min(group * width, channels - width); }
  constexpr int image_units() const {
    const WindowAxis& rows = window.rows;
    if (rows.stride > 1) return rows.output;
    const int rest = rows.output % (2 * rows.dilation);
    return (rows.output - rest) / 2 + std::min(rest, rows.dilation);
  }
  constexpr int first_row(int unit) const {
    return window.rows.stride > 1 ? unit : 2 * unit - unit % window.rows.dilation;
  }

  /// The vectors in a `Group`.
  static constexpr int group_vectors = 44;
  constexpr std::size_t packed_bytes() const { return stage_bytes + std::size_t{group_vectors} * width * groups(); }
  constexpr int zero_point_input() const { return input_count - 5; }
  constexpr unsigned packed_inputs() const { return inputs_from(1, input_count) & ~(1U << zero_point_input()); }
  constexpr int units() const { return batch * image_units(); }
  constexpr std::int64_t cycles() const { return std::int64_t{units()} * groups() * (window.columns.output + 1) * 30; }
  static constexpr KernelInfo info() { return {"integer-sliding"}; }

  template <class Arch>
  void pack(const Layer& any, Constants constants, std::byte* to) const;
  template <class Arch, class P>
  static void run(P conv, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch);
};

template <class Arch>
struct QuadSlider {
  using I = IntegerSimd<Arch>;
  using Bytes = typename I::Bytes;
  using Shorts = typename I::Shorts;
  using Ints = typename I::Ints;
  using Words = typename I::Words;
  /// One pixel of four rows. Vector `k` has the `k`-th four of each 16 channels, an order that packing undoes.
  struct Column {
    Bytes at[4];
  };

  /// What is packed for one vector of channels.
  struct Group {
    Ints bias[4];
    Factors<Arch> factors[4];
    Column weights[2][3];  // [output row, column of taps]
    Column zero_points[2];
  };
  static_assert(sizeof(Group) == SlidingDepthwise::group_vectors * I::width);

  /// What a unit reads and writes.
  struct Rows {
    const std::uint8_t* lines[4] = {};  ///< Null in the padding.
    std::uint8_t* outputs[2] = {};      ///< The second is null if there is none.
    std::uint8_t zero_point = 0;        ///< As it is stored.
    std::uint8_t flip = 0;
  };

  template <Rounding R, int Stride>
  [[gnu::noinline, gnu::flatten]] static void run(const SlidingDepthwise& conv, const std::byte* packed,
                                                  const Rows& rows) {
    const auto& stage = *reinterpret_cast<const OutputStage<Arch>*>(packed);
    const auto* group = reinterpret_cast<const Group*>(packed + stage_bytes);
    const WindowAxis& columns = conv.window.columns;
    for (int index = 0; index < conv.groups(); ++index, ++group) {
      const BoundedRescalingFor<Arch, R> bounded(stage, 4, [group](int k) -> const auto& { return group->factors[k]; });
      for (int phase = 0; phase < std::min(columns.dilation, columns.output); ++phase) {
        slide<R, Stride>(conv, stage, bounded, *group, rows, conv.first_channel(index), phase);
      }
    }
  }

 private:
  /// The lower or upper halves of each 16 bytes of `a` and `b`, with their elements in turn.
  template <bool Upper, class Vector, int... Place>
  [[gnu::always_inline]] static Vector zip(Vector a, Vector b, std::integer_sequence<int, Place...> /*places*/) {
    constexpr int block = 16 / sizeof(a[0]);
    return __builtin_shufflevector(
        a, b, (Place / block * block + Place % block / 2 + Upper * block / 2 + Place % 2 * sizeof...(Place))...);
  }

  [[gnu::always_inline]] static Column interleaved(Bytes a, Bytes b, Bytes c, Bytes d) {
    constexpr auto bytes = std::make_integer_sequence<int, I::width>{};
    constexpr auto shorts = std::make_integer_sequence<int, I::width / 2>{};
    const auto first = as<Shorts>(zip<false>(a, b, bytes));
    const auto second = as<Shorts>(zip<false>(c, d, bytes));
    const auto third = as<Shorts>(zip<true>(a, b, bytes));
    const auto fourth = as<Shorts>(zip<true>(c, d, bytes));
    return {{as<Bytes>(zip<false>(first, second, shorts)), as<Bytes>(zip<true>(first, second, shorts)),
             as<Bytes>(zip<false>(third, fourth, shorts)), as<Bytes>(zip<true>(third, fourth, shorts))}};
  }

  template <Rounding R>
  [[gnu::always_inline]] static Bytes result(const OutputStage<Arch>& stage, const auto& bounded, const Group& group,
                                             int row, const Column (&window)[3]) {
    Ints sums[4];
    INGOT_UNROLL for (int k = 0; k < 4; ++k) {
      sums[k] = group.bias[k];
      INGOT_UNROLL for (int j = 0; j < 3; ++j)
          IntegerDot<Arch>::multiply(sums[k], window[j].at[k], group.weights[row][j].at[k]);
    }
    if (stage.has_weight_zero_points) {
      INGOT_UNROLL for (int k = 0; k < 4; ++k) {
        Ints excess = {};
        INGOT_UNROLL for (const Column& column : window)
            IntegerDot<Arch>::multiply(excess, column.at[k], group.zero_points[row].at[k]);
        sums[k] = as<Ints>(as<Words>(sums[k]) - as<Words>(excess));
      }
    }
    if constexpr (rescales_bounded_sums(R)) {
      if (bounded.applies()) [[likely]] {
        INGOT_UNROLL for (int k = 0; k < 4; ++k) sums[k] = bounded.scaled(sums[k], group.factors[k]);
        return bounded.bytes(sums[0], sums[1], sums[2], sums[3]);
      }
    }
    stage.template scale<R, 4>(sums, [&group](int k) -> const auto& { return group.factors[k]; });
    return stage.template packed<R>(sums[0], sums[1], sums[2], sums[3]);
  }

  /// The output columns from `phase` on that are a dilation apart.
  template <Rounding R, int Stride>
  [[gnu::always_inline]] static void slide(const SlidingDepthwise& conv, const OutputStage<Arch>& stage,
                                           const auto& bounded, const Group& group, const Rows& rows, int channel,
                                           int phase) {
    constexpr int lines = 5 - Stride;
    const WindowAxis columns = conv.window.columns;
    const std::ptrdiff_t step = std::ptrdiff_t{columns.dilation} * conv.channels;
    const Bytes flip = Bytes{} + rows.flip;
    const Bytes padding = (Bytes{} + rows.zero_point) ^ flip;
    const Rows own = rows;  // A stored byte could alias the original.
    int x = columns.position(phase, 0);
    std::ptrdiff_t from = std::ptrdiff_t{x} * conv.channels + channel;
    const auto next_column = [&]() __attribute__((always_inline)) {
      Bytes values[4] = {padding, padding, padding, padding};
      if (x >= 0 && x < columns.input) [[likely]] {
        INGOT_UNROLL for (int i = 0; i < lines; ++i) {
          if (own.lines[i] != nullptr) [[likely]]
            values[i] = load<Bytes>(own.lines[i] + from) ^ flip;
        }
      }
      x += columns.dilation;
      from += step;
      return interleaved(values[0], values[1], values[2], values[3]);
    };
    Column window[3] = {};
    if (Stride == 1) window[1] = next_column();
    window[2] = next_column();
    std::ptrdiff_t to = std::ptrdiff_t{phase} * conv.channels + channel;
    for (int column = phase; column < columns.output; column += columns.dilation, to += step) {
      window[0] = window[Stride];
      window[1] = Stride == 1 ? window[2] : next_column();
      window[2] = next_column();
      store(own.outputs[0] + to, result<R>(stage, bounded, group, 0, window));
      if (Stride == 1 && own.outputs[1] != nullptr)
        store(own.outputs[1] + to, result<R>(stage, bounded, group, 1, window));
    }
  }
};

template <class Arch>
void SlidingDepthwise::pack(const Layer& any, Constants constants, std::byte* to) const {
  const auto& layer = any.as<Quantised>();
  const QuantisedArguments arguments(layer, constants);
  std::memset(to, 0, packed_bytes());
  auto& stage = *new (to) OutputStage<Arch>(arguments, rounding);
  const int raise = flip_of(arguments.type(1));
  const int input_zero = arguments.zero_point(0) + flip_of(arguments.type(0)) - flip_of(IntegerDot<Arch>::info.a);
  for (int i = 0; i < groups() * width; ++i) {
    auto& group = reinterpret_cast<typename QuadSlider<Arch>::Group*>(to + stage_bytes)[i / width];
    const int channel = first_channel(i / width) + i % width;
    const int vector = i % 16 / 4;
    const int lane = i % width / 16 * 4 + i % 4;
    const int zero = arguments.zero_point(1, channel) + raise - 128;
    const std::int32_t own_bias = layer.has_bias() ? constants[2].ref().as<std::int32_t>()[channel] : 0;
    const std::uint8_t* taps = constants[1].ref().as<std::uint8_t>() + channel * 9;
    std::uint32_t bias = own_bias;
    for (int tap = 0; tap < 9; ++tap) {
      const int weight = (taps[tap] ^ raise) - 128;
      for (int row = 0; row < 2; ++row) {
        const int place = 4 * lane + row + tap / 3;
        group.weights[row][tap % 3].at[vector][place] = static_cast<std::uint8_t>(weight);
        group.zero_points[row].at[vector][place] = static_cast<std::uint8_t>(zero);
      }
      bias -= input_zero * (weight - zero);
    }
    group.bias[vector][lane] = static_cast<std::int32_t>(bias);
    stage.has_weight_zero_points |= zero != 0;
    stage.admit(group.factors[vector].set(lane, arguments.product(channel), rounding));
    if constexpr (rescales_bounded_sums(Rounding::fast)) {
      if (rounding != Rounding::fast) continue;
      bound_sums(group.factors[vector], lane, largest_sum(taps, 9, raise, zero + 128, own_bias));
      if (i % width + 1 < width) continue;
      const BoundedRescaling<Arch> bounded(stage, 4, [&group](int k) -> const auto& { return group.factors[k]; });
      for (auto& first : group.bias) first = bounded.start(first);
    }
  }
}

template <class Arch, class P>
void SlidingDepthwise::run(P conv, const std::byte* packed, const KernelCall& call, int begin, int end,
                           std::byte* /*scratch*/) {
  if constexpr (slides(IntegerDot<Arch>::info)) {
    using Slider = QuadSlider<Arch>;
    constexpr auto form = [](const SlidingDepthwise& of) {
      return 2 * static_cast<int>(of.rounding) + of.window.rows.stride - 1;
    };
    const auto slide = select_kernel<form, std::array{0, 1, 2, 3}>(
        conv, []<int Form>() { return &Slider::template run<Rounding{Form / 2}, Form % 2 + 1>; });
    const auto& [rows, columns] = conv->window;
    const TensorRef& input = call.inputs[0];
    typename Slider::Rows unit_rows{.zero_point = *call.inputs[conv->zero_point_input()].template as<std::uint8_t>(),
                                    .flip = flip_for<IntegerDot<Arch>>(input.info.type)};
    for (int unit = begin; unit < end; ++unit) {
      const std::ptrdiff_t image = unit / conv->image_units();
      const int first = conv->first_row(unit % conv->image_units());
      for (int i = 0; i < 4; ++i) {
        const int y = rows.position(first, i);
        const std::ptrdiff_t start = (image * rows.input + y) * columns.input * conv->channels;
        unit_rows.lines[i] = y >= 0 && y < rows.input ? input.as<std::uint8_t>() + start : nullptr;
      }
      for (int i = 0, y = first; i < 2; ++i, y += rows.dilation) {
        const std::ptrdiff_t start = (image * rows.output + y) * columns.output * conv->channels;
        unit_rows.outputs[i] = y < rows.output ? call.output.as<std::uint8_t>() + start : nullptr;
      }
      slide(*conv, packed, unit_rows);
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
