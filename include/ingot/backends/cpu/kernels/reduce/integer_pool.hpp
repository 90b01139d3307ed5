// Integer pooling, and sums and means over neighbouring axes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/epilogue/output_stage.hpp"
#include "ingot/backends/cpu/kernels/conv/window_taps.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/graph/quantisation.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// A unit of work is one output row. A reduction is a pool whose window is the reduced axes.
struct Pool {
  using Heads = LayerSet<Quantised>;

  enum class Kind { max, average, reduction };

  /// Up to this many values, an f32 quotient truncates to the same integer as the exact one.
  static constexpr int largest_average = 1 << 15;

  Window window = {};
  int batch = 1;
  int channels = 1;
  Kind kind = Kind::max;
  bool count_padding = false;

  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    if (is_8_bit<Reduce>(graph, id)) return of(machine, graph, id).channels > 0;
    if (!is_8_bit<Pool2d>(graph, id)) return false;
    const auto pool = graph.as<Quantised>(id).as<Pool2d>();
    return pool.pooling == Pooling::max || std::int64_t{pool.kernel.height} * pool.kernel.width <= largest_average;
  }
  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    return is_8_bit<Reduce>(graph, id)   ? "the axes must be neighbours"
           : is_8_bit<Pool2d>(graph, id) ? "an average may have at most 32,768 values"
                                         : nullptr;
  }

  /// It has no channels if the reduced axes are not neighbours.
  static constexpr Pool of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    const auto layer = graph.as<Quantised>(id);
    const Shape& input = graph.input_shape(id, 0);
    if (layer.is<Pool2d>()) {
      const auto pool = layer.as<Pool2d>();
      return {pool.window(input), input[0], input[3], pool.pooling == Pooling::max ? Kind::max : Kind::average,
              pool.count_padding};
    }
    Pool pool{.kind = Kind::reduction};
    WindowAxis& reduced = pool.window.columns;
    for (int axis = 0; axis < input.rank; ++axis) {
      const bool is_reduced = holds_axis(layer.as<Reduce>().axes, input, axis);
      if (is_reduced && input[axis] > 1 && pool.channels > 1) return {.channels = 0};
      (is_reduced ? reduced.input : reduced.input > 1 ? pool.channels : pool.batch) *= input[axis];
    }
    reduced.kernel = reduced.input;
    return pool;
  }

  constexpr int units() const { return batch * window.rows.output; }
  constexpr std::int64_t cycles() const {
    return std::int64_t{units()} * window.columns.output * divide_up(channels, 8) * window.rows.kernel *
           window.columns.kernel;
  }
  constexpr KernelInfo info() const { return {"integer-pool"}; }
  constexpr std::size_t packed_bytes() const { return stage_bytes + 256; }
  constexpr unsigned packed_inputs() const { return 0; }  // The factor depends on the extents.

  template <class Arch>
  struct Packed {
    OutputStage<Arch> stage;
    Factors<Arch> factors = {};  ///< Of a reduction.
    float scales[2] = {};
    int zero_point = 0;
    bool is_exact = false;
  };

  template <class Arch>
  [[gnu::cold]] void pack(const Layer& any, Constants constants, std::byte* to) const {
    static_assert(sizeof(Packed<Arch>) <= stage_bytes + 256);
    const auto& layer = any.as<Quantised>();
    const QuantisedArguments arguments(layer, constants);
    const bool reduces = kind == Kind::reduction;
    auto& packed =
        *new (to) Packed<Arch>{{arguments, reduces ? layer.rounding : Rounding::fast},
                               {},
                               {arguments.scale(0), arguments.output_scale()},
                               arguments.zero_point(0) + flip_of(arguments.type(0)),
                               layer.rounding == Rounding::exact && (reduces || arguments.keeps_quantisation())};
    for (int lane = 0; reduces && lane < IntegerSimd<Arch>::lanes; ++lane) {
      const int divisor = layer.as<Reduce>().reduction == Reduction::mean ? window.columns.kernel : 1;
      packed.stage.admit(packed.factors.set(lane, arguments.mean(divisor), layer.rounding));
    }
  }

  /// The values in one output's window, for one vector of channels.
  struct Patch {
    const std::uint8_t* corner;
    const std::uint8_t* end;  ///< Of the tensor.
    int rows;
    int columns;
    std::ptrdiff_t row_stride;
    std::ptrdiff_t column_stride;
    std::uint8_t flip;

    /// Calls `take` with the address of a whole vector for each tap.
    template <int Width>
    [[gnu::always_inline]] void for_each(const auto& take) const {
      for (int i = 0; i < rows; ++i) {
        for (int j = 0; j < columns; ++j) {
          const std::uint8_t* from = corner + i * row_stride + j * column_stride;
          if (end - from >= Width) [[likely]] {
            take(from);
          } else {
            std::uint8_t last[Width] = {};
            std::copy(from, end, last);
            take(last);
          }
        }
      }
    }
  };

  template <class Arch>
  static auto largest(const Packed<Arch>& packed, const Patch& patch) {
    using Bytes = typename IntegerSimd<Arch>::Bytes;
    Bytes best = packed.stage.lower;
    patch.for_each<sizeof(Bytes)>([&](const std::uint8_t* from) {
      const Bytes value = load<Bytes>(from) ^ patch.flip;
      best = value > best ? value : best;
    });
    return (best > packed.stage.upper ? packed.stage.upper : best) ^ patch.flip;
  }

  /// `count` is an average's divisor.
  template <class Arch>
  static auto mean(const Packed<Arch>& packed, const Patch& patch, bool reduces, int count) {
    using I = IntegerSimd<Arch>;
    using Words = typename I::Words;
    Words sums[4] = {};
    patch.for_each<I::width>([&](const std::uint8_t* from) {
      INGOT_UNROLL for (int i = 0; i < 4; ++i) sums[i] += as<Words>(I::ints_of(from + i * I::lanes) ^ patch.flip);
    });
    typename I::Ints steps[4];
    INGOT_UNROLL for (int i = 0; i < 4; ++i) steps[i] =
        as<typename I::Ints>(sums[i] - 1U * patch.rows * patch.columns * packed.zero_point);
    const auto factors = [&packed](int /*i*/) -> const auto& { return packed.factors; };
    if (reduces && packed.is_exact) {
      packed.stage.template scale<Rounding::exact, 1>(steps, factors);
      return packed.stage.template bytes<Rounding::exact>(steps[0], steps[1], steps[2], steps[3]);
    }
    if (reduces) packed.stage.template scale<Rounding::fast, 1>(steps, factors);
    const auto divisor = static_cast<float>(std::max(count, 1));
    const int zero_point = packed.zero_point - patch.flip;
    for (int i = 0; i < 4 && !reduces; ++i) {
      if (packed.is_exact) {  // The stored values are averaged, and halves go away from zero.
        const auto stored = steps[i] + zero_point * std::max(count, 1);
        const auto nudged = I::floats_of(stored + (stored > 0 ? count / 2 : -(count / 2)));
        steps[i] = __builtin_convertvector(nudged / divisor, typename I::Ints) - zero_point;
      } else {
        const auto real =
            I::floats_of(steps[i]) * std::min(packed.scales[0] / (packed.scales[1] * divisor), Rescaling::largest);
        steps[i] = I::nearest(real > 512 ? 512 : real);
      }
    }
    return packed.stage.bytes(steps[0], steps[1], steps[2], steps[3]);
  }

  template <class Arch, class P>
  [[gnu::flatten]] static void run(P pool, const std::byte* shared, const KernelCall& call, int begin, int end,
                                   std::byte* /*scratch*/) {
    using I = IntegerSimd<Arch>;
    const auto& packed = *reinterpret_cast<const Packed<Arch>*>(shared);
    const auto [rows, columns] = pool->window;
    const int channels = pool->channels;
    const TensorRef& input = call.inputs[0];
    Patch patch{nullptr,
                input.as<std::uint8_t>() + input.info.size(),
                0,
                0,
                std::ptrdiff_t{rows.dilation} * columns.input * channels,
                std::ptrdiff_t{columns.dilation} * channels,
                flip_of(input.info.type)};
    const auto counted = [&](const WindowAxis& axis, int out) {
      return pool->count_padding ? taps_within(axis, out, -axis.before, axis.input + axis.after).count()
                                 : taps_within(axis, out, 0, axis.input).count();
    };
    for (int unit = begin; unit < end; ++unit) {
      const int line = unit % rows.output;
      const Taps down = taps_within(rows, line, 0, rows.input);
      for (int x = 0; x < columns.output; ++x) {
        const Taps across = taps_within(columns, x, 0, columns.input);
        patch.rows = down.count();
        patch.columns = across.count();
        const int y = unit / rows.output * rows.input + rows.position(line, down.begin);
        const int corner =
            patch.rows * patch.columns > 0 ? (y * columns.input + columns.position(x, across.begin)) * channels : 0;
        std::uint8_t* to = call.output.as<std::uint8_t>() + (unit * columns.output + x) * channels;
        for (int channel = 0; channel < channels; channel += I::width) {
          patch.corner = input.as<std::uint8_t>() + corner + channel;
          I::store_bytes(to + channel,
                         pool->kind == Kind::max ? largest(packed, patch)
                                                 : mean(packed, patch, pool->kind == Kind::reduction,
                                                        counted(rows, line) * counted(columns, x)),
                         channels - channel);
        }
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
